"""Inputs on which transport solvers are known to go wrong. Each stands for its whole kind."""

import re

import numpy as np
import pytest
from scipy.linalg import block_diag
from scipy.optimize import linear_sum_assignment

import longgrain as lg
from transport_checks import assert_certified, assert_optimal
from transport_problems import feasible_mask, random_problem

INF = np.inf
HALVES = [0.5, 0.5]
every_method = pytest.mark.parametrize("method", ["auto", "drot", "drot-dense"])
either_order = pytest.mark.parametrize("order", "CF")


@every_method
@pytest.mark.parametrize(
    ("cost", "a", "b", "value"),
    [
        ([[INF, 1], [1, 0]], HALVES, HALVES, 1),
        ([[1e32, 1], [1, 0]], HALVES, HALVES, 1),
        ([[-1, -2], [-3, -1]], HALVES, HALVES, -2.5),
        ([[0, 1], [-5, -5], [1, 0]], [0.5, 0, 0.5], HALVES, 0),
        ([[0, -1e32, 1], [1, -5, 0]], HALVES, [0.5, 0, 0.5], 0),
        ([[0, 1], [INF, INF], [1, 0]], [0.5, 0, 0.5], HALVES, 0),
        ([[2, 1], [1, 1]], None, None, 1),
        ([[7]], [3], [3], 21),
        ([[0, 1], [1, 0]], [3, 1], [1, 3], 2),
    ],
)
def test_small_known_answers(method, cost, a, b, value):
    result = lg.ot.solve(cost, a, b, method=method, tol=None if method == "auto" else 1e-12)
    assert_certified(result, cost, a, b)
    assert result.value == pytest.approx(value, abs=1e-11)
    assert result.plan.dtype == np.float64


@every_method
@either_order
@pytest.mark.parametrize("mass", [0.25, 1e-9, 1e-30])
def test_a_row_of_only_inf_is_named(method, order, mass):
    cost, a, b = random_problem(0, 50, 40, "uniform", "random")
    a *= (1 - mass) / (a.sum() - a[17])
    cost[17], a[17] = INF, mass
    with pytest.raises(lg.ot.InfeasibleError, match=r"row 17 \(mass .*no column") as raised:
        lg.ot.solve(cost.copy(order), a, b, method=method)
    assert (raised.value.rows, raised.value.columns) == ([17], [])


@every_method
@either_order
def test_a_column_of_only_inf_is_named(method, order):
    cost = random_problem(0, 50, 40, "uniform", "uniform")[0]
    cost[:, 5] = INF
    with pytest.raises(ValueError, match=r"no row to serve column 5 \(mass 0.025\)"):
        lg.ot.solve(cost.copy(order), method=method)


@every_method
@either_order
@pytest.mark.parametrize("size", [8, 700])
def test_rows_that_share_too_few_columns_are_named(method, order, size):
    cost = random_problem(0, size, size, "plane", "uniform")[0]
    cost[[1, 4, 6], 2:] = INF
    with pytest.raises(ValueError, match=r"rows 1, 4, 6 \(.*only columns 0, 1 \(") as raised:
        lg.ot.solve(cost.copy(order), method=method)
    assert (raised.value.rows, raised.value.columns) == ([1, 4, 6], [0, 1])


def test_a_limit_does_not_hide_that_no_plan_exists():
    with pytest.raises(lg.ot.InfeasibleError):
        lg.ot.solve(np.where(np.tri(60, k=-1), 1.0, INF), max_iter=0)


@pytest.mark.parametrize("huge", [1e9, 1e16, 1e32, 1e200, np.finfo(float).max])
@pytest.mark.parametrize("allowed_share", [0.999, 0.5, 0.02])
@pytest.mark.parametrize(("size", "costs"), [(30, "uniform"), (200, "plane"), (700, "uniform")])
def test_huge_costs_act_as_forbidden_ones(huge, allowed_share, size, costs):
    cost, a, b = random_problem(size, size, size + 3, costs, "random")
    allowed = feasible_mask(0, a, b, allowed_share)
    masked = np.where(allowed, cost, huge)
    result = lg.ot.solve(masked, a, b)
    assert_optimal(result, masked, a, b)
    expected = lg.ot.solve(np.where(allowed, cost, INF), a, b).value
    assert result.value == pytest.approx(expected, rel=1e-10)


