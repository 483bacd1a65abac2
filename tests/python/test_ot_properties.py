"""Every method, across shapes, ties and scales, against its own proof and other solvers."""

import numpy as np
import ot
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import longgrain as lg
from transport_checks import (
    assert_certified,
    assert_optimal,
    height_above_minima,
    linear_program_value,
)
from transport_problems import COSTS, WEIGHTS, feasible_mask, random_problem

seeds = st.integers(0, 2**32)


def problems(largest):
    sizes = st.integers(1, largest)
    kinds = st.sampled_from(list(COSTS)), st.sampled_from(list(WEIGHTS))
    return st.builds(random_problem, seeds, sizes, sizes, *kinds)


def seeded(examples):
    return settings(max_examples=examples, derandomize=True, deadline=None, database=None)


def pot_value(cost, a, b):
    shift = cost.min()  # POT is wrong for some negative costs.
    return ot.emd2(a, b, cost - shift, numItermax=10**9) + shift


@seeded(600)
@given(problems(150), st.sampled_from([1, 1e-14, 1e14, 1e-100]), st.sampled_from([1, 1e9, 1e-9]))
def test_exact_equals_pot_at_any_scale(problem, cost_scale, mass_scale):
    cost, a, b = problem
    scaled = cost * cost_scale, a * mass_scale, b * mass_scale
    result = lg.ot.solve(*scaled)
    assert_optimal(result, *scaled)
    assert result.value / cost_scale / mass_scale == pytest.approx(
        pot_value(cost, a, b), rel=1e-9, abs=1e-13
    )


@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("costs", COSTS)
def test_exact_is_optimal_at_a_size_that_uses_splitting_and_threads(costs, weights):
    problem = random_problem(1, 830, 610, costs, weights)
    result = lg.ot.solve(*problem, threads=3)
    assert_optimal(result, *problem)
    assert result.value == pytest.approx(pot_value(*problem), rel=1e-9, abs=1e-13)


@seeded(300)
@given(problems(40), seeds, st.sampled_from([0.05, 0.2, 0.5, 0.9]), st.sampled_from("CF"))
def test_forbidden_pairs_agree_with_a_linear_program(problem, seed, density, order):
    cost, a, b = problem
    cost = np.where(np.random.default_rng(seed).random(cost.shape) < density, cost, np.inf)
    cost = np.asarray(cost, order=order)
    try:
        result = lg.ot.solve(cost, a, b)
    except lg.ot.InfeasibleError as error:
        rows, columns = error.rows, error.columns
    else:
        assert_optimal(result, cost, a, b)
        assert result.value == pytest.approx(linear_program_value(cost, a, b), rel=1e-7, abs=1e-8)
        return
    open_columns = np.flatnonzero(np.isfinite(cost[rows]).any(axis=0) & (b > 0))
    assert set(open_columns) <= set(columns)
    assert a[rows].sum() > b[columns].sum()


@seeded(150)
@given(
    problems(60),
    st.sampled_from(["drot", "drot-dense"]),
    st.sampled_from([1e-2, 1e-4]),
    st.sampled_from([1, 1e-14, 1e14]),
    st.sampled_from([1.0, 0.3]),
)
def test_splitting_stops_on_a_true_gap(problem, method, tol, scale, density):
    cost, a, b = problem
    cost = np.where(feasible_mask(0, a, b, density), cost * scale, np.inf)
    result = lg.ot.solve(cost, a, b, method=method, tol=tol)
    size = assert_certified(result, cost, a, b)
    assert result.summary.status == "converged"
    assert result.summary.method == method
    assert result.gap <= tol * height_above_minima(result, cost, a, b) + 1e-14 * size
    assert result.value - lg.ot.solve(cost, a, b).value <= result.gap + 1e-13 * size


