"""The matrix of distances between two sets of points, in float64."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from longgrain import _core
from longgrain._arrays import Floats

METRICS = ("sqeuclidean", "euclidean", "cityblock", "chebyshev", "cosine")

_PRODUCT_DIMENSIONS = 24  # Below this, subtracting each pair is the faster way.
_CANCELLATION = 2.0**-8  # An expanded square under this share of its terms has lost 8 bits.


def distances(x: Floats, y: Floats, metric: str, way_out: str = "use fewer points") -> Floats:
    from scipy.spatial.distance import cdist

    matrix = _allocate(x, y, metric, way_out)
    for rows in blocks(len(x), 2**26 // y.size):
        require_fit(cdist(x[rows], y, metric, out=matrix[rows]))
    return matrix


def fast_distances(x: Floats, y: Floats, metric: str) -> Floats:
    """As `distances` to about 12 digits, through a matrix product where that is faster."""
    if metric not in ("sqeuclidean", "euclidean") or x.shape[1] < _PRODUCT_DIMENSIONS:
        return distances(x, y, metric)
    matrix = _allocate(x, y, metric, "use fewer points")
    with np.errstate(over="ignore", invalid="ignore"):
        centre = y.mean(axis=0)
        near_x, near_y = x - centre, y - centre
        x_squares, y_squares = (np.einsum("ij,ij->i", near, near) for near in (near_x, near_y))
        near_x *= -2
        for rows in blocks(len(x), 2**20 // len(y)):
            block = np.matmul(near_x[rows], near_y.T, out=matrix[rows])
            squares = x_squares[rows, None] + y_squares
            block += squares
            squares *= _CANCELLATION
            _subtract_directly(block, block < squares, x[rows], y)
            require_fit(block)
    return np.sqrt(matrix, out=matrix) if metric == "euclidean" else matrix


def _subtract_directly(block: Floats, cancelled: NDArray[np.bool_], x: Floats, y: Floats) -> None:
    from scipy.spatial.distance import cdist

    for row in np.flatnonzero(cancelled.any(axis=1)):
        columns = np.flatnonzero(cancelled[row])
        block[row, columns] = cdist(x[row, None], y[columns], "sqeuclidean")[0]


def check_metric(metric: object) -> None:
    if metric not in METRICS:
        raise ValueError(f"metric is {metric!r}, but must be one of {', '.join(METRICS)}")


def _allocate(x: Floats, y: Floats, metric: str, way_out: str) -> Floats:
    check_metric(metric)
    _core.require_memory(8.0 * len(x) * len(y), f"a {len(x):,} x {len(y):,} cost matrix", way_out)
    return np.empty((len(x), len(y)))


def blocks(count: int, size: int) -> Iterator[slice]:
    """Runs of rows, short enough that Ctrl-C is noticed between them."""
    size = max(1, size)
    return (slice(first, first + size) for first in range(0, count, size))


def require_fit(block: Floats) -> None:
    if not np.isfinite(block.max()):
        raise ValueError("the distances from x to y do not fit float64; scale them toward 1")
