"""Quadratic, GroupLasso, WeightedL1 and Capacity, against a convex solver and their own proofs."""

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import longgrain as lg
from longgrain.ot import Capacity, Entropic, GroupLasso, Quadratic, WeightedL1
from longgrain.ot._point_costs import PointCosts
from regularised_checks import Terms, check_regularised
from transport_problems import COSTS, WEIGHTS, feasible_mask, random_problem

SWAP = np.array([[0.0, 1], [1, 0]])
HALVES = np.array([0.5, 0.5])
KINDS = ["q", "g", "w", "c", "qg", "qc", "wg", "qwc"]
METHODS = ["auto", "drot", "drot-dense"]


def terms_of(kind, seed, a, b, strength=1.0):
    rng = np.random.default_rng(seed)
    shape = (len(a), len(b))
    return Terms(
        quadratic=strength * 3 / a.sum() * ("q" in kind),
        group=strength * 0.2 * ("g" in kind),
        labels=rng.choice([40, -3, 7], len(a), p=[0.6, 0.3, 0.1]),
        surcharge=rng.random(shape) if "w" in kind else None,
        capacity=np.outer(a, b) / a.sum() * rng.uniform(1.2, 4, shape) if "c" in kind else None,
    )


@pytest.mark.parametrize("kind", ["q", "g"])
@pytest.mark.parametrize("dimensions", [2, 16])
def test_repeated_and_empty_points_give_what_their_matrix_does(kind, dimensions):
    rng = np.random.default_rng(dimensions)
    x, y = rng.normal(size=(2, 12, dimensions))[:, np.arange(240) % 12]
    a, b = (side / side.sum() for side in rng.random((2, 240)) * (rng.random((2, 240)) < 0.5))
    terms, cost = terms_of(kind, 0, a, b), cdist(x, y, "sqeuclidean")
    found = lg.ot.solve(PointCosts(x, y, "sqeuclidean"), a, b, reg=terms.reg())
    expected = lg.ot.solve(cost, a, b, reg=terms.reg())
    assert found.summary.status == "converged"
    assert abs(found.value - expected.value) <= max(found.gap, expected.gap)
    assert found.plan.nnz < 2 * expected.plan.nnz
    np.testing.assert_allclose(found.plan.sum(axis=1), a, atol=1e-15)
    np.testing.assert_allclose(found.plan.sum(axis=0), b, atol=1e-15)


def convex_optimum(cost, a, b, terms, mass):
    plan = cp.Variable(cost.shape, nonneg=True)
    charged = cost if terms.surcharge is None else cost + terms.surcharge
    value = cp.sum(cp.multiply(charged, plan)) + terms.quadratic / 2 * cp.sum_squares(plan)
    for label in set(terms.labels):
        value += terms.group * cp.sum(cp.norm(plan[terms.labels == label], axis=0))
    sent, received = cp.sum(plan, axis=1), cp.sum(plan, axis=0)
    rules = [sent == a, received == b]
    if mass is not None:
        rules = [sent <= a, received <= b, cp.sum(plan) == mass]
    if terms.capacity is not None:
        rules.append(plan <= terms.capacity)
    return cp.Problem(cp.Minimize(value), rules).solve(solver="CLARABEL")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("mass", [None, 1.7])
