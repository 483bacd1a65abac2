"""POT's entropic problems, each put as longgrain's, whose term is reg KL(X | a b')."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from longgrain import ot
from longgrain._arrays import Floats, namespace, real_array
from longgrain.ot._tensors import wants_gradient
from longgrain.pot._kinds import Kind
from longgrain.pot._options import gap_tolerance, iteration_cap, refuse_gradient
from longgrain.pot._problem import Problem

DEFAULT_SWEEPS = 1000

Penalties = tuple[float, float]


@dataclass(frozen=True)
class EntropicSolution:
    """Its arrays are float64, and are tensors with gradients if the problem's are."""

    given: Problem
    solved: Problem
    result: ot.Result
    reg: float
    penalties: Penalties | None
    scale: Any  # The plan that was asked for, over the one that was solved for.

    @cached_property
    def plan(self) -> Any:
        if not self.given.tracks_gradient:
            return self.result.plan if self.scale == 1 else self.result.plan * self.scale
        from longgrain.pot._implicit import differentiable_plan

        plan = differentiable_plan(self.result.plan, self.solved, self.reg, self.penalties)
        return plan * self.scale

    def linear_cost(self) -> Any:
        if self.given.tracks_gradient and self.given.dependencies is None:
            return self.given.linear_cost(self.result, self.plan)
        if self.solved.M is self.given.M:
            return self.result.cost * self.scale
        return np.vdot(self.plan, np.where(self.plan > 0, self.given.M, 0))

    def value(self) -> Any:
        """The objective of the problem that was solved."""
        return self.solved.value(self.result, ot.Entropic(self.reg), self.penalties)

    def log_scalings(self) -> tuple[Floats, Floats]:
        """The plan is exp(log_u + log_v - M / reg), times the reference if it is unbalanced."""
        offset_u, offset_v = _offsets(self.given, self.penalties)
        return self.result.u / self.reg + offset_u, self.result.v / self.reg + offset_v

    def log_factors(self) -> tuple[Floats, Floats]:
        """As `log_scalings`, with the reference a b' taken in."""
        (log_u, log_v), (a, b) = self.log_scalings(), self.given.weights
        if self.penalties is None:
            return log_u, log_v
        return log_u + _log(a, -np.inf), log_v + _log(b, -np.inf)


def solve_entropic(
    problem: Problem,
    reg: float,
    *,
    penalties: Penalties | None = None,
    reference: Any = None,
    sweeps: int | None = None,
    threshold: float | None = None,
    start: Any = None,
    threads: int | None = None,
) -> EntropicSolution:
    """`reference` replaces a b' in the KL term, and `start` is a guess of `log_scalings`."""
    a, b = problem.a, problem.b
    if penalties is None:
        # POT's iteration ends on the rows, so its plan has the total of a whatever that of b.
        # Dividing by the totals gives its gradients too, on the simplex and off it.
        solved, scale = replace(problem, a=a / a.sum(), b=b / b.sum()), a.sum()
    else:
        solved, scale = problem, 1.0
    if reference is not None:
        shift = _log(reference, -np.inf) - _log(a)[:, None] - _log(b)
        solved = replace(solved, M=problem.M - reg * shift)
    result = solved.solve(
        reg=ot.Entropic(reg),
        unbalanced=penalties,
        tol=gap_tolerance(threshold),
        max_iter=iteration_cap(sweeps, DEFAULT_SWEEPS),
        warm_start=None if start is None else _potentials(start, problem, reg, penalties),
        threads=threads,
    )
    return EntropicSolution(problem, solved, result, reg, penalties, scale)


def balanced_value(solution: EntropicSolution, reg_type: str) -> Any:
    """<M, X> + reg sum X log(X / a b') for "kl", and <M, X> + reg sum X log X for "entropy"."""
    given, solved = solution.given, solution.solved
    if reg_type == "kl":
        extra = -_log(given.b.sum())
    else:
        extra = solved.a @ _log(solved.a) + solved.b @ _log(solved.b) + _log(solution.scale)
    return solution.scale * (solution.value() + solution.reg * extra)


def unbalanced_value(solution: EntropicSolution, reg_type: str, reference: Any) -> Any:
    """With the term reg KL(X | reference) for "kl", and reg sum (X log X - X) for "entropy"."""
    if reference is None:
        return solution.value()
    extra = reference.sum() if reg_type == "kl" else 0.0
    return solution.value() + solution.reg * (
        extra - solution.given.a.sum() * solution.given.b.sum()
    )


def read_penalties(weights: Any, name: str) -> Penalties:
    for weight in weights if isinstance(weights, list | tuple) else [weights]:
        refuse_gradient(**{name: weight})
    array = real_array(weights, name)
    if array.size not in (1, 2):
        raise ValueError(f"{name} is {weights!r}, but must be one number or two")
    return float(array.flat[0]), float(array.flat[-1])


def read_reference(c: Any, reg_type: str, problem: Problem) -> Any:
    """The reference of the KL term, of the problem's array type, or None for a b'."""
    double = Kind.widest(problem.a)
    if reg_type == "entropy":
        return double.array(np.ones((1, 1)))
    if c is None:
        return None
    values = real_array(c, "c")
    if values.shape != tuple(problem.M.shape):
        raise AssertionError(f"c has shape {values.shape}, but M has {tuple(problem.M.shape)}")
    if not (np.isfinite(values) & (values >= 0)).all():
        raise ValueError("c must be finite and at least 0")
    return double.array(c if wants_gradient(c) and problem.tracks_gradient else values)


def _log(values: Any, at_zero: float = 0.0) -> Any:
    """A logarithm with no warning at 0, and no NaN in its gradient."""
    xp, positive = namespace(values), values > 0
    return xp.where(positive, xp.log(xp.where(positive, values, 1.0)), at_zero)


def _offsets(problem: Problem, penalties: Penalties | None) -> tuple[Any, Any]:
    if penalties is not None:
        return 0.0, 0.0
    a, b = problem.weights
    return _log(a, -np.inf), _log(b / b.sum(), -np.inf)


def _potentials(start: Any, problem: Problem, reg: float, penalties: Penalties | None) -> Any:
    sides = [real_array(side, "the warm start") for side in start]
    if [side.shape for side in sides] != [side.shape for side in problem.weights]:
        raise AssertionError("Dimension mismatch: the warm start must have the shapes of a and b")
    with np.errstate(invalid="ignore"):  # An empty row has a scaling of 0, and any potential.
        pairs = zip(sides, _offsets(problem, penalties), strict=True)
        potentials = [reg * (side - offset) for side, offset in pairs]
    return tuple(np.where(np.isfinite(side), side, 0.0) for side in potentials)