@every_method
@pytest.mark.parametrize("apart", [INF, 1e32])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_blocks_that_balance_only_to_rounding_stay_apart(method, apart, dtype):
    blocks = [random_problem(k, 20 + 7 * k, 40 - 3 * k, "uniform", "random") for k in range(5)]
    cost = block_diag(*(block[0] + 1 for block in blocks))
    cost[cost == 0] = apart
    a, b = (np.concatenate([block[side] / 5 for block in blocks]).astype(dtype) for side in (1, 2))
    expected = np.mean([lg.ot.solve(*block).value + 1 for block in blocks])
    result = lg.ot.solve(cost, a, b, method=method)
    assert result.value == pytest.approx(expected, rel=1e-6 if method == "auto" else 1e-4)


MASKS = {
    "triangle": lambda i, rng: i[:, None] <= i,
    "staircase": lambda i, rng: i[:, None] // 2 <= i // 2,
    "one step back": lambda i, rng: i[:, None] <= i + 1,
    "deadlines": lambda i, rng: i[:, None] <= i + rng.integers(9, size=len(i)),
    "band": lambda i, rng: abs(i[:, None] - i) <= 5,
    "scattered": lambda i, rng: (rng.random((len(i),) * 2) < 4 / len(i)) | (i[:, None] == i),
}


@pytest.mark.parametrize("mask", MASKS)
@pytest.mark.parametrize("blocked", [INF, 1e9, 1e32])
@pytest.mark.parametrize(("size", "costs"), [(150, "plane"), (400, "uniform"), (900, "plane")])
def test_one_way_and_sparse_patterns_keep_a_sharp_proof(mask, blocked, size, costs):
    cost = random_problem(0, size, size, costs, "uniform")[0]
    cost = np.where(MASKS[mask](np.arange(size), np.random.default_rng(1)), cost, blocked)
    result = lg.ot.solve(cost)
    assert_optimal(result, cost)
    best = cost[linear_sum_assignment(np.where(cost < blocked, cost, INF))].mean()
    assert result.value == pytest.approx(best, rel=1e-10)
    assert result.u.mean() + result.v.mean() == pytest.approx(best, rel=1e-9)


@pytest.mark.parametrize("blocked", [INF, 1e9, 1e32])
def test_splitting_is_not_slowed_by_huge_costs(blocked):
    cost = random_problem(0, 1000, 1000, "uniform", "uniform")[0]
    cost = np.where(MASKS["band"](np.arange(1000), None), cost, blocked)
    assert lg.ot.solve(cost, method="drot", max_iter=30_000).summary.status == "converged"


@pytest.mark.parametrize("blocked", [1e6, 1e12, 1e32])
@pytest.mark.parametrize("weights", ["random", "counts", "zeros"])
@pytest.mark.parametrize("size", [72, 400])
def test_a_pattern_with_no_room_to_spare_sends_no_speck_at_a_huge_cost(blocked, weights, size):
    for seed in range(5):
        cost, a, b = random_problem(seed, size, size + 50, "uniform", weights)
        cost[~feasible_mask(seed, a, b, 0)] = blocked
        assert_optimal(lg.ot.solve(cost, a, b), cost, a, b)


def test_classes_that_must_trade_at_a_huge_cost_keep_a_sharp_proof():
    rng = np.random.default_rng(0)
    rows, columns = rng.integers(10, size=(2, 1500))
    cost = np.where(rows[:, None] == columns, rng.random((1500, 1500)), 1e12)
    result = lg.ot.solve(cost)
    assert_optimal(result, cost)
    assert result.u.mean() + result.v.mean() == pytest.approx(result.value, rel=1e-9)


def test_a_proof_that_float64_cannot_make_sharp_is_not_called_optimal():
    cost = np.random.default_rng(0).random((40, 40))
    cost[:20, 20:] = cost[20:, :20] = 1e20
    a = np.ones(40)
    a[[0, 39]] += 1e-11, -1e-11
    result = lg.ot.solve(cost, a, np.ones(40))
    assert_certified(result, cost, a, np.ones(40))
    assert result.summary.status == "converged"
    assert 1e-9 * result.value < result.gap < 1e-2 * result.value


