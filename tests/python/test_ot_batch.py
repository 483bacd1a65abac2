"""Batches, and the path that small uniform square problems take."""

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

import longgrain as lg
from transport_checks import assert_certified, assert_optimal
from transport_problems import COSTS, random_problem


@pytest.mark.parametrize("costs", COSTS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_matchings_equal_scipys(costs, dtype):
    sizes = [*range(1, 20), 63, 64, 65, 128, 257, 512, 513]
    batch = [random_problem(n, n, n, costs, "uniform")[0].astype(dtype) for n in sizes]
    for cost, result in zip(batch, lg.ot.solve_batch(batch), strict=True):
        assert_optimal(result, cost)
        assert (result.plan.data == 1 / len(cost)).all()
        expected = cost[linear_sum_assignment(cost)].mean(dtype=float)
        assert result.value == pytest.approx(expected, rel=1e-12, abs=1e-14)


@pytest.mark.parametrize("blocked", [np.inf, 1e9, 1e32, np.finfo(float).max])
@pytest.mark.parametrize("shift", [0, 1e9])
@pytest.mark.parametrize("allowed_share", [0.02, 0.5])
def test_matchings_with_hard_costs(blocked, shift, allowed_share):
    rng = np.random.default_rng(0)
    allowed = (rng.random((20, 90, 90)) < allowed_share) | np.eye(90, dtype=bool)
    costs = np.where(allowed, rng.random(allowed.shape) + shift, blocked + 2 * shift)
    for cost, ok, result in zip(costs, allowed, lg.ot.solve_batch(costs), strict=True):
        assert_optimal(result, cost)
        stored = np.where(ok, cost - shift, np.inf)
        best = stored[linear_sum_assignment(stored)].mean()
        assert stored[result.plan.nonzero()].mean() == pytest.approx(best, rel=1e-12)


@pytest.mark.parametrize("method", ["auto", "drot", "drot-dense"])
@pytest.mark.parametrize("threads", [1, 3])
def test_a_ragged_batch_equals_its_single_solves(method, threads):
    problems = [random_problem(k, 5 + 7 * k, 60 - 5 * k, "plane", "random") for k in range(9)]
    costs, a, b = map(list, zip(*problems, strict=True))
    costs[3], a[4] = costs[3].copy("F"), None
    results = lg.ot.solve_batch(costs, a, b, method=method, threads=threads)
    for result, problem in zip(results, zip(costs, a, b, strict=True), strict=True):
        single = lg.ot.solve(*problem, method=method, threads=1)
        assert (result.value, result.gap) == (single.value, single.gap)
        assert (result.plan != single.plan).nnz == 0


def test_weights_may_be_shared_or_stacked_and_dtypes_mixed():
    costs = np.random.default_rng(0).integers(9, size=(3, 3, 2))
    a, b = [1, 2, 3], np.array([[6, 0], [3, 3], [1, 5]])
    expected = [lg.ot.solve(cost, a, own).value for cost, own in zip(costs, b, strict=True)]
    for batch in (costs, costs.tolist(), [costs[0].astype("f4"), costs[1], costs[2]]):
        assert [result.value for result in lg.ot.solve_batch(batch, a, b)] == expected
    assert lg.ot.solve_batch([]) == lg.ot.solve_batch(np.empty((0, 2, 2))) == []


def test_a_large_problem_among_small_ones_gets_all_the_threads():
    large = np.random.default_rng(0).random((4096, 4096), np.float32)
    results = lg.ot.solve_batch([large[:9, :9], large], threads=2)
    assert [result.summary.threads for result in results] == [1, 2]
    assert {result.summary.status for result in results} == {"optimal"}


def test_the_first_bad_problem_is_named():
    costs = [np.ones((k + 2, k + 2)) for k in range(40)]
    costs[31][2, 3] = np.nan
    with pytest.raises(ValueError, match=r"^problem 31: cost\[2, 3\] is nan"):
        lg.ot.solve_batch(costs, threads=4)
    costs[5][4] = np.inf
    with pytest.raises(lg.ot.InfeasibleError, match=r"^problem 5: .*row 4") as raised:
        lg.ot.solve_batch(costs, threads=4)
    assert raised.value.rows == [4]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.eye(2),), r"costs has shape \(2, 2\)"),
        (([np.eye(2), [1, 2]],), r"problem 1: cost has shape \(2,\)"),
        (([np.eye(2)] * 3, np.ones((2, 2))), "a has 2 vectors, but there are 3 problems"),
        (([np.eye(2), np.eye(3)], None, [0.5, 0.5]), "problem 1: b has 2 weights"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        lg.ot.solve_batch(*arguments)


@pytest.mark.parametrize("limit", [{"max_iter": 2}, {"time_limit": 0}])
def test_limits_give_feasible_plans_and_one_warning(limit):
    costs = np.random.default_rng(0).random((6, 30, 30))
    with pytest.warns(lg.ConvergenceWarning, match="6 of 6 problems") as warned:
        results = lg.ot.solve_batch(costs, **limit)
    assert len(warned) == 1
    for cost, result in zip(costs, results, strict=True):
        assert_certified(result, cost)


def test_an_exception_from_progress_stops_every_thread():
    def give_up(progress):
        if progress.seconds > 0.05:
            raise ValueError("enough")

    costs = np.random.default_rng(0).random((8, 700, 701))
    with pytest.raises(ValueError, match=r"^enough$"):
        lg.ot.solve_batch(costs, method="drot-dense", tol=0, threads=3, progress=give_up)


def test_mixed_dtypes_are_refused_if_their_copy_cannot_fit():
    huge = np.broadcast_to(np.float32(1), (10**6, 10**6))
    with pytest.raises(MemoryError, match="float64 copy of the float32 costs needs 7450"):
        lg.ot.solve_batch([np.eye(2), huge])


def test_too_many_problems_are_refused_at_once():
    with pytest.raises(MemoryError, match="a batch of 10,000,000,000 problems needs"):
        lg.ot.solve_batch(np.broadcast_to(1.0, (10**10, 2, 2)))


def test_costs_may_come_from_a_generator():
    assert [result.value for result in lg.ot.solve_batch([[k]] for k in (3, 5))] == [3, 5]
