"""The derivatives of sum X_ij d(x_i, y_j) in the points, with the plan X held fixed."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from longgrain._arrays import Floats, namespace
from longgrain.ot._distances import blocks
from longgrain.ot._point_costs import PointCosts
from longgrain.ot._result import Result

# A pair closer than this share of the points' spread would lose its direction in a product.
_CLOSE = 2.0**-20


def point_gradients(
    result: Result, x: Floats, y: Floats, metric: str, cost: Any, threads: int | None
) -> Callable[[int], Floats]:
    """A function for the gradient in x (side 0) or in y (side 1), which works only when called.

    Where a distance has a kink, as between coincident points, it gives one of the subgradients.
    """
    entropic = result._entropic

    def from_plan(side: int) -> Floats:
        matrix = cost if isinstance(cost, np.ndarray) else None
        if side == 0:
            return _point_gradient(result.plan, x, y, metric, matrix)
        return _point_gradient(result.plan.T, y, x, metric, None if matrix is None else matrix.T)

    if entropic is None or not isinstance(cost, PointCosts):
        return from_plan
    both_sides = cache(entropic.point_gradients)
    return lambda side: in_callers_points(both_sides(threads)[side], (x, y)[side], metric)


def in_callers_points(gradient: Floats, points: Floats, metric: str) -> Floats:
    """From the gradient in what C++ sees: for the cosine, directions of length 1 / sqrt(2)."""
    return through_directions(gradient / math.sqrt(2), points) if metric == "cosine" else gradient


def _point_gradient(
    plan: Any, x: Floats, y: Floats, metric: str, cost: Floats | None = None
) -> Floats:
    """The gradient in x, from a dense array or a `csr_array`. `cost` speeds up the former."""
    if metric == "cosine":
        return through_directions(plan @ (y / -np.linalg.norm(y, axis=1, keepdims=True)), x)
    if isinstance(plan, np.ndarray) and metric == "sqeuclidean":
        return 2 * _weighted_differences(plan, x, y)
    if isinstance(plan, np.ndarray) and metric == "euclidean" and cost is not None:
        far = cost > _CLOSE * cost.max()
        pull = np.divide(plan, cost, out=np.zeros_like(plan), where=far)
        close = _pair_by_pair(np.where(far, 0, plan), x, y, metric)
        return _weighted_differences(pull, x, y) + close
    return _pair_by_pair(plan, x, y, metric)


def _weighted_differences(weights: Floats, x: Floats, y: Floats) -> Floats:
    """sum_j weights_ij (x_i - y_j), about a centre that keeps the digits of distant points."""
    centre = y.mean(axis=0)
    differences: Floats = weights.sum(axis=1)[:, None] * (x - centre) - weights @ (y - centre)
    return differences


def through_directions(pulls: Floats, x: Floats) -> Floats:
    """From the gradient in x / |x| to that in x. It takes tensors too."""
    xp = namespace(x)
    lengths = xp.linalg.norm(x, axis=1, keepdims=True)
    directions = x / lengths
    along = xp.einsum("ij,ij->i", pulls, directions)[:, None]
    gradient: Floats = (pulls - along * directions) / lengths
    return gradient


def _pair_by_pair(plan: Any, x: Floats, y: Floats, metric: str) -> Floats:
    from scipy.sparse import csr_array

    gradient = np.zeros_like(x)
    support = csr_array(plan)
    rows = np.repeat(np.arange(len(x)), np.diff(support.indptr))
    for pairs in blocks(support.nnz, 2**16 // x.shape[1]):
        own = rows[pairs]
        pulls = slopes(x[own] - y[support.indices[pairs]], metric)
        starts = np.searchsorted(own, np.arange(own[0], own[-1] + 2))
        sum_by_row = csr_array((support.data[pairs], np.arange(len(own)), starts))
        gradient[own[0] : own[-1] + 1] += sum_by_row @ pulls
    return gradient


def slopes(differences: Any, metric: str) -> Any:
    """The gradient of the distance, for each row of an array or a tensor of differences."""
    xp = namespace(differences)
    if metric == "sqeuclidean":
        return 2 * differences
    if metric == "euclidean":
        lengths = xp.linalg.norm(differences, axis=1, keepdims=True)
        return differences / xp.where(lengths > 0, lengths, 1)
    signs = xp.sign(differences)
    if metric == "chebyshev":
        places = xp.ones_like(differences[0]).cumsum(0) - 1  # An arange on the right device.
        signs *= places == abs(differences).argmax(1)[:, None]
    return signs
