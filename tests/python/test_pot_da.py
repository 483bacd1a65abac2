"""`longgrain.pot.da` beside POT's estimators, and beside a convex solver."""

import pickle

import cvxpy as cp
import numpy as np
import ot as pot
import pytest
import torch
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import longgrain as lg
import longgrain.pot as ours
from pot_comparison import FORMS, assert_alike


def domains():
    rng = np.random.default_rng(0)
    ys, yt = rng.choice([2, 5, 9], 12), np.array([-1, 2, -1, 5, -1, 9, -1])
    return rng.random((12, 2)), ys, rng.random((7, 2)), yt, rng.random((4, 2))


def outputs(estimator, Xs, ys, Xt, yt, new):
    return [
        *(getattr(estimator, name) for name in ("coupling_", "cost_", "mu_s", "mu_t", "xs_")),
        *(estimator.transform(Xs=points) for points in (Xs, new)),
        *(estimator.inverse_transform(Xt=points) for points in (Xt, new)),
        estimator.transform_labels(ys),
        estimator.inverse_transform_labels(yt),
    ]


@pytest.mark.parametrize("form", ["float64", "torch64"])
@pytest.mark.parametrize("norm", [None, "median", "max", "log", "loglog"])
@pytest.mark.parametrize("supervised", [False, True])
def test_emd_transport(form, norm, supervised):
    Xs, ys, Xt, yt, new = map(FORMS[form], domains())
    got, expected = (
        ot.da.EMDTransport(norm=norm, log=True).fit(Xs, ys, Xt, yt if supervised else None)
        for ot in (ours, pot)
    )
    assert_alike(*(outputs(fitted, Xs, ys, Xt, yt, new) for fitted in (got, expected)))
    assert_alike(got.log_, expected.log_)


def test_float32_and_another_metric_and_weights():
    Xs, _, Xt, _, _ = (np.float32(array) for array in domains())
    options = {"metric": "euclidean", "distribution_estimation": lambda X: X[:, 0] / X[:, 0].sum()}
    assert_alike(*(ot.da.EMDTransport(**options).fit_transform(Xs, Xt=Xt) for ot in (ours, pot)))


@pytest.mark.parametrize(("reg_e", "reg_cl"), [(1, 0.1), (0.1, 0.3), (0.01, 0.2), (0.1, 0)])
def test_the_group_lasso_plan_is_the_minimiser(reg_e, reg_cl):
    Xs, ys, Xt, _, _ = domains()
    fitted = ours.da.SinkhornL1l2Transport(reg_e, reg_cl).fit(Xs, ys, Xt)
    X = cp.Variable((12, 7))
    groups = sum(cp.sum(cp.norm(X[ys == label], axis=0)) for label in set(ys))
    objective = cp.sum(cp.multiply(X, fitted.cost_) - reg_e * cp.entr(X)) + reg_cl * groups
    cp.Problem(cp.Minimize(objective), [cp.sum(X, 1) == 1 / 12, cp.sum(X, 0) == 1 / 7]).solve(
        "CLARABEL"
    )
    assert_alike(fitted.coupling_, X.value, 1e-4)


def test_the_group_lasso_has_pots_scaling():
    """POT often stops short of its optimum, but not when the group term is this heavy."""
    Xs, ys, Xt, yt, new = domains()
    got = ours.da.SinkhornL1l2Transport(0.1, 2, log=True).fit(Xs, ys, Xt)
    expected = pot.da.SinkhornL1l2Transport(0.1, 2, 1000, 10000, log=True).fit(Xs, ys, Xt)
    assert_alike(*(outputs(fitted, Xs, ys, Xt, yt, new) for fitted in (got, expected)), 2e-3)
    assert got.log_["loss"][-1] == pytest.approx(expected.log_["loss"][-1], rel=1e-3)


def test_few_rounds_warn_and_leave_a_feasible_plan():
    Xs, ys, Xt, _, _ = domains()
    with pytest.warns(lg.ConvergenceWarning, match="after 2 rounds"):
        fitted = ours.da.SinkhornL1l2Transport(0.01, 1, max_iter=2).fit(Xs, ys, Xt)
    assert_alike(fitted.coupling_.sum(0), fitted.mu_t)


def test_labels_may_be_names_and_an_estimator_may_be_cloned_refitted_and_pickled():
    Xs, ys, Xt, yt, new = domains()
    first = ours.da.SinkhornL1l2Transport(0.1).fit(Xs, ys, Xt, yt)
    named = [np.array([-1 if y < 0 else f"c{y}" for y in side], object) for side in (ys, yt)]
    second = clone(first).fit(Xs, ys, Xt, yt).fit(Xs, named[0], Xt, named[1])
    assert_alike(pickle.loads(pickle.dumps(second)).transform(new), first.transform(new))


def test_misuse_is_named():
    Xs, ys, Xt, _, _ = domains()
    with pytest.raises(NotFittedError):
        ours.da.EMDTransport().transform(Xs)
    with pytest.raises(ValueError, match="Xt is needed"):
        ours.da.EMDTransport().fit(Xs)
    with pytest.raises(ValueError, match="ys has shape"):
        ours.da.SinkhornL1l2Transport().fit(Xs, ys[1:], Xt)
    with pytest.raises(NotImplementedError, match="gradient in Xs"):
        ours.da.EMDTransport().fit(torch.tensor(Xs, requires_grad=True), Xt=torch.tensor(Xt))
