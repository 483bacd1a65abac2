"""Tells quickly whether many tensors are still as they were, in all but values and addresses."""

from typing import Any

import torch

# What torch.compile guards its graphs with. Asking each tensor from Python takes five times as
# long, and for small ones longer than their update.
_Guards: Any = getattr(torch._C._dynamo.guards, "TensorGuards", None)


class Shapes:
    """The class, device, layout, type, sizes and strides of each of a list, which may hold None."""

    def __init__(self, tensors: list[Any]) -> None:
        self._classes = list(map(type, tensors))
        present = [tensor for tensor in tensors if tensor is not None]
        self._guards = _Guards and _Guards(
            *present, dynamic_dims_sizes=None, dynamic_dims_strides=None
        )

    def match(self, tensors: list[Any]) -> bool:
        """It may say no without cause."""
        if not self._guards or list(map(type, tensors)) != self._classes:
            return False
        return bool(self._guards.check(*[tensor for tensor in tensors if tensor is not None]))
