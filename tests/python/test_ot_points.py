"""Transport between points with no cost matrix, against the same with one."""

import time
import tracemalloc
from functools import partial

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
from transport_checks import (
    assert_certified,
    assert_large_optimum,
    assert_optimal,
    height_above_minima,
)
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


@pytest.mark.parametrize("reg", [None, lg.ot.Quadratic(1e-4)])
def test_hurried_searches_earn_no_tolerance(reg):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, 5000, 3))
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    with pytest.warns(lg.ConvergenceWarning):
        result = lg.ot.solve_points(x, 1e-4 * y, reg=reg, tol=0.01, time_limit=1e-9)
    assert result.summary.status == "time_limit"


def test_a_misleading_warm_start_is_dropped_between_far_clouds():
    rng = np.random.default_rng(0)
    x, y = rng.random((2, 2100, 2))
    costs = PointCosts(x, y + 1e3, "euclidean")
    warm = lg.ot.solve(costs, warm_start=(np.zeros(2100), rng.normal(size=2100)))
    assert warm.summary.iterations == lg.ot.solve(costs).summary.iterations


@pytest.mark.parametrize("mass", [None, 0.7])
def test_points_with_no_mass_add_no_regularised_steps(mass):
    rng = np.random.default_rng(3)
    x, y = rng.normal(size=(2, 900, 3))
    a, b = (rng.random((2, 900)) < 0.2) * rng.uniform(1, 2, (2, 900))
    a, b, labels = a / a.sum(), b / b.sum(), rng.integers(4, size=900)

    def solve(rows, columns):
        costs = PointCosts(x[rows], y[columns], "sqeuclidean")
        reg = lg.ot.GroupLasso(0.3, labels[rows])
        return lg.ot.solve(costs, a[rows], b[columns], reg=reg, mass=mass, threads=1)

    whole, compact = solve(a >= 0, b >= 0), solve(a > 0, b > 0)
    check_regularised(whole, cdist(x, y, "sqeuclidean"), a, b, Terms(0, 0.3, labels), mass)
    assert whole.summary.iterations == compact.summary.iterations
    assert whole.value == pytest.approx(compact.value, abs=whole.gap + compact.gap)


@pytest.mark.parametrize("options", [{"max_iter": 10}, {"time_limit": 0}])
def test_a_solve_cut_short_is_feasible_with_a_true_gap(options):
    x, y = np.random.default_rng(1).normal(size=(2, 2100, 2))
    with pytest.warns(lg.ConvergenceWarning):
        result = lg.ot.solve_points(x, y + 2, **options)
    assert_certified(result, cdist(x, y + 2, "sqeuclidean"))


@pytest.mark.parametrize("mass", [None, 0.8])
@pytest.mark.parametrize("grid", [False, True])
def test_a_timed_solve_falls_back_on_the_plan_of_the_coarse_levels(grid, mass):
    rng = np.random.default_rng(1)
    x, y = rng.normal(size=(2, 2101, 2))
    a, b = (w / w.sum() for w in (rng.random((40, 41)), np.linspace(1, 9, 1640).reshape(40, 41)))
    solve = partial(lg.ot.solve_grid, a, b) if grid else partial(lg.ot.solve_points, x, y * [1, 3])
    with pytest.warns(lg.ConvergenceWarning):  # The coarse levels count no iterations.
        result = solve(mass=mass, max_iter=0, time_limit=1e3)
    assert result.plan.sum() == pytest.approx(mass or 1)
    optimum = solve(mass=mass).value
    assert result.value - result.gap <= optimum <= result.value < 1.2 * optimum + 3 * grid


