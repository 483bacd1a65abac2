"""Mixes, updates and packs a bucket in one pass of the core's."""

import torch

from longgrain import _core
from longgrain.train import _fused
from longgrain.train._buckets import Bucket, Entry, Peers


def steps_once(optimizer: torch.optim.Optimizer) -> bool:
    """Whether it is known to call a closure just once, before all else."""
    return all(_fused.rule_of(optimizer, group) is not None for group in optimizer.param_groups)


class FusedStep:
    """Making one counts a step in the optimizer's state. Then call it for every bucket."""

    @classmethod
    def plan(cls, optimizer: torch.optim.Optimizer, entries: list[Entry]) -> "FusedStep | None":
        """None if the core would not do just what optimizer.step() does."""
        rules = [_fused.rule_of(optimizer, group) for group in optimizer.param_groups]
        if None in rules or _is_intercepted(optimizer):
            return None
        for entry in entries:
            state = optimizer.state.get(entry.parameter, {})
            if not _fused.fits(entry.parameter, state) or not entry.arranged().is_contiguous():
                return None
        stepped = {p for group in optimizer.param_groups for p in group["params"] if _has_grad(p)}
        if not stepped <= {entry.parameter for entry in entries}:
            return None
        return cls(optimizer, rules)

    def __init__(self, optimizer: torch.optim.Optimizer, rules: list[_fused.Rule | None]) -> None:
        self._rules = rules
        self._operands: dict[torch.Tensor, _fused.Operands] = {}
        for group in optimizer.param_groups:
            parameters = list(filter(_has_grad, dict.fromkeys(group["params"])))
            operands = _fused.begin_step(optimizer, group, parameters)
            self._operands.update(zip(parameters, operands, strict=True))

    def __call__(self, bucket: Bucket, peers: Peers) -> None:
        slices = []
        for entry, start, size, offset in bucket.pieces:
            parameter = entry.parameter
            *addresses, step = self._operands.get(parameter, (parameter.data_ptr(), 0, 0, 0, 0, 1))
            skip = start * parameter.element_size()
            x, gradient, first, second, mean = (address and address + skip for address in addresses)
            slices.append((size, offset, x, gradient, first, second, mean, step))
        _core.fused_step(
            slices,
            self._rules[bucket.group],
            float64=bucket.dtype == torch.float64,
            peers=[(*_on_wire(values), weight, scale) for values, weight, scale in peers],
            sent=_on_wire(bucket.sent),
            outgoing=_on_wire(bucket.sent),
            threads=torch.get_num_threads(),
        )
        _fused.note_changed([piece[0].parameter for piece in bucket.pieces])


def _has_grad(parameter: torch.Tensor) -> bool:
    return parameter.grad is not None


def _on_wire(tensor: torch.Tensor) -> tuple[int, bool]:
    return tensor.data_ptr(), tensor.dtype == torch.bfloat16


def _is_intercepted(optimizer: torch.optim.Optimizer) -> bool:
    """By hooks, or by a step() of the instance's own. A scheduler's only notes the call."""
    own_step = vars(optimizer).get("step")
    replaced = own_step is not None and not hasattr(own_step, "_wrapped_by_lr_sched")
    return bool(
        replaced or optimizer._optimizer_step_pre_hooks or optimizer._optimizer_step_post_hooks
    )
