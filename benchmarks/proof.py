"""An independent check of a result between points, for squared distance."""

import numpy as np
from scipy.spatial.distance import cdist

import longgrain as lg
from families import Floats

CHECKED_ROWS = 2000


def checked_gap(result: lg.ot.Result, x: Floats, y: Floats, a: Floats, b: Floats) -> float:
    """The relative gap, if the plan is feasible and u + v <= C on random rows."""
    plan = result.plan.tocoo()
    for axis, weights in ((1, a), (0, b)):
        np.testing.assert_allclose(plan.sum(axis=axis), weights, rtol=1e-9, atol=1e-15 * a.sum())
    value = float(plan.data @ ((x[plan.row] - y[plan.col]) ** 2).sum(axis=1))
    np.testing.assert_allclose(result.value, value, rtol=1e-11)
    rounding = 1e-14 * (abs(result.u).max() + abs(result.v).max())
    for row in np.random.default_rng(0).choice(len(x), min(CHECKED_ROWS, len(x)), replace=False):
        slack = cdist(x[row, None], y, "sqeuclidean") - result.v
        np.testing.assert_array_less(result.u[row] - rounding, slack.min())
    return abs(value - float(a @ result.u + b @ result.v)) / value


def require_gap(gap: float, most: float = 1e-9) -> None:
    if not gap <= most:
        raise RuntimeError(f"the relative gap is {gap}, but should be at most {most}")
