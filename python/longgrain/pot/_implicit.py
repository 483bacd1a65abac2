"""The gradient of an entropic plan, from its optimality conditions rather than from its sweeps.

The plan is X = a b' exp(f + g - M / reg). With row sums r and k = reg / tau, which is 0 for a hard
constraint, it solves k f + log(r / a) = 0, and likewise for the columns. Differentiating that turns
a loss's gradient G in X into multipliers, with W = G X entry by entry:

    [ (1 + k_a) diag(r)   X                 ] [ row multipliers    ]   [ W 1  ]
    [ X'                  (1 + k_b) diag(s) ] [ column multipliers ] = [ W' 1 ]
"""

from typing import Any

import numpy as np
import torch
from scipy.linalg import cho_factor, cho_solve

from longgrain._arrays import Floats
from longgrain.ot._tensors import untraced
from longgrain.pot._options import unsupported
from longgrain.pot._problem import Problem

# Two hard constraints leave the system singular, once for each block of the plan.
_RIDGE = 1e-12


def differentiable_plan(
    plan: Floats, problem: Problem, reg: float, penalties: tuple[float, float] | None
) -> Any:
    stiffness = [1 + reg / tau if tau else np.inf for tau in penalties or (np.inf, np.inf)]
    return _Plan.apply(problem.M, problem.a, problem.b, plan, reg, stiffness)


def check_backward(a: Any, b: Any) -> None:
    """Refuses what a backward pass through the plan of these weights cannot give."""
    if torch.is_grad_enabled():
        raise unsupported("second derivatives of an entropic plan (create_graph=True)")
    for weights, name in ((a, "a"), (b, "b")):
        if weights.requires_grad and not weights.all():
            raise unsupported(f"the gradient of an entropic plan in {name} where {name} is 0")


class _Plan(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(
        ctx: Any, M: Any, a: Any, b: Any, plan: Floats, reg: float, stiffness: list[float]
    ) -> Any:
        output = torch.from_numpy(plan)
        ctx.save_for_backward(a, b, output)
        ctx.reg, ctx.stiffness = reg, stiffness
        return output

    @staticmethod
    @untraced
    def backward(ctx: Any, upstream: Any) -> tuple[Any, ...]:
        check_backward(*ctx.saved_tensors[:2])
        a, b, plan = (tensor.detach().numpy() for tensor in ctx.saved_tensors)
        weighted = np.where(plan > 0, upstream.numpy(), 0) * plan
        for_rows, for_columns = _multipliers(plan, weighted, *ctx.stiffness)
        in_log_kernel = weighted - plan * (for_rows[:, None] + for_columns)
        in_log_a = in_log_kernel.sum(1) + for_rows * plan.sum(1)
        in_log_b = in_log_kernel.sum(0) + for_columns * plan.sum(0)
        gradients = in_log_kernel / -ctx.reg, in_log_a * inverse(a), in_log_b * inverse(b)
        return *map(torch.from_numpy, gradients), None, None, None


def _multipliers(
    plan: Floats, weighted: Floats, row_stiffness: float, column_stiffness: float
) -> tuple[Floats, Floats]:
    """Scales the system to a unit diagonal, and eliminates its longer side."""
    if plan.shape[0] < plan.shape[1]:
        for_columns, for_rows = _multipliers(plan.T, weighted.T, column_stiffness, row_stiffness)
        return for_rows, for_columns
    row_scale = inverse(np.sqrt(plan.sum(1))) / np.sqrt(row_stiffness)
    column_scale = inverse(np.sqrt(plan.sum(0))) / np.sqrt(column_stiffness)
    coupling = plan * row_scale[:, None] * column_scale
    by_rows, by_columns = weighted.sum(1) * row_scale, weighted.sum(0) * column_scale
    complement = (1 + _RIDGE) * np.eye(len(by_columns)) - coupling.T @ coupling
    for_columns = cho_solve(cho_factor(complement), by_columns - by_rows @ coupling)
    return (by_rows - coupling @ for_columns) * row_scale, for_columns * column_scale


def inverse(values: Floats) -> Floats:
    return np.divide(1, values, out=np.zeros_like(values), where=values > 0)
