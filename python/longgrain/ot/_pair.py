"""Matching the points of two minibatches, as flow matching does at every training step."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from longgrain import _core
from longgrain._arrays import Floats, is_tensor, real_array
from longgrain.ot._batch import solve_batch
from longgrain.ot._device_costs import DevicePoints, gpu_for_points
from longgrain.ot._distances import fast_distances
from longgrain.ot._point_costs import point_costs
from longgrain.ot._points import flattened, point_sets
from longgrain.ot._ranks import refuse_shards
from longgrain.ot._regularisers import is_entropic
from longgrain.ot._result import Result
from longgrain.ot._solve import solve
from longgrain.ot._tensors import tensor_format, untraced

_FLOAT32_DIMENSIONS = 32  # With fewer, partners are too close for float32, and it saves little.
_MINIBATCH_PAIRS = 2**22  # Up to here, a training step must not pay for a copy in float64.
_ROUNDING_SHARE = 1e-5  # The most that the product's rounding may be, as a share of the cost.


@untraced
def pair(
    x: Any, y: Any, *, batched: bool = False, generator: Any = None, **options: Any
) -> tuple[Any, Any]:
    """Indices `i, j` that pair `x[i]` with `y[j]` at the least total squared distance.

    `i` is `arange(len(x))`. With equal sizes `j` is a permutation. Otherwise, or with `reg`, each
    `j[k]` is drawn from row k of the plan. Both are int64, and on x's device if it is a tensor.

    Args:
        x, y: m and n points of any shape, such as (m, 3, 32, 32).
        batched: The first axis counts separate problems, and `i` and `j` are (B, m).
        generator: A seed, or a NumPy or PyTorch generator. By default tensors use PyTorch's own.
        options: As for `solve`, but for weights, `mass`, `unbalanced` and `sharded`. `method`
            needs `reg`.

    Example:
        >>> pair([0, 10, 20], [21, 1, 11])
        (array([0, 1, 2]), array([1, 2, 0]))
    """
    refuse_shards(options.get("sharded", False), "solve; pair takes all the points on each rank")
    if options.pop("metric", "sqeuclidean") != "sqeuclidean":
        raise ValueError("metric is set, but pair uses the squared distance; see solve_points")
    for name in ("a", "b", "mass", "unbalanced"):
        if options.get(name) is not None:
            raise ValueError(f"{name} is set, but pair gives every point the same weight")
    if options.get("reg") is None and options.get("method", "auto") != "auto":
        raise ValueError(
            f"method is {options['method']!r}, but must be 'auto' without reg: only an exact plan "
            "is a matching"
        )
    output = tensor_format(x, y)
    results = _solve_on_gpu(x, y, batched, options)
    results = results or (None if batched else _solve_without_matrix(x, y, options))
    results = results or _solve_by_products(x, y, batched, options)
    if results is None:
        sets = _sets(*point_sets(x, y, "sqeuclidean", flatten=True, batched=batched), batched)
        costs = [fast_distances(_centred(x), _centred(y), "sqeuclidean") for x, y in sets]
        results = _solve_each(costs, batched, options)

    if generator is None and output is not None:
        generator = sys.modules["torch"].default_generator
    j = _partners(results, generator)
    i = np.tile(np.arange(j.shape[1]), (len(j), 1))
    if not batched:
        i, j = i[0], j[0]
    return (i, j) if output is None else (output.indices(i), output.indices(j))


def _solve_on_gpu(x: Any, y: Any, batched: bool, options: Any) -> list[Result] | None:
    gpu = gpu_for_points([x, y], [], options)
    if gpu is None:
        return None
    points = DevicePoints(x, y, "sqeuclidean", gpu, flatten=True, batched=batched)
    for side in points.sides:
        # Centring keeps the plan, which an offset between the sets could round away. The distances
        # are taken in float64, which has room for any offset that float32 points can hold.
        if side.view.dtype == "float64":
            side.centre()
    return _solve_each(points.costs(), batched, options)


def _solve_without_matrix(x: Any, y: Any, options: Any) -> list[Result] | None:
    """None if the sets are small, or if partners are to be drawn from a dense plan."""
    if is_entropic(options.get("reg")):
        return None
    x, y = (
        side if is_tensor(side) else real_array(side, name) for side, name in ((x, "x"), (y, "y"))
    )
    if x.ndim == 0 or y.ndim == 0 or len(x) * len(y) < _MINIBATCH_PAIRS:
        return None
    source, target = point_sets(x, y, "sqeuclidean", flatten=True)
    costs = point_costs(_centred(source), _centred(target), "sqeuclidean", options)
    return None if costs is None else [solve(costs, **options)]


def _solve_by_products(x: Any, y: Any, batched: bool, options: Any) -> list[Result] | None:
    """Solves with the cost -2 x y', or gives None if its rounding could have mattered.

    Shifting either set, or dropping |x|^2 and |y|^2, adds a constant to each row and column, and
    so keeps the plan. Centring each set makes the products, and their rounding, the smallest.
    """
    x, y, library = _operands(x, y, batched)
    sets = _sets(x, y, batched)
    shape = x.shape[-2], y.shape[-2]
    size = float(x.dtype.itemsize) * len(sets) * shape[0] * shape[1]
    _core.require_memory(size, f"a {shape[0]:,} x {shape[1]:,} matching", "use fewer points")
    limits = library.finfo(x.dtype)
    costs, spreads = [], []
    for both in sets:
        with np.errstate(all="ignore"):
            source, target = map(_centred, both)
            spread = sum(float(library.linalg.norm(z)) ** 2 / len(z) for z in (source, target))
        if not limits.tiny**0.5 < spread < limits.max**0.5:
            return None
        source *= -2
        cost = np.empty(shape, x.dtype) if library is np else source.new_empty(shape)
        # With `out`, autocast leaves the product's precision alone.
        costs.append(real_array(library.matmul(source, target.T, out=cost), "cost"))
        spreads.append(spread)
    results = _solve_each(costs, batched, options)
    precise = all(
        limits.eps * spread <= _ROUNDING_SHARE * (result.cost + spread)
        for result, spread in zip(results, spreads, strict=True)
    )
    return results if precise else None


def _operands(x: Any, y: Any, batched: bool) -> tuple[Any, Any, Any]:
    """The points in the dtype of their product, and the library that is to multiply them."""
    if is_tensor(x) and is_tensor(y) and x.is_floating_point() and y.is_floating_point():
        x, y = flattened(x.detach().to_dense(), y.detach().to_dense(), batched)
        if x.shape[-1] >= _FLOAT32_DIMENSIONS:
            torch = sys.modules["torch"]
            dtype = torch.float64 if torch.float64 in (x.dtype, y.dtype) else torch.float32
            return x.to(dtype), y.to(x.device, dtype), torch
        return real_array(x, "x").astype(float), real_array(y, "y").astype(float), np
    x, y = flattened(real_array(x, "x"), real_array(y, "y"), batched)
    narrowest = np.float32 if x.shape[-1] >= _FLOAT32_DIMENSIONS else np.float64
    dtype = np.float32 if np.result_type(x, y, narrowest) == np.float32 else np.float64
    return x.astype(dtype, copy=False), y.astype(dtype, copy=False), np


def _sets(x: Any, y: Any, batched: bool) -> list[tuple[Any, Any]]:
    return list(zip(x, y, strict=True)) if batched else [(x, y)]


def _centred(points: Any) -> Any:
    return points - points.mean(0)


def _solve_each(costs: list[Any], batched: bool, options: Any) -> list[Result]:
    return solve_batch(costs, **options) if batched else [solve(costs[0], **options)]


def _partners(results: list[Result], generator: Any) -> NDArray[np.int64]:
    rows = len(results[0].u)
    columns = [result._compressed[1] for result in results]
    if all(len(own) == rows for own in columns):
        return np.array(columns, np.int64)
    draws = _uniform_draws(generator, (len(results), rows))
    return np.array(list(map(_draw_columns, results, draws)), np.int64)


def _draw_columns(result: Result, draws: Floats) -> NDArray[np.int64]:
    """For each row, the column at which its running mass passes its draw's share of the row."""
    if result._entropic is not None:
        running = result._entropic.dense().cumsum(axis=1)
        passed: NDArray[np.int64] = (running[:, :-1] <= draws[:, None] * running[:, -1:]).sum(1)
        return passed
    row_start, column, mass = result._compressed
    first, last = row_start[:-1], row_start[1:] - 1
    running = mass.cumsum()
    before = running[first] - mass[first]
    entries = running.searchsorted(before + draws * (running[last] - before), side="right")
    drawn: NDArray[np.int64] = column[np.clip(entries, first, last)]
    return drawn


def _uniform_draws(generator: Any, shape: tuple[int, int]) -> Floats:
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(generator, torch.Generator):
        draws = torch.rand(shape, generator=generator, device=generator.device, dtype=torch.float32)
        return real_array(draws, "generator").astype(float)
    try:
        return np.random.default_rng(generator).random(shape)
    except (TypeError, ValueError):
        raise ValueError(
            f"generator is {generator!r}, but must be a seed of at least 0, or a NumPy or "
            "PyTorch generator"
        ) from None