@pytest.mark.parametrize("order", ["C", "F"])
def test_every_method_agrees_with_a_convex_solver(kind, mass, order):
    cost, a, b = random_problem(len(kind), 14, 9, "uniform", "random")
    cost, a, b = np.asarray(cost, order=order), 3 * a, (3 if mass is None else 4) * b
    terms = terms_of(kind, 0, a, b)
    optimum = convex_optimum(cost, a, b, terms, mass)
    for method in METHODS:
        result = lg.ot.solve(cost, a, b, reg=terms.reg(), mass=mass, method=method, tol=1e-7)
        check_regularised(result, cost, a, b, terms, mass)
        assert result.value == pytest.approx(optimum, rel=1e-6)
        assert result.gap <= 1e-7 * result.value


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 10**6),
    shape=st.tuples(st.integers(1, 120), st.integers(1, 120)),
    costs=st.sampled_from(list(COSTS)),
    weights=st.sampled_from(list(WEIGHTS)),
    kind=st.sampled_from(KINDS),
    strength=st.sampled_from([1e-3, 0.1, 1, 100]),
    mass=st.sampled_from([None, None, 0.1, 1.0]),
)
def test_any_problem_converges_with_a_true_proof(seed, shape, costs, weights, kind, strength, mass):
    cost, a, b = random_problem(seed, *shape, costs, weights)
    terms = terms_of(kind, seed, a, b, strength)
    result = lg.ot.solve(cost, a, b, reg=terms.reg(), mass=mass, tol=1e-3)
    check_regularised(result, cost, a, b, terms, mass)


@pytest.mark.parametrize("method", METHODS)
def test_known_quadratic_answer(method):
    result = lg.ot.solve(SWAP, HALVES, HALVES, reg=Quadratic(4), method=method, tol=1e-12)
    np.testing.assert_allclose(result.plan.toarray(), [[0.375, 0.125], [0.125, 0.375]], atol=1e-6)
    assert (result.cost, result.value) == pytest.approx((0.25, 0.875), abs=1e-6)


@pytest.mark.parametrize("costs", ["plane", "plane distance", "uniform", "few values", "constant"])
@pytest.mark.parametrize("weights", ["uniform", "skewed", "zeros"])
def test_newton_makes_the_potentials_give_the_plan(costs, weights):
    cost, a, b = random_problem(1, 260, 300, costs, weights)
    result = lg.ot.solve(cost, a, b, reg=Quadratic(3000), tol=1e-13, max_iter=20_000)
    check_regularised(result, cost, a, b, Terms(quadratic=3000))
    if weights != "skewed":  # Those plans are narrow, and splitting may do all the work.
        assert result.summary.method == "drot-newton"
    implied = np.maximum(result.u[:, None] + result.v - cost, 0) / 3000
    assert abs(implied - result.plan.toarray()).sum() < 1e-5


@pytest.mark.parametrize("kind", ["q", "g", "c"])
@pytest.mark.parametrize(
    ("scale", "shift", "total"), [(1e-14, 0, 1), (1e14, 0, 1), (1, 1e9, 1), (1, -5, 1e9)]
)
def test_units_and_constants_do_not_matter(kind, scale, shift, total):
    cost, a, b = random_problem(2, 90, 100, "plane", "random")
    cost = (cost + shift) - shift
    plain = lg.ot.solve(cost, a, b, reg=terms_of(kind, 0, a, b).reg(), tol=1e-6)
    terms = terms_of(kind, 0, total * a, total * b, scale)
    result = lg.ot.solve(scale * cost + shift, total * a, total * b, reg=terms.reg(), tol=1e-6)
    check_regularised(result, scale * cost + shift, total * a, total * b, terms)
    assert (result.value / total - shift) / scale == pytest.approx(plain.value, rel=2e-6)


@pytest.mark.parametrize("kind", ["q", "g", "qg"])
@pytest.mark.parametrize("costs", ["plane", "constant"])
def test_a_huge_cost_acts_as_a_forbidden_pair(kind, costs):
    cost, a, b = random_problem(3, 70, 110, costs, "random")
    allowed, terms = feasible_mask(0, a, b, 0.8), terms_of(kind, 0, a, b)
    values = []
    for stand_in in (np.inf, 1e32):
        masked = np.where(allowed, cost, stand_in)
        result = lg.ot.solve(masked, a, b, reg=terms.reg(), tol=1e-6)
        check_regularised(result, masked, a, b, terms)
        values.append(result.value)
    assert values[0] == pytest.approx(values[1], rel=2e-6)


