"""Transport between points, or between masses on grids."""

from typing import Any

import numpy as np

from longgrain._arrays import entry_name, is_tensor, real_array, require_finite
from longgrain.ot._device_costs import DevicePoints, gpu_for_points
from longgrain.ot._distances import check_metric, distances
from longgrain.ot._point_costs import GridCosts, point_costs
from longgrain.ot._points import point_sets
from longgrain.ot._ranks import solve_on_first_rank
from longgrain.ot._result import Result, in_format
from longgrain.ot._solve import solve
from longgrain.ot._tensors import tensor_format, untraced


@untraced
def solve_points(
    x: Any, y: Any, a: Any = None, b: Any = None, *, metric: str = "sqeuclidean", **options: Any
) -> Result:
    """Moves masses `a` at the points `x` to masses `b` at the points `y`.

    Args:
        x, y: m x d and n x d coordinates. A vector is taken as points on a line.
        a, b: Their weights, as for `solve`.
        metric: "sqeuclidean", "euclidean", "cityblock", "chebyshev" or "cosine". With the first,
            the value is the squared 2-Wasserstein distance.
        options: As for `solve`.

    Example:
        >>> solve_points([[0, 0], [4, 0]], [[4, 3], [0, 3]], metric="euclidean").value
        3.0
    """
    if (comm := options.pop("comm", None)) is not None:
        arrays = {"x": x, "y": y, "a": a, "b": b}
        options["metric"] = metric
        return solve_on_first_rank(solve_points, comm, "points", arrays, options)
    output = tensor_format(x, y, a, b)
    cost: Any
    if gpu := gpu_for_points([x, y], [a, b], options):
        (cost,) = DevicePoints(x, y, metric, gpu).costs()
    else:
        x, y = point_sets(x, y, metric)
        cost = point_costs(x, y, metric, options) or distances(x, y, metric)
    return in_format(solve(cost, a, b, **options), output)


@untraced
def solve_grid(a: Any, b: Any, *, metric: str = "sqeuclidean", **options: Any) -> Result:
    """Moves one array of masses, such as a grey image, to another with the same total.

    Cells lie at whole-number positions. The plan and the potentials number them in C order.

    Args:
        a, b: Masses of at least 0, in arrays of any shapes with the same number of axes.
        metric: "sqeuclidean", "euclidean", "cityblock" or "chebyshev", between cells.
        options: As for `solve`.

    Example:
        >>> solve_grid([[1, 0], [0, 0]], [[0, 0], [0, 1]]).value
        2.0
    """
    if (comm := options.pop("comm", None)) is not None:
        options["metric"] = metric
        return solve_on_first_rank(solve_grid, comm, "grids", {"a": a, "b": b}, options)
    output = tensor_format(a, b)
    gpu = gpu_for_points([], [a, b], options)  # Only if asked: the CPU has methods for grids.
    a, b = _grid(a, "a"), _grid(b, "b")
    if a.ndim != b.ndim:
        raise ValueError(f"a has {a.ndim} axes and b has {b.ndim}, but they must have the same")
    check_metric(metric)
    if metric == "cosine":
        raise ValueError("metric is 'cosine', but that has no meaning for a grid's first cell")
    if gpu is None and options.get("reg") is None and options.get("method") != "drot-dense":
        grids = GridCosts(tuple(a.shape), tuple(b.shape), metric)
        return in_format(solve(grids, a.ravel(), b.ravel(), **options), output)
    x, y = (np.indices(grid.shape, dtype=np.float64).reshape(grid.ndim, -1).T for grid in (a, b))
    cost: Any
    cost = DevicePoints(x, y, metric, gpu).costs()[0] if gpu else point_costs(x, y, metric, options)
    cost = cost or distances(x, y, metric, "shrink the grids or pictures")
    return in_format(solve(cost, a.ravel(), b.ravel(), **options), output)


def _grid(masses: Any, name: str) -> Any:
    array = real_array(masses, name)
    if array.ndim == 0 or array.size == 0:
        raise ValueError(f"{name} has shape {array.shape}, but must be an array of masses")
    require_finite(array, name)
    if array.min() < 0:
        place = np.unravel_index(np.argmin(array), array.shape)
        raise ValueError(f"{entry_name(name, place)} is {array[place]}, but must be at least 0")
    return masses.to_dense() if is_tensor(masses) else array  # NumPy would forget a bfloat16.
