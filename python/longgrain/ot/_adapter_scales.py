"""What `DomainAdapter` learns from a sample of the points: the cost unit and the plan size."""

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from longgrain._arrays import Floats
from longgrain._summary import ConvergenceWarning
from longgrain.ot._distances import blocks, fast_distances
from longgrain.ot._regularisers import GroupLasso, Quadratic
from longgrain.ot._solve import solve

_SCALE_POINTS = 2048
_PILOT_POINTS = 768
_FEWEST_ENTRIES_PER_POINT = 4  # Near an exact plan's 1, weaker weights thin a plan no further.
_STEP = 4


def normalise(cost: Floats) -> float:
    """Gives the cost means of 0 in each row and column, and a mean absolute entry of 1.

    Returns what it was divided by. A constant in a row or a column does not change the plan, so it
    must not set the scale. Under the squared distance, what is left does not change if either
    domain is shifted or scaled.
    """
    cost -= cost.mean(axis=0)
    cost -= cost.mean(axis=1, keepdims=True)
    total = sum(np.abs(cost[rows]).sum() for rows in blocks(len(cost), 2**18 // cost.shape[1]))
    unit = float(total) / cost.size or 1
    cost /= unit
    return unit


def cost_unit(source: Floats, target: Floats, metric: str) -> float:
    """An estimate of what `normalise` would divide by."""
    rows, columns = _sample(len(source), len(target), _SCALE_POINTS)
    return normalise(fast_distances(source[rows], target[columns], metric))


def weakening(
    source: Floats,
    target: Floats,
    metric: str,
    classes: NDArray[np.int64],
    weights: tuple[float, float],
    max_entries: float,
    threads: Any,
    time_left: Callable[[], float | None],
) -> float:
    """The factor on the weights (group lasso, quadratic) that leaves about `max_entries` in use.

    A sample's plan is as dense as the whole plan, if its group lasso is scaled by the root of its
    share of the rows. Once it is too sparse to tell, the density is taken to follow a power law.
    """
    m, n = len(source), len(target)
    wanted = max(max_entries, _FEWEST_ENTRIES_PER_POINT * (m + n)) / (m * n)
    if wanted >= 1 or not any(weights):
        return 1.0
    rows, columns = _sample(m, n, _PILOT_POINTS)
    cost = fast_distances(source[rows], target[columns], metric)
    normalise(cost)
    grouping, spreading = weights[0] * math.sqrt(len(rows) / m), weights[1] * cost.size

    def density(factor: float) -> float:
        reg = GroupLasso(factor * grouping, classes[rows]) + Quadratic(factor * spreading)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            plan = solve(
                cost, reg=reg, tol=1e-2, max_iter=2000, time_limit=time_left(), threads=threads
            ).plan
        return float(max(plan.nnz - sum(cost.shape), 0) / cost.size)

    sparsest = _FEWEST_ENTRIES_PER_POINT * sum(cost.shape) / cost.size
    factor, latest = 1.0, density(1)
    if latest <= wanted or time_left() == 0:
        return 1.0
    power = 0.5  # It lies between 1/3, for points on a line, and 1.
    while latest > max(wanted, sparsest) and factor > 1e-12:
        trial = density(factor / _STEP) or wanted
        if time_left() == 0:  # A plan that was cut short says nothing.
            break
        factor, earlier, latest = factor / _STEP, latest, trial
        power = min(max(math.log(earlier / latest, _STEP), 1 / 3), 1)
    return min(1.0, float(factor * (wanted / latest) ** (1 / power)))


def _sample(m: int, n: int, size: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    generator = np.random.default_rng(0)
    return generator.permutation(m)[:size], generator.permutation(n)[:size]
