"""Transport between points with no cost matrix, against the same with one."""

import tracemalloc

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import longgrain as lg
from longgrain.ot._distances import METRICS
from longgrain.ot._point_costs import PointCosts
from regularised_checks import Terms, check_regularised
from transport_checks import assert_certified, assert_optimal
from transport_problems import WEIGHTS

SHAPES = {
    "gaussian": lambda rng, size: rng.normal(size=size),
    "far": lambda rng, size: rng.normal(size=size) * 0.3 + rng.normal(size=size[1]) * 1e3,
    "lattice": lambda rng, size: rng.integers(1, 6, size).astype(float),
    "line": lambda rng, size: rng.normal(size=(size[0], 1)) * np.ones(size[1]),
    "one point": lambda rng, size: np.ones(size),
    "heavy tails": lambda rng, size: rng.standard_cauchy(size),
    "tiny": lambda rng, size: rng.normal(size=size) * 1e-20,
}


@st.composite
def problems(draw, metrics=METRICS):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    dimensions, shape = draw(st.sampled_from([1, 2, 2, 3, 6, 10])), st.sampled_from(list(SHAPES))
    x, y = (SHAPES[draw(shape)](rng, (draw(st.integers(1, 500)), dimensions)) for _ in "xy")
    a, b = (WEIGHTS[draw(st.sampled_from(list(WEIGHTS)))](rng, len(side)) for side in (x, y))
    return x, y, a / a.sum(), b / b.sum(), draw(st.sampled_from(metrics))


@settings(max_examples=200, deadline=None, derandomize=True)
@given(problems([metric for metric in METRICS if metric != "cosine"]))
def test_the_optimum_is_proved_against_the_whole_matrix(problem):
    x, y, a, b, metric = problem
    assert_optimal(lg.ot.solve(PointCosts(x, y, metric), a, b), cdist(x, y, metric), a, b)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(problems(["cosine"]))
def test_the_cosine_equals_that_of_the_matrix(problem):
    x, y, a, b, metric = problem
    expected = lg.ot.solve(cdist(x, y, metric), a, b).value
    assert lg.ot.solve(PointCosts(x, y, metric), a, b).value == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("metric", ["sqeuclidean", "euclidean", "cityblock", "chebyshev"])
@pytest.mark.parametrize("mass", [None, 0.6])
@pytest.mark.parametrize(("quadratic", "group"), [(0, 0), (300, 0), (0, 0.3), (30, 0.1)])
def test_regularised_and_partial_transport_and_warm_starts(metric, mass, quadratic, group):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(300, 2)), rng.normal(1, size=(200, 2))
    a, b = WEIGHTS["zeros"](rng, 300), WEIGHTS["random"](rng, 200)
    a, b, terms = a / a.sum(), b / b.sum(), Terms(quadratic, group, rng.integers(3, size=300))
    options = {"reg": terms.reg(), "mass": mass}
    result = lg.ot.solve(PointCosts(x, y, metric), a, b, **options)
    check_regularised(result, cdist(x, y, metric), a, b, terms, mass)
    again = lg.ot.solve(PointCosts(x, y, metric), a, b, warm_start=result, **options)
    check_regularised(again, cdist(x, y, metric), a, b, terms, mass)
    assert again.summary.iterations < result.summary.iterations


@pytest.mark.parametrize("options", [{"max_iter": 10}, {"time_limit": 0}])
def test_a_solve_cut_short_is_feasible_with_a_true_gap(options):
    x, y = np.random.default_rng(1).normal(size=(2, 2100, 2))
    with pytest.warns(lg.ConvergenceWarning):
        result = lg.ot.solve_points(x, y + 2, **options)
    assert_certified(result, cdist(x, y + 2, "sqeuclidean"))


def test_a_large_solve_forms_no_matrix():
    rng = np.random.default_rng(2)
    x, y = rng.random((20_000, 2)), rng.normal(size=(20_000, 2))
    tracemalloc.start()
    result = lg.ot.solve_points(x, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**24
    assert result.summary.status == "optimal"
    np.testing.assert_allclose(np.r_[result.plan.sum(axis=0), result.plan.sum(axis=1)], 1 / 20_000)
    plan, rows = result.plan.tocoo(), rng.choice(20_000, 500)
    value = plan.data @ ((x[plan.row] - y[plan.col]) ** 2).sum(axis=1)
    assert value == pytest.approx(result.u.mean() + result.v.mean(), rel=1e-10)
    assert (cdist(x[rows], y, "sqeuclidean") - result.u[rows, None] - result.v).min() > -1e-13


def test_the_loss_of_large_clouds_has_the_gradient_of_its_matching():
    x, y = torch.tensor(np.random.default_rng(3).normal(size=(2, 2100, 3)))
    x.requires_grad_()
    lg.ot.loss(x, y).backward()
    partners = lg.ot.solve(cdist(x.detach(), y, "sqeuclidean")).plan.indices
    torch.testing.assert_close(x.grad, 2 * (x.detach() - y[partners]) / 2100)


def test_errors_give_the_callers_positions():
    points, weights = np.random.default_rng(4).random((2100, 2)), np.ones(2100)
    weights[77] = -1
    with pytest.raises(ValueError, match=r"a\[77\] is -1"):
        lg.ot.solve_points(points, points, weights)
    with pytest.raises(ValueError, match=r"x\[0, 0\] is .*under 1e\+140"):
        lg.ot.solve_points(points * 1e200, points)
