"""Hands an optimizer's own tensors to `_core.fused_step`, so that its state_dict stays torch's.

For a parameter group: take its `rule_of`, see that each parameter `fits`, `begin_step` once, pass
the slices to `_core.fused_step`, and `note_changed`.
"""

import operator
from collections.abc import Sequence
from typing import Any

import torch

from longgrain import _core

Group = dict[str, Any]
State = dict[str, Any]
Rule = _core.SgdRule | _core.AdamRule

Operands = tuple[int, int, int, int, int, int]
"""The addresses of parameter, gradient, first, second and window_mean, and the step's number."""

_STATE = ("momentum_buffer", "exp_avg", "exp_avg_sq", "window_mean")
_PLAIN = (torch.Tensor, torch.nn.Parameter)
_traits = operator.attrgetter("is_cpu", "layout", "dtype", "shape")
_FUSABLE = (True, torch.strided, torch.float32), (True, torch.strided, torch.float64)


def rule_of(optimizer: torch.optim.Optimizer, group: Group) -> Rule | None:
    """None if the pass cannot stand in for this optimizer's step, as for any subclass."""
    from longgrain.train._accum_adamw import AccumAdamW  # It imports this module.

    kind = type(optimizer)
    if group.get("amsgrad") or group.get("differentiable") or group.get("capturable"):
        return None
    if kind in (torch.optim.SGD, torch.optim.Adam, torch.optim.AdamW) and group["lr"] < 0:
        return None  # A schedule has run past its end, which torch allows.
    if kind is torch.optim.SGD:
        numbers = (float(group[key]) for key in ("lr", "momentum", "dampening", "weight_decay"))
        lr, momentum, dampening, decay = numbers
        nesterov, maximize = bool(group["nesterov"]), bool(group["maximize"])
        return _core.SgdRule(lr, momentum, dampening, decay, nesterov, maximize)
    if kind is AccumAdamW:
        return adam_rule(group, True, group["window"])
    if kind in (torch.optim.Adam, torch.optim.AdamW):
        return adam_rule(group, group.get("decoupled_weight_decay", kind is torch.optim.AdamW), 1)
    return None


def rules_of(optimizer: torch.optim.Optimizer) -> list[Rule] | None:
    """Each group's. None if they would not do just what optimizer.step() does."""
    rules = [rule_of(optimizer, group) for group in optimizer.param_groups]
    if None in rules or _is_intercepted(optimizer):
        return None
    return [rule for rule in rules if rule is not None]


def _is_intercepted(optimizer: torch.optim.Optimizer) -> bool:
    """By hooks, or by a step() of the instance's own. A scheduler's only notes the call."""
    own_step = vars(optimizer).get("step")
    replaced = own_step is not None and not hasattr(own_step, "_wrapped_by_lr_sched")
    return bool(
        replaced or optimizer._optimizer_step_pre_hooks or optimizer._optimizer_step_post_hooks
    )


def adam_rule(group: Group, decoupled: bool, window: int) -> _core.AdamRule:
    lr, eps, decay = (float(group[key]) for key in ("lr", "eps", "weight_decay"))
    beta1, beta2 = map(float, group["betas"])
    maximize = bool(group["maximize"])
    return _core.AdamRule(lr, beta1, beta2, eps, decay, bool(decoupled), maximize, window)


def fits(parameter: torch.Tensor, state: State) -> bool:
    """Whether it is float32 or float64 on the CPU, and fills one block of memory in the same order
    as its gradient and its state."""
    traits, contiguous = _traits(parameter), True
    if traits[:-1] not in _FUSABLE:
        return False
    tensors = parameter, parameter.grad, *map(state.get, _STATE)
    for tensor in tensors:
        if tensor is not None:
            if type(tensor) not in _PLAIN or tensor.is_neg():
                return False
            if tensor is not parameter and _traits(tensor) != traits:
                return False
            contiguous = contiguous and tensor.is_contiguous()
    return contiguous or _lie_alike([tensor for tensor in tensors if tensor is not None])


def tensors_of(parameters: list[torch.Tensor], states: Sequence[State]) -> list[Any]:
    """All that `fits` looks at, with None for what is absent."""
    kept = [state.get(key) for key in _STATE for state in states]
    return parameters + [parameter.grad for parameter in parameters] + kept


def _lie_alike(tensors: list[torch.Tensor]) -> bool:
    strides = tensors[0].stride()
    order = sorted(range(len(strides)), key=lambda axis: -strides[axis])
    return all(tensor.permute(order).is_contiguous() for tensor in tensors)


def begin_step(
    optimizer: torch.optim.Optimizer, group: Group, parameters: Sequence[torch.Tensor]
) -> list[Operands]:
    """Counts a step of these parameters, and makes their state as torch would. They must differ,
    fit and have gradients."""
    if isinstance(optimizer, torch.optim.SGD):
        if group["momentum"] == 0:
            return [(p.data_ptr(), p.grad.data_ptr(), 0, 0, 0, 1) for p in parameters]
        return [_momentum_operands(p, optimizer.state[p]) for p in parameters]
    states = [optimizer.state[p] for p in parameters]
    steps = count_adam_step(parameters, states, group.get("window"))
    columns = (
        parameters,
        [parameter.grad for parameter in parameters],
        [state["exp_avg"] for state in states],
        [state["exp_avg_sq"] for state in states],
    )
    x, gradient, first, second = (map(torch.Tensor.data_ptr, column) for column in columns)
    means = [state["window_mean"].data_ptr() if "window_mean" in state else 0 for state in states]
    return list(zip(x, gradient, first, second, means, steps, strict=True))


def count_adam_step(
    parameters: Sequence[torch.Tensor], states: Sequence[State], window: int | None
) -> list[int]:
    """Makes what state is missing, and returns the new step numbers. torch's have no `window`."""
    keys = _STATE[1:] if window and window > 1 else _STATE[1:3]
    for parameter, state in zip(parameters, states, strict=True):
        if "step" not in state:
            # A float32 stops counting at 2^24, and would stay in one place of the window.
            dtype = torch.float64 if window else torch.float32
            state["step"] = torch.zeros((), dtype=dtype, device="cpu")
        for key in keys:
            if key not in state:
                state[key] = torch.zeros_like(parameter)
    counters = [state["step"] for state in states]
    if counters:
        # A plain 1 would be made into a tensor anew for each, which takes four times as long.
        torch._foreach_add_(counters, [torch.ones((), device="cpu")] * len(counters))
    return list(map(int, map(torch.Tensor.item, counters)))


def _momentum_operands(parameter: torch.Tensor, state: State) -> Operands:
    step = 2  # SGD counts no steps: all after the first are alike.
    if state.get("momentum_buffer") is None:
        state["momentum_buffer"], step = torch.zeros_like(parameter), 1
    buffer = state["momentum_buffer"]
    return parameter.data_ptr(), parameter.grad.data_ptr(), buffer.data_ptr(), 0, 0, step


def note_changed(parameters: Sequence[torch.Tensor]) -> None:
    """Lets autograd refuse a graph that saved their old values, as after any step in place."""
    try:
        torch.autograd.graph.increment_version(parameters)
    except (RuntimeError, TypeError):  # Older releases of torch take one at a time.
        for parameter in parameters:
            torch.autograd.graph.increment_version(parameter)
