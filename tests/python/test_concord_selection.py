import numpy as np
import pytest
import scipy.sparse
from sklearn.model_selection import GroupKFold, KFold

from concord_checks import assert_optimal, edge_set, objective, planted
from longgrain import ConvergenceWarning
from longgrain.concord import Concord, ConcordCV


def test_extended_bic_finds_a_planted_graph():
    x, truth = planted(1000, 80)
    model = ConcordCV(criterion="ebic").fit(x)
    assert len(edge_set(model) ^ truth) <= 3
    assert_optimal(model, np.corrcoef(x, rowvar=False), model.l1_)
    assert float(f"{model.l1_:.3g}") == model.l1_
    given = ConcordCV(covariance="precomputed", criterion="ebic", n_samples=1000)
    assert given.fit(np.cov(x, rowvar=False)).l1_ == model.l1_
    assert ConcordCV(criterion="ebic", form="obs").fit(x).l1_ == model.l1_


def test_extended_bic_finds_little_in_noise():
    x = np.random.default_rng(0).normal(size=(100, 200))
    strict, lax = (ConcordCV(criterion="ebic", gamma=gamma).fit(x) for gamma in (1, 0))
    assert len(strict.edges_) == 0 < len(lax.edges_)


def test_a_twin_column_does_not_end_the_search():
    x, truth = planted(1000, 40)
    assert len(truth - edge_set(ConcordCV(criterion="ebic").fit(np.c_[x, x[:, 0]]))) <= 4


@pytest.mark.parametrize("sparse", [False, True])
def test_cross_validation_is_the_loss_on_the_rows_held_out(sparse):
    x, _ = planted(400, 20)
    x *= x > (1.8 if sparse else -np.inf)
    penalties, expected = [0.4, 0.2, 0.1, 0.05, 0.01], np.zeros(5)
    for train, test in KFold(4).split(x):
        z = (x[test] - x[train].mean(axis=0)) / x[train].std(axis=0)
        for at, l1 in enumerate(penalties):
            w = Concord(l1).fit(x[train]).omega_.toarray()
            expected[at] += objective(w, z.T @ z / len(z), 0) / 4
    model = ConcordCV(penalties[::-1], cv=4).fit(scipy.sparse.csr_array(x) if sparse else x)
    np.testing.assert_allclose(model.cv_results_["loss"], expected, rtol=1e-3)
    assert model.l1_ == penalties[expected.argmin()]
    assert_optimal(model, np.corrcoef(x, rowvar=False), model.l1_)


def test_cross_validation_goes_on_until_it_has_turned():
    x, truth = planted(600, 40)
    model = ConcordCV(cv=GroupKFold(3)).fit(x, groups=np.arange(600) % 3)
    assert truth <= edge_set(model)
    assert 0 < model.cv_results_["loss"].argmin() < len(model.cv_results_["loss"]) - 1


def test_a_column_may_be_constant_within_a_fold():
    x, _ = planted(50, 12)
    x[1:, 0] = 0
    assert np.isfinite(ConcordCV().fit(x).cv_results_["loss"]).all()


@pytest.mark.parametrize("wanted", [0, 1, 37, 300])
def test_a_wanted_number_of_edges(wanted):
    x, _ = planted(80, 60)
    model = ConcordCV(edges=wanted).fit(x)
    assert len(model.edges_) == wanted
    assert_optimal(model, np.corrcoef(x, rowvar=False), model.l1_)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"edges": 67}, "12 variables have from 0 to 66"),
        ({"edges": 2.5}, "whole number"),
        ({"criterion": "aic"}, "criterion is 'aic'"),
        ({"criterion": "ebic", "gamma": -1}, "gamma is -1"),
        ({"l1s": [0.1, -2]}, "l1 is -2"),
        ({"cv": [([0, 1, 2], [99])]}, "cv must give rows of X"),
        ({"cv": [([0], [1])]}, "needs at least 2 and 1"),
        ({"covariance": "precomputed"}, "cross-validation needs samples"),
        ({"covariance": "precomputed", "criterion": "ebic"}, "n_samples"),
    ],
)
def test_a_bad_search(options, message):
    with pytest.raises(ValueError, match=message):
        ConcordCV(**options).fit(np.cov(planted(50, 12)[0], rowvar=False))


def test_a_search_that_runs_out_of_time_keeps_its_graph():
    x, truth = planted(600, 40)
    penalties = np.geomspace(0.9, 0.05, 12)
    endless = [(np.arange(500), np.arange(500, 600))] * 5000
    with pytest.warns(ConvergenceWarning, match="time_limit"):
        model = ConcordCV(penalties, cv=endless, time_limit=1, threads=1).fit(x)
    assert len(model.cv_results_["l1"]) == len(penalties)
    assert truth <= edge_set(model)


def test_options_are_keyword_only():
    with pytest.raises(TypeError, match="positional"):
        ConcordCV([0.3], 0.1)
