"""`point_gradients` for points on a GPU, to which only the sparse plan travels. Imports PyTorch."""

from collections.abc import Callable
from typing import Any

import torch

from longgrain._arrays import is_tensor
from longgrain._device import Operand, memory_errors
from longgrain.ot._device_costs import DevicePoints
from longgrain.ot._distances import blocks
from longgrain.ot._point_gradients import point_gradients, slopes, through_directions
from longgrain.ot._result import Result, shipments
from longgrain.ot._tensors import TensorFormat

_BLOCK_ENTRIES = 2**22


def device_gradients(result: Result, points: DevicePoints, at: int = 0) -> Callable[[int], Any]:
    """For problem `at`, a function for the gradient in x (side 0) or in y (side 1)."""

    def gradient(side: int) -> Any:
        x, y = (own.data[at] if points.batched else own.data for own in points.sides)
        if all(own.on_host for own in points.sides):
            x, y = x.astype(float), y.astype(float)
            return point_gradients(result, x, y, points.metric, None, None)(side)
        double = TensorFormat(torch.device("cuda", points.gpu.index), torch.float64)
        rows, columns, masses = shipments(result)
        with memory_errors():
            x, y = map(_tensor, (x, y), points.sides)
            ends = (x, double.indices(rows)), (y, double.indices(columns))
            return _gradient(*ends[side], *ends[1 - side], double.dense(masses), points.metric)

    return gradient


def _tensor(data: Any, side: Operand) -> Any:
    if side.on_host:
        return torch.as_tensor(data.copy(), device=torch.device("cuda", side.gpu.index))
    return data if is_tensor(data) else torch.from_dlpack(data)


def _gradient(x: Any, rows: Any, y: Any, columns: Any, masses: Any, metric: str) -> Any:
    total = masses.new_zeros(x.shape)
    for pairs in blocks(len(masses), _BLOCK_ENTRIES // x.shape[1]):
        far = y[columns[pairs]].double()
        if metric == "cosine":
            pulls = far / -torch.linalg.norm(far, dim=1, keepdim=True)
        else:
            pulls = slopes(x[rows[pairs]] - far, metric)
        # Unlike index_add_, this sums in a fixed order.
        total.index_put_((rows[pairs],), masses[pairs, None] * pulls, accumulate=True)
    return through_directions(total, x.double()) if metric == "cosine" else total
