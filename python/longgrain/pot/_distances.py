"""Cost matrices and uniform weights."""

from typing import Any

import numpy as np

from longgrain import _core
from longgrain._arrays import (
    cuda_index,
    float64_array,
    is_tensor,
    namespace,
    real_array,
    require_finite,
)
from longgrain.ot._distances import fast_distances
from longgrain.pot._kinds import Kind
from longgrain.pot._options import choice, refuse_given, refuse_gradient

_EUCLIDEAN, _ANGULAR = ("sqeuclidean", "euclidean"), ("cosine", "correlation")


def unif(n: int, type_as: Any = None) -> Any:
    """n equal weights with total 1."""
    return Kind.widest(type_as).array(np.ones(n) / max(n, 1))


def dist(
    x1: Any,
    x2: Any = None,
    metric: Any = "sqeuclidean",
    p: float = 2,
    w: Any = None,
    backend: str = "auto",
    nx: Any = None,
    use_tensor: bool = False,
) -> Any:
    """The distance from each row of `x1` to each row of `x2`, by any of SciPy's metrics.

    Example:
        >>> dist([[0, 0], [3, 4]], metric="euclidean").tolist()
        [[0.0, 5.0], [5.0, 0.0]]
    """
    refuse_given(nx=nx)
    kind = Kind.widest(x1, x2)
    x = _points(x1, "x1", kind)
    y = x if x2 is None else _points(x2, "x2", kind)
    if x.shape[1] != y.shape[1]:
        raise ValueError(f"x1 has {x.shape[1]} coordinates and x2 has {y.shape[1]}")
    if cuda_index(x) is None:
        what = f"a {len(x):,} x {len(y):,} cost matrix"
        _core.require_memory(
            float(x.itemsize) * len(x) * len(y), what, "use fewer points, or solve_sample"
        )
    if choice(backend, "backend", ("auto", "scipy")) == "scipy" or len(x) * len(y) == 0:
        return kind.array(_by_scipy(x, y, metric, p, w))
    # As in POT, the next five metrics ignore w.
    if metric in _ANGULAR:
        x, y = (_directions(side, centred=metric == "correlation") for side in (x, y))
        return 1 - x @ y.T
    if metric in _EUCLIDEAN and is_tensor(x):
        squares = _squared_distances(x, y)
        return squares if metric == "sqeuclidean" else _root(squares)
    if metric in _EUCLIDEAN:
        return kind.array(fast_distances(float64_array(x), float64_array(y), metric))
    if metric == "cityblock":
        metric, p, w = "minkowski", 1, None
    if metric == "minkowski" and is_tensor(x):
        scale = 1 if w is None else kind.array(w) ** (1 / p)
        torch = namespace(x)
        x, y = (side.to(torch.promote_types(side.dtype, torch.float32)) * scale for side in (x, y))
        return kind.array(torch.cdist(x, y, p, "donot_use_mm_for_euclid_dist"))
    refuse_gradient(x1=x1, x2=x2, w=w)
    return kind.array(_by_scipy(x, y, metric, p, w))


def _points(points: Any, name: str, kind: Kind) -> Any:
    array = kind.array(points if is_tensor(points) else real_array(points, name))
    if array.ndim != 2:
        raise ValueError(f"{name} has shape {tuple(array.shape)}, but needs a row for each point")
    if not is_tensor(array):
        require_finite(array, name)
    return array


def _by_scipy(x: Any, y: Any, metric: Any, p: float, w: Any) -> Any:
    from scipy.spatial.distance import cdist

    options: dict[str, Any] = {} if w is None else {"w": real_array(w, "w")}
    if metric == "minkowski":
        options["p"] = p
    return cdist(real_array(x, "x1"), real_array(y, "x2"), metric, **options)


def _directions(points: Any, centred: bool) -> Any:
    if centred:
        points = points - points.mean(1)[:, None]
    return points / (points**2).sum(1)[:, None] ** 0.5


def _squared_distances(x: Any, y: Any) -> Any:
    """|x|^2 - 2 x'y + |y|^2, which loses all its digits unless the origin is among the points."""
    same = y is x
    # One of the points rather than their mean, so that whole numbers stay whole.
    origin = x[((x - x.mean(0)) ** 2).sum(1).argmin()].detach()
    x, y = x - origin, y - origin
    squares = (-2 * x) @ y.T
    squares += (x**2).sum(1)[:, None]
    squares += (y**2).sum(1)
    if same:
        squares.fill_diagonal_(0)
    return squares.clip(min=0)


def _root(squares: Any) -> Any:
    """With a gradient of 0 where two points coincide, rather than NaN."""
    coincide = squares == 0
    return squares.masked_fill(coincide, 1).sqrt().masked_fill(coincide, 0)
