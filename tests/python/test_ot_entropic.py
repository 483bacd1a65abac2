"""Entropic transport: balanced, partial and unbalanced."""

import pickle
import subprocess
import sys
import warnings

import cvxpy as cp
import numpy as np
import ot
import pytest

import longgrain as lg
from longgrain.ot import Entropic

HALVES = np.array([0.5, 0.5])
SWAP = np.array([[0.0, 1.0], [1.0, 0.0]])
KINDS = [{}, {"mass": 0.6}, {"unbalanced": 0.5}, {"unbalanced": (np.inf, 2.0)}]


def problem(seed, m, n):
    rng = np.random.default_rng(seed)
    a, b = rng.random(m) + 0.05, rng.random(n) + 0.05
    return rng.random((m, n)), a / a.sum(), b / b.sum()


def kl(x, y):
    with np.errstate(all="ignore"):
        return np.where(x > 0, x * np.log(x / y) - x + y, y).sum()


def check(cost, a, b, eps, result, mass=None, unbalanced=np.inf):
    """Checks feasibility, the value and the gap. Returns how far the plan is from Gibbs form."""
    cost, a, b, u, v, plan = (
        np.asarray(array, np.longdouble) for array in (cost, a, b, result.u, result.v, result.plan)
    )
    assert np.isfinite([*u, *v]).all()
    assert (plan >= 0).all()
    assert not plan[np.isinf(cost)].any()
    terms, product = plan * np.where(plan > 0, cost, 0), np.outer(a, b)
    with np.errstate(all="ignore"):
        exponents = (u[:, None] - cost + v + result.mass_price) / eps + np.log(product)
    gibbs = np.where(product > 0, np.exp(exponents), 0)
    value = terms.sum() + eps * kl(plan, product)
    bound = (mass or 0) * np.longdouble(result.mass_price) - eps * (gibbs - product).sum()
    size = abs(terms).sum() + eps * (product.sum() + 30 * plan.sum()) + abs(bound)
    sides = (plan.sum(axis=1), a, u), (plan.sum(axis=0), b, v)
    for (sums, weights, potential), tau in zip(sides, np.broadcast_to(unbalanced, 2), strict=True):
        if mass is not None:
            assert abs(sums.sum() - mass) <= 1e-12 * mass
            assert (sums <= weights + 1e-12 * mass).all()
            assert (potential <= 0).all()
        elif tau == np.inf:
            assert abs(sums - weights).sum() <= 1e-12 * weights.sum()
        if tau == np.inf:
            bound += weights @ potential
            size += weights @ abs(potential)
        elif tau > 0:
            value += tau * kl(sums, weights)
            bound -= tau * weights @ np.expm1(-np.where(weights > 0, potential, 0) / tau)
            size += sums @ abs(potential) + tau * (kl(sums, weights) + 1e-3 * weights.sum())
    rounding = 1e-12 * size
    assert abs(result.cost - terms.sum()) <= rounding
    assert abs(result.value - value) <= rounding
    assert abs(result.gap - (value - bound)) <= rounding + 1e-6 * result.gap
    return abs(gibbs - plan).sum() / max(plan.sum(), 1e-280)


def solved(cost, a, b, eps, *, mass=None, unbalanced=None, **options):
    result = lg.ot.solve(cost, a, b, reg=Entropic(eps), mass=mass, unbalanced=unbalanced, **options)
    distance = check(cost, a, b, eps, result, mass, np.inf if unbalanced is None else unbalanced)
    if not options.keys() & {"max_iter", "time_limit"}:
        sizes = abs(np.r_[result.u[a > 0], result.v[b > 0], result.mass_price])
        digits_lost = 4e-15 * sizes.max() / eps  # By potentials that are one float64 each.
        assert distance <= 40 * options.get("tol", 1e-6) + 1e-12 + digits_lost
    return result


