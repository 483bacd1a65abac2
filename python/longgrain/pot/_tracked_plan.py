"""Gradients through the entropic plan of two samples. This module imports PyTorch."""

import warnings
import weakref
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch

from longgrain._arrays import Floats
from longgrain._summary import ConvergenceWarning
from longgrain.ot._point_gradients import in_callers_points
from longgrain.ot._tensors import untraced, wants_gradient
from longgrain.pot._distances import dist
from longgrain.pot._entropic import EntropicSolution
from longgrain.pot._implicit import check_backward, differentiable_plan, inverse
from longgrain.pot._samples import Samples


@dataclass(frozen=True, eq=False)
class TrackedPlan:
    """Its cost and its marginals need no matrix, forward or backward. Its entries do."""

    samples: Samples
    solution: EntropicSolution

    @cached_property
    def dense(self) -> Any:
        solution = self.solution
        with torch.enable_grad():
            # The values are those of the solve, even if a training step has moved the points since.
            x, y = (
                torch.from_numpy(then) + (now - now.detach() if wants_gradient(now) else 0)
                for then, now in zip(self.samples.points, self._points(), strict=True)
            )
            solved = replace(solution.solved, M=dist(x, y, self.samples.metric))
            plan = differentiable_plan(
                solution.result.plan, solved, solution.reg, solution.penalties
            )
            return plan * solution.scale

    def linear_cost(self) -> Any:
        return self._tracked(np.array(self.solution.result.cost), None)

    def marginal(self, side: int, sums: Floats) -> Any:
        """`sums`, which are that marginal, with their gradient."""
        return self._tracked(sums / torch.as_tensor(self.solution.scale, dtype=float).item(), side)

    def _points(self) -> list[Any]:
        given = self.samples.X_a, self.samples.X_b
        return [side.to_dense().cpu().double() if wants_gradient(side) else None for side in given]

    def _tracked(self, values: Floats, side: int | None) -> Any:
        solved = self.solution.solved
        inputs = *self._points(), solved.a, solved.b
        tracked = _Lazy.apply(values, lambda slopes: self._gradients(slopes, side), *inputs)
        return tracked * self.solution.scale

    def _gradients(self, slopes: Floats, side: int | None) -> list[Floats]:
        """In x, y, a and b, of `slopes` times a marginal, or for no side times the cost."""
        solution, weights = self.solution, self.solution.solved.weights
        check_backward(solution.solved.a, solution.solved.b)
        coefficients = [slopes if k == side else np.zeros(len(weights[k])) for k in (0, 1)]
        penalties = solution.penalties or (np.inf, np.inf)
        sides = zip(weights, solution.result._potentials, penalties, coefficients, strict=True)
        assert solution.result._entropic is not None
        in_points, in_log_a, in_log_b, converged = solution.result._entropic.plan_gradients(
            float(slopes) if side is None else 0.0, *sides
        )
        if not converged:
            warnings.warn(
                "the linear solve for the gradient of an entropic plan stopped short, so that "
                "gradient is inexact; use a larger reg",
                ConvergenceWarning,
                stacklevel=2,
            )
        pairs = zip(in_points, self.samples.points, strict=True)
        return [
            *(in_callers_points(*pair, self.samples.metric) for pair in pairs),
            in_log_a * inverse(weights[0]),
            in_log_b * inverse(weights[1]),
        ]


class _Lazy(torch.autograd.Function):  # type: ignore[misc]
    """Values whose gradients cost a linear solve, and so wait until they are asked for."""

    @staticmethod
    def forward(
        ctx: Any, values: Floats, gradients: Callable[[Floats], list[Floats]], *_: Any
    ) -> Any:
        # PyTorch abandons a graph at exit, and nanobind would report the plan in it as a leak.
        ctx.gradients = [gradients]
        weakref.finalize(ctx, ctx.gradients.clear)
        return torch.from_numpy(values)

    @staticmethod
    @untraced
    def backward(ctx: Any, upstream: Any) -> tuple[Any, ...]:
        found = ctx.gradients[0](upstream.detach().contiguous().numpy())
        pairs = zip(found, ctx.needs_input_grad[2:], strict=True)
        return None, None, *(torch.from_numpy(own) if wanted else None for own, wanted in pairs)
