"""A solved problem's value as a node of PyTorch's graph. This module imports PyTorch.

At the optimum the value's derivatives are the plan and the potentials, so nothing is unrolled.
They are worked out with the value, and the backward pass only scales them.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from longgrain.ot._regularisers import Regulariser, objective, parts_of
from longgrain.ot._result import Result, shipments
from longgrain.ot._sparse_costs import entry_dependencies, stays_sparse
from longgrain.ot._tensors import TensorFormat, dense_cost, tensor_format, wants_gradient
from longgrain.ot._weight_gradients import weight_gradient

# An input, and a function for the value's gradient in it, to be called only if that is wanted.
Dependency = tuple[Any, Callable[[], Any]]


def attach_gradients(
    result: Result,
    cost: Any,
    a: Any,
    b: Any,
    *,
    reg: Regulariser | None = None,
    mass: Any = None,
    unbalanced: Any = None,
) -> torch.Tensor:
    """`result.value`, differentiable in the `cost`, `a`, `b` and `mass` that it was solved for."""
    output = tensor_format(cost, a, b, mass) or TensorFormat("cpu", torch.float64)
    if stays_sparse(cost) and result._entropic is None:
        in_costs = entry_dependencies(cost, result)
    else:
        cost = dense_cost(cost)
        in_costs = [(cost, lambda: _dense_plan(result, cost))]
    weights = weight_dependencies(result, cost, a, b, reg=reg, mass=mass, unbalanced=unbalanced)
    return differentiable(result.value, [*in_costs, *weights], output)


def weight_dependencies(
    result: Result, cost: Any, a: Any, b: Any, *, reg: Any, mass: Any, unbalanced: Any
) -> list[Dependency]:
    _refuse_other_gradients(reg, unbalanced)
    return [
        (a, lambda: weight_gradient(result, 0, cost, b, objective(reg, mass, unbalanced))),
        (b, lambda: weight_gradient(result, 1, cost, a, objective(reg, mass, unbalanced))),
        (mass, lambda: result.mass_price),
    ]


def differentiable(
    value: float, dependencies: list[Dependency], output: TensorFormat
) -> torch.Tensor:
    inputs, gradients = [], []
    for tensor, gradient in dependencies:
        if wants_gradient(tensor):
            # Half floats wait for the backward pass, so that loss scaling can keep small gradients.
            dtype = torch.promote_types(tensor.dtype, torch.float32)
            inputs.append(tensor.to_dense())
            gradients.append(
                TensorFormat(tensor.device, dtype).dense(gradient()).reshape(tensor.shape)
            )
    constant = output.dense(value)
    return _Value.apply(constant, gradients, *inputs)[0] if inputs else constant


def stacked(values: list[torch.Tensor], output: TensorFormat) -> torch.Tensor:
    return torch.stack(values) if values else output.dense(np.empty(0))


class _Value(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, value: torch.Tensor, gradients: list[torch.Tensor], *_: Any) -> Any:
        # A hidden second output leads back to the inputs, without holding on to their memory.
        anchor = value.clone()
        ctx.save_for_backward(anchor, *gradients)
        return value.clone(), anchor

    @staticmethod
    def backward(ctx: Any, scale: torch.Tensor, _: torch.Tensor) -> tuple[Any, ...]:
        anchor, *gradients = ctx.saved_tensors
        if torch.is_grad_enabled():
            gradients = [_Gradient.apply(gradient, anchor) for gradient in gradients]
        return None, None, *(gradient * scale.to(gradient) for gradient in gradients)

    @staticmethod
    def jvp(*_: Any) -> None:
        raise RuntimeError("the transport loss has no forward-mode derivative; use backward")


class _Gradient(torch.autograd.Function):  # type: ignore[misc]
    """Ties a gradient to the inputs, so that a second derivative fails and is not silently 0."""

    @staticmethod
    def forward(_: Any, gradient: torch.Tensor, anchor: torch.Tensor) -> torch.Tensor:
        return gradient.clone()

    @staticmethod
    def backward(_: Any, *scales: torch.Tensor) -> None:
        raise RuntimeError(
            "the transport loss can be differentiated only once: a second derivative needs that "
            "of the plan, which is not computed"
        )


def _dense_plan(result: Result, cost: torch.Tensor) -> Any:
    if result._entropic is not None:
        return result._entropic.dense()
    if cost.is_cuda:
        output = TensorFormat(cost.device, torch.promote_types(cost.dtype, torch.float32))
        return output.filled(*shipments(result), cost.shape)
    plan = np.zeros(tuple(cost.shape), np.float64 if cost.dtype == torch.float64 else np.float32)
    rows, columns, masses = shipments(result)
    plan[rows, columns] = masses
    return plan


def _refuse_other_gradients(reg: Regulariser | None, unbalanced: Any) -> None:
    for part in parts_of(reg):
        for name, parameter in vars(part).items():
            if wants_gradient(parameter):
                raise ValueError(
                    f"{type(part).__name__}'s {name} requires a gradient, but the loss has none "
                    "in it; detach it"
                )
    if wants_gradient(unbalanced):
        raise ValueError("unbalanced requires a gradient, but the loss has none in it; detach it")