def test_known_answers():
    assert solved(SWAP + 1, HALVES, HALVES, 1e-3).cost == pytest.approx(1, rel=1e-14)
    result = solved(SWAP, HALVES, HALVES, 1)
    found = result.plan[0, 0], result.cost, result.value
    assert found == pytest.approx((0.365529, 0.268941, 0.379885), abs=1e-6)
    assert (result.summary.status, result.summary.method) == ("converged", "sinkhorn")
    sixths = np.full(6, 1 / 6)
    solved(problem(0, 6, 6)[0], sixths, sixths, 0.1, mass=1)


@pytest.mark.parametrize("kind", [*KINDS, {"unbalanced": (0, 1.0)}, {"unbalanced": (1.0, 0)}])
@pytest.mark.parametrize("eps", [0.03, 1])
def test_the_optimum_is_a_convex_solvers(kind, eps):
    cost, a, b = problem(1, 5, 7)
    a, b = 2 * a, (3 if kind else 2) * b
    plan = cp.Variable(cost.shape, nonneg=True)
    value = cp.sum(cp.multiply(cost, plan)) + eps * cp.sum(cp.kl_div(plan, np.outer(a, b)))
    rules = [cp.sum(plan) == kind["mass"]] if "mass" in kind else []
    taus = np.broadcast_to(kind.get("unbalanced", np.inf), 2)
    for sums, weights, tau in zip((cp.sum(plan, 1), cp.sum(plan, 0)), (a, b), taus, strict=True):
        if tau < np.inf:
            value += tau * cp.sum(cp.kl_div(sums, weights))
        else:
            rules.append(sums <= weights if "mass" in kind else sums == weights)
    optimum = cp.Problem(cp.Minimize(value), rules).solve(solver=cp.CLARABEL)
    result = solved(cost, a, b, eps, tol=1e-12, **kind)
    assert result.value == pytest.approx(optimum, rel=1e-6)
    assert result.gap <= 1e-12 * result.value
    np.testing.assert_allclose(result.plan, plan.value, atol=2e-4)


@pytest.mark.parametrize("tau", [None, 0.3, (5.0, 0.1)])
def test_the_plan_is_pots(tau):
    cost, a, b = problem(2, 30, 20)
    if tau is None:
        expected = ot.sinkhorn(a, b, cost, 0.05, stopThr=1e-14)
    else:
        expected = ot.sinkhorn_unbalanced(a, b, cost, 0.05, tau, stopThr=1e-14)
    result = solved(cost, a, b, 0.05, unbalanced=tau, tol=1e-12)
    np.testing.assert_allclose(result.plan, expected, atol=1e-12)


@pytest.mark.parametrize("mass", [None, 0.6])
@pytest.mark.parametrize("eps", [5e-324, 1e-30, 1e-12, 1e-9])
def test_small_eps_gives_the_linear_optimum(eps, mass):
    cost, a, b = problem(3, 60, 50)
    result = lg.ot.solve(cost, a, b, reg=Entropic(eps), mass=mass, tol=1e-10)
    exact = lg.ot.solve(cost, a, b, mass=mass)
    assert result.cost == pytest.approx(exact.value, rel=1e-9)
    assert result.value - result.gap <= exact.value + 10 * eps + 1e-16
    np.testing.assert_allclose(result.plan, exact.plan.toarray(), atol=1e-8)


@pytest.mark.parametrize("eps", [1e6, 1e12])
def test_large_eps_keeps_the_digits_of_the_value(eps):
    cost, a, b = problem(4, 60, 50)
    centred = cost - a @ cost - (cost @ b)[:, None] + a @ cost @ b
    expansion = a @ cost @ b - a @ centred**2 @ b / (2 * eps)
    result = solved(cost, a, b, eps)
    assert result.value == pytest.approx(expansion, rel=1e-13)
    assert np.ptp(result.v - a @ cost) < 1e-6 + 1e-14 * eps