@pytest.mark.parametrize("kind", ["q", "g", "c", "qc"])
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("limit", [{"max_iter": 4}, {"time_limit": 0}])
def test_a_solve_cut_short_is_feasible_with_a_true_gap(kind, method, limit):
    cost, a, b = random_problem(4, 100, 90, "plane", "random")
    terms = terms_of(kind, 0, a, b, 30)
    with pytest.warns(lg.ConvergenceWarning):
        result = lg.ot.solve(cost, a, b, reg=terms.reg(), method=method, tol=1e-9, **limit)
    check_regularised(result, cost, a, b, terms)


@pytest.mark.parametrize("kind", ["q", "g", "qc"])
@pytest.mark.parametrize("mass", [None, 0.6])
def test_warm_starts(kind, mass):
    cost, a, b = random_problem(5, 100, 90, "plane", "random")
    terms = terms_of(kind, 0, a, b)
    first = lg.ot.solve(cost, a, b, reg=terms.reg(), mass=mass, tol=1e-7)
    again = lg.ot.solve(cost, a, b, reg=terms.reg(), mass=mass, warm_start=first)
    assert again.summary.iterations < first.summary.iterations / 10
    unrelated = lg.ot.solve(1e6 * cost[::-1], a, b, mass=mass)
    for start in (unrelated, (first.u, first.v)):
        result = lg.ot.solve(cost, a, b, reg=terms.reg(), mass=mass, warm_start=start)
        assert check_regularised(result, cost, a, b, terms, mass) <= first.value


def test_group_lasso_keeps_classes_apart_whatever_they_are_called():
    rng = np.random.default_rng(6)
    classes = rng.permutation(np.repeat([0, 1, 2], [30, 20, 10]))
    cost = rng.random((60, 30))
    names = np.array(["owl", "ant", "eel"])[classes]
    results = [lg.ot.solve(cost, reg=GroupLasso(0.5, labels)) for labels in (classes, names)]
    assert results[0].value == pytest.approx(results[1].value, rel=1e-4)

    def purity(result):
        return np.max([result.plan[classes == k].sum(axis=0) for k in range(3)], axis=0).sum()

    assert purity(results[0]) > purity(lg.ot.solve(cost)) + 0.1


def test_arrays_broadcast_and_like_terms_add_up():
    cost, a, b = random_problem(7, 6, 8, "uniform", "uniform")
    by_row, by_column = np.linspace(0.03, 0.1, 6)[:, None], np.linspace(0.03, 0.1, 8)
    reg = Capacity(by_row) + Capacity(by_column) + WeightedL1(2) + Quadratic(1) + Quadratic(2)
    terms = Terms(quadratic=3, surcharge=2, capacity=np.minimum(by_row, by_column))
    check_regularised(lg.ot.solve(cost, reg=reg), cost, a, b, terms)


def test_terms_of_weight_zero_and_weighted_l1_are_solved_exactly():
    cost = np.random.default_rng(8).random((5, 7))
    result = lg.ot.solve(cost, reg=Quadratic(0) + GroupLasso(0, range(5)) + WeightedL1(cost))
    assert result.summary.status == "optimal"
    assert result.value == pytest.approx(2 * lg.ot.solve(cost).value)
    assert result.cost == pytest.approx(result.value / 2)


def test_capacity_that_just_suffices_gives_the_only_plan():
    cost, a, b = random_problem(9, 40, 50, "plane", "random")
    result = lg.ot.solve(cost, a, b, reg=Capacity(np.outer(a, b)))
    np.testing.assert_allclose(result.plan.toarray(), np.outer(a, b), rtol=1e-9)


@pytest.mark.parametrize("method", METHODS)
def test_too_little_capacity_names_the_rows(method):
    limits = np.ones((4, 5))
    limits[2] = 0.04
    with pytest.raises(lg.ot.InfeasibleError, match=r"Capacity.*row 2 .*0\.05 is left") as caught:
        lg.ot.solve(np.arange(20.0).reshape(4, 5) ** 2, reg=Capacity(limits), method=method)
    assert caught.value.rows == [2]