def test_a_large_solve_forms_no_matrix():
    rng = np.random.default_rng(2)
    x, y = rng.random((20_000, 2)), rng.normal(size=(20_000, 2))
    tracemalloc.start()
    result = lg.ot.solve_points(x, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**24
    assert result.summary.status == "optimal"
    assert_large_optimum(result, x, y, *np.full((2, 20_000), 1 / 20_000))


@pytest.mark.parametrize("metric", ["sqeuclidean", "euclidean", "cityblock"])
@pytest.mark.parametrize("shape", ["gaussian", "far", "heavy tails", "rounded"])
@pytest.mark.parametrize("sizes", [(2100, 2100), (2000, 3000)])
def test_equal_weights_are_matched_by_shortest_paths(metric, shape, sizes):
    rng = np.random.default_rng(5)
    draw = SHAPES.get(shape, lambda rng, size: np.round(100 * rng.normal(size=size)))
    x, y = (draw(rng, (size, 2)) for size in sizes)
    assert_optimal(lg.ot.solve(PointCosts(x, y, metric)), cdist(x, y, metric))


def test_clusters_are_balanced_on_the_coarse_levels():
    rng = np.random.default_rng(11)
    centres = rng.random((8, 2))[rng.integers(8, size=20_000)]
    result = lg.ot.solve_points(rng.random((20_000, 2)), rng.normal(centres, 0.05))
    assert result.summary.status == "optimal"
    assert result.summary.iterations < 500


def test_equal_clouds_need_few_iterations():
    x, y = np.random.default_rng(0).random((2, 25_000, 2))
    assert lg.ot.solve_points(x, y).summary.iterations < 1000  # Pivots would be 100 times that.


@pytest.mark.parametrize("mass", [None, 0.7])
def test_duplicates_and_zero_weights_change_neither_the_value_nor_the_work(mass):
    rng = np.random.default_rng(6)
    x, y = rng.normal(size=(2, 2500, 3))
    a, b = rng.integers(1, 9, (2, 2500))
    b = rng.permutation(a)
    mass = mass and mass * a.sum()
    few = lg.ot.solve_points(x, y, a, b, mass=mass)
    x, y = (np.r_[side.repeat(w, axis=0), 3 * side] for side, w in ((x, a), (y, b)))
    weights = np.r_[np.ones(a.sum()), np.zeros(2500)]
    many = lg.ot.solve_points(x, y, weights, weights, mass=mass)
    assert many.value == pytest.approx(few.value, rel=1e-12)
    assert many.summary.iterations < 2 * few.summary.iterations
    np.testing.assert_allclose(many.plan.data, 1 if mass is None else many.plan.data.clip(0, 1))
    if mass is None:
        assert_large_optimum(many, x, y, weights, weights)
    assert lg.ot.solve_points(x, y, weights, weights, mass=mass, warm_start=many).value == (
        pytest.approx(few.value, rel=1e-12)
    )


@pytest.mark.parametrize("metric", ["sqeuclidean", "euclidean"])
@pytest.mark.parametrize("offset", [0, 1e9])
def test_a_line_is_sorted(metric, offset):
    x, y = np.random.default_rng(7).normal(offset, [[1], [2]], (2, 20_000))
    result = lg.ot.solve_points(x, y, metric=metric)
    assert (result.summary.status, result.summary.iterations) == ("optimal", 0)
    expected = np.mean(abs(np.sort(x) - np.sort(y)) ** (2 if metric == "sqeuclidean" else 1))
    assert result.value == pytest.approx(expected, rel=1e-12)
    assert_large_optimum(result, x[:, None], y[:, None], *np.full((2, 20_000), 1 / 20_000), metric)


def test_a_line_keeps_its_sorted_plan_where_the_proof_runs_out_of_digits():
    x, a = np.random.default_rng(0).random((2, 3000))
    b = a.astype(np.float32).astype(float)
    result = lg.ot.solve_points(x, x, a / a.sum(), b / b.sum())
    assert result.summary.iterations == 0
    assert_certified(result, (x[:, None] - x) ** 2, a / a.sum(), b / b.sum(), mass_error=1e-9)


def test_a_warm_start_from_other_points_is_no_worse_than_none():
    x, y = np.random.default_rng(0).random((2, 6000, 2))
    earlier, cold = lg.ot.solve_points(x, y), lg.ot.solve_points(x, y * [1, 1.2])
    warm = lg.ot.solve_points(x, y * [1, 1.2], warm_start=earlier)
    assert warm.value == pytest.approx(cold.value, rel=1e-12)
    assert warm.summary.iterations <= cold.summary.iterations


@pytest.mark.parametrize("weights", ["uniform", "random"])
def test_a_tolerance_ends_a_large_solve_before_any_pivot(weights):
    rng = np.random.default_rng(8)
    x, y = rng.normal(size=(45_000, 2)), rng.normal(3, [1, 2], (45_000, 2))
    a, b = (side / side.sum() for side in (WEIGHTS[weights](rng, 45_000) for _ in "ab"))
    result = lg.ot.solve_points(x, y, a, b, tol=1e-3)
    assert result.summary.status == "converged"
    assert result.summary.iterations < 1000
    assert_large_optimum(result, x, y, a, b, gap=1e-3)


@pytest.mark.parametrize("tol", [1e-1, 1e-2])
@pytest.mark.parametrize("weights", ["uniform", "random"])
def test_a_loose_tolerance_is_met_by_the_coarse_levels_alone(weights, tol):
    rng = np.random.default_rng(8)
    x, y = rng.normal(size=(2101, 2)), rng.normal(3, [1, 2], (2101, 2))
    a, b = (side / side.sum() for side in (WEIGHTS[weights](rng, 2101) for _ in "ab"))
    result = lg.ot.solve_points(x, y, a, b, tol=tol)
    assert (result.summary.status, result.summary.iterations) == ("converged", 0)
    cost = cdist(x, y, "sqeuclidean")
    assert_certified(result, cost, a, b)
    assert result.gap <= tol * height_above_minima(result, cost, a, b)


def tied_clouds(metric, size, shift):
    x, y = np.random.default_rng(10).random((2, size, 2))
    if metric == "euclidean":
        return x[:, :1] * [1, 2], (y[:, :1] + shift) * [1, 2]
    return x, y + shift * np.array([1, metric == "cityblock"])


@pytest.mark.parametrize("metric", ["cityblock", "chebyshev", "euclidean"])
@pytest.mark.parametrize("weights", ["uniform", "random"])
def test_a_problem_whose_plans_all_tie_needs_few_iterations(metric, weights):
    x, y = tied_clouds(metric, 2101, 3)
    a = WEIGHTS[weights](np.random.default_rng(0), 2101)
    result = lg.ot.solve(PointCosts(x, y, metric), a, a)
    assert_optimal(result, cdist(x, y, metric), a, a)
    assert result.summary.iterations < 300
    rough = lg.ot.solve(PointCosts(x, y, metric), a, a, method="drot", max_iter=1000)
    assert rough.summary.status == "converged"


@pytest.mark.parametrize("metric", ["cityblock", "chebyshev", "euclidean"])
def test_a_problem_with_many_ties_is_proved_and_may_be_cut_short(metric):
    x, y = tied_clouds(metric, 2400, 0.4)
    cost = cdist(x, y, metric)
    assert_optimal(lg.ot.solve(PointCosts(x, y, metric)), cost)
    with pytest.warns(lg.ConvergenceWarning):
        assert_certified(lg.ot.solve(PointCosts(x, y, metric), time_limit=0), cost)


def test_a_watched_solve_reports_falling_gaps_and_gives_the_same_answer():
    rng = np.random.default_rng(9)
    x, y = rng.normal(size=(2, 30_000, 2))
    gaps = []

    def watch(report):
        time.sleep(0 if gaps else 0.3)  # So that it is a long solve on any machine.
        gaps.append(report.relative_gap)

    watched = lg.ot.solve_points(x, y + 1, threads=1, progress=watch)
    known = [gap for gap in gaps if gap is not None]
    assert known == sorted(known, reverse=True)
    assert 0 < known[-1] <= known[0] <= 1
    assert (watched.plan != lg.ot.solve_points(x, y + 1, threads=1).plan).nnz == 0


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
