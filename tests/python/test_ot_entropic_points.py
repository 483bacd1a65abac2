"""Entropic transport on points, with no matrix. The C++ tests stream small problems too."""

import pickle
import re
import subprocess
import sys
import time
import warnings

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist

import longgrain as lg
from longgrain.ot import Entropic
from longgrain.ot._distances import METRICS
from longgrain.ot._point_costs import PointCosts
from test_ot_entropic import KINDS, check


def clouds(dimensions, m=70, n=83):
    """With duplicates, a point that both clouds have, and zero weights."""
    rng = np.random.default_rng(dimensions)
    x, y = rng.normal(size=(m, dimensions)), rng.normal(0.5, 1, size=(n, dimensions))
    x[3], y[5], y[8] = x[2], y[4], x[0]
    a, b = rng.random(m) + 0.1, rng.random(n) + 0.1
    a[1::9] = b[2::7] = 0
    return x, y, a / a.sum(), b / b.sum()


def choose_path(monkeypatch, matrix_free):
    def choice(x, y, metric, options):
        return PointCosts(x, y, metric) if matrix_free else None

    for module in ("_loss", "_geometry"):
        monkeypatch.setattr(f"longgrain.ot.{module}.point_costs", choice)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("dimensions", [1, 2, 7, 40])
def test_points_give_what_their_matrix_does(metric, dimensions):
    x, y, a, b = clouds(dimensions)
    cost = cdist(x, y, metric)
    for kind in KINDS:
        for eps in cost.mean() * np.array([3e-3, 1]):
            found = lg.ot.solve(PointCosts(x, y, metric), a, b, reg=Entropic(eps), **kind)
            expected = lg.ot.solve(cost, a, b, reg=Entropic(eps), **kind)
            assert (found.summary.status, found.summary.method) == ("converged", "sinkhorn")
            assert check(cost, a, b, eps, found, **kind) < 4e-5
            assert abs(found.value - expected.value) <= max(found.gap, expected.gap) + 1e-12
            assert abs(found.plan - expected.plan).sum() < 1e-4
            mapped, sums = found.apply(y), found.plan.sum(axis=1, keepdims=True)
            assert np.isnan(mapped[a == 0]).all()
            np.testing.assert_allclose((sums * mapped)[a > 0], (found.plan @ y)[a > 0], atol=1e-13)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("limit", [{"max_iter": 2}, {"time_limit": 0}])
def test_a_limit_leaves_a_feasible_plan_and_a_true_gap(kind, limit):
    x, y, a, b = clouds(2)
    with pytest.warns(lg.ConvergenceWarning, match=next(iter(limit))):
        result = lg.ot.solve(
            PointCosts(x, y, "cityblock"), a, b, reg=Entropic(0.05), **kind, **limit
        )
    check(cdist(x, y, "cityblock"), a, b, 0.05, result, **kind)


@pytest.mark.parametrize("kind", [*KINDS, {"unbalanced": (2.0, 0)}, {"unbalanced": (0, 2.0)}])
@pytest.mark.parametrize("eps", [1e-30, 1e-9, 1e-3])
def test_the_hurried_bound_holds_for_an_eps_far_under_the_stage(kind, eps):
    x, y, a, b = clouds(2)
    costs, reg = PointCosts(x, y, "cityblock"), Entropic(eps)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", lg.ConvergenceWarning)
        hurried, best = (lg.ot.solve(costs, a, b, reg=reg, time_limit=t, **kind) for t in (0, None))
    assert hurried.value - hurried.gap <= best.value + 1e-14
    assert best.value - best.gap <= hurried.value + 1e-14


