"""Sparse costs with no dense copy, against the same problems with inf at the absent pairs."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

import longgrain as lg
from longgrain.ot import Capacity, Entropic, GroupLasso, InfeasibleError, Quadratic, WeightedL1
from transport_checks import assert_certified, assert_optimal

COSTS = {
    "uniform": lambda rng, count: rng.random(count),
    "signed": lambda rng, count: rng.normal(size=count),
    "ties": lambda rng, count: rng.integers(0, 3, count).astype(float),
    "offset": lambda rng, count: rng.random(count) + 1e9,
    "tiny": lambda rng, count: rng.random(count) * 1e-14,
    "some huge": lambda rng, count: np.where(rng.random(count) < 0.05, 1e32, rng.random(count)),
}
PLAIN = ["uniform", "signed", "ties"]


def dense(cost):
    entries = cost.tocoo()
    matrix = np.full(cost.shape, np.inf)
    matrix[entries.row, entries.col] = entries.data
    return matrix


def problem(seed, m, n, per_row, costs="uniform", banded=False):
    """The weights are the marginals of a flow on some of the cheap pairs, so a plan exists."""
    rng = np.random.default_rng(seed)
    rows = np.repeat(np.arange(m), per_row)
    columns = rows * n // m + rng.integers(-per_row, per_row + 1, len(rows))
    columns = columns.clip(0, n - 1) if banded else rng.integers(n, size=len(rows))
    rows, columns = np.divmod(np.unique(rows * n + columns), n)
    values = COSTS[costs](rng, len(rows))
    flow = rng.integers(0, 9, len(rows)) * (values < 1e32)
    flow[values.argmin()] += 1
    a, b = (np.bincount(*side) / flow.sum() for side in ((rows, flow, m), (columns, flow, n)))
    return sparse.csr_array((values, (rows, columns)), shape=(m, n)), a, b


def problems(costs, largest):
    seed, size, per_row = st.integers(0, 10**6), st.integers(1, largest), st.integers(1, 12)
    return st.builds(problem, seed, size, size, per_row, st.sampled_from(costs), st.booleans())


@settings(max_examples=120, deadline=None, derandomize=True)
@given(problems(list(COSTS), 500))
def test_the_optimum_is_proved_and_is_that_of_the_dense_matrix(drawn):
    cost, a, b = drawn
    result = lg.ot.solve(cost, a, b)
    assert_optimal(result, dense(cost), a, b)
    assert result.value == pytest.approx(lg.ot.solve(dense(cost), a, b).value, rel=1e-9)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(problems(PLAIN, 150), st.sampled_from(["drot", "quadratic", "groups", "mass", "both"]))
def test_every_objective_agrees_with_the_dense_matrix(drawn, kind):
    cost, a, b = drawn
    options = {
        "drot": {"method": "drot", "tol": 1e-3},
        "quadratic": {"reg": Quadratic(10)},
        "groups": {"reg": GroupLasso(0.1, np.arange(len(a)) % 3), "tol": 1e-3},
        "mass": {"mass": 0.6},
        "both": {"mass": 0.6, "reg": Quadratic(10), "tol": 1e-3},
    }[kind]
    ours, theirs = (lg.ot.solve(form, a, b, **options) for form in (cost, dense(cost)))
    assert theirs.value - theirs.gap - 1e-12 <= ours.value <= theirs.value + ours.gap + 1e-12
    plan = ours.plan.tocoo()
    assert ours.cost == pytest.approx(plan.data @ dense(cost)[plan.row, plan.col], abs=1e-12)
    assert plan.sum() == pytest.approx(options.get("mass", 1))
    assert (plan.sum(axis=1) <= a + 1e-12).all()
    assert (plan.sum(axis=0) <= b + 1e-12).all()


@settings(max_examples=60, deadline=None, derandomize=True)
@given(problems(["uniform"], 200), st.sampled_from([None, 0.97]))
def test_an_infeasible_pattern_is_refused_as_the_dense_one_is(drawn, mass):
    cost = drawn[0]
    try:
        expected = lg.ot.solve(dense(cost), mass=mass).value
    except InfeasibleError:
        with pytest.raises(InfeasibleError, match=r"no plan: row|cannot carry") as raised:
            lg.ot.solve(cost, mass=mass)
        rows, columns = raised.value.rows, raised.value.columns
        assert set(cost[rows].indices) <= set(columns)
        spare = len(rows) / cost.shape[0] - len(columns) / cost.shape[1]
        assert spare > 1 - (mass or 1)
    else:
        assert lg.ot.solve(cost, mass=mass).value == pytest.approx(expected)


def matching_problem(n):
    rng = np.random.default_rng(0)
    columns = np.c_[rng.permutation(n), rng.integers(n, size=(n, 5))].ravel()
    return sparse.csr_array((rng.random(6 * n) + 1, (np.arange(6 * n) // 6, columns)))


def test_a_matching_is_scipys():
    cost = matching_problem(3000)
    expected = cost[min_weight_full_bipartite_matching(cost)].mean()
    assert lg.ot.solve(cost).value == pytest.approx(expected, rel=1e-12)


def test_a_size_that_no_dense_matrix_could_have():
    block = matching_problem(20)
    cost = sparse.kron(sparse.eye_array(5000), block, format="csr")
    assert lg.ot.solve(cost).value == pytest.approx(lg.ot.solve(dense(block)).value)


def test_a_batch_keeps_its_large_sparse_costs_sparse(monkeypatch):
    monkeypatch.setattr("longgrain.ot._inputs._forbid_absent_pairs", None)
    large = matching_problem(1100)
    costs, regs = [large, [[3]], large], [None, None, Quadratic(1)]
    expected = [lg.ot.solve(cost, reg=reg).value for cost, reg in zip(costs, regs, strict=True)]
    assert [result.value for result in lg.ot.solve_batch(costs, reg=regs)] == expected
    with pytest.raises(InfeasibleError, match="problem 1: cost allows no plan"):
        lg.ot.solve_batch([large, sparse.csr_array((1100, 1100))])


@pytest.mark.parametrize("costs", ["uniform", "ties", "some huge"])
def test_a_long_band_in_any_order_starts_from_its_windows(costs):
    cost, a, b = problem(2, 6000, 5000, 4, costs, banded=True)
    rows, columns = (np.random.default_rng(0).permutation(count) for count in cost.shape)
    cost, a, b = cost[rows][:, columns], a[rows], b[columns]
    result = lg.ot.solve(cost, a, b)
    cold = lg.ot.solve(cost, a, b, warm_start=(np.zeros(6000), np.zeros(5000)))
    assert result.summary.status == "optimal"
    assert result.value == pytest.approx(cold.value, rel=1e-12)
    np.testing.assert_allclose(result.plan.sum(axis=0), b, atol=1e-15)
    if costs == "uniform":
        assert result.summary.iterations < cold.summary.iterations / 2


def test_a_ring_is_not_cut_since_mass_may_go_either_way_round():
    n = 9000
    rows = np.repeat(np.arange(n), 5)
    columns = (rows + np.tile(np.arange(5), n)) % n
    cost = sparse.csr_array((np.random.default_rng(0).random(5 * n), (rows, columns)))
    result, cold = (lg.ot.solve(cost, warm_start=start) for start in (None, [np.zeros(n)] * 2))
    assert result.value == pytest.approx(cold.value, rel=1e-12)
    assert result.summary.iterations < 2 * cold.summary.iterations


def test_a_chain_that_allows_one_plan():
    n = 8000
    cost = sparse.diags_array([np.full(n, 2.0), np.ones(n - 1)], offsets=[0, 1])
    result = lg.ot.solve(cost)
    assert (result.value, result.summary.status) == (pytest.approx(2), "optimal")
    assert result.summary.iterations < n / 4


@pytest.mark.parametrize("banded", [False, True])
def test_limits_and_warm_starts(banded):
    cost, a, b = problem(1, 900, 800, 6, banded=banded)
    exact = lg.ot.solve(cost, a, b)
    with pytest.warns(lg.ConvergenceWarning, match="time_limit"):
        early = lg.ot.solve(cost, a, b, time_limit=0)
    loose = lg.ot.solve(cost, a, b, tol=0.1)
    for result in (early, loose):
        assert_certified(result, dense(cost), a, b)
        assert result.value - result.gap <= exact.value * (1 + 1e-12)
    for start in (exact, early, lg.ot.solve(np.ones(cost.shape), a, b)):
        assert_optimal(lg.ot.solve(cost, a, b, warm_start=start), dense(cost), a, b)


@pytest.mark.parametrize("form", ["coo", "csr", "csc", "lil", "dok", "bsr"])
@pytest.mark.parametrize("dtype", [np.float32, np.longdouble, np.uint8, np.int64])
def test_any_format_and_dtype(form, dtype):
    cost = sparse.coo_array((np.array([9, 1, 5], dtype), ([0, 0, 1], [0, 1, 0])))
    cost = cost.tobsr((1, 1)) if form == "bsr" else cost.asformat(form)
    assert lg.ot.solve(cost).value == 3


def test_duplicates_add_up_in_any_order_and_the_input_is_unchanged():
    data, indices = np.array([1, 9, 2, np.inf, 5]), np.array([1, 0, 1, 1, 0], np.int64)
    cost = sparse.csr_array((data.copy(), indices.copy(), [0, 3, 5]))
    assert lg.ot.solve(cost).value == lg.ot.solve(cost.tocoo()).value == 4
    assert (cost.data.tolist(), cost.indices.tolist()) == (data.tolist(), indices.tolist())


@pytest.mark.filterwarnings("ignore:Sparse")
def test_a_sparse_tensor_too_large_to_fill():
    n = 100_000
    values = torch.arange(n, dtype=torch.float32) % 2
    cost = torch.sparse_coo_tensor(torch.stack([torch.arange(n), torch.arange(n).flip(0)]), values)
    result = lg.ot.solve(cost.to_sparse_csc(), threads=1)
    assert result.value == pytest.approx(0.5)
    assert (result.plan.layout, result.u.dtype) == (torch.sparse_coo, torch.float32)


@pytest.mark.parametrize(
    "options",
    [{"reg": Entropic(1)}, {"reg": Capacity(1)}, {"reg": WeightedL1(1)}, {"method": "drot-dense"}],
)
def test_what_needs_a_matrix_still_takes_a_sparse_cost(options):
    cost = sparse.coo_array(([9, 0, 5], ([0, 0, 1], [0, 1, 0])))
    assert lg.ot.solve(cost, **options).cost == pytest.approx(2.5, rel=1e-3)


@pytest.mark.parametrize(
    ("cost", "message"),
    [
        (sparse.csc_array([[1, 2], [np.nan, 1]]), r"cost\[1, 0\] is nan"),
        (sparse.coo_array([[1, -np.inf], [1, 1]]), r"cost\[0, 1\] is -inf"),
        (sparse.csr_array([[1j]]), "dtype complex128"),
        (sparse.csr_array((0, 3)), "needs at least one row"),
        (sparse.csr_array((2, 3)), r"rows 0, 1 \(mass 1\) may ship to no column"),
        (sparse.csr_array(([1.0], [5], [0, 1]), shape=(1, 2)), r"entry at \[0, 5\]"),
        (sparse.coo_array([1.0, 2]), "must be a matrix"),
    ],
)
def test_bad_input_is_named(cost, message):
    with pytest.raises(ValueError, match=message):
        lg.ot.solve(cost)


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"reg": Entropic(0.1)}, "the regulariser"), ({"method": "drot-dense"}, 'drot-dense"')],
)
def test_a_dense_copy_that_cannot_fit_names_its_cause(options, cause):
    with pytest.raises(MemoryError, match=f"{cause} forces a dense copy"):
        lg.ot.solve(sparse.eye_array(1_000_000), **options)
