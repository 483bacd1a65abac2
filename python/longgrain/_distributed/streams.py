"""The order of work on a GPU, among our threads and the user's. On the CPU none of it applies.

The user's stream may stand still in a collective of theirs, which peers can reach only if this
rank's background work goes on. So that work has streams of its own, and whoever hands tensors to
another stream first waits for what it has queued.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch


def on_device(device: torch.device) -> contextlib.AbstractContextManager[Any]:
    return torch.cuda.device(device) if device.type == "cuda" else contextlib.nullcontext()


def finish_queued_work(device: torch.device) -> None:
    """That of the calling thread's stream."""
    if device.type == "cuda":
        torch.cuda.current_stream(device).synchronize()


class SideStream:
    def __init__(self, device: torch.device) -> None:
        self._device = device
        # PyTorch deals out a fixed number of streams. Those of this priority are seldom the user's.
        self._stream = torch.cuda.Stream(device, priority=-1) if device.type == "cuda" else None

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        """What the block queues is done when it ends."""
        if self._stream is None:
            yield
            return
        with torch.cuda.device(self._device), torch.cuda.stream(self._stream):
            yield
        self._stream.synchronize()
