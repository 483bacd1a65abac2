"""Checks of a result that share no code with the solver."""

import numpy as np
from scipy import sparse
from scipy.optimize import linprog
from scipy.spatial.distance import cdist

EPS = np.finfo(float).eps


def marginals(cost, a, b):
    m, n = np.shape(cost)
    return (
        np.full(m, 1 / m) if a is None else np.asarray(a, float),
        np.full(n, 1 / n) if b is None else np.asarray(b, float),
    )


def assert_certified(result, cost, a=None, b=None, mass_error=1e-12):
    """The plan is feasible, u + v <= C, and value and gap are what they claim to be."""
    cost = np.asarray(cost, float)
    a, b = marginals(cost, a, b)
    plan = result.plan.tocoo()
    assert result.plan.has_canonical_format
    assert (plan.data > 0).all()
    np.testing.assert_allclose(plan.sum(axis=1), a, rtol=0, atol=mass_error * a.sum())
    np.testing.assert_allclose(plan.sum(axis=0), b, rtol=0, atol=mass_error * a.sum())

    u, v = result.u[:, None], result.v[None, :]
    assert np.isfinite(u).all()
    assert np.isfinite(v).all()
    assert (u + v - 4 * EPS * (abs(u) + abs(v)) <= cost).all()

    used = cost[plan.row, plan.col]
    size = plan.data @ abs(used)
    assert np.isfinite(size)
    assert abs(result.value - plan.data @ used) <= 1e-12 * size
    assert result.cost == result.value
    bound = a @ result.u + b @ result.v
    rounding = mass_error * (size + a @ abs(result.u) + b @ abs(result.v))
    assert result.gap >= 0
    assert abs(result.value - bound - result.gap) <= 4 * rounding
    return size


def assert_optimal(result, cost, a=None, b=None, mass_error=1e-12):
    size = assert_certified(result, cost, a, b, mass_error)
    assert result.summary.status == "optimal"
    assert result.gap <= 1e-9 * size
    assert result.plan.nnz < sum(np.shape(cost))


def assert_large_optimum(result, x, y, a, b, metric="sqeuclidean", gap=1e-9):
    """The same between points, with u + v <= C checked on 2,000 rows against all columns."""
    plan = result.plan.tocoo()
    np.testing.assert_allclose(plan.sum(axis=1), a, rtol=0, atol=1e-12 * a.sum())
    np.testing.assert_allclose(plan.sum(axis=0), b, rtol=0, atol=1e-12 * a.sum())
    steps = x[plan.row] - y[plan.col]
    order = {"cityblock": 1, "chebyshev": np.inf}.get(metric, 2)
    value = plan.data @ np.linalg.norm(steps, order, axis=1) ** (1 + (metric == "sqeuclidean"))
    assert abs(result.value - value) <= 1e-11 * value
    assert abs(value - a @ result.u - b @ result.v) <= gap * value
    for rows in np.random.default_rng(0).choice(len(x), (100, 20)):
        slack = cdist(x[rows], y, metric) - result.u[rows, None] - result.v
        assert slack.min() >= -16 * EPS * (abs(result.u).max() + abs(result.v).max())


def height_above_minima(result, cost, a=None, b=None):
    """What `tol` is relative to."""
    a, b = marginals(cost, a, b)
    cost = np.asarray(cost, float)[np.ix_(a > 0, b > 0)]
    cost = cost - cost.min(axis=1, keepdims=True)
    plan = result.plan[a > 0][:, b > 0].tocoo()
    return plan.data @ (cost - cost.min(axis=0))[plan.row, plan.col]


def linear_program_value(cost, a=None, b=None):
    """The optimum by HiGHS, or None if no plan exists. Meant for costs and masses near 1."""
    cost = np.asarray(cost, float)
    a, b = marginals(cost, a, b)
    rows, columns = np.nonzero(np.isfinite(cost))
    if len(rows) == 0:
        return None
    pairs = np.arange(len(rows))
    constraints = sparse.coo_array(
        (np.ones(2 * len(rows)), (np.r_[rows, len(a) + columns], np.r_[pairs, pairs])),
        shape=(len(a) + len(b), len(rows)),
    )
    tight = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
    solved = linprog(cost[rows, columns], A_eq=constraints, b_eq=np.r_[a, b], options=tight)
    assert solved.status in (0, 2)
    return solved.fun if solved.status == 0 else None
