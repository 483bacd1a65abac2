"""A job's parameters and optimizer state, whole, and the file that keeps them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from longgrain import _core
from longgrain._checks import LARGEST_INT64, integer
from longgrain.hub._checks import FilePath, byte_view, file_name, require_hub
from longgrain.hub._parameters import Array, Parameters

_ARRAYS = ("values", "first", "second", "window_mean")


@dataclass(frozen=True, eq=False)
class TensorState:
    """One parameter and its optimizer state. What its optimizer does not keep is None.

    Attributes:
        first: SGD's momentum, or Adam's first moment.
        second: Adam's second moment.
        window_mean: The gradients so far in Adam's window, over its length.
        updates: The steps in which it had a gradient.
    """

    values: Array
    first: Array | None = None
    second: Array | None = None
    window_mean: Array | None = None
    updates: int = 0


@dataclass(frozen=True, eq=False)
class State:
    """A job's count of steps, its parameters with their optimizer state, and the user's bytes.

    `tensors` are in the order of the parameters, and there are none if the hub only sums.
    """

    steps: int
    tensors: Sequence[TensorState]
    attachment: bytes = b""


def read_checkpoint(path: FilePath) -> State:
    """Reads what `Client.save` wrote, with flat arrays. It needs no job.

    Raises:
        ValueError: The file is missing, damaged or from a later release.
    """
    require_hub()
    return from_core(_core.read_hub_checkpoint(file_name(path)))


def from_core(fields: tuple[int, list[Any], bytes], shapes: Sequence[Any] | None = None) -> State:
    steps, rows, attachment = fields
    tensors = []
    for index, (values, *moments, updates) in enumerate(rows):
        shape = values.shape if shapes is None else shapes[index]
        first, second, mean = (kept.reshape(shape) if kept.size else None for kept in moments)
        tensors.append(TensorState(values.reshape(shape), first, second, mean, updates))
    return State(steps, tuple(tensors), attachment)


def to_core(state: State, parameters: Parameters) -> tuple[int, list[Any], memoryview]:
    if not isinstance(state, State):
        raise ValueError(f"state is of type {type(state).__name__}, but must be a State or None")
    expected = 0 if parameters.only_shapes else len(parameters.shapes)
    if len(state.tensors) != expected:
        raise ValueError(f"state has {len(state.tensors)} tensors, but must have {expected}")
    rows = []
    for index, tensor in enumerate(state.tensors):
        name = f"state.tensors[{index}]"
        if not isinstance(tensor, TensorState):
            raise ValueError(f"{name} is of type {type(tensor).__name__}, but must be TensorState")
        arrays = [
            np.empty(0, parameters.dtype)
            if (array := getattr(tensor, field)) is None
            else parameters.readable(index, array, f"{name}.{field}")
            for field in _ARRAYS
        ]
        rows.append((*arrays, integer(tensor.updates, f"{name}.updates", LARGEST_INT64)))
    steps = integer(state.steps, "state.steps", LARGEST_INT64)
    return steps, rows, byte_view(state.attachment, "state.attachment")
