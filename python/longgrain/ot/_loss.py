"""The optimal value as a loss to train with."""

from typing import Any

import numpy as np

from longgrain import _core
from longgrain._arrays import Floats, is_sparse_tensor
from longgrain.ot._batch import for_each, solve_batch
from longgrain.ot._device_costs import DevicePoints, gpu_for_points
from longgrain.ot._distances import fast_distances
from longgrain.ot._point_costs import point_costs
from longgrain.ot._point_gradients import point_gradients
from longgrain.ot._points import point_sets
from longgrain.ot._ranks import refuse_shards
from longgrain.ot._result import Result, in_format
from longgrain.ot._solve import solve
from longgrain.ot._sparse_costs import sparse_layers
from longgrain.ot._tensors import tensor_format, untraced, wants_gradient


@untraced
def loss(
    x: Any,
    y: Any,
    a: Any = None,
    b: Any = None,
    *,
    metric: str = "sqeuclidean",
    batched: bool = False,
    **options: Any,
) -> Any:
    """The value of transport from the points `x` to the points `y`, as a differentiable tensor.

    By default it is the squared 2-Wasserstein distance, with no root and no half. Gradients reach
    `x`, `y`, `a`, `b` and `mass`. If none of them is a tensor, the result is a float or an array.

    Args:
        x, y: m and n points of any shape, such as (m, 3, 32, 32).
        a, b: Their weights. Where the totals must agree, the gradient in each is centred.
        metric: As for `solve_points`.
        batched: The first axis counts separate problems, and the result has a value for each.
        options: As for `solve` but for `sharded`, or for `solve_batch` if batched.

    Example:
        >>> loss([[0, 0], [4, 0]], [[4, 3], [0, 3]])
        9.0
    """
    refuse_shards(options.get("sharded", False), "cost_loss, with this rank's rows")
    output = tensor_format(x, y, a, b, options.get("mass"))
    costs: list[Any]
    if gpu := gpu_for_points([x, y], [a, b], options):
        on_gpu = DevicePoints(x, y, metric, gpu, flatten=True, batched=batched)
        costs = on_gpu.costs()
    else:
        sources, targets = point_sets(x, y, metric, flatten=True, batched=batched)
        costs = _host_costs(sources, targets, metric, batched, options)
    results = solve_batch(costs, a, b, **options) if batched else [solve(costs[0], a, b, **options)]
    if output is None:
        return np.array([result.value for result in results]) if batched else results[0].value

    from longgrain.ot._autograd import differentiable, stacked, weight_dependencies
    from longgrain.ot._device_gradients import device_gradients

    def value(k: int, x: Any, y: Any, a: Any, b: Any) -> Any:
        result, cost = in_format(results[k], None), costs[k]
        if gpu:
            gradient = device_gradients(result, on_gpu, k)
        else:
            source, target = (sources[k], targets[k]) if batched else (sources, targets)
            gradient = point_gradients(result, source, target, metric, cost, options.get("threads"))
        dependencies = [
            (x, lambda: gradient(0)),
            (y, lambda: gradient(1)),
            *weight_dependencies(result, cost, a, b, **_objective_options(options)),
        ]
        return differentiable(result.value, dependencies, output)

    if not batched:
        return value(0, x, y, a, b)
    count = len(results)
    points = _unstacked(x, count), _unstacked(y, count)
    weights = for_each(a, count, "a"), for_each(b, count, "b")
    return stacked(list(map(value, range(count), *points, *weights)), output)


@untraced
def cost_loss(cost: Any, a: Any = None, b: Any = None, **options: Any) -> Any:
    """The value of `solve(cost, a, b)`, as a tensor differentiable in `cost`, `a`, `b` and `mass`.

    A (B, m, n) cost, or a list of matrices, gives B values through `solve_batch`. If no argument
    is a tensor, the result is a float or an array.

    Example:
        >>> cost_loss([[0, 2], [1, 0]], [0.25, 0.75], [0.5, 0.5])
        0.25
    """
    if wants_gradient(a):  # It is centred over all rows, of which a rank has only its own.
        refuse_shards(options.get("sharded", False), "an a that requires no gradient")
    output = tensor_format(cost, a, b, options.get("mass"))
    batched = _axes(cost) == 3
    if batched and is_sparse_tensor(cost):
        cost = sparse_layers(cost)
    results = solve_batch(cost, a, b, **options) if batched else [solve(cost, a, b, **options)]
    if output is None:
        return np.array([result.value for result in results]) if batched else results[0].value

    from longgrain.ot._autograd import attach_gradients, stacked

    def value(result: Result, cost: Any, a: Any, b: Any) -> Any:
        attached = attach_gradients(result, cost, a, b, **_objective_options(options))
        return attached.to(output.device, output.dtype)

    if not batched:
        return value(results[0], cost, a, b)
    weights = for_each(a, len(results), "a"), for_each(b, len(results), "b")
    return stacked(list(map(value, results, cost, *weights)), output)


def _host_costs(
    sources: Floats, targets: Floats, metric: str, batched: bool, options: dict[str, Any]
) -> list[Any]:
    if not batched:
        cost = point_costs(sources, targets, metric, options)
        return [cost or fast_distances(sources, targets, metric)]
    pairs = list(zip(sources, targets, strict=True))
    if not isinstance(options.get("reg"), list | tuple):
        costs = [point_costs(x, y, metric, options) for x, y in pairs]
        if all(costs):
            return costs
    entries = len(pairs) * sources.shape[1] * targets.shape[1]
    _core.require_memory(8.0 * entries, "the costs of the batch", "use fewer sets at a time")
    return [fast_distances(x, y, metric) for x, y in pairs]


def _objective_options(options: dict[str, Any]) -> dict[str, Any]:
    if isinstance(options.get("reg"), list | tuple):
        raise ValueError("reg is a list, but a loss takes one regulariser for all its problems")
    return {name: options.get(name) for name in ("reg", "mass", "unbalanced")}


def _axes(data: Any) -> int:
    if isinstance(data, list | tuple) and data:
        return 1 + _axes(data[0])
    return int(np.ndim(data))


def _unstacked(points: Any, count: int) -> Any:
    return points.to_dense().unbind() if wants_gradient(points) else [None] * count