def test_large_tau_is_not_slow_when_the_totals_differ():
    cost, a, b = problem(5, 40, 40)
    balanced = solved(cost, a, b, 0.01)
    result = solved(cost, a, 4 * b, 0.01, unbalanced=1e8)
    assert result.summary.iterations <= 3 * balanced.summary.iterations
    np.testing.assert_allclose(result.plan, 2 * balanced.plan, atol=1e-6)


def random_case(rng):
    m, n = rng.integers(1, rng.choice([12, 40, 120]), 2)
    points = rng.normal(size=(m, 1, 2)) - rng.normal(rng.choice([0, 2]), size=(n, 2))
    cost = [rng.random((m, n)), 1.0 * rng.integers(0, 4, (m, n)), (points**2).sum(-1)]
    cost = cost[rng.integers(3)]
    cost[1:][rng.random((m - 1, n)) < rng.choice([0, 0, 0.1, 0.5])] = np.inf
    if min(m, n) > 8:
        cost[rng.integers(m, size=3), rng.integers(n, size=3)] = 1e32

    def weights(count):
        draws = rng.random(count)
        drawn = [np.ones(count), draws, draws * (draws > 0.3), np.exp(-200 * draws**2)]
        drawn = drawn[rng.integers(4)]
        drawn[0] += not drawn.any()
        return drawn / drawn.sum()

    scale = rng.choice([1, 1, 1, 1e14, 1e-14])
    total = rng.choice([1, 1, 3, 1e9])
    a, b = total * weights(m), total * weights(n)
    options = {"tol": rng.choice([1e-3, 1e-6, 1e-12])}
    kind = rng.integers(3)
    if kind > 0:
        b *= rng.choice([1, 0.6, 1.7])
    if kind == 1:
        options["mass"] = min(a.sum(), b.sum()) * rng.choice([1, 0.5, rng.random()])
    if kind == 2:
        taus = scale * 10 ** rng.uniform(-3, 6, 2)
        taus[rng.integers(2)] *= rng.choice([0, 1, 1, np.inf])
        options["unbalanced"] = tuple(taus)
    elif rng.random() < 0.15 and cost[cost < np.inf].max() < 1e32:
        cost += 1e9
    cost = np.asarray(scale * cost, order=rng.choice(["C", "F"]))
    if scale == 1 and rng.random() < 0.3:
        cost = cost.astype(np.float32)
    eps = scale * 10 ** rng.choice([rng.uniform(-4, 0), rng.uniform(-12, 12)])
    return cost, a, b, eps, options


@pytest.mark.parametrize("seed", range(12))
def test_random_problems_are_solved_and_proved(seed):
    rng = np.random.default_rng(seed)
    for _ in range(50):
        cost, a, b, eps, options = random_case(rng)
        try:
            solved(cost, a, b, eps, **options)
        except lg.ot.InfeasibleError:
            allowed = np.isfinite(cost) & np.outer(a > 0, b > 0)
            lone = ((a > 0) & ~allowed.any(axis=1)).any() or ((b > 0) & ~allowed.any(axis=0)).any()
            if "unbalanced" in options:
                assert lone
                continue
            with pytest.raises(lg.ot.InfeasibleError):
                lg.ot.solve(cost, a, b, mass=options.get("mass"))
            continue
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", lg.ConvergenceWarning)
            solved(cost, a, b, eps, max_iter=rng.integers(30), **options)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("limit", "status"),
    [
        ({"max_iter": 0}, "iteration_limit"),
        ({"max_iter": 9}, "iteration_limit"),
        ({"time_limit": 0}, "time_limit"),
    ],
)
def test_a_solve_cut_short_is_feasible_with_a_true_gap(kind, limit, status):
    cost, a, b = problem(6, 50, 40)
    cost[cost > 0.7] = np.inf
    with pytest.warns(lg.ConvergenceWarning):
        result = solved(cost, a, b, 1e-4, **kind, **limit)
    assert result.summary.status == status
    assert result.summary.iterations <= limit.get("max_iter", 0)
    assert result.value - result.gap <= solved(cost, a, b, 1e-4, **kind).value < result.value


