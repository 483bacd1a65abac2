"""Sum-only mode: the hub averages the gradients, and each worker runs its own optimizer."""

import hashlib
import numbers
from typing import Any

import numpy as np
import torch

from longgrain.hub import Client
from longgrain.train._hub.sender import Sender
from longgrain.train._hub.tensors import DIGEST, DIGEST_BITS, Tensors, as_real
from longgrain.train._hub.together import everyones

Settings = list[dict[str, Any]]


class Sums:
    def __init__(
        self, client: Client, optimizer: torch.optim.Optimizer, tensors: Tensors, sender: Sender
    ) -> None:
        self._client, self._optimizer = client, optimizer
        self._tensors, self._sender = tensors, sender
        self._since = client.status().epoch if client.joined_late else 0

    def average(self, scale: float = 1, factor: float = 1) -> list[torch.Tensor]:
        """Collective. Replaces the gradients by their means, and returns these.

        They are `scale` times the true ones, once those that are not yet sent get `factor`.
        """
        parameters = self._tensors.parameters
        settings = [_numbers(group) for group in self._optimizer.param_groups]
        bits = _digest(settings, scale)
        self._sender.finish("mean", factor)
        self._client.push(DIGEST, bits)
        means = list(map(_room_for_mean, parameters))
        out = [None if mean is None else as_real(mean) for mean in means]
        report = self._client.reduce([*out, bits])
        for index, (parameter, mean) in enumerate(zip(parameters, means, strict=True)):
            if report.touched[index]:
                if mean is None:
                    name = self._tensors.names[index]
                    raise RuntimeError(f"{name} is frozen here, but trained on another worker")
                parameter.grad = mean
        # A mean of bits is a bit only where all agree, and every worker sees the same mean.
        if (np.minimum(bits, 1 - bits) > 1e-3).any():
            self._follow_eldest(settings, scale)
        return [parameter.grad for parameter in parameters if parameter.grad is not None]

    def mean_loss(self, loss: Any) -> Any:
        """Collective. A line search must take the same turns on every worker."""
        own = loss.detach() if torch.is_tensor(loss) else loss
        losses = list(everyones(self._client, lambda: own).values())
        if any(each is None for each in losses):
            return loss
        mean: Any = sum(losses) / len(losses)
        return mean.to(loss.device) if torch.is_tensor(loss) else mean

    def _follow_eldest(self, settings: Settings, scale: float) -> None:
        answers = everyones(self._client, lambda: (self._since, scale, settings))
        scales = {rank: answer[1] for rank, answer in answers.items()}
        if len(set(scales.values())) > 1:
            raise ValueError(f"the workers' GradScalers must be alike, but by rank have {scales}")
        eldest = min(answers.values(), key=lambda answer: answer[0])[2]
        for group, own, theirs in zip(self._optimizer.param_groups, settings, eldest, strict=True):
            for key, value in theirs.items():
                if torch.is_tensor(group.get(key)):
                    group[key].fill_(value)
                elif own.get(key) != value:
                    group[key] = value


def _room_for_mean(parameter: torch.Tensor) -> torch.Tensor | None:
    gradient = parameter.grad
    if gradient is not None and gradient.layout is torch.strided and not gradient.is_conj():
        return gradient.detach() if gradient.requires_grad else gradient
    return torch.zeros_like(parameter) if parameter.requires_grad or gradient is not None else None


def _numbers(group: dict[str, Any]) -> dict[str, Any]:
    def number(value: Any) -> Any:
        if torch.is_tensor(value) or isinstance(value, np.generic):
            return value.item() if value.ndim == 0 else None
        if isinstance(value, tuple | list):
            parts = tuple(map(number, value))
            return None if None in parts else parts
        return value if isinstance(value, numbers.Real) else None

    found = {key: number(value) for key, value in group.items() if key != "params"}
    return {key: found[key] for key in sorted(found) if found[key] is not None}


def _digest(settings: Settings, scale: float) -> Any:
    digest = hashlib.blake2b(repr((settings, scale)).encode(), digest_size=DIGEST_BITS // 8)
    return np.unpackbits(np.frombuffer(digest.digest(), np.uint8)).astype(np.float32)
