"""The linear models as scikit-learn estimators."""

import doctest
import importlib
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler
from sklearn.utils import estimator_checks

import longgrain as lg
from linear_problems import estimator, objective, problem, problem_for
from longgrain import sgd

KINDS = [sgd.LogisticRegression, sgd.LinearSVC, sgd.ElasticNet]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("kind", KINDS)
def test_scikit_learns_checks(kind):
    results = estimator_checks.check_estimator(kind(), on_fail=None)
    assert len(results) > 50
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []
    estimator_checks.check_dataframe_column_names_consistency(kind.__name__, kind())


@pytest.mark.parametrize("kind", KINDS)
def test_the_docstrings_example(kind):
    module = importlib.import_module(kind.__module__)
    assert doctest.testmod(module) == (0, 1)


def long_indices(X):
    X = X.copy()
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


def unsorted(X):
    mirror = X[:, ::-1].sorted_indices()
    return sparse.csr_array((mirror.data, X.shape[1] - 1 - mirror.indices, mirror.indptr), X.shape)


def repeated_entries(X):
    return sparse.csr_array((X.data.repeat(2) / 2, X.indices.repeat(2), 2 * X.indptr), X.shape)


@pytest.mark.parametrize(
    "form",
    [
        sparse.csr_matrix,
        sparse.csc_array,
        sparse.coo_array,
        sparse.lil_matrix,
        long_indices,
        unsorted,
        repeated_entries,
        lambda X: X.astype(np.float32),
        lambda X: X.astype(np.int16),
        lambda X: X.toarray(),
        lambda X: X.toarray(order="F").astype(np.float32),
        lambda X: X.toarray().repeat(2, axis=1)[:, ::2],
        lambda X: X.toarray().astype(">f8"),
        lambda X: X.toarray().tolist(),
        lambda X: sparse.csr_matrix(X).todense(),
        lambda X: pd.DataFrame(X.toarray()),
    ],
)
@pytest.mark.parametrize("loss", ["multinomial", "squared_hinge", "squared"])
def test_every_form_of_one_matrix_gives_one_model(loss, form):
    X, y = problem_for(loss)
    X.data = np.round(4 * X.data)
    given = form(X)
    before = pickle.dumps(given.data if sparse.issparse(given) else given)
    model, plain = estimator(loss).fit(given, y), estimator(loss).fit(X, y)
    assert pickle.dumps(given.data if sparse.issparse(given) else given) == before
    np.testing.assert_allclose(model.coef_, plain.coef_, atol=1e-6)
    np.testing.assert_allclose(model.intercept_, plain.intercept_, atol=1e-6)
    assert model.score(given, y) == pytest.approx(plain.score(X, y))


def test_tensors():
    torch = pytest.importorskip("torch")
    X, y = problem()
    expected = sgd.LogisticRegression().fit(X, y).predict_proba(X)
    dense = torch.tensor(X.toarray())
    for tensor in (dense.clone().requires_grad_(), dense.to_sparse()):
        model = sgd.LogisticRegression().fit(tensor, torch.tensor(y))
        np.testing.assert_allclose(model.predict_proba(tensor), expected, atol=1e-6)


@pytest.mark.parametrize("form", [lambda X: X, lambda X: long_indices(X.astype(np.float32))])
def test_python_copies_no_part_of_a_csr_matrix(form):
    X, y = problem(3, samples=500, features=400, density=1)
    X, model = form(X), sgd.LinearSVC(C=1e-4, tol=0.1)
    model.fit(X[:20], y[:20])
    tracemalloc.start()
    model.fit(X, y)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < X.nnz