@pytest.mark.parametrize("eps", [1, 1e-5])
@pytest.mark.parametrize("width", [2, 100])
def test_a_pattern_that_forces_zeros(eps, width):
    cost, a, _ = problem(7, 100, 100)
    i, j = np.indices(cost.shape)
    cost[(j < i) | (j >= i + width)] = np.inf
    np.testing.assert_allclose(solved(cost, a, a, eps).plan, np.diag(a), atol=1e-12)


def test_huge_costs_act_as_forbidden_until_they_must_be_paid():
    cost, a, b = problem(8, 20, 20)
    forbidden = solved(np.where(cost > 0.4, np.inf, cost), a, b, 0.01)
    huge = solved(np.where(cost > 0.4, 1e32, cost), a, b, 0.01)
    assert huge.value == pytest.approx(forbidden.value, rel=1e-6)
    assert solved(1e32 * SWAP, np.array([0.75, 0.25]), HALVES, 1).cost == pytest.approx(0.25e32)


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_whole_row_of_huge_costs_leaves_the_plan_feasible_at_small_eps(order):
    cost, a, b = problem(16, 9, 7)
    cost[2] = 0
    expected = solved(cost, a, b, 1e-10).plan
    cost[2] = 1e32
    result = pickle.loads(pickle.dumps(solved(np.asarray(cost, order=order), a, b, 1e-10)))
    assert result.cost == pytest.approx(1e32 * a[2])
    if order == "C":  # In the other, the row's 1e32 swallows the columns' minima.
        np.testing.assert_allclose(result.plan, expected, atol=1e-6)


def test_blocks_that_balance_only_to_float32():
    cost, a, b = problem(9, 8, 8)
    cost[:4, 4:] = cost[4:, :4] = np.inf
    a, b = (np.float32(w / np.repeat([2 * w[:4].sum(), 2 * w[4:].sum()], 4)) for w in (a, b))
    plan = lg.ot.solve(cost, a, b, reg=Entropic(0.01), tol=1e-10).plan
    np.testing.assert_allclose([plan.sum(axis=1), plan.sum(axis=0)], [a, b], atol=1e-7)


@pytest.mark.parametrize("order", ["C", "F"])
def test_an_infeasible_pattern_names_its_rows(order):
    cost = np.ones((4, 4), order=order)
    cost[1:3, 1:] = np.inf
    with pytest.raises(lg.ot.InfeasibleError, match=r"rows 1, 2 .* only column 0") as raised:
        lg.ot.solve(cost, reg=Entropic(1))
    assert (raised.value.rows, raised.value.columns) == ([1, 2], [0])
    with pytest.raises(lg.ot.InfeasibleError, match=r"mass is 0\.9, .* at most 0\.75"):
        lg.ot.solve(cost, reg=Entropic(1), mass=0.9)
    cost[1] = np.inf
    with pytest.raises(lg.ot.InfeasibleError, match=r"row 1 .* no column"):
        lg.ot.solve(cost, reg=Entropic(1), unbalanced=(np.inf, 1))


@pytest.mark.parametrize(
    ("cost", "options", "message"),
    [
        ([[0, np.nan], [1, 0]], {}, r"cost\[0, 1\] is nan"),
        (SWAP, {"b": [0.5, 0.6]}, r"a sums to 1 and b sums to 1\.1"),
        (SWAP, {"b": [1, 1], "unbalanced": np.inf}, "totals must be equal"),
        (SWAP, {"mass": 1.5}, r"mass is 1\.5"),
        (SWAP, {"warm_start": ([0], [0, 0])}, "warm_start.* 1 entries"),
        (SWAP, {"warm_start": ([0, 0], [0, np.nan])}, r"warm_start's v\[1\] is nan"),
        (SWAP - 1e9, {"unbalanced": 1}, "overflows float64"),
    ],
)
def test_bad_input_is_named(cost, options, message):
    with pytest.raises(ValueError, match=message):
        lg.ot.solve(cost, reg=Entropic(1), **options)


