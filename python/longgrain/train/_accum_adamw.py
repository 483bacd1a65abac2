"""AdamW for small local batches, after Wang et al., "From promise to practice" (ICLR 2025)."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import torch

from longgrain import _core
from longgrain._checks import at_least, whole
from longgrain.train import _fused
from longgrain.train._fused import Group, State

_BATCH_ELEMENTS = 1 << 24  # Bounds the temporary tensors of the torch path.


class AccumAdamW(torch.optim.Optimizer):  # type: ignore[misc]
    """AdamW whose stored moments advance once in `window` steps, from those steps' mean gradient.

    Every step still moves the parameters, by the stored moments joined with its own gradient. With
    `window=1` this is `torch.optim.AdamW`. Each option can be set for a parameter group.
    """

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.01,
        window: int = 4,
        *,
        maximize: bool = False,
    ) -> None:
        defaults = {"lr": lr, "betas": betas, "eps": eps, "weight_decay": weight_decay}
        super().__init__(params, defaults | {"window": window, "maximize": maximize})

    def add_param_group(self, param_group: Group) -> None:
        """Checks a group's options, and adds it."""
        _check(self.defaults | param_group)
        super().add_param_group(param_group)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        for group in self.param_groups:
            group.setdefault("window", 1)  # AdamW's checkpoint carries on as AdamW.

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Updates the parameters that have gradients."""
        loss = None
        if closure is not None:
            with torch.enable_grad():
                loss = closure()
        work = [(group, _with_gradients(group)) for group in self.param_groups]
        with torch.no_grad():
            for group, parameters in work:
                by_path: dict[torch.dtype | None, list[torch.Tensor]] = defaultdict(list)
                for p in parameters:
                    by_path[p.dtype if _fused.fits(p, self.state[p]) else None].append(p)
                for dtype, alike in by_path.items():
                    (self._step_fused if dtype else self._step_in_torch)(group, alike)
        return loss

    def _step_fused(self, group: Group, parameters: list[torch.Tensor]) -> None:
        operands = _fused.begin_step(self, group, parameters)
        _core.fused_step(
            _core.Stepper(torch.get_num_threads()),
            [(p.numel(), 0, *rest) for p, rest in zip(parameters, operands, strict=True)],
            _fused.adam_rule(group, True, group["window"]),
            float64=parameters[0].dtype is torch.float64,
        )
        _fused.note_changed(parameters)

    def _step_in_torch(self, group: Group, parameters: list[torch.Tensor]) -> None:
        states = [self.state[p] for p in parameters]
        steps = _fused.count_adam_step(parameters, states, group["window"])
        alike = defaultdict(list)
        for parameter, step in zip(parameters, steps, strict=True):
            alike[step, parameter.device, parameter.dtype].append(parameter)
        for (step, _, _), members in alike.items():
            for batch in _batches(members):
                _update(group, step, batch, [self.state[p] for p in batch])


def _check(group: Group) -> None:
    for name in ("lr", "eps", "weight_decay"):
        at_least(group[name].item() if torch.is_tensor(group[name]) else group[name], name)
    betas, window = group["betas"], group["window"]
    if not isinstance(betas, Sequence) or len(betas) != 2 or not all(0 <= b < 1 for b in betas):
        raise ValueError(f"betas is {betas}, but must be two numbers, at least 0 and below 1")
    whole(window, "window", 1)


def _with_gradients(group: Group) -> list[torch.Tensor]:
    """Also checks the group, so that a step that is refused has changed nothing."""
    _check(group)
    parameters = [p for p in dict.fromkeys(group["params"]) if p.grad is not None]
    if any(p.grad.layout is not torch.strided for p in parameters):
        raise ValueError("a gradient is sparse, but AccumAdamW takes only dense ones")
    return parameters


def _batches(parameters: list[torch.Tensor]) -> Iterator[list[torch.Tensor]]:
    batch: list[torch.Tensor] = []
    elements = 0
    for parameter in parameters:
        if batch and elements + parameter.numel() > _BATCH_ELEMENTS:
            yield batch
            batch, elements = [], 0
        batch.append(parameter)
        elements += parameter.numel()
    yield batch


def _real(tensors: Iterable[torch.Tensor]) -> list[torch.Tensor]:
    return [torch.view_as_real(t.resolve_conj()) if t.is_complex() else t for t in tensors]


def _update(group: Group, step: int, parameters: list[torch.Tensor], states: list[State]) -> None:
    """One step in torch's operations. Half floats are widened, and each result is rounded once."""
    lr, window = float(group["lr"]), int(group["window"])
    beta1, beta2 = map(float, group["betas"])
    keys = ["exp_avg", "exp_avg_sq"] + ["window_mean"] * (window > 1)
    stored = [_real(parameters), *(_real(state[key] for state in states) for key in keys)]
    dtype = torch.promote_types(stored[0][0].dtype, torch.float32)
    wide = [[tensor.to(dtype) for tensor in tensors] for tensors in stored]
    values, first, second = wide[:3]
    gradients = [gradient.to(dtype) for gradient in _real(p.grad for p in parameters)]
    if group["maximize"]:
        gradients = torch._foreach_neg(gradients)

    def advance(m: list[torch.Tensor], v: list[torch.Tensor], g: list[torch.Tensor]) -> None:
        torch._foreach_lerp_(m, g, 1 - beta1)
        torch._foreach_mul_(v, beta2)
        torch._foreach_addcmul_(v, g, g, 1 - beta2)

    if window == 1:
        advance(first, second, gradients)
        m, root = first, torch._foreach_sqrt(second)
    else:
        m = torch._foreach_lerp(first, gradients, 1 - beta1)
        root = torch._foreach_mul(second, beta2)
        torch._foreach_addcmul_(root, gradients, gradients, 1 - beta2)
        torch._foreach_sqrt_(root)
        torch._foreach_add_(wide[3], gradients, alpha=1 / window)
        if step % window == 0:
            advance(first, second, wide[3])
            torch._foreach_zero_(wide[3])

    windows = (step - 1) // window + 1
    torch._foreach_div_(root, math.sqrt(1 - beta2**windows))
    torch._foreach_add_(root, float(group["eps"]))
    torch._foreach_mul_(values, 1 - lr * float(group["weight_decay"]))
    torch._foreach_addcdiv_(values, m, root, -lr / (1 - beta1**windows))
    if dtype != stored[0][0].dtype:
        for targets, results in zip(stored, wide, strict=True):
            torch._foreach_copy_(targets, results)
