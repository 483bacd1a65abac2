"""The linear models reach the optimum, by objectives and solvers that share no code with them."""

import warnings

import numpy as np
import pytest
from sklearn import linear_model, svm
from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris, load_wine

import longgrain as lg
from linear_problems import (
    assert_optimal,
    estimator,
    objective,
    problem,
    problem_for,
    public_svmlight,
)
from longgrain import sgd

LOSSES = ["logistic", "multinomial", "hinge", "squared_hinge", "squared"]
SCHEDULES = ["lock_free", "locked", "round_robin", "synchronous", "repeatable"]
INTERCEPTS = {
    "none": {"fit_intercept": False},
    "free": {"penalize_intercept": False},
    "penalised": {"penalize_intercept": True, "intercept_scaling": 0.5},
}


@pytest.mark.parametrize("solver", ["auto", "dual", "saga"])
@pytest.mark.parametrize(
    ("train", "test", "least", "right"),
    [("heart_scale", "heart_scale", 98.226800, 226), ("a9a", "a9a.t", 10529.562585, 13837)],
)
def test_known_optima(train, test, least, right, solver):
    (X, y), (new, truth) = lg.io.read_svmlight([public_svmlight(train), public_svmlight(test)])
    model = sgd.LogisticRegression(fit_intercept=False, solver=solver).fit(X, y)
    assert objective(model, X, y) == pytest.approx(least, rel=1e-6)
    assert abs(np.sum(model.predict(new) == truth) - right) <= right // 5000


@pytest.mark.parametrize("intercept", INTERCEPTS)
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize("loss", LOSSES)
def test_every_loss_penalty_and_intercept(loss, l1_ratio, intercept):
    X, y = problem_for(loss, samples=80)
    weights = np.random.default_rng(1).integers(0, 4, len(y)) / 2
    model = estimator(loss, 3, l1_ratio=l1_ratio, **INTERCEPTS[intercept]).fit(X, y, weights)
    assert_optimal(model, X, y, weights)


@pytest.mark.parametrize(
    ("ours", "theirs", "classes"),
    [
        ("LogisticRegression", linear_model.LogisticRegression, 2),
        ("LogisticRegression", linear_model.LogisticRegression, 4),
        ("LinearSVC", svm.LinearSVC, 2),
        ("LinearSVC", svm.LinearSVC, 4),
    ],
)
@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 3, 1: 0.5}])
def test_classifiers_mean_what_scikit_learns_do(ours, theirs, classes, class_weight):
    X, y = problem(classes)
    options = {"C": 0.7, "class_weight": class_weight}
    model = getattr(sgd, ours)(**options).fit(X, y)
    peer = theirs(tol=1e-10, max_iter=10_000, **options).fit(X.toarray(), y)
    np.testing.assert_allclose(model.coef_, peer.coef_, atol=1e-4)
    np.testing.assert_allclose(model.intercept_, peer.intercept_, atol=1e-4)
    if hasattr(peer, "predict_proba"):
        np.testing.assert_allclose(model.predict_proba(X), peer.predict_proba(X), atol=1e-4)


@pytest.mark.parametrize("l1_ratio", [0.2, 1])
def test_elastic_net_means_what_scikit_learns_does(l1_ratio):
    X, y = problem(0)
    targets, weights = np.column_stack([y, y**2]), np.linspace(0, 5, len(y))
    model = sgd.ElasticNet(0.2, l1_ratio=l1_ratio).fit(X, targets, weights)
    peer = linear_model.ElasticNet(0.2, l1_ratio=l1_ratio, tol=1e-12)
    peer.fit(X.toarray(), targets, weights)
    np.testing.assert_allclose(model.predict(X), peer.predict(X), atol=1e-5)
    assert (peer.coef_ == 0).any()
    np.testing.assert_array_equal(model.coef_ == 0, peer.coef_ == 0)


def test_one_against_the_rest():
    X, y = problem(4)
    model = sgd.LogisticRegression(multi_class="ovr").fit(X, y)
    assert_optimal(model, X, y)
    alone = np.column_stack(
        [sgd.LogisticRegression().fit(X, y == k).predict_proba(X)[:, 1] for k in range(4)]
    )
    np.testing.assert_allclose(model.predict_proba(X), alone / alone.sum(1)[:, None], atol=1e-6)


@pytest.mark.parametrize("schedule", SCHEDULES)
@pytest.mark.parametrize(
    ("solver", "loss"),
    [("dual", "logistic"), ("dual", "hinge"), ("saga", "multinomial"), ("saga", "squared")],
)
def test_each_exact_solver_on_each_schedule(solver, loss, schedule):
    X, y = problem_for(loss, samples=3000, features=300, density=0.02)
    least = objective(estimator(loss, 10, threads=1).fit(X, y), X, y)
    model = estimator(loss, 10, solver=solver, schedule=schedule, threads=2, tol=1e-6).fit(X, y)
    assert objective(model, X, y) == pytest.approx(least, rel=1.1e-6)


@pytest.mark.parametrize("schedule", SCHEDULES)
@pytest.mark.parametrize("loss", LOSSES)
def test_plain_sgd_gets_near(loss, schedule):
    X, y = problem_for(loss, samples=2000, features=100, density=0.05)
    least = objective(estimator(loss).fit(X, y), X, y)
    model = estimator(loss, solver="hogwild", schedule=schedule, threads=2).fit(X, y)
    assert model.objective_ == pytest.approx(objective(model, X, y), rel=1e-9)
    assert model.objective_ == pytest.approx(least, rel=0.02)
    assert model.step_ > 0


