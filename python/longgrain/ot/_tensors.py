"""Tensors in, tensors out. PyTorch is touched only once the caller has passed a tensor."""

import functools
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ParamSpec, TypeVar

import numpy as np
from numpy.typing import NDArray

from longgrain import _core
from longgrain._arrays import is_sparse_tensor, is_tensor
from longgrain._device import memory_errors

_Arguments = ParamSpec("_Arguments")
_Answer = TypeVar("_Answer")


@dataclass(frozen=True)
class TensorFormat:
    """The device and the dtype of a call's outputs."""

    device: Any
    dtype: Any

    def dense(self, array: NDArray[Any] | float) -> Any:
        return sys.modules["torch"].as_tensor(array, dtype=self.dtype, device=self.device)

    def indices(self, array: NDArray[np.int64]) -> Any:
        return sys.modules["torch"].as_tensor(array, device=self.device)

    def filled(
        self,
        rows: NDArray[Any],
        columns: NDArray[Any],
        values: NDArray[Any],
        shape: tuple[int, ...],
    ) -> Any:
        """A dense matrix with those distinct entries, of which only they travel to the device."""
        places = tuple(self.indices(side.astype(np.int64)) for side in (rows, columns))
        with memory_errors():
            entries = self.dense(values)
            return entries.new_zeros(shape).index_put_(places, entries)

    def sparse(
        self,
        rows: NDArray[np.int64],
        columns: NDArray[np.int64],
        values: NDArray[Any],
        shape: tuple[int, int],
    ) -> Any:
        entries = self.indices(np.stack([rows, columns])), self.dense(values.copy())
        make = sys.modules["torch"].sparse_coo_tensor
        return make(*entries, shape, device=self.device, check_invariants=False).coalesce()


def tensor_format(*arguments: Any) -> TensorFormat | None:
    """The first tensor's device, and float32 unless a tensor is float64 or none holds floats.

    An argument may be a list of tensors. With no tensor at all there is no format.
    """
    torch = sys.modules.get("torch")
    if torch is None:
        return None
    tensors = [
        entry
        for argument in arguments
        for entry in (argument if isinstance(argument, list | tuple) else [argument])
        if isinstance(entry, torch.Tensor)
    ]
    if not tensors:
        return None
    floats = {tensor.dtype for tensor in tensors if tensor.is_floating_point()}
    narrow = floats and torch.float64 not in floats
    return TensorFormat(tensors[0].device, torch.float32 if narrow else torch.float64)


def wants_gradient(data: Any) -> bool:
    if not is_tensor(data):
        return False
    torch = sys.modules["torch"]
    if data.requires_grad and torch.is_grad_enabled():
        return True
    return torch.autograd.forward_ad.unpack_dual(data).tangent is not None


def untraced(function: Callable[_Arguments, _Answer]) -> Callable[_Arguments, _Answer]:
    """Keeps torch.compile out of a function. It would rewrite the NumPy calls, and fail."""

    hidden: Callable[_Arguments, _Answer] | None = None

    @functools.wraps(function)
    def call(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> _Answer:
        nonlocal hidden
        if hidden is None and "torch._dynamo" in sys.modules:  # Importing it takes seconds.
            hidden = sys.modules["torch"].compiler.disable(function)
        return (hidden or function)(*arguments, **options)

    return call


def dense_cost(cost: Any) -> Any:
    """A sparse tensor as a dense one with inf at its absent pairs. Gradients pass through."""
    if not is_sparse_tensor(cost):
        return cost
    torch = sys.modules["torch"]
    entries = cost.to_sparse_coo().coalesce()
    values = entries.values()
    values = values if values.is_floating_point() else values.double()
    _core.require_memory(
        float(cost.numel()) * values.element_size(),
        "a dense copy of the sparse cost",
        "solve its connected blocks one at a time",
    )
    dense = torch.full(cost.shape, torch.inf, dtype=values.dtype, device="cpu")
    return dense.index_put_(tuple(entries.indices().cpu()), values.cpu())