def test_a_very_wide_matrix_gives_a_sparse_model(tmp_path):
    X, y = problem(3)
    wide = sparse.csr_array((X.data, X.indices * np.int64(10**11) + 5, X.indptr), (len(y), 2**50))
    model, plain = sgd.LogisticRegression().fit(wide, y), sgd.LogisticRegression().fit(X, y)
    assert model.coef_.shape == (3, 2**50)
    np.testing.assert_allclose(model.coef_.data, plain.coef_.ravel(), atol=1e-6)
    model.set_params(warm_start=True).fit(wide, y).save(tmp_path / "model")
    loaded = sgd.load(tmp_path / "model")
    np.testing.assert_allclose(loaded.predict_proba(wide), plain.predict_proba(X), atol=1e-6)
    numbers = sgd.ElasticNet(0.01).fit(wide, y).predict(wide)
    np.testing.assert_allclose(numbers, sgd.ElasticNet(0.01).fit(X, y).predict(X), atol=1e-6)
    with pytest.raises(MemoryError):
        model.partial_fit(wide, y)
    with pytest.raises(ValueError, match="LIBLINEAR takes at most"):
        model.to_liblinear(tmp_path / "model")


def test_grid_search_in_a_pipeline_and_pickling():
    X, y = problem(3)
    names = np.array(["ash", "birch", "cedar"])[y]
    pipeline = make_pipeline(MaxAbsScaler(), sgd.LinearSVC())
    search = GridSearchCV(pipeline, {"linearsvc__C": [1e-5, 1]}, cv=3).fit(X, names)
    assert search.best_params_ == {"linearsvc__C": 1}
    copy = pickle.loads(pickle.dumps(search))
    np.testing.assert_array_equal(copy.predict(X), search.predict(X))


@pytest.mark.parametrize("loss", ["logistic", "multinomial", "squared_hinge", "squared"])
def test_a_warm_start_goes_on_from_the_model(loss):
    X, y = problem_for(loss, samples=1000, features=100, density=0.1)
    model = estimator(loss, solver="saga", tol=1e-9, threads=1).fit(X, y)
    cold = model.summary_.iterations
    model.set_params(warm_start=True, tol=1e-6).fit(X, y)
    assert model.summary_.iterations < cold / 4
    assert model.summary_.method == "warm_start"
    assert model.fit(X[:, :7], y).n_features_in_ == 7


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("loss", ["logistic", "hinge", "squared_hinge", "squared"])
def test_a_stream_gets_near_the_whole_fit(loss, classes):
    X, y = problem(classes, samples=6000, features=20)
    model = estimator(loss, threads=1)
    known = {} if loss == "squared" else {"classes": range(classes)}
    for first in range(0, len(y), 300):
        model.partial_fit(X[first : first + 300], y[first : first + 300], **known)
    least = objective(estimator(loss, tol=1e-3).fit(X, y), X, y)
    assert objective(model, X, y) == pytest.approx(least, rel=0.1)


def test_a_stream_goes_on_from_a_fit_and_refuses_other_classes():
    X, y = problem(3, samples=2000)
    with pytest.raises(ValueError, match="classes must be passed"):
        sgd.LogisticRegression().partial_fit(X, y)
    model = sgd.LogisticRegression().fit(X, y)
    least = model.objective_
    assert least < objective(model.partial_fit(X[:20], y[:20]), X, y) < 1.05 * least
    with pytest.raises(ValueError, match=r"y\[1\] is 5, but must be one of the classes"):
        model.partial_fit(X[:2], [0, 5])
    with pytest.raises(ValueError, match="must be as before"):
        model.partial_fit(X, y, classes=[0, 1])


def test_the_report():
    X, y = problem(3, samples=2000, features=200, density=0.05)
    model = sgd.LinearSVC(C=0.1, solver="dual", threads=1, tol=1e-4).fit(X, y)
    assert 0 <= model.gap_ <= 1e-4 * model.objective_
    assert (model.summary_.threads, model.summary_.device) == (1, "cpu")
    assert model.staleness_ == (0, 0)
    assert model.conflicts_.largest_term - np.diff(X.indptr).max() in (0, 1)  # The intercept.
    single = sgd.LinearSVC(C=0.1).fit(X, y == 0)
    assert single.history_[-1].objective == pytest.approx(single.objective_)


