"""Costs for a solve on a GPU: a matrix or two sets of points, wherever they lie."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from longgrain import _core
from longgrain._arrays import cuda_index, is_sparse, is_sparse_tensor
from longgrain._device import Operand, choose_device, in_one_dtype, with_room
from longgrain.ot._distances import check_metric
from longgrain.ot._inputs import cost_matrix
from longgrain.ot._points import point_sets, shaped_sets
from longgrain.ot._regularisers import is_entropic

_ABOUT_A_POINT = re.compile(r"(problem \d+: )?[xy]\[")
_MOST_PAIRS_BY_DIMENSIONS = {1: 2**20, 2: 2**28, 3: 2**28, 4: 2**28}


@dataclass(frozen=True, eq=False)
class DeviceCosts:
    """Takes the place of the cost matrix in `solve` and `solve_batch`."""

    gpu: _core.CudaDevice
    views: tuple[_core.ArrayView, ...]  # The matrix, or with a metric, x and y.
    metric: str | None = None
    check_on_host: Callable[[], object] | None = None

    def solve(self, *arguments: Any) -> "_core._Solved":
        with self._errors_as_on_host():
            return with_room(
                partial(_core.ot_cuda_solve, self.gpu, self.views, self.metric, *arguments)
            )

    def solve_batch(self, problems: list[Any], *arguments: Any) -> "list[_core._Solved]":
        """Each problem begins with costs of the same kind as these."""
        items = [(costs.views, *rest) for costs, *rest in problems]
        with self._errors_as_on_host():
            return with_room(
                partial(_core.ot_cuda_solve_batch, self.gpu, items, self.metric, *arguments)
            )

    @contextmanager
    def _errors_as_on_host(self) -> Iterator[None]:
        """The GPU finds a bad point, but knows it only as it is flattened, and maybe centred."""
        try:
            yield
        except ValueError as error:
            if self.check_on_host is not None and _ABOUT_A_POINT.match(str(error)):
                try:
                    self.check_on_host()
                except ValueError as located:
                    raise located from None
                except (TypeError, BufferError):  # Their library gives the host no copy.
                    pass
            raise


def gpu_for_costs(
    device: object, costs: Sequence[Any], weights: Sequence[Any], reg: object
) -> _core.CudaDevice | None:
    """For the cost matrices of one call. `reg` may be a list."""
    if device is None and all(type(cost) is np.ndarray for cost in costs):
        return None
    if costs and isinstance(costs[0], DeviceCosts):
        return costs[0].gpu
    sparse = any(is_sparse(cost) or is_sparse_tensor(cost) for cost in costs)
    return choose_device(device, costs, weights, "a sparse cost" if sparse else _obstacle(reg))


def gpu_for_points(
    points: Sequence[Any], weights: Sequence[Any], options: dict[str, Any]
) -> _core.CudaDevice | None:
    device = options.get("device")
    if options.get("comm") is not None or (device is None and _suits_the_cpu(points)):
        return None
    return choose_device(device, points, weights, _obstacle(options.get("reg")))


def device_matrix(cost: Any, gpu: _core.CudaDevice) -> DeviceCosts:
    return cost if isinstance(cost, DeviceCosts) else DeviceCosts(gpu, (_matrix(cost, gpu).view,))


def device_batch(costs: Any, gpu: _core.CudaDevice) -> list[DeviceCosts]:
    """From a (B, m, n) array or a list."""
    if not isinstance(costs, list | tuple):
        stack = Operand(costs, "costs", gpu)
        if len(stack.shape) != 3:
            raise ValueError(f"costs has shape {stack.shape}, but must be (B, m, n) or a list")
        return [DeviceCosts(gpu, (view,)) for view in stack.view.unstacked()]
    if all(isinstance(cost, DeviceCosts) for cost in costs):
        return list(costs)
    matrices = []
    for position, cost in enumerate(costs):
        try:
            matrices.append(_matrix(cost, gpu))
        except ValueError as error:
            raise ValueError(f"problem {position}: {error}") from None
    in_one_dtype(matrices)
    return [DeviceCosts(gpu, (matrix.view,)) for matrix in matrices]


class DevicePoints:
    """`point_sets` for a GPU, which checks the values itself."""

    def __init__(
        self,
        x: Any,
        y: Any,
        metric: str,
        gpu: _core.CudaDevice,
        *,
        flatten: bool = False,
        batched: bool = False,
    ) -> None:
        self.metric, self.gpu, self.batched = metric, gpu, batched
        self._check_on_host = partial(point_sets, x, y, metric, flatten=flatten, batched=batched)
        sides = Operand(x, "x", gpu), Operand(y, "y", gpu)
        self.sides: tuple[Operand, Operand] = shaped_sets(*sides, flatten, batched)
        check_metric(metric)
        in_one_dtype(self.sides)

    def costs(self) -> list[DeviceCosts]:
        """One for each pair of sets."""
        x, y = (side.view.unstacked() if self.batched else [side.view] for side in self.sides)
        return [
            DeviceCosts(self.gpu, views, self.metric, self._check_on_host)
            for views in zip(x, y, strict=True)
        ]


def _matrix(cost: Any, gpu: _core.CudaDevice) -> Operand:
    matrix = Operand(cost_matrix(cost) if cuda_index(cost) is None else cost, "cost", gpu)
    if len(matrix.shape) != 2:
        raise ValueError(f"cost has shape {matrix.shape}, but must be a matrix")
    return matrix


def _suits_the_cpu(points: Sequence[Any]) -> bool:
    """A GPU reads every pair in each pass, where the CPU can sort a line or prune a tree."""
    shapes = [tuple(getattr(side, "shape", ())) for side in points]
    if not shapes or not all(shapes):
        return False
    sets = [shape[-2:] if len(shape) > 1 else (*shape, 1) for shape in shapes]
    most_pairs = _MOST_PAIRS_BY_DIMENSIONS.get(sets[0][1], math.inf)
    return bool(math.prod(size for size, _ in sets) > most_pairs)


def _obstacle(reg: object) -> str | None:
    regs = reg if isinstance(reg, list | tuple) else [reg]
    return "Entropic" if any(map(is_entropic, regs)) else None
