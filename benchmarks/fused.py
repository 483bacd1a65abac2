"""The fused mix and update, beside a separate mix and torch's fused AdamW."""

import itertools
from collections.abc import Callable
from statistics import median

import torch

from harness import print_heading, print_row, settle, timed
from longgrain import _core
from longgrain.train import _fused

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
        self.parameters = [torch.randn(size, generator=generator) for size in sizes]
        for parameter in self.parameters:
            parameter.grad = torch.randn(len(parameter), generator=generator)
        self.optimizer = torch.optim.AdamW(self.parameters, fused=True)
        self.peer = torch.randn(sum(sizes), generator=generator)
        self.sent = torch.cat(self.parameters) if packs else None
        self.offsets = [0, *itertools.accumulate(sizes)][:-1]
        self.peer_pieces = self.peer.split(sizes)
        self.sent_pieces = None if self.sent is None else self.sent.split(sizes)

    def step_apart(self) -> None:
        torch._foreach_lerp_(self.parameters, self.peer_pieces, 0.5)
        self.optimizer.step()
        if self.sent_pieces:
            torch._foreach_copy_(self.sent_pieces, self.parameters)

    def step_fused(self) -> None:
        optimizer, parameters = self.optimizer, self.parameters
        [group] = optimizer.param_groups
        assert all(_fused.fits(p, optimizer.state[p]) for p in parameters)
        rows = zip(
            parameters, self.offsets, _fused.begin_step(optimizer, group, parameters), strict=True
        )
        sent = (0 if self.sent is None else self.sent.data_ptr(), False)
        _core.fused_step(
            [(p.numel(), offset, *operands) for p, offset, operands in rows],
            _fused.rule_of(optimizer, group),
            float64=False,
            peers=[(self.peer.data_ptr(), False, 0.5, 1.0)],
            sent=sent,
            outgoing=sent,
            threads=torch.get_num_threads(),
        )
        _fused.note_changed(parameters)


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