@pytest.mark.parametrize(
    ("loss", "load"),
    [
        ("logistic", load_breast_cancer),
        ("hinge", load_breast_cancer),
        ("squared_hinge", load_breast_cancer),
        ("multinomial", load_wine),
        ("squared_hinge", load_iris),
        ("squared", lambda **options: load_diabetes(scaled=False, **options)),
    ],
)
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_badly_scaled_features(loss, load, l1_ratio):
    X, y = load(return_X_y=True)
    assert_optimal(estimator(loss, l1_ratio=l1_ratio).fit(X, y), X, y)


@pytest.mark.parametrize("separable", [False, True])
@pytest.mark.parametrize("loss", LOSSES)
def test_a_weak_penalty(loss, separable):
    X, y = problem_for(loss, samples=60, features=80 if separable else 4)
    assert_optimal(estimator(loss, 1e-5).fit(X, y), X, y)


def test_no_penalty():
    X, y = problem(0)
    fitted = np.linalg.lstsq(np.column_stack([X.toarray(), np.ones(len(y))]), y, rcond=None)[0]
    model = sgd.ElasticNet(0).fit(X, y)
    np.testing.assert_allclose([*model.coef_, model.intercept_], fitted, atol=1e-5)

    X, y = problem(features=4)
    model = sgd.LogisticRegression(penalty=None).fit(X, y)
    slopes = model.predict_proba(X)[:, 1] - y
    np.testing.assert_allclose([*(X.T @ slopes), slopes.sum()], 0, atol=1e-4)


@pytest.mark.filterwarnings("ignore::longgrain.ConvergenceWarning")
def test_separable_classes_with_no_penalty_end_in_a_finite_model():
    X, y = problem(samples=30, features=60)
    model = sgd.LogisticRegression(C=np.inf).fit(X, y)
    assert np.isfinite(model.coef_).all()
    assert model.score(X, y) == 1


def test_degenerate_data():
    X, y = problem(0)
    constant = sgd.ElasticNet().fit(X, np.full(len(y), 7.0))
    np.testing.assert_allclose(constant.predict(X), 7)
    blind = sgd.LogisticRegression().fit(np.zeros((4, 2)), [0, 1, 1, 1])
    np.testing.assert_allclose(blind.predict_proba([[0, 0]]), [[0.25, 0.75]], atol=1e-6)


@pytest.mark.parametrize("loss", ["multinomial", "squared_hinge"])
def test_a_class_with_no_weight_is_never_predicted(loss):
    X, y = problem(3)
    model = estimator(loss).fit(X, y, sample_weight=y != 1)
    assert set(model.predict(X)) == {0, 2}


def test_divergence_is_an_error_and_leaves_the_last_model():
    X, y = problem(0)
    model = sgd.ElasticNet(0.01).fit(X, y)
    before = model.predict(X)
    with pytest.raises(sgd.Diverged, match="step"):
        model.set_params(solver="hogwild", step=1e6).fit(X[:, :5], y)
    np.testing.assert_array_equal(model.predict(X), before)


def planted(samples=5000):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((samples, 8))
    return X, X @ rng.standard_normal(8) + 0.5 * rng.standard_normal(samples)


@pytest.mark.parametrize("tol", [None, 1e-6])
@pytest.mark.parametrize("shift", [1e4, 1e6, [3e6] + [0] * 7])
def test_no_penalty_on_features_far_from_zero(shift, tol):
    X, z = planted()
    for model, y in (
        (sgd.ElasticNet(0, tol=tol), z),
        (sgd.LogisticRegression(C=np.inf, tol=tol), z > 0),
    ):
        least = model.fit(X, y).objective_
        assert model.fit(X + shift, y).objective_ == pytest.approx(least, rel=1e-6)


@pytest.mark.parametrize("kind", [sgd.LinearSVC, sgd.LogisticRegression])
def test_one_huge_weight_does_not_loosen_the_tolerance(kind):
    X, z = planted()
    weights = np.where(np.abs(z) == np.abs(z).max(), 1e14, 1)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", lg.ConvergenceWarning)
        model = kind(max_iter=200).fit(X, z > 0, weights)
    assert (model.summary_.status == "converged") == (model.gap_ <= 1e-6 * model.objective_)


def test_a_small_batch_after_a_fit_takes_small_steps():
    X, z = planted()
    model = sgd.ElasticNet(1e-3).fit(X, z)
    before = objective(model, X, z)
    assert objective(model.partial_fit(X[:3], z[:3]), X, z) < 1.02 * before


def test_plain_sgd_warns_when_it_stands_still_far_from_the_optimum():
    with pytest.warns(lg.ConvergenceWarning, match="standstill"):
        sgd.LogisticRegression(solver="hogwild").fit(*load_breast_cancer(return_X_y=True))


@pytest.mark.parametrize("solver", ["auto", "hogwild"])
@pytest.mark.parametrize("epochs", [0, 2])
def test_max_iter_is_not_taken_for_a_standstill(solver, epochs):
    with pytest.warns(lg.ConvergenceWarning, match=f"stopped at max_iter after {epochs} "):
        model = sgd.LogisticRegression(solver=solver, max_iter=epochs).fit(
            *load_breast_cancer(return_X_y=True)
        )
    assert model.history_[-1].epoch == epochs
