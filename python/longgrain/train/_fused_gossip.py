"""Mixes, updates and packs a bucket in one pass of the core's."""

import itertools
import operator

import torch

from longgrain import _core
from longgrain.train import _fused
from longgrain.train._buckets import Bucket, Entry, Peers
from longgrain.train._shapes import Shapes


def steps_once(optimizer: torch.optim.Optimizer) -> bool:
    """Whether it is known to call a closure just once, before all else."""
    return all(_fused.rule_of(optimizer, group) is not None for group in optimizer.param_groups)


class Fuser:
    """Decides anew for each step whether the core can take it: the user may change anything."""

    def __init__(self, optimizer: torch.optim.Optimizer, entries: list[Entry]) -> None:
        self._optimizer, self._entries = optimizer, entries
        self._fitted: Shapes | None = None

    def begin(self) -> "FusedStep | None":
        """None if the core would not do just what optimizer.step() does."""
        optimizer, entries = self._optimizer, self._entries
        rules = _fused.rules_of(optimizer)
        if rules is None or _steps_others(optimizer, entries):
            return None
        return FusedStep(optimizer, entries, rules) if self._all_fit() else None

    def _all_fit(self) -> bool:
        parameters = [entry.parameter for entry in self._entries]
        states = [self._optimizer.state.get(parameter, {}) for parameter in parameters]
        tensors = _fused.tensors_of(parameters, states)
        if self._fitted and self._fitted.match(tensors):
            return True
        if not all(map(_fused.fits, parameters, states)):
            return False
        if not all(entry.arranged().is_contiguous() for entry in self._entries):
            return False
        self._fitted = Shapes(tensors)
        return True


class FusedStep:
    """Making one counts a step in the optimizer's state. Then call it for every bucket."""

    def __init__(
        self,
        optimizer: torch.optim.Optimizer,
        entries: list[Entry],
        rules: list[_fused.Rule],
    ) -> None:
        self._rules = rules
        self._stepper = _core.Stepper(torch.get_num_threads())
        self._operands: dict[Entry, _fused.Operands] = {}
        for number, members in itertools.groupby(entries, operator.attrgetter("group")):
            stepped = [entry for entry in members if entry.parameter.grad is not None]
            parameters = [entry.parameter for entry in stepped]
            operands = _fused.begin_step(optimizer, optimizer.param_groups[number], parameters)
            self._operands.update(zip(stepped, operands, strict=True))
        _fused.note_changed([entry.parameter for entry in entries])

    def __call__(self, bucket: Bucket, peers: Peers) -> None:
        slices = []
        for entry, start, size, offset in bucket.pieces:
            operands = self._operands.get(entry) or _only_mixed(entry)
            if start:
                operands = _skip(operands, start * bucket.dtype.itemsize)
            slices.append((size, offset, *operands))
        sent = _on_wire(bucket.sent)
        _core.fused_step(
            self._stepper,
            slices,
            self._rules[bucket.group],
            float64=bucket.dtype == torch.float64,
            peers=[(*_on_wire(values), weight, scale) for values, weight, scale in peers],
            sent=sent,
            outgoing=sent,
        )


def _only_mixed(entry: Entry) -> _fused.Operands:
    return entry.parameter.data_ptr(), 0, 0, 0, 0, 1


def _skip(operands: _fused.Operands, size: int) -> _fused.Operands:
    x, gradient, first, second, mean = (address and address + size for address in operands[:-1])
    return x, gradient, first, second, mean, operands[-1]


def _steps_others(optimizer: torch.optim.Optimizer, entries: list[Entry]) -> bool:
    """A parameter that is not exchanged has a gradient only if the user has set one."""
    if sum(len(group["params"]) for group in optimizer.param_groups) == len(entries):
        return False
    held = (p for group in optimizer.param_groups for p in group["params"])
    return not {id(p) for p in held if p.grad is not None} <= {id(e.parameter) for e in entries}


def _on_wire(tensor: torch.Tensor) -> tuple[int, bool]:
    return tensor.data_ptr(), tensor.dtype == torch.bfloat16