@pytest.mark.parametrize(
    ("limit", "status"), [({"max_iter": 1}, "iteration_limit"), ({"time_limit": 0}, "time_limit")]
)
def test_a_limit_warns_once(limit, status):
    X, y = problem(3, samples=2000, features=200, density=0.05)
    with pytest.warns(lg.ConvergenceWarning) as caught:
        model = sgd.LinearSVC(solver="dual", **limit).fit(X, y)
    assert [warning.filename for warning in caught] == [__file__]
    assert model.summary_.status == status


def test_an_interrupted_fit_leaves_the_last_model():
    def interrupt(_):
        raise KeyboardInterrupt

    X, y = problem(3, samples=2000, features=200, density=0.05)
    model = sgd.LinearSVC().fit(X[:50, :5], y[:50] == 0)
    before = model.predict(X[:, :5])
    model.set_params(C=1e6, solver="saga", tol=0, max_iter=10**9, progress=interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    np.testing.assert_array_equal(model.predict(X[:, :5]), before)


def test_the_repeatable_schedule_repeats_from_several_threads():
    X, y = problem(samples=5000, features=200, density=0.05)

    def weights(seed):
        options = {"schedule": "repeatable", "threads": 2, "random_state": seed}
        return sgd.LogisticRegression(solver="hogwild", **options).fit(X, y).coef_.tobytes()

    with ThreadPoolExecutor(3) as pool:
        first, again, other = pool.map(weights, [1, 1, 2])
    assert first == again != other


def test_penalty_is_another_way_to_say_l1_ratio():
    X, y = problem()
    named, ratio = sgd.LinearSVC(C=0.02, penalty="l1"), sgd.LinearSVC(C=0.02, l1_ratio=1)
    assert (named.fit(X, y).coef_ == 0).any()
    np.testing.assert_allclose(named.coef_, ratio.fit(X, y).coef_, atol=1e-9)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"C": 0}, "C is 0, but must be a number above 0"),
        ({"C": np.nan}, "C is nan"),
        ({"l1_ratio": 2}, "l1_ratio is 2, but .* at most 1"),
        ({"l1_ratio": 0.5, "penalty": "l2"}, "give only one"),
        ({"loss": "log"}, "loss is 'log', but must be 'squared_hinge' or 'hinge'"),
        ({"multi_class": "crammer_singer"}, "must be 'ovr'"),
        ({"solver": "lbfgs"}, "solver is 'lbfgs'"),
        ({"solver": "saga", "loss": "hinge"}, "hinge"),
        ({"schedule": "any"}, "schedule"),
        ({"fit_intercept": "no"}, "True or False"),
        ({"class_weight": {7: 1}}, "names 7, but that is not a class"),
        ({"class_weight": {0: -1}}, r"class_weight\[0\] is -1"),
        ({"class_weight": {0: 0}}, "only one class"),
        ({"threads": 0}, "threads"),
        ({"tol": -1}, "tol"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        sgd.LinearSVC(**options).fit(*problem())


def test_bad_data():
    X, y = problem()
    with pytest.raises(ValueError, match=r"sample_weight\[0\] is -1"):
        sgd.LinearSVC().fit(X, y, np.arange(len(y)) - 1)
    with pytest.raises(ValueError, match="mixes labels"):
        sgd.LinearSVC().fit(X[:2], np.array(["a", None]))
    with pytest.raises(ValueError, match="masked"):
        sgd.LinearSVC().fit(np.ma.masked_equal(X.toarray(), 0), y)
    X.data[0] = np.inf
    with pytest.raises(ValueError, match=rf"X\[0, {X.indices[0]}\] is inf"):
        sgd.LinearSVC().fit(X, y)
    X.data[0], X.indices[0] = 1, 99
    with pytest.raises(ValueError, match="row 0 of X has a column"):
        sgd.LinearSVC().fit(X, y)
