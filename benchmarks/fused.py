"""The fused mix and update, beside a separate mix and torch's fused AdamW."""

from collections.abc import Callable
from statistics import median

import torch

from harness import print_heading, print_row, settle, timed
from longgrain import _core
from longgrain.train._buckets import make_buckets
from longgrain.train._fused_gossip import Fuser
from longgrain.train._replica import Replica

ROUNDS = 15


def _transformer(width: int, layers: int) -> list[int]:
    matrices = [3 * width * width, width * width, 4 * width * width, 4 * width * width]
    return (matrices + [3 * width, width, 4 * width] + [width] * 5) * layers


MODELS = {
    "transformer": _transformer(256, 8),
    "larger transformer": _transformer(768, 8),
    "small tensors": [4096] * 500,
}


class _Worker:
    """Both sides begin alike. With `packs`, a step also fills the buffer that is sent next."""

    def __init__(self, sizes: list[int], packs: bool) -> None:
        generator = torch.Generator().manual_seed(0)
        model = torch.nn.ParameterList(torch.randn(size, generator=generator) for size in sizes)
        self.parameters = list(model)
        for parameter in self.parameters:
            parameter.grad = torch.randn(len(parameter), generator=generator)
        self.optimizer = torch.optim.AdamW(self.parameters, fused=True)
        self.peer = torch.randn(sum(sizes), generator=generator)
        self.sent = torch.cat(self.parameters).detach() if packs else torch.empty(0)
        self.peer_pieces = self.peer.split(sizes)
        self.sent_pieces = self.sent.split(sizes) if packs else None

        self.replica = Replica(model, self.optimizer)
        self.replica.lay_out()
        self.fuser = Fuser(self.optimizer, self.replica.entries)
        self.buckets = make_buckets(self.replica.entries, None, self.peer.device)
        lengths = [len(bucket.sent) for bucket in self.buckets]
        self.received = self.peer.split(lengths)
        # An empty tensor's address is null, which the core takes for no copy.
        copies = self.sent.split(lengths) if packs else [self.sent] * len(lengths)
        for bucket, copy in zip(self.buckets, copies, strict=True):
            bucket.sent = copy

    def step_apart(self) -> None:
        with torch.no_grad():
            torch._foreach_lerp_(self.parameters, self.peer_pieces, 0.5)
            self.optimizer.step()
            if self.sent_pieces:
                torch._foreach_copy_(self.sent_pieces, self.parameters)

    def step_fused(self) -> None:
        """All that Gossip.step() does, but for the messages."""
        assert not self.replica.has_changed()
        step = self.fuser.begin()
        assert step
        for bucket, received in zip(self.buckets, self.received, strict=True):
            step(bucket, [(received, 0.5, 1.0)])


def _milliseconds(step: Callable[[], None]) -> float:
    settle()  # torch's threads spin for a while, and would take ours their cores.
    return 1e3 * timed(step)[0]


def _race(sizes: list[int], packs: bool) -> list[float]:
    apart, fused = _Worker(sizes, packs), _Worker(sizes, packs)
    rounds = []
    for _ in range(1 + ROUNDS):
        theirs, ours = _milliseconds(apart.step_apart), _milliseconds(fused.step_fused)
        rounds.append((theirs, ours, theirs / ours))
    torch.testing.assert_close(fused.parameters, apart.parameters)
    torch.testing.assert_close(fused.sent, apart.sent)
    return [median(column) for column in zip(*rounds[1:], strict=True)]


def speed() -> None:
    print("AdamW and one peer, in float32. Times are medians, in ms a step; so are the ratios.\n")
    print_heading("model", "MB", "tensors", "threads", "next copy", "torch", "ours", "times faster")
    before = torch.get_num_threads()
    for name, sizes in MODELS.items():
        for threads in sorted({1, _core.available_cores()}):
            torch.set_num_threads(threads)
            for packs in (True, False):
                shown = 4e-6 * sum(sizes), len(sizes), threads, "yes" if packs else "no"
                print_row(name, *shown, *_race(sizes, packs))
    torch.set_num_threads(before)
