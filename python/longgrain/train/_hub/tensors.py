"""Which of an optimizer's parameters the hub carries, and in what form."""

from typing import Any

import torch

from longgrain.train._replica import Replica

DIGEST = ""  # The name of one more tensor, by which workers compare their settings.
DIGEST_BITS = 64


def as_real(tensor: torch.Tensor) -> torch.Tensor:
    """Dense real numbers. They are the tensor's own memory, unless it is sparse or conjugated."""
    tensor = tensor.detach().to_dense()
    return torch.view_as_real(tensor.resolve_conj()) if tensor.is_complex() else tensor


def assign(tensor: torch.Tensor, value: torch.Tensor) -> None:
    """Writes only what differs, since a buffer that is broadcast takes no copy and needs none.

    One that has changed its shape, as a cache may, is left as it is.
    """
    value = value.to(tensor.device, tensor.dtype)
    if tensor.shape == value.shape and not torch.equal(tensor, value):
        tensor.detach().copy_(value)


def summing_dtype(parameters: list[torch.Tensor]) -> torch.dtype:
    wide = any(p.dtype in (torch.float64, torch.complex128) for p in parameters)
    return torch.float64 if wide else torch.float32


class Tensors:
    """Frozen parameters are among them, so that they can thaw."""

    def __init__(self, replica: Replica) -> None:
        self._optimizer = optimizer = replica.optimizer
        self._layout = self._current_layout()
        groups = {
            parameter: number
            for number, group in enumerate(optimizer.param_groups)
            for parameter in group["params"]
            if parameter.numel() and (parameter.is_floating_point() or parameter.is_complex())
        }
        if not groups:
            raise ValueError("optimizer holds no parameter that can be trained")
        names = {parameter: name for name, parameter in replica.parameters().items()}
        self.parameters = list(groups)
        self.groups = list(groups.values())
        self.names = [names[parameter] for parameter in groups]
        self.dtype = summing_dtype(self.parameters)
        self.digest = torch.zeros(DIGEST_BITS, dtype=self.dtype, device="cpu")

    def have_one_dtype(self) -> bool:
        """And it is one in which servers update."""
        return all(parameter.dtype == self.dtype for parameter in self.parameters)

    def client_arguments(self, *, only_shapes: bool) -> dict[str, Any]:
        arrays = dict(zip(self.names, map(as_real, self.parameters), strict=True))
        arrays[DIGEST] = self.digest
        shapes = {name: tuple(array.shape) for name, array in arrays.items()}
        return {
            "parameters": shapes if only_shapes else arrays,
            "groups": [*self.groups, len(self._optimizer.param_groups) - 1],
            "dtype": self.dtype,
        }

    def require_same_layout(self) -> None:
        if self._current_layout() != self._layout:
            raise RuntimeError(FIXED_PARAMETERS)

    def _current_layout(self) -> list[list[tuple[int, torch.Size]]]:
        groups = self._optimizer.param_groups
        return [[(id(p), p.shape) for p in group["params"]] for group in groups]


FIXED_PARAMETERS = (
    "a Hub's parameters and their groups cannot change: give the optimizer all of them before it "
    "is wrapped, with requires_grad=False on those that are to be trained later"
)
