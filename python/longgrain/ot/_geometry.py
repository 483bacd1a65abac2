"""Transport between points, or between masses on grids, by way of their cost matrix."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from longgrain import _core
from longgrain._arrays import Floats, entry_name, float64_array, real_array, require_finite
from longgrain.ot._result import Result
from longgrain.ot._solve import solve

METRICS = ("sqeuclidean", "euclidean", "cityblock", "chebyshev", "cosine")


def solve_points(
    x: Any, y: Any, a: Any = None, b: Any = None, *, metric: str = "sqeuclidean", **options: Any
) -> Result:
    """Moves masses `a` at the points `x` to masses `b` at the points `y`.

    Args:
        x, y: m x d and n x d coordinates. A vector is taken as points on a line.
        metric: "sqeuclidean", "euclidean", "cityblock", "chebyshev" or "cosine". With the first,
            the value is the squared 2-Wasserstein distance.
        options: As for `solve`.

    Example:
        >>> solve_points([[0, 0], [4, 0]], [[4, 3], [0, 3]], metric="euclidean").value
        3.0
    """
    x, y = _points(x, "x"), _points(y, "y")
    if x.shape[1] != y.shape[1]:
        raise ValueError(
            f"x has {x.shape[1]} coordinates and y has {y.shape[1]}, but they must have the same"
        )
    if metric == "cosine":
        _reject_origin(x, "x")
        _reject_origin(y, "y")
    return solve(_distances(x, y, metric, "use fewer points"), a, b, **options)


def solve_grid(a: Any, b: Any, *, metric: str = "sqeuclidean", **options: Any) -> Result:
    """Moves one array of masses, such as a grey image, to another with the same total.

    Cells lie at whole-number positions. The plan and the potentials number them in C order.

    Example:
        >>> solve_grid([[1, 0], [0, 0]], [[0, 0], [0, 1]]).value
        2.0
    """
    a, b = _grid(a, "a"), _grid(b, "b")
    if a.ndim != b.ndim:
        raise ValueError(f"a has {a.ndim} axes and b has {b.ndim}, but they must have the same")
    if metric == "cosine":
        raise ValueError("metric is 'cosine', but that has no meaning for a grid's first cell")
    x, y = (np.indices(grid.shape, dtype=np.float64).reshape(grid.ndim, -1).T for grid in (a, b))
    return solve(
        _distances(x, y, metric, "shrink the grids or pictures"), a.ravel(), b.ravel(), **options
    )


def _points(points: Any, name: str) -> Floats:
    array = real_array(points, name)
    if array.ndim not in (1, 2) or array.size == 0:
        raise ValueError(f"{name} has shape {array.shape}, but must have a row for each point")
    require_finite(array, name)
    return float64_array(array).reshape(len(array), -1)


def _reject_origin(points: Floats, name: str) -> None:
    has_direction = points.any(axis=1)
    if not np.all(has_direction):
        raise ValueError(
            f"{name}[{np.argmin(has_direction)}] is all zeros, but the cosine needs a direction"
        )


def _grid(masses: Any, name: str) -> NDArray[Any]:
    array = real_array(masses, name)
    if array.ndim == 0 or array.size == 0:
        raise ValueError(f"{name} has shape {array.shape}, but must be an array of masses")
    require_finite(array, name)
    if array.min() < 0:
        place = np.unravel_index(np.argmin(array), array.shape)
        raise ValueError(f"{entry_name(name, place)} is {array[place]}, but must be at least 0")
    return array


def _distances(x: Floats, y: Floats, metric: str, way_out: str) -> Floats:
    from scipy.spatial.distance import cdist

    if metric not in METRICS:
        raise ValueError(f"metric is {metric!r}, but must be one of {', '.join(METRICS)}")
    _core.require_memory(8.0 * len(x) * len(y), f"a {len(x):,} x {len(y):,} cost matrix", way_out)
    distances = np.empty((len(x), len(y)))
    rows = max(1, 2**26 // y.size)  # Blocks short enough that Ctrl-C is noticed between them.
    for first in range(0, len(x), rows):
        block = distances[first : first + rows]
        cdist(x[first : first + rows], y, metric, out=block)
        if not np.isfinite(block.max()):
            raise ValueError("the distances from x to y do not fit float64; scale them toward 1")
    return distances
