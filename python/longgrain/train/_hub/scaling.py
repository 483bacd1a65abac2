"""Keeps the workers' GradScalers alike."""

import inspect

import torch


def calling_scaler(optimizer: torch.optim.Optimizer) -> torch.amp.GradScaler | None:
    """The scaler whose step() has called the optimizer's.

    It hands over only copies of its scale and verdict, but must hear of other workers' overflows.
    """
    if not hasattr(optimizer, "found_inf"):
        return None
    frame = inspect.currentframe()
    while frame is not None:
        if isinstance(caller := frame.f_locals.get("self"), torch.amp.GradScaler):
            return caller
        frame = frame.f_back
    raise RuntimeError("found_inf is set on a Hub, but not by a torch.amp.GradScaler")


def unscale(
    scaler: torch.amp.GradScaler, optimizer: torch.optim.Optimizer, gradients: list[torch.Tensor]
) -> bool:
    """Returns whether the mean gradients are finite, and makes that the scaler's verdict."""
    inverse, scale = 1 / scaler.get_scale(), scaler._get_scale_async()
    overflow = torch.zeros_like(scale)
    for gradient in gradients:
        overflow += gradient.mul_(inverse).isfinite().all().logical_not().to(scale.device)
    verdicts = scaler._found_inf_per_device(optimizer)
    verdicts.clear()
    verdicts[scale.device] = overflow.clamp_(max=1)
    return not overflow
