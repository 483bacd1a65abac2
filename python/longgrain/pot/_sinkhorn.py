"""Entropic transport under POT's older names."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from longgrain._arrays import namespace
from longgrain._summary import ConvergenceWarning
from longgrain.ot._tensors import untraced
from longgrain.pot._entropic import (
    DEFAULT_SWEEPS,
    EntropicSolution,
    read_penalties,
    read_reference,
    solve_entropic,
    unbalanced_value,
)
from longgrain.pot._kinds import Kind
from longgrain.pot._options import choice, iteration_cap, number, refuse_unknown, unsupported
from longgrain.pot._problem import any_gradient, histograms, read_problem

# Every method runs the same solver, but each has its own names in the log.
_LOG_KEYS = {
    "sinkhorn": ("err", "niter", "u", "v"),
    "sinkhorn_log": ("err", "niter", "log_u", "log_v", "u", "v"),
    "sinkhorn_stabilized": ("err", "n_iter", "logu", "logv", "alpha", "beta", "warmstart"),
    "sinkhorn_epsilon_scaling": ("err", "niter", "alpha", "beta", "warmstart"),
    "greenkhorn": ("n_iter", "u", "v"),
}
_UNBALANCED_METHODS = (
    "sinkhorn",
    "sinkhorn_stabilized",
    "sinkhorn_translation_invariant",
    "sinkhorn_reg_scaling",
)
_TUNING_OPTIONS = ("tau", "print_period", "epsilon0", "numInnerItermax")


@untraced
def sinkhorn(
    a: Any,
    b: Any,
    M: Any,
    reg: float,
    method: str = "sinkhorn",
    numItermax: int = DEFAULT_SWEEPS,
    stopThr: float = 1e-9,
    verbose: bool = False,
    log: bool = False,
    warn: bool = True,
    warmstart: tuple[Any, Any] | None = None,
    **kwargs: Any,
) -> Any:
    """The plan that minimises <M, X> + reg sum X log X. For a matrix `b`, the cost of each column.

    Example:
        >>> sinkhorn([], [], [[0, 1], [1, 0]], 1).round(4).tolist()
        [[0.3655, 0.1345], [0.1345, 0.3655]]
    """
    solutions = _balanced(a, b, M, reg, method, numItermax, stopThr, warn, warmstart, kwargs)
    kind, several = Kind.widest(a, b, M), histograms(b) is not None
    answer = kind.array(_linear_costs(solutions) if several else solutions[0].plan)
    return (answer, _log(solutions, several, kind, _LOG_KEYS[method.lower()])) if log else answer


@untraced
def sinkhorn2(
    a: Any,
    b: Any,
    M: Any,
    reg: float,
    method: str = "sinkhorn",
    numItermax: int = DEFAULT_SWEEPS,
    stopThr: float = 1e-9,
    verbose: bool = False,
    log: bool = False,
    warn: bool = False,
    warmstart: tuple[Any, Any] | None = None,
    **kwargs: Any,
) -> Any:
    """<M, X> at `sinkhorn`'s plan, without the entropy. Its gradient includes the plan's own."""
    solutions = _balanced(a, b, M, reg, method, numItermax, stopThr, warn, warmstart, kwargs)
    kind, several = Kind.widest(a, b, M), histograms(b) is not None
    answer = kind.array(_linear_costs(solutions) if several else solutions[0].linear_cost())
    return (answer, _log(solutions, several, kind, _LOG_KEYS[method.lower()])) if log else answer


@untraced
def sinkhorn_unbalanced(
    a: Any,
    b: Any,
    M: Any,
    reg: float,
    reg_m: float | tuple[float, float],
    method: str = "sinkhorn",
    reg_type: str = "kl",
    c: Any = None,
    warmstart: tuple[Any, Any] | None = None,
    numItermax: int = DEFAULT_SWEEPS,
    stopThr: float = 1e-6,
    verbose: bool = False,
    log: bool = False,
    **kwargs: Any,
) -> Any:
    """The plan that minimises <M, X> + reg KL(X | c) + reg_m (KL(X 1 | a) + KL(X' 1 | b)).

    `c` is a b' by default, and all ones for reg_type="entropy". For a matrix `b` this returns
    <M, X> for each column, and as in POT `c` is then all ones whatever the reg_type.
    """
    refuse_unknown(kwargs, _TUNING_OPTIONS)
    choice(method, "method", _UNBALANCED_METHODS)
    reg_type = choice(reg_type, "reg_type", ("kl", "entropy"))
    several = histograms(b) is not None
    if several and c is not None:
        raise unsupported("the option c with several histograms")
    solutions = []
    for target in histograms(b) or [b]:
        problem = read_problem(a, target, M, any_gradient(a, b, M, c))
        reference = read_reference(c, "entropy" if several else reg_type, problem)
        solutions.append(
            solve_entropic(
                problem,
                number(reg, "reg"),
                penalties=read_penalties(reg_m, "reg_m"),
                reference=reference,
                sweeps=numItermax,
                threshold=stopThr,
                start=None if several else warmstart,
            )
        )
    kind = Kind.widest(a, b, M)
    answer = kind.array(_linear_costs(solutions) if several else solutions[0].plan)
    if not log:
        return answer
    record = _log(solutions, several, kind, ("err", "logu", "logv"))
    if not several:
        record["cost"] = kind.array(solutions[0].linear_cost())
        record["total_cost"] = kind.array(unbalanced_value(solutions[0], reg_type, reference))
    return answer, record


def _balanced(
    a: Any,
    b: Any,
    M: Any,
    reg: float,
    method: str,
    sweeps: int,
    threshold: float,
    warn: bool,
    start: Any,
    tuning: dict[str, Any],
) -> list[EntropicSolution]:
    refuse_unknown(tuning, _TUNING_OPTIONS)
    choice(method, "method", _LOG_KEYS)
    targets, solutions = histograms(b), []
    with _quiet(not warn and iteration_cap(sweeps, DEFAULT_SWEEPS) is not None):
        for target in targets or [b]:
            problem = read_problem(a, target, M, any_gradient(a, b, M))
            if warn:
                problem.warn_if_unbalanced()
            solution = solve_entropic(
                problem,
                number(reg, "reg"),
                sweeps=sweeps,
                threshold=threshold,
                start=None if targets else start,
            )
            solutions.append(solution)
    return solutions


@contextmanager
def _quiet(wanted: bool) -> Iterator[None]:
    if not wanted:  # The filters are global, so they are left alone unless they must change.
        yield
        return
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        yield


def _linear_costs(solutions: list[EntropicSolution]) -> Any:
    costs = [solution.linear_cost() for solution in solutions]
    return namespace(costs[0]).stack(costs)


def _log(
    solutions: list[EntropicSolution], several: bool, kind: Kind, keys: tuple[str, ...]
) -> dict[str, Any]:
    sides = zip(*(solution.log_scalings() for solution in solutions), strict=True)
    log_u, log_v = (kind.array(np.stack(side, 1) if several else side[0]) for side in sides)
    alpha, beta = solutions[0].reg * log_u, solutions[0].reg * log_v
    with np.errstate(over="ignore"):  # At a small reg only the logarithms fit.
        u, v = map(namespace(log_u).exp, (log_u, log_v))
    sweeps = max(solution.result.summary.iterations for solution in solutions)
    entries = {
        "err": [max(solution.result.gap for solution in solutions)],
        **dict.fromkeys(("niter", "n_iter"), sweeps),
        **dict.fromkeys(("log_u", "logu"), log_u),
        **dict.fromkeys(("log_v", "logv"), log_v),
        **{"u": u, "v": v, "alpha": alpha, "beta": beta, "warmstart": (alpha, beta)},
    }
    return {key: entries[key] for key in keys}
