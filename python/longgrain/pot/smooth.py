"""Transport with a strongly convex regulariser. POT's two formulations have one plan."""

from typing import Any

import numpy as np

from longgrain import ot
from longgrain._summary import is_cut_short
from longgrain.ot._tensors import untraced
from longgrain.pot._entropic import balanced_value, solve_entropic
from longgrain.pot._kinds import Kind
from longgrain.pot._options import choice, gap_tolerance, not_covered, number
from longgrain.pot._problem import read_problem

__all__ = ["smooth_ot_dual", "smooth_ot_semi_dual"]


@untraced
def smooth_ot_dual(
    a: Any,
    b: Any,
    M: Any,
    reg: float,
    reg_type: str = "l2",
    method: str = "L-BFGS-B",
    stopThr: float = 1e-9,
    numItermax: int = 500,
    verbose: bool = False,
    log: bool = False,
    max_nz: int | None = None,
) -> Any:
    """The plan that minimises <M, X> + (reg / 2) sum X^2, or for "kl" <M, X> + reg sum X log X.

    Example:
        >>> smooth_ot_dual([], [], [[0, 1], [1, 0]], 4).round(4).tolist()
        [[0.375, 0.125], [0.125, 0.375]]
    """
    plan, record = _solve(a, b, M, reg, reg_type, stopThr, ("alpha", "beta") if log else ())
    return (plan, record) if log else plan


@untraced
def smooth_ot_semi_dual(
    a: Any,
    b: Any,
    M: Any,
    reg: float,
    reg_type: str = "l2",
    max_nz: int | None = None,
    method: str = "L-BFGS-B",
    stopThr: float = 1e-9,
    numItermax: int = 500,
    verbose: bool = False,
    log: bool = False,
) -> Any:
    """The plan of `smooth_ot_dual`. The log has only the rows' potential."""
    plan, record = _solve(a, b, M, reg, reg_type, stopThr, ("alpha",) if log else ())
    return (plan, record) if log else plan


def _solve(
    a: Any, b: Any, M: Any, reg: float, reg_type: str, threshold: float, logged: tuple[str, ...]
) -> tuple[Any, dict[str, Any]]:
    reg_type = choice(reg_type, "reg_type", ("l2", "squaredl2", "kl", "entropic", "negentropy"))
    is_quadratic = reg_type in ("l2", "squaredl2")
    problem, reg = read_problem(a, b, M, keep_on_gpu=is_quadratic).balanced(), number(reg, "reg")
    kind = Kind.first(M, a, b)
    if is_quadratic:
        result = problem.solve(reg=ot.Quadratic(reg), tol=gap_tolerance(threshold))
        plan, value, potentials = kind.dense(result.plan), result.value, (result.u, result.v)
    else:
        solution = solve_entropic(problem, reg, threshold=threshold)
        result, plan, value = solution.result, solution.plan, balanced_value(solution, "entropy")
        log_u, log_v = solution.log_scalings()
        potentials = reg * (log_u + 1), reg * log_v  # The conjugate of x log x is exp(y - 1).
    if not logged:
        return kind.array(plan), {}

    from scipy.optimize import OptimizeResult

    record = dict(zip(logged, potentials, strict=False))
    record["res"] = OptimizeResult(
        x=np.concatenate([*record.values()]),
        fun=-float(value),
        nit=result.summary.iterations,
        success=not is_cut_short(result.summary),
        message=str(result.summary.status),
    )
    return kind.array(plan), record


def __getattr__(name: str) -> Any:
    raise not_covered(__name__, name, __all__)
