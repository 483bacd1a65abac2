"""DomainAdapter: what it learns, its labels, and its conduct as a scikit-learn estimator."""

import doctest
import pickle
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.neighbors import KNeighborsClassifier

import longgrain as lg
from longgrain.ot import DomainAdapter
from longgrain.ot._point_costs import PointCosts

CENTRES = np.array([[0, 0], [4, 0], [0, 4]])


def blobs(sizes, seed, spread=0.5):
    """Points around each centre in a random order, and their classes."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.repeat(range(len(sizes)), sizes))
    return CENTRES[labels] + spread * rng.normal(size=(len(labels), 2)), labels


XS, YS = blobs([20, 10, 30], seed=0)
XT, YT = blobs([16, 8, 24], seed=1)
XT = 2 * XT + [20, -5]


def accuracy(train, train_labels, test, test_labels):
    return KNeighborsClassifier(1).fit(train, train_labels).score(test, test_labels)


def class_flows(adapter, ys, yt):
    """The mass from each source class to each target class."""
    return np.eye(3)[ys].T @ (adapter.plan_ @ np.eye(3)[yt])


def test_a_classifier_works_across_the_domains_in_both_directions():
    adapter = DomainAdapter().fit(XS, YS, XT)
    assert adapter.summary_.status in ("optimal", "converged")
    assert accuracy(XS, YS, XT, YT) < 0.5
    assert accuracy(adapter.transform(XS), YS, XT, YT) == 1
    assert accuracy(XS, YS, adapter.inverse_transform(XT), YT) == 1


def test_with_no_regulariser_it_is_the_barycentric_map_of_exact_transport():
    moved = DomainAdapter(group_lasso=0, quadratic=0).fit_transform(XS, YS, XT)
    np.testing.assert_allclose(moved, lg.ot.solve_points(XS, XT).apply(XT))


def test_the_group_lasso_gathers_each_class():
    (Xs, ys), (Xt, _) = blobs([30, 30, 30], 0, spread=2), blobs([30, 30, 30], 1, spread=2)

    def scatter(weight):
        moved = DomainAdapter(group_lasso=weight).fit_transform(Xs, ys, Xt)
        return sum(moved[ys == label].var(axis=0).sum() for label in range(3))

    assert scatter(0) > scatter(1) > scatter(10)


def test_the_quadratic_term_does_not_depend_on_the_number_of_samples():
    adapter = DomainAdapter(group_lasso=0, tol=1e-10)
    once = adapter.fit_transform(XS, YS, XT)
    twice = adapter.fit_transform(*(np.repeat(array, 2, axis=0) for array in (XS, YS, XT)))
    np.testing.assert_allclose(twice[::2], once, atol=1e-3)
    assert adapter.plan_.nnz > 8 * (len(XS) + len(XT))


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e9, 0), (1, 1e4)])
def test_the_plan_does_not_depend_on_units(scale, shift):
    expected = DomainAdapter(tol=1e-9).fit(XS, YS, XT).transform(XS)
    moved = DomainAdapter(tol=1e-9).fit_transform(XS * scale, YS, XT * scale + shift)
    np.testing.assert_allclose((moved - shift) / scale, expected, atol=1e-2)


def test_a_new_point_moves_as_its_nearest_fitted_point():
    adapter = DomainAdapter().fit(XS, YS, XT)
    moved = adapter.transform(XS)
    np.testing.assert_array_equal(adapter.transform(XS[::-2]), moved[::-2])
    np.testing.assert_allclose(adapter.transform(XS[:5] + 1e-3), moved[:5] + 1e-3)


NAMES = np.array(["cat", "dog", "eel"])
HIDDEN = np.arange(len(YT)) % 2 == 0


@pytest.mark.parametrize(
    ("ys", "yt"),
    [
        (YS, np.where(HIDDEN, np.nan, YT)),
        (YS - 1, np.where(HIDDEN, None, YT - 1)),
        (NAMES[YS], np.where(HIDDEN, "-1", NAMES[YT])),
        (list(NAMES[YS]), list(np.where(HIDDEN, -1, NAMES[YT].astype(object)))),
        (pd.Categorical(NAMES[YS]), pd.Series(NAMES[YT], dtype="string").mask(HIDDEN)),
        (pd.DataFrame(YS), pd.Series(YT, dtype="Int64").mask(HIDDEN)),
        (torch.tensor(YS), list(np.where(HIDDEN, np.nan, YT))),
    ],
    ids=["nan", "-1 is a class", "text", "lists", "pandas text", "pandas numbers", "tensor"],
)
def test_labels_may_be_of_any_type(ys, yt):
    expected = DomainAdapter().fit_transform(XS, YS, XT, np.where(HIDDEN, -1, YT))
    np.testing.assert_array_equal(DomainAdapter().fit_transform(XS, ys, XT, yt), expected)


@pytest.mark.parametrize("weight", [0, 1])
@pytest.mark.parametrize("unknown", [0, 5, 24, 44])
def test_known_labels_are_honoured_against_the_geometry_and_the_proportions(weight, unknown):
    truth = (YT + 2) % 3  # The largest target class now belongs to the smallest source class.
    known = np.arange(len(YT)) >= unknown
    adapter = DomainAdapter(group_lasso=weight, quadratic=weight / 10)
    adapter.fit(XS, YS, XT, np.where(known, truth, -1))
    plan = adapter.plan_.toarray()
    assert not plan[(YS[:, None] != truth) & known].any()
    np.testing.assert_allclose(plan.sum(axis=0), 1 / len(XT))
    assert np.isfinite(adapter.transform(XS)).all()


def test_only_a_class_that_is_too_small_gains_weight():
    yt = np.where(YT == 2, 1, -1)  # Half of the target, for a sixth of the source.
    masses = class_flows(DomainAdapter().fit(XS, YS, XT, yt), YS, YT).sum(axis=1)
    np.testing.assert_allclose(masses, [0.2, 0.5, 0.3])


def test_a_class_that_the_target_lacks_moves_with_its_neighbours():
    adapter = DomainAdapter().fit(XS, YS, XT[YT < 2], YT[YT < 2])
    assert adapter.plan_[YS == 2].nnz == 0
    assert adapter.transform(XS)[YS == 2, 0].min() > 15


def test_a_class_that_the_source_lacks_is_left_out_with_a_warning():
    with pytest.warns(UserWarning, match="24 labels of yt.* no class of ys"):
        adapter = DomainAdapter().fit(XS[YS < 2], YS[YS < 2], XT, YT)
    flows = class_flows(adapter, YS[YS < 2], YT)
    np.testing.assert_allclose(flows, np.diag([2 / 3, 1 / 3, 0]))


def test_it_clones_pickles_and_keeps_its_own_copy_of_the_data():
    source, target = XS.copy(), XT.copy()
    adapter = DomainAdapter(group_lasso=0.3, metric="cityblock").fit(source, YS, target)
    expected = adapter.transform(XS)
    source[:], target[:] = 0, 0
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(adapter)).transform(XS), expected)
    fresh = clone(adapter)
    with pytest.raises(NotFittedError):
        fresh.transform(XS)
    np.testing.assert_array_equal(fresh.fit_transform(XS, YS, XT), expected)


def test_frames_and_tensors_go_in_and_come_out():
    expected = DomainAdapter().fit_transform(XS, YS, XT)
    source = pd.DataFrame(XS, columns=["p", "q"], index=range(100, 160))
    adapter = DomainAdapter().set_output(transform="pandas")
    moved = adapter.fit_transform(source, pd.Series(YS), pd.DataFrame(XT, columns=["p", "q"]))
    pd.testing.assert_frame_equal(moved, pd.DataFrame(expected, source.index, source.columns))
    with pytest.raises(ValueError, match="feature names should match"):
        adapter.transform(source[["q", "p"]])
    with pytest.raises(ValueError, match="column 0 is 'p' in Xs and 'q' in Xt"):
        adapter.fit(source, YS, source[["q", "p"]])
    moved = DomainAdapter().fit_transform(*map(torch.tensor, (XS, YS, XT)))
    torch.testing.assert_close(moved, torch.tensor(expected))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"Xs": XS[:, 0]}, r"Xs has shape \(60,\)"),
        ({"Xt": XT[:, :1]}, "Xs has 2 features and Xt has 1"),
        ({"Xt": [[0, 0], [0, np.nan]]}, r"Xt\[1, 1\] is nan"),
        ({"ys": None}, r"ys has shape \(\)"),
        ({"ys": YS[1:]}, "ys has 59 labels, but Xs has 60 samples"),
        ({"ys": [0, np.float64("nan")] * 30}, r"ys\[1\] is nan"),
        ({"yt": [0]}, "yt has 1 labels, but Xt has 48 samples"),
        ({"yt": NAMES[YT]}, "yt has only labels that ys lacks"),
    ],
)
def test_bad_data_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        DomainAdapter().fit(**{"Xs": XS, "ys": YS, "Xt": XT, **change})


@pytest.mark.parametrize(
    "option", [{"group_lasso": -1}, {"quadratic": "1"}, {"metric": "l2"}, {"threads": 0}]
)
def test_bad_parameters_are_named(option):
    with pytest.raises(ValueError, match=f"^{next(iter(option))} is"):
        DomainAdapter(**option).fit(XS, YS, XT)


def test_a_fit_that_is_cut_short_says_so():
    with pytest.warns(lg.ConvergenceWarning):
        assert DomainAdapter(max_iter=1).fit(XS, YS, XT).summary_.status == "iteration_limit"


def test_docstring_example():
    assert doctest.testmod(sys.modules[DomainAdapter.__module__]) == (0, 2)


@pytest.mark.parametrize(("source", "target"), [(XS + 1e9, XT), (XS * 1e-9, XT * 1e7)])
def test_the_plan_survives_domains_that_are_far_apart_or_unlike_in_size(source, target):
    expected = DomainAdapter(tol=1e-10).fit(XS, YS, XT).plan_
    assert abs(DomainAdapter(tol=1e-10).fit(source, YS, target).plan_ - expected).sum() < 1e-4


def test_inverse_transform_refuses_columns_in_another_order():
    source, target = (pd.DataFrame(X, columns=["p", "q"]) for X in (XS, XT))
    adapter = DomainAdapter().fit(source, YS, target)
    assert np.array_equal(adapter.inverse_transform(target), adapter.inverse_transform(XT))
    with pytest.raises(ValueError, match="column 0 is 'p' in Xs and 'q' in X,"):
        adapter.inverse_transform(target[["q", "p"]])


def clusters(count):
    rng = np.random.default_rng(0)
    labels = np.arange(count) % 3
    centres = np.array([[0, 0], [4, 0], [0, 4]])[labels]
    source, target = centres + rng.normal(size=(2, count, 2)) / 2
    return source, labels, 3 * target + 20


def test_the_points_may_go_by_pots_names():
    Xs, ys, Xt = clusters(30)
    adapter = lg.ot.DomainAdapter()
    moved = adapter.fit_transform(Xs=Xs, ys=ys, Xt=Xt)
    np.testing.assert_array_equal(adapter.transform(Xs=Xs), moved)
    np.testing.assert_array_equal(adapter.transform(X=Xs), moved)
    np.testing.assert_array_equal(adapter.inverse_transform(Xt=Xt), adapter.inverse_transform(Xt))
    assert adapter.set_output(transform="pandas").transform(Xs=Xs).shape == Xs.shape
    with pytest.raises(TypeError, match="twice"):
        adapter.transform(Xs, Xs=Xs)


def forbid_the_matrix(monkeypatch):
    monkeypatch.setattr("longgrain.ot._adapter.point_costs", lambda *given: PointCosts(*given[:3]))
    monkeypatch.setattr("longgrain.ot._adapter.fast_distances", None)


@pytest.mark.parametrize("metric", ["sqeuclidean", "euclidean"])
def test_a_fit_with_no_matrix_is_the_same_fit(metric, monkeypatch):
    Xs, ys, Xt = clusters(120)
    adapter = lg.ot.DomainAdapter(metric=metric, tol=1e-7)
    expected = adapter.fit_transform(Xs, ys, Xt)
    forbid_the_matrix(monkeypatch)
    np.testing.assert_allclose(adapter.fit_transform(Xs, ys, Xt), expected, atol=0.02)


# Of 360 targets, with the number of source classes.
KNOWN_LABELS = {
    "some": (3, [0, 1, 2, -1, -1, -1] * 60),
    "none": (3, [-1] * 360),
    "a class with no surplus, and a foreign one": (3, [0, 0, 0, 2, -1, 7] * 60),
    "all, and a class is left out": (3, [2, 1, 1] * 120),
    "a class for each source": (400, [*range(300), *[-1] * 60]),
}


@pytest.mark.filterwarnings("ignore:.*no class of ys")
@pytest.mark.parametrize("case", KNOWN_LABELS)
@pytest.mark.parametrize(("metric", "dimensions"), [("cityblock", 2), ("sqeuclidean", 14)])
@pytest.mark.parametrize("weight", [0, 0.05])
def test_known_labels_need_no_matrix(case, metric, dimensions, weight, monkeypatch):
    classes, yt = KNOWN_LABELS[case]
    Xs, Xt = np.split(np.random.default_rng(0).normal(size=(760, dimensions)), [400])
    problem = Xs, np.arange(400) % classes, Xt, np.array(yt)
    tol = 1e-7 if weight else None
    adapter = DomainAdapter(group_lasso=weight, quadratic=weight, metric=metric, tol=tol, threads=2)
    expected = adapter.fit(*problem).plan_
    forbid_the_matrix(monkeypatch)
    found = adapter.fit(*problem).plan_
    assert adapter.summary_.status in ("optimal", "converged")
    for side in (0, 1):
        np.testing.assert_allclose(found.sum(axis=side), expected.sum(axis=side), atol=1e-14)
    rows, columns = found.nonzero()
    assert ((problem[3][columns] == -1) | (problem[3][columns] == problem[1][rows])).all()
    if weight:
        assert abs(found - expected).sum() < 5e-3
    else:  # City-block plans tie.
        cost = cdist(Xs, Xt, metric)
        assert (found * cost).sum() == pytest.approx((expected * cost).sum(), rel=1e-10)


def test_a_large_fit_with_known_labels_forms_no_matrix_even_if_cut_short():
    Xs, ys, Xt = clusters(12_000)
    yt = np.where(np.arange(len(ys)) % 5 == 0, ys, -1)
    tracemalloc.start()
    with pytest.warns(lg.ConvergenceWarning):
        adapter = DomainAdapter(group_lasso=1e-3, quadratic=0, time_limit=0).fit(Xs, ys, Xt, yt)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(Xs) * len(Xt) / 2
    rows, columns = adapter.plan_.nonzero()
    assert ((yt[columns] == -1) | (yt[columns] == ys[rows])).all()
    np.testing.assert_allclose(adapter.plan_.sum(axis=0), 1 / len(Xt))


def test_max_entries_lowers_both_weights_until_the_plan_fits():
    Xs, ys, Xt = clusters(1500)
    with pytest.warns(UserWarning, match="default weights are lowered"):
        adapter = clone(DomainAdapter(max_entries=40_000, tol=1e-2)).fit(Xs, ys, Xt)
    assert 20_000 < adapter.plan_.nnz < 80_000
    assert adapter.group_lasso_ / 3 == pytest.approx(adapter.quadratic_ / 0.1)
    np.testing.assert_allclose(adapter.plan_.sum(axis=1), 1 / 1500)

    # Many new points are looked up in a tree, and few by their distances.
    new = Xs + np.random.default_rng(1).normal(size=Xs.shape)
    np.testing.assert_array_equal(adapter.transform(new)[:50], adapter.transform(new[:50]))


@pytest.mark.parametrize("given", [{"group_lasso": 3.0}, {"quadratic": 0.1}])
def test_given_weights_are_never_lowered(given):
    adapter = DomainAdapter(max_entries=1, tol=1e-2, **given).fit(*clusters(150))
    assert (adapter.group_lasso_, adapter.quadratic_) == (3, 0.1)


def test_trial_solves_share_the_time_limit(monkeypatch):
    limits = []

    def trial(*arguments, **options):
        limits.append(options["time_limit"])
        return lg.ot.solve(*arguments, **options)

    monkeypatch.setattr("longgrain.ot._adapter_scales.solve", trial)
    with pytest.warns(UserWarning, match="time_limit"):
        DomainAdapter(max_entries=1, time_limit=1e-9).fit(*clusters(150))
    assert limits == [0]