@pytest.mark.parametrize("method", ["drot", "drot-dense"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_splitting_gives_a_sparse_plan_on_many_threads(method, dtype):
    cost, a, b = random_problem(2, 500, 400, "plane", "random")
    cost = cost.astype(dtype)
    result = lg.ot.solve(cost, a, b, method=method, tol=1e-3, threads=3)
    assert_certified(result, cost, a, b)
    assert result.gap <= 1e-3 * height_above_minima(result, cost, a, b)
    assert result.plan.nnz < 5 * (500 + 400)


@pytest.mark.parametrize("method", ["drot", "drot-dense"])
def test_splitting_reaches_a_tight_tolerance(method):
    problem = random_problem(3, 30, 45, "plane", "random")
    result = lg.ot.solve(*problem, method=method, tol=1e-10)
    assert result.value == pytest.approx(pot_value(*problem), rel=1e-10)


@pytest.mark.parametrize("costs", ["plane", "plane distance", "clusters"])
def test_exact_method_stops_sooner_with_a_tolerance(costs):
    problem = random_problem(4, 900, 900, costs, "random")
    exact, loose = lg.ot.solve(*problem), lg.ot.solve(*problem, tol=0.05)
    assert_certified(loose, *problem)
    assert loose.summary.status == "converged"
    assert loose.summary.iterations < exact.summary.iterations
    assert loose.gap <= 0.05 * height_above_minima(loose, *problem)


@pytest.mark.parametrize("method", ["auto", "drot", "drot-dense"])
@pytest.mark.parametrize("threads", [1, 2, 5])
def test_same_input_and_threads_give_the_same_result(method, threads):
    problem = random_problem(5, 700, 650, "duplicates", "counts")
    tol = None if method == "auto" else 1e-2
    first, second = (lg.ot.solve(*problem, method=method, threads=threads, tol=tol) for _ in "12")
    assert (first.value, first.gap) == (second.value, second.gap)
    assert first.summary.iterations == second.summary.iterations
    assert (first.plan != second.plan).nnz == 0
    np.testing.assert_array_equal(np.r_[first.u, first.v], np.r_[second.u, second.v])


@seeded(150)
@given(problems(120), seeds, st.sampled_from([0, 1e-3, 1, 1e20]), st.sampled_from("CF"))
def test_any_warm_start_leads_to_the_optimum(problem, seed, change, order):
    cost, a, b = problem
    rng = np.random.default_rng(seed)
    other = cost + change * rng.normal(size=cost.shape)
    earlier = lg.ot.solve(other, rng.permutation(a), b)
    cost = np.where(feasible_mask(seed, a, b, 0.8), cost, np.inf).copy(order)
    for start in (earlier, (earlier.u, earlier.v)):
        assert_optimal(lg.ot.solve(cost, a, b, warm_start=start), cost, a, b)


@pytest.mark.parametrize("method", ["auto", "drot", "drot-dense"])
@pytest.mark.parametrize("order", "CF")
def test_a_good_warm_start_saves_iterations(method, order):
    size, tol = (800, None) if method == "auto" else (200, 1e-4)
    cost, a, b = random_problem(6, size, size + 9, "plane", "random")
    earlier = lg.ot.solve(cost, a, b)
    moved = np.asarray(cost + 1e-6 * np.random.default_rng(0).random(cost.shape), order=order)
    cold = lg.ot.solve(moved, a, b, method=method, tol=tol)
    warm = lg.ot.solve(moved, a, b, method=method, tol=tol, warm_start=earlier)
    assert_certified(warm, moved, a, b)
    assert warm.summary.iterations < cold.summary.iterations / 3


@pytest.mark.parametrize("method", ["drot", "drot-dense"])
@pytest.mark.parametrize("scale", [1e-6, 30, 300, 1e4, 1e30])
def test_splitting_recovers_from_a_warm_start_at_another_scale(method, scale):
    cost, other = np.random.default_rng(0).random((2, 120, 120))
    start = lg.ot.solve(other * scale)
    result = lg.ot.solve(cost, method=method, warm_start=start, max_iter=50_000)
    assert result.summary.status == "converged"