def test_a_watched_solve_reports_gaps_on_its_way_and_keeps_its_answer():
    x, y, a, b = clouds(2)
    costs, options = PointCosts(x, y, "euclidean"), {"reg": Entropic(1e-3)}
    gaps = {}

    def watch(report):
        if report.relative_gap is not None:
            gaps.setdefault(report.iterations, report.relative_gap)
        else:
            time.sleep(0.1)  # So that the solve seems long, and the next report is due.

    watched = lg.ot.solve(costs, a, b, progress=watch, **options)
    expected = lg.ot.solve(costs, a, b, **options)
    assert min(gaps) < expected.summary.iterations / 2
    assert (watched.value, watched.gap) == (expected.value, expected.gap)


@pytest.mark.parametrize("metric", METRICS)
def test_repeated_and_empty_points_in_many_dimensions_are_not_solved_for(metric):
    x, y, a, b = clouds(16, 40, 30)
    copies = 32
    many = [np.tile(side, (copies + 1, 1)) for side in (x, y)]
    many[0][-40:] += 1  # Empty, and like no other.
    weights = [np.r_[np.tile(side, copies) / copies, 0 * side] for side in (a, b)]
    reg = Entropic(0.01 * cdist(x, y, metric).mean())
    found = lg.ot.solve(PointCosts(*many, metric), *weights, reg=reg, threads=2)
    assert found.summary.threads == 1  # What is left is too little to share.
    expected = lg.ot.solve(cdist(x, y, metric), a, b, reg=reg)
    assert found.value == pytest.approx(expected.value, rel=1e-6)
    for side in (0, 1):
        assert abs(found.plan.sum(axis=1 - side) - weights[side]).sum() < 1e-12


@pytest.mark.parametrize("eps", [1e-12, 1e-6, 1e-2])
def test_repeated_points_keep_their_marginals_whatever_digits_blas_loses(eps):
    x, y, a, b = clouds(40)
    x[40:], y[50:] = x[:30], y[:33]
    plan = lg.ot.solve(PointCosts(x, y, "sqeuclidean"), a, b, reg=Entropic(eps)).plan
    assert abs(plan.sum(axis=1) - a).sum() + abs(plan.sum(axis=0) - b).sum() < 1e-11


def test_errors_and_warm_starts_use_the_callers_numbers():
    x, y, a, b = clouds(2)
    costs, reg = PointCosts(x, y, "sqeuclidean"), Entropic(0.02)
    start = lg.ot.solve(cdist(x, y, "sqeuclidean"), a, b, reg=reg, tol=1e-9)
    assert lg.ot.solve(costs, a, b, reg=reg, warm_start=start).summary.iterations <= 2
    b[11] = -1
    with pytest.raises(ValueError, match=r"b\[11\]"):
        lg.ot.solve(costs, a, b, reg=reg)


@pytest.mark.parametrize("kind", [*KINDS, {"mass": 1.0}, {"unbalanced": (0, 2.0)}])
@pytest.mark.parametrize("dimensions", [2, 6, 40])
def test_empty_and_repeated_points_get_the_potentials_of_the_matrix(kind, dimensions):
    x, y, a, b = clouds(dimensions)
    x[20:], y[30:] = x[19], y[np.arange(53) % 4]
    x[1] += 5  # An empty point with the highest potential.
    b *= 1.5 if kind else 1
    cost, options = cdist(x, y), {"reg": Entropic(0.3), "tol": 1e-11, **kind}
    found = lg.ot.solve(PointCosts(x, y, "euclidean"), a, b, **options)
    expected = lg.ot.solve(cost, a, b, **options)
    shift = 0 if kind else found.u[0] - expected.u[0]
    np.testing.assert_allclose(found.u - shift, expected.u, atol=1e-8)
    np.testing.assert_allclose(found.v + shift, expected.v, atol=1e-8)
    np.testing.assert_allclose(found.plan, expected.plan, atol=1e-10)
    assert found.mass_price == pytest.approx(expected.mass_price, abs=1e-8)
    assert found.value == pytest.approx(expected.value, abs=1e-9)