def test_a_shortage_that_no_single_row_shows():
    limits = np.ones((4, 4))
    limits[:2, 1:] = 0.01
    with pytest.raises(lg.ot.InfeasibleError, match=r"rows 0, 1 .*at least 0\.19") as caught:
        lg.ot.solve(np.eye(4), reg=Capacity(limits))
    assert (caught.value.rows, caught.value.columns) == ([0, 1], [0])
    with pytest.raises(lg.ot.InfeasibleError, match=r"column 1 .* cannot be filled"):
        lg.ot.solve(np.eye(4), reg=Capacity([1, 0.01, 1, 1]))


def test_float32_capacities_that_just_suffice():
    result = lg.ot.solve(np.random.default_rng(0).random((10, 10)), reg=Capacity(np.float32(0.01)))
    np.testing.assert_allclose(result.plan.toarray(), 0.01, rtol=1e-6)


def test_a_ragged_batch_takes_a_regulariser_for_each_problem():
    costs = [random_problem(k, 5 + k, 9, "plane", "uniform")[0] for k in range(3)]
    regs = [GroupLasso(0.5, np.arange(5) % 2), None, Capacity(np.full((7, 9), 0.03))]
    for cost, reg, result in zip(costs, regs, lg.ot.solve_batch(costs, reg=regs), strict=True):
        assert result.value == lg.ot.solve(cost, reg=reg).value
    with pytest.raises(ValueError, match="2 regularisers, but there are 3"):
        lg.ot.solve_batch(costs, reg=regs[:2])


def test_coarse_weights_in_a_batch_do_not_excuse_their_neighbours():
    with pytest.raises(ValueError, match=r"problem 1: a sums to 1\.001"):
        lg.ot.solve_batch([SWAP, SWAP], a=[np.float16(HALVES), [0.5, 0.501]])


def test_a_batch_takes_the_regulariser():
    costs = [random_problem(k, 5 + k, 9, "plane", "uniform")[0] for k in range(4)]
    for cost, result in zip(
        costs, lg.ot.solve_batch(costs, reg=Quadratic(9), mass=0.5), strict=True
    ):
        assert result.value == lg.ot.solve(cost, reg=Quadratic(9), mass=0.5).value


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reg": 0.1}, "must be None or a regulariser"),
        ({"reg": Quadratic(-1)}, "Quadratic has weight -1"),
        ({"reg": Quadratic(np.nan)}, "Quadratic has weight"),
        ({"reg": Quadratic([1, 2])}, "must be a number"),
        ({"reg": Quadratic(1e200)}, "overflow"),
        ({"reg": GroupLasso(1e-170, [0, 1])}, "underflow"),
        ({"reg": GroupLasso(1, [0, 1, 2])}, "3 labels, but cost has 2 rows"),
        ({"reg": GroupLasso(1, [0, np.nan])}, r"labels\[1\] is nan"),
        ({"reg": GroupLasso(1, [0, 1]) + GroupLasso(1, [0, 0])}, "different labels"),
        ({"reg": GroupLasso(1, [0, 1]) + Capacity(1)}, "no exact prox"),
        ({"reg": Entropic(1) + Quadratic(1)}, "only alone"),
        ({"reg": WeightedL1([[0, 1], [-2, 0]])}, r"W\[1, 0\] is -2"),
        ({"reg": Capacity([[1, np.nan]])}, r"U\[0, 1\] is .?nan"),
        ({"reg": WeightedL1(np.inf)}, "W added, cost allows no plan"),
        ({"reg": GroupLasso(1, [{1}, {2}])}, r"labels\[0\]"),
        ({"reg": Capacity(np.ones((3, 2)))}, "3 by 2, but cost is 2 by 2"),
        ({"reg": Quadratic(1), "method": "sinkhorn"}, "needs reg to be Entropic"),
        ({"reg": Entropic(1), "method": "drot"}, "must be 'auto' or 'sinkhorn'"),
        ({"reg": Quadratic(1), "unbalanced": 1}, "needs reg to be Entropic"),
        ({"reg": Entropic(1), "unbalanced": 1, "mass": 0.5}, "only one may be"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        lg.ot.solve(SWAP, **options)
