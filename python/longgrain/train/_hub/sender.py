"""Sends each gradient as soon as backward has finished it."""

import contextlib
import functools
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import torch

from longgrain._distributed.errors import log
from longgrain.hub import Client
from longgrain.train._hub.tensors import Tensors, as_real


class Sender:
    """`ending` is asked at a step's first gradient. It gives what `Client.begin` takes, or None if
    this step's gradients must wait for step()."""

    def __init__(
        self, client: Client, tensors: Tensors, ending: Callable[[], Any], overlap: bool
    ) -> None:
        self._client, self._tensors, self._ending = client, tensors, ending
        self._overlap = overlap
        self._pauses = 0
        self._waits = False  # Until the end of this step.
        self._sent: dict[int, tuple[torch.Tensor, int]] = {}  # Each gradient, with its version.
        self._hooks: dict[int, Any] = {}
        self._lock = threading.Lock()  # Backward has a thread for each GPU.
        self._attach()

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        self._pauses += 1
        try:
            yield
        finally:
            self._pauses -= 1

    def check(self) -> None:
        """Sees to it that what was sent is what the parameters hold now."""
        for index, (gradient, version) in self._sent.items():
            now = self._tensors.parameters[index].grad
            if now is None:
                self.drop()
                return
            if now is not gradient or now._version != version:
                self.take_back()
                raise RuntimeError(
                    f"the gradient of {self._tensors.names[index]} was changed after backward had "
                    "sent it. To clip, give Hub max_grad_norm. To accumulate, run all backward "
                    "passes but the last under no_sync(). For other changes, give it overlap=False"
                )

    def finish(self, ending: Any, factor: float = 1) -> None:
        """Sends all that backward has not, times `factor`. The caller must then end the step."""
        if not self._sent:
            self._client.begin(ending)
        for index, parameter in enumerate(self._tensors.parameters):
            if index not in self._sent and parameter.grad is not None:
                gradient = as_real(parameter.grad)
                self._client.push(index, gradient if factor == 1 else gradient * factor)
        self._sent.clear()
        self._waits = False
        self._attach()

    def take_back(self) -> None:
        """Returns to the time between steps. step() will send these gradients again."""
        if self._sent:
            self._sent.clear()
            self._client.discard()

    def drop(self) -> None:
        """The user threw sent gradients away. Loops that do so once do it in every step."""
        if self._sent:
            log.info("gradients were zeroed without a step, so from now on step() sends them")
            self.stop()
            self.take_back()

    def stop(self) -> None:
        self._overlap = False

    def close(self) -> None:
        self.stop()
        self._sent.clear()
        for hook in self._hooks.values():
            hook.remove()

    def _attach(self) -> None:
        """A frozen parameter takes no hook, so this looks again after each step."""
        if self._overlap and len(self._hooks) < len(self._tensors.parameters):
            for index, parameter in enumerate(self._tensors.parameters):
                if parameter.requires_grad and index not in self._hooks:
                    hook = functools.partial(_on_gradient, weakref.ref(self), index)
                    self._hooks[index] = parameter.register_post_accumulate_grad_hook(hook)

    def _send(self, index: int, gradient: torch.Tensor) -> None:
        with self._lock:
            if index in self._sent:
                if gradient is not self._sent[index][0]:  # As after model.zero_grad().
                    self.drop()
                return
            if self._pauses or self._waits or not self._overlap:
                return
            if not self._sent:
                if (ending := self._ending()) is None:
                    self._waits = True
                    return
                self._client.begin(ending)
            self._client.push(index, as_real(gradient))
            self._sent[index] = gradient, gradient._version


def _on_gradient(sender: "weakref.ref[Sender]", index: int, parameter: torch.Tensor) -> None:
    if (alive := sender()) is not None and parameter.grad is not None:
        alive._send(index, parameter.grad)
