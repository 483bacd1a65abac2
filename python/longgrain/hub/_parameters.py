"""The user's arrays, as the contiguous memory of one dtype that C++ reads and writes."""

import math
import numbers
import sys
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from longgrain._arrays import cuda_index, is_sparse_tensor, is_tensor, real_array
from longgrain._checks import LARGEST_INT64, integer

Array: TypeAlias = NDArray[np.floating[Any]]
Arrays: TypeAlias = Iterable[Any] | Mapping[str, Any]
Key: TypeAlias = int | str


class Target:
    """An array to be written. If C++ cannot do that in place, `memory` is a copy."""

    def __init__(self, array: Any, dtype: np.dtype[Any]) -> None:
        self._array = array
        host = array
        if is_tensor(array):
            host = real_array(array, "an array")
            shared = array.is_cpu and host.ctypes.data == array.data_ptr()
        else:
            shared = True
        self.memory: Array = np.require(host, dtype, ["C", "A", "W"])
        self.staged = not (shared and self.memory is host)

    def write_back(self) -> None:
        if not self.staged:
            return
        if is_tensor(self._array):
            self._array.copy_(sys.modules["torch"].from_numpy(self.memory))
        else:
            self._array[...] = self.memory


class Parameters:
    """The names, shapes and memory of a client's parameters."""

    def __init__(self, given: Arrays, dtype: Any) -> None:
        self.keys, entries = _entries(given, "parameters")
        self._places = {key: index for index, key in enumerate(self.keys)}
        if not entries:
            raise ValueError("parameters is empty, but must hold at least one array or shape")
        names = [f"parameters[{key!r}]" for key in self.keys]
        self.only_shapes = all(map(_is_shape, entries))
        self.targets: list[Target] = []
        if self.only_shapes:
            self.shapes = list(map(_shape, entries, names))
            self.dtype = _float_dtype(np.float32 if dtype is None else dtype)
            return
        arrays = list(map(_writable, entries, names))
        self.shapes = [tuple(array.shape) for array in arrays]
        wide = any(_item_size(array) >= 8 for array in arrays)
        self.dtype = _float_dtype(f"f{8 if wide else 4}" if dtype is None else dtype)
        _refuse_overlap(arrays, names)
        self.targets = [Target(array, self.dtype) for array in arrays]

    def rows(self, groups: Any) -> list[tuple[int, Array | None, int]]:
        """The size, the memory and the group of each."""
        chosen = [0] * len(self.keys)
        for index, group in [] if groups is None else self.matched(groups, "groups"):
            chosen[index] = integer(group, self.name("groups", index))
        return [
            (math.prod(shape), None if self.only_shapes else self.targets[index].memory, group)
            for index, (shape, group) in enumerate(zip(self.shapes, chosen, strict=True))
        ]

    def write_back(self) -> None:
        for target in self.targets:
            target.write_back()

    def name(self, argument: str, index: int) -> str:
        return f"{argument}[{self.keys[index]!r}]"

    def index(self, key: Key, argument: str) -> int:
        if isinstance(key, str):
            if key in self._places:
                return self._places[key]
        elif isinstance(key, numbers.Integral) and 0 <= key < len(self.keys):
            return int(key)
        raise ValueError(
            f"{argument} names {key!r}, but must name a parameter, or give its place from 0 to "
            f"{len(self.keys) - 1}"
        )

    def matched(self, given: Arrays, argument: str) -> list[tuple[int, Any]]:
        """The place of each entry that is there. A list has one, or None, for each parameter."""
        keys, entries = _entries(given, argument)
        if not isinstance(given, Mapping) and len(entries) != len(self.keys):
            raise ValueError(
                f"{argument} has {len(entries)} entries, but must have one for each of the "
                f"{len(self.keys)} parameters"
            )
        pairs = zip((self.index(key, argument) for key in keys), entries, strict=True)
        return [(index, entry) for index, entry in pairs if entry is not None]

    def readable(self, index: int, given: Any, name: str) -> Array:
        if _speaks_only_dlpack(given) and cuda_index(given) is None:
            given = _from_dlpack(given, name)
        array = real_array(given, name)
        self._require_shape(index, array.shape, name)
        if array.dtype == self.dtype and array.flags.c_contiguous and array.flags.aligned:
            return array
        return array.astype(self.dtype, order="C")

    def outputs(self, given: Arrays, argument: str) -> dict[int, Target]:
        arrays = {}
        for index, entry in self.matched(given, argument):
            arrays[index] = _writable(entry, self.name(argument, index))
            self._require_shape(index, tuple(arrays[index].shape), self.name(argument, index))
        _refuse_overlap(list(arrays.values()), [self.name(argument, index) for index in arrays])
        return {index: Target(array, self.dtype) for index, array in arrays.items()}

    def _require_shape(self, index: int, shape: tuple[int, ...], name: str) -> None:
        expected = self.shapes[index]
        if shape not in (expected, (math.prod(expected),)):
            raise ValueError(
                f"{name} has shape {shape}, but must have shape {expected}, or be flat"
            )