def test_grids_with_empty_pixels(monkeypatch):
    a, b = np.random.default_rng(0).integers(0, 3, (2, 60)).astype(float)
    a, b = (a / a.sum()).reshape(6, 10), (b / b.sum()).reshape(12, 5)
    plans = []
    for matrix_free in (False, True):
        choose_path(monkeypatch, matrix_free)
        plans.append(lg.ot.solve_grid(a, b, reg=Entropic(0.3), unbalanced=5, tol=1e-10).plan)
    np.testing.assert_allclose(*plans, atol=1e-9)


def test_the_result_outlives_a_change_to_the_points_and_a_pickle():
    x, y, a, b = clouds(3)
    cost = cdist(x, y)
    result = lg.ot.solve(PointCosts(x, y, "euclidean"), a, b, reg=Entropic(0.1))
    x += 1
    check(cost, a, b, 0.1, pickle.loads(pickle.dumps(result)))


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("dimensions", [2, 40])
@pytest.mark.parametrize("kind", KINDS[:3])
def test_gradients_are_those_of_the_matrix(monkeypatch, metric, dimensions, kind):
    x, y, a, b = clouds(dimensions, 19, 270)
    x[4] = y[0] + 1  # All its coordinates tie for the largest difference.
    y[0] = x[4] - 1
    reg = Entropic(0.2 * cdist(x, y, metric).mean())
    gradients = []
    for matrix_free in (False, True):
        choose_path(monkeypatch, matrix_free)
        inputs = [torch.tensor(array, requires_grad=True) for array in (x, y, a, b)]
        value = lg.ot.loss(*inputs, metric=metric, reg=reg, tol=1e-11, **kind)
        gradients.append(torch.autograd.grad(value, inputs))
    for expected, found in zip(*gradients, strict=True):
        torch.testing.assert_close(found, expected, rtol=0, atol=1e-8 * expected.abs().max().item())


@pytest.mark.parametrize("metric", ["euclidean", "chebyshev"])
def test_a_point_whose_costs_dwarf_eps_keeps_its_gradient(monkeypatch, metric):
    choose_path(monkeypatch, True)
    x, y, _, _ = clouds(2, 10, 10)
    x[6] = 1e18, 0
    x = torch.tensor(x, requires_grad=True)
    lg.ot.loss(x, y, metric=metric, reg=Entropic(0.1)).backward()
    np.testing.assert_allclose(x.grad[6], [0.1, 0], atol=1e-12)


def test_a_plan_that_cannot_fit_points_to_apply():
    script = """if True:
        import resource, numpy as np, longgrain as lg
        from longgrain.ot._point_costs import PointCosts
        x = np.linspace(0, 1, 3500)[:, None]
        result = lg.ot.solve(PointCosts(x, x, "cityblock"), reg=lg.ot.Entropic(10), threads=1)
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 2**26, used + 2**26))
        result.plan
    """
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert re.search("MemoryError: the dense plan needs .*apply", ran.stderr)


LARGE_LOSS = """
import re, numpy as np, torch, longgrain as lg

def peak_bytes():
    return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])

count, eps = 8_400, 2.0  # Just too many for a stored kernel.
x, y = (torch.tensor(side) for side in np.random.default_rng(0).random((2, count, 2)))
a = torch.full((count,), 1 / count, dtype=torch.float64)
x.requires_grad_(), a.requires_grad_()
lg.ot.loss(x[:9], y[:9], reg=lg.ot.Entropic(eps)).backward()
x.grad = None
before = peak_bytes()
lg.ot.loss(x, y + 3, a, reg=lg.ot.Entropic(eps), threads=2).backward()
assert peak_bytes() - before < count**2 / 2, peak_bytes() - before
# If the marginals are right, a shift of all the points changes the loss as it does the means'.
torch.testing.assert_close(x.grad.sum(0), 2 * (x - y - 3).mean(0), rtol=1e-10, atol=0)
"""


def test_a_large_loss_takes_under_half_a_byte_for_each_pair():
    subprocess.run([sys.executable, "-c", LARGE_LOSS], check=True)