def test_float16_totals_may_differ_only_by_their_rounding():
    thirds = np.full(3, 1 / 3, np.float16)
    assert lg.ot.solve(np.ones((3, 2)), thirds).value == pytest.approx(1, abs=1e-3)
    with pytest.raises(ValueError, match="totals must be equal"):
        lg.ot.solve(np.eye(2), np.float16(HALVES), np.float16([0.5, 0.51]))


def test_a_huge_cost_is_paid_where_it_must_be():
    cost = [[0, 1e32], [1e32, 0]]
    result = lg.ot.solve(cost, [0.5 + 2**-30, 0.5 - 2**-30], HALVES)
    assert result.value == 2**-30 * 1e32


@either_order
def test_a_dear_dummy_column_does_not_blur_the_rest(order):
    cost, a, b = random_problem(1, 300, 200, "plane", "random")
    b = np.r_[0.9 * b, 0.1]
    free, dear = (np.c_[cost, np.full(300, price)].copy(order) for price in (0, 2.0**20))
    plan = lg.ot.solve(dear, a, b).plan
    assert (plan * free).sum() == pytest.approx(lg.ot.solve(free, a, b).value, rel=1e-9)


@pytest.mark.parametrize("shift", [1e9, -1e9, 1e13])
@pytest.mark.parametrize(("size", "costs"), [(40, "uniform"), (800, "uniform"), (800, "plane")])
@either_order
def test_a_large_constant_leaves_the_plan_optimal_as_stored(shift, size, costs, order):
    cost, a, b = random_problem(2, size, size, costs, "random")
    shifted = (cost + shift).copy(order)
    stored = shifted - shift
    expected = lg.ot.solve(stored, a, b).value
    result = lg.ot.solve(shifted, a, b)
    assert_optimal(result, shifted, a, b)
    assert (result.plan * stored).sum() == pytest.approx(expected, rel=1e-10, abs=1e-15)
    assert result.value == pytest.approx(expected + shift, rel=1e-15)


@pytest.mark.parametrize("method", ["drot", "drot-dense"])
def test_a_large_constant_does_not_flatter_the_gap(method):
    cost, a, b = random_problem(2, 60, 70, "uniform", "random")
    result = lg.ot.solve(cost + 1e9, a, b, method=method, tol=1e-3)
    assert (result.plan * cost).sum() == pytest.approx(lg.ot.solve(cost, a, b).value, rel=1e-3)


def test_whole_numbers_give_a_whole_plan_and_value():
    rng = np.random.default_rng(0)
    a = rng.integers(1000, size=700)
    cost, b = rng.integers(10_000, size=(700, 700)), rng.permutation(a)
    result = lg.ot.solve(cost, a, b)
    assert (result.plan.data % 1 == 0).all()
    assert (result.plan.sum(axis=0) == b).all()
    assert result.value == (result.plan * cost).sum()


@every_method
@pytest.mark.parametrize("size", [30, 1000, 100_000])
def test_float32_weights_whose_sums_differ_by_rounding(method, size):
    cost, a, b = random_problem(3, 7, size, "uniform", "random")
    a, b = a.astype(np.float32), b.astype(np.float32)
    assert a.sum(dtype=float) != b.sum(dtype=float)
    result = lg.ot.solve(cost, a, b, method=method, tol=None if method == "auto" else 0.1)
    assert_certified(result, cost, a, b, mass_error=1e-6)


def test_weights_across_hundreds_of_orders_of_magnitude():
    x = np.arange(400.0)
    a, b = np.exp(-((x - 60) ** 2) / 200), np.exp(-((x - 300) ** 2) / 300)
    problem = np.subtract.outer(x, x) ** 2, a / a.sum(), b / b.sum()
    result = lg.ot.solve(*problem)
    assert_optimal(result, *problem)
    np.testing.assert_allclose(result.plan.sum(axis=1), problem[1], rtol=1e-12)