def _entries(given: Any, name: str) -> tuple[list[Key], list[Any]]:
    if isinstance(given, Mapping):
        return list(given), list(given.values())
    if hasattr(given, "__dlpack__") or isinstance(given, str) or not isinstance(given, Iterable):
        raise ValueError(f"{name} is of type {type(given).__name__}, but must be a list or a dict")
    entries = list(given)
    return list(range(len(entries))), entries


def _is_shape(entry: object) -> bool:
    return isinstance(entry, tuple | numbers.Integral)


def _shape(entry: Any, name: str) -> tuple[int, ...]:
    shape = tuple(
        integer(side, f"a side of {name}", LARGEST_INT64) for side in np.ravel(entry).tolist()
    )
    if min(shape, default=0) < 0 or math.prod(shape) >= 2**63:
        raise ValueError(f"{name} is {entry!r}, but a shape must hold from 0 to 2**63 - 1 numbers")
    return shape


def _float_dtype(given: Any) -> np.dtype[Any]:
    try:
        dtype = np.dtype(str(given).removeprefix("torch.") if "torch." in str(given) else given)
    except TypeError:
        dtype = np.dtype(object)
    if dtype not in (np.float32, np.float64):
        raise ValueError(f"dtype is {given!r}, but must be float32 or float64")
    return dtype


def _item_size(array: Any) -> int:
    return int(array.element_size() if is_tensor(array) else array.itemsize)


def _speaks_only_dlpack(given: object) -> bool:
    return hasattr(given, "__dlpack__") and not hasattr(given, "__array__")


def _from_dlpack(given: Any, name: str) -> NDArray[Any]:
    try:
        return np.from_dlpack(given)
    except (BufferError, RuntimeError, TypeError) as error:
        raise ValueError(
            f"{name} must be a PyTorch tensor, or lie in the host's memory with a dtype that NumPy "
            f"has ({error})"
        ) from None


def _writable(given: Any, name: str) -> Any:
    """A tensor or a NumPy array over the same memory."""
    if is_tensor(given):
        if is_sparse_tensor(given) or given.is_meta or not given.is_floating_point():
            raise ValueError(f"{name} must be a dense tensor of floats that has memory")
        array, strides = given.detach(), given.stride()
    else:
        if not hasattr(given, "__dlpack__"):
            raise ValueError(f"{name} is of type {type(given).__name__}, but must be an array")
        array = np.asarray(given) if isinstance(given, np.ndarray) else _from_dlpack(given, name)
        if array.dtype.kind != "f":
            raise ValueError(f"{name} has dtype {array.dtype}, but must hold floats")
        if not array.flags.writeable:
            raise ValueError(f"{name} is read-only, but the hub writes to it; pass a NumPy copy")
        strides = array.strides
    repeats = any(side > 1 and step == 0 for side, step in zip(array.shape, strides, strict=True))
    if repeats and math.prod(array.shape):
        raise ValueError(f"{name} is broadcast, but each entry must have memory of its own")
    return array


def _refuse_overlap(arrays: Sequence[Any], names: Sequence[str]) -> None:
    spans = sorted(
        (*_known_span(array), name)
        for array, name in zip(arrays, names, strict=True)
        if math.prod(array.shape)
    )
    for (_, end, first), (begin, _, second) in pairwise(spans):
        if begin < end:
            raise ValueError(f"{first} and {second} share memory; give each array only once")


def _known_span(array: Any) -> tuple[int, int]:
    """Addresses that surely are the array's. Strided arrays may interleave with no overlap."""
    if is_tensor(array):
        begin, dense = array.data_ptr(), array.is_contiguous()
    else:
        begin, dense = array.ctypes.data, array.flags.forc
    return begin, begin + _item_size(array) * (math.prod(array.shape) if dense else 1)
