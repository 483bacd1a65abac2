from typing import Any

import numpy as np

from longgrain import _core
from longgrain._arrays import float_matrix, is_sparse, real_array
from longgrain._controls import ProgressOption, check_device, controls, warn_if_cut_short
from longgrain._summary import is_cut_short
from longgrain.ot._inputs import cost_matrix, weight_vector
from longgrain.ot._regularisers import Regulariser, objective
from longgrain.ot._result import Result, make_result


def solve_batch(
    costs: Any,
    a: Any = None,
    b: Any = None,
    *,
    reg: Regulariser | None = None,
    mass: float | None = None,
    unbalanced: float | tuple[float, float] | None = None,
    method: str = "auto",
    device: str | None = None,
    threads: int | None = None,
    tol: float | None = None,
    max_iter: int | None = None,
    time_limit: float | None = None,
    progress: ProgressOption = False,
) -> list[Result]:
    """Solves many problems side by side on the cores, and returns a result for each.

    Args:
        costs: A (B, m, n) array, or a list of matrices of any shapes.
        a, b: One vector of weights for all the problems, or a vector (or None) for each.
        time_limit: For the whole batch. The other options are as for `solve`, for each problem.
        progress: Its `iterations` counts the problems that are finished.

    Example:
        >>> [result.value for result in solve_batch([[[3]], [[1, 2], [2, 1]]])]
        [3.0, 1.0]
    """
    check_device(device)
    if not isinstance(costs, list | tuple):
        costs = real_array(costs, "costs")
        if costs.ndim != 3:
            raise ValueError(f"costs has shape {costs.shape}, but must be (B, m, n) or a list")
        costs = float_matrix(costs, "costs")
    sides = zip(costs, _for_each(a, len(costs), "a"), _for_each(b, len(costs), "b"), strict=True)
    problems, precision = [], 0.0
    for position, (cost, own_a, own_b) in enumerate(sides):
        try:
            own_a, a_precision = weight_vector(own_a, "a")
            own_b, b_precision = weight_vector(own_b, "b")
            problems.append((cost_matrix(cost), own_a, own_b))
        except ValueError as error:
            raise ValueError(f"problem {position}: {error}") from None
        precision = max(precision, a_precision, b_precision)
    if len({cost.dtype for cost, _, _ in problems}) > 1:
        problems = [(np.asarray(cost, np.float64), a, b) for cost, a, b in problems]

    with controls(threads, tol, max_iter, time_limit, progress) as limits:
        solved = _core.ot_solve_batch(
            problems, objective(reg, mass, unbalanced), precision, str(method), limits
        )
    results = [
        make_result(fields, cost) for fields, (cost, _, _) in zip(solved, problems, strict=True)
    ]
    if short := [at for at, result in enumerate(results) if is_cut_short(result.summary)]:
        first = results[short[0]]
        subject = f"{len(short)} of {len(results)} problems were cut short; problem {short[0]} "
        warn_if_cut_short(first.summary, first.gap, subject)
    return results


def _for_each(weights: Any, count: int, name: str) -> Any:
    if weights is None:
        return [None] * count
    if not isinstance(weights, list | tuple):
        weights = real_array(weights, name)
        shared = weights.ndim < 2
    else:
        shared = bool(weights) and all(_is_scalar(entry) for entry in weights)
    if shared:
        return [real_array(weights, name)] * count
    if len(weights) != count:
        raise ValueError(f"{name} has {len(weights)} vectors, but there are {count} problems")
    return weights


def _is_scalar(entry: Any) -> bool:
    return entry is not None and not is_sparse(entry) and np.ndim(entry) == 0