@pytest.mark.parametrize(("total_a", "total_b"), [(1, 1.1), (1e-7, 5e-7), (1e9, 1.0001e9)])
def test_unequal_totals_are_both_given(total_a, total_b):
    message = f"a sums to {total_a:.12g} and b sums to {total_b:.12g},"
    with pytest.raises(ValueError, match=re.escape(message)):
        lg.ot.solve(np.eye(2), np.full(2, total_a / 2), np.full(2, total_b / 2))


@either_order
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("bad", [np.nan, -INF])
@pytest.mark.parametrize("place", [(0, 0), (3, 402), (399, 17), (250, 31)])
def test_a_bad_cost_is_located(order, dtype, bad, place):
    cost = np.ones((400, 403), dtype, order)
    cost[place] = bad
    with pytest.raises(ValueError, match=rf"cost\[{place[0]}, {place[1]}\] is {bad},"):
        lg.ot.solve(cost)


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        ([1.5, -0.5], HALVES, r"a\[1\] is -0.5"),
        (HALVES, [np.nan, 1], r"b\[0\] is nan"),
        (HALVES, [1, INF], r"b\[1\] is inf"),
        ([0, 0], [0, 0], r"a\[0\] to a\[1\] are all 0"),
        ([1e308, 1e308], [1e308, 1e308], "a has a total mass that float64 cannot hold"),
    ],
)
def test_a_bad_weight_is_located(a, b, message):
    with pytest.raises(ValueError, match=message):
        lg.ot.solve(np.eye(2), a, b)


@pytest.mark.parametrize("costs", ["constant", "duplicates", "few values", "uniform", "plane"])
@pytest.mark.parametrize(
    "shape", [(1, 5000), (5000, 1), (292, 2), (2, 292), (1500, 1500), (20, 200_000), (200_000, 20)]
)
def test_ties_and_thin_shapes_take_few_pivots(costs, shape):
    cost = random_problem(4, *shape, costs, "uniform")[0]
    result = lg.ot.solve(cost)
    assert_optimal(result, cost, mass_error=1e-10)
    assert result.summary.iterations < 10 * sum(shape)


@every_method
@pytest.mark.parametrize("max_iter", [0, 1, 7])
@pytest.mark.parametrize("allowed_share", [1, 0.05])
@pytest.mark.parametrize("size", [90, 700])
def test_too_few_iterations_still_give_a_feasible_plan(method, max_iter, allowed_share, size):
    cost, a, b = random_problem(5, size, size + 1, "plane", "random")
    cost[~feasible_mask(0, a, b, allowed_share)] = INF
    with pytest.warns(lg.ConvergenceWarning, match="max_iter") as warned:
        result = lg.ot.solve(cost, a, b, method=method, max_iter=max_iter)
    assert warned[0].filename == __file__
    assert result.summary.status == "iteration_limit"
    assert result.summary.iterations <= max_iter
    assert_certified(result, cost, a, b)
    assert 0 < result.value - lg.ot.solve(cost, a, b).value <= result.gap


@every_method
def test_no_time_still_gives_a_feasible_plan(method):
    problem = random_problem(5, 300, 300, "plane", "random")
    with pytest.warns(lg.ConvergenceWarning, match="time_limit"):
        result = lg.ot.solve(*problem, method=method, time_limit=0)
    assert result.summary.status == "time_limit"
    assert_certified(result, *problem)


@pytest.mark.parametrize("metric", ["sqeuclidean", "euclidean", "cityblock", "chebyshev"])
@pytest.mark.parametrize("far", [1e4, 1e7])
def test_float32_points_far_from_the_origin(metric, far):
    x = np.array([[far, far]], np.float32)
    assert lg.ot.solve_points(x, x + np.float32([1, 0]), metric=metric).value == 1


def test_large_column_constants_do_not_pass_any_plan_for_a_tie():
    rng = np.random.default_rng(0)
    cost = rng.random((300, 300)) + 3e13 * (1 + rng.random(300))
    with pytest.warns(lg.ConvergenceWarning):
        result = lg.ot.solve(cost, tol=1e-6, time_limit=0)
    assert result.summary.status == "time_limit"