@pytest.mark.parametrize("shape", [(1, 3000), (3000, 1), (20, 30_000), (30_000, 20)])
def test_lopsided_shapes(shape):
    solved(*problem(10, *shape), 0.003)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("order", ["C", "F"])
def test_a_warm_start_saves_iterations_and_a_bad_one_does_no_harm(kind, order):
    cost, a, b = problem(11, 80, 70)
    cost = np.asarray(cost, order=order)
    cold = solved(cost, a, b, 1e-3, **kind)
    warm = solved(cost, a, b, 1e-3, warm_start=(cold.u, cold.v), **kind)
    assert warm.summary.iterations <= cold.summary.iterations / 4
    for size in (10, 1e200):
        misled = solved(cost, a, b, 1e-3, warm_start=(size * a, -size * b), **kind)
        assert misled.value == pytest.approx(cold.value, rel=2e-6)


@pytest.mark.parametrize("kind", KINDS)
def test_the_potential_of_a_zero_weight_is_the_limit_of_small_ones(kind):
    cost, a, b = problem(12, 6, 5)
    results = []
    for least in (0, 1e-12):
        a[2] = b[3] = least
        results.append(solved(cost, a / a.sum(), b / b.sum(), 0.05, tol=1e-12, **kind))
    np.testing.assert_allclose(*(np.add.outer(r.u, r.v) for r in results), atol=1e-8)


def test_apply_is_the_barycentric_map_even_for_rows_of_tiny_weight():
    cost, a, b = problem(13, 21, 30)
    a[:2] = 0, 1e-200
    result = solved(np.asfortranarray(cost, np.float32), a / a.sum(), b, 0.02)
    targets = np.random.default_rng(0).normal(size=(30, 5))
    mapped = result.apply(targets)
    assert np.isnan(mapped[0]).all()
    plan = result.plan[1:]
    np.testing.assert_allclose(mapped[1:], plan @ targets / plan.sum(axis=1)[:, None], atol=1e-13)
    row = b * np.exp((result.v - np.float32(cost[1])) / 0.02)
    np.testing.assert_allclose(mapped[1], row @ targets / row.sum(), atol=1e-4)


@pytest.mark.parametrize("options", [{"mass": 0.5}, {"unbalanced": 1e-3}])
def test_a_row_whose_mass_underflows_still_maps_to_its_nearest_column(options):
    result = lg.ot.solve([[0, 0], [2, 3]], reg=Entropic(1e-3), **options)
    np.testing.assert_allclose(result.apply([10, 20]), [15, 10])


def test_a_result_pickles_whatever_the_layout():
    cost, a, b = problem(14, 10, 8)
    result = lg.ot.solve(
        np.asfortranarray(np.repeat(cost, 2, axis=1))[:, ::2], a, b, reg=Entropic(0.01)
    )
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(result)).plan, result.plan)


@pytest.mark.parametrize(
    "change", [np.negative, np.transpose, lambda cost: np.where(cost == cost[3, 1], 0, cost)]
)
def test_a_changed_cost_matrix_is_noticed(change):
    cost, a, b = problem(15, 4, 4)
    result = lg.ot.solve(cost, a, b, reg=Entropic(0.1))
    cost[:] = change(cost).copy()
    with pytest.raises(ValueError, match="cost has changed since the solve"):
        _ = result.plan
    with pytest.raises(ValueError, match="cost has changed since the solve"):
        result.apply(b)


def test_the_kernel_is_refused_under_a_memory_cap():
    script = """if True:
        import resource, numpy as np, longgrain as lg
        cost, solve = np.zeros((6000, 6000), np.float32), lg.ot.solve
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 2**26, used + 2**26))
        solve(cost, reg=lg.ot.Entropic(1), threads=1)
    """
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "MemoryError: the Sinkhorn kernel needs 0.13 GiB" in ran.stderr
