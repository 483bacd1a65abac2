import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from longgrain import _core
from longgrain._arrays import float_matrix, is_sparse, is_tensor, real_array
from longgrain._controls import ProgressOption, controls, countdown, warn_if_cut_short
from longgrain._summary import is_cut_short
from longgrain.ot._device_costs import DeviceCosts, device_batch, gpu_for_costs
from longgrain.ot._inputs import weight_vectors
from longgrain.ot._point_costs import PointCosts
from longgrain.ot._regularisers import Regulariser, capacity_precision, objective, terms
from longgrain.ot._result import Result, all_in_format, make_result
from longgrain.ot._sparse_costs import SparseCosts, filled_costs, sparse_costs, stays_sparse
from longgrain.ot._tensors import dense_cost, tensor_format, untraced

_MOST_FILLED = 2**20  # A larger sparse cost stays sparse, and is solved by itself on all the cores.
_PROBLEM_BYTES = 6000  # The Python objects of one problem and its result, however small it is.


@untraced
def solve_batch(
    costs: Any,
    a: Any = None,
    b: Any = None,
    *,
    reg: Regulariser | Sequence[Regulariser | None] | None = None,
    mass: float | None = None,
    unbalanced: float | tuple[float, float] | None = None,
    method: str = "auto",
    device: object = None,
    threads: int | None = None,
    tol: float | None = None,
    max_iter: int | None = None,
    time_limit: float | None = None,
    progress: ProgressOption = False,
) -> list[Result]:
    """Solves many problems side by side on the cores or a GPU, and returns a result for each.

    Args:
        costs: A (B, m, n) array, or a list or an iterator of matrices of any shapes.
        a, b: One vector of weights for all the problems, or a vector (or None) for each.
        reg: One regulariser for all the problems, or a list with one (or None) for each.
        time_limit: For the whole batch. The other options are as for `solve`, for each problem.
        progress: Its `iterations` counts the problems that are finished.

    Example:
        >>> [result.value for result in solve_batch([[[3]], [[1, 2], [2, 1]]])]
        [3.0, 1.0]
    """
    costs = list(costs) if isinstance(costs, Iterator) else costs
    is_list = isinstance(costs, list | tuple)
    gpu = gpu_for_costs(device, costs if is_list else [costs], [a, b], reg)
    output = tensor_format(costs, a, b)
    if gpu is not None:
        costs = device_batch(costs, gpu)
    elif not is_list:
        costs = real_array(dense_cost(costs), "costs")
        if costs.ndim != 3:
            raise ValueError(f"costs has shape {costs.shape}, but must be (B, m, n) or a list")
        costs = float_matrix(costs, "costs")
    count, shared = len(costs), not isinstance(reg, list | tuple)
    _core.require_memory(
        float(_PROBLEM_BYTES) * count, f"a batch of {count:,} problems", "solve fewer at a time"
    )
    common = objective(reg if shared else None, mass, unbalanced)
    regs: Any = [reg] * count if shared else reg
    if len(regs) != count:
        raise ValueError(f"reg has {len(regs)} regularisers, but there are {count} problems")
    sides = zip(costs, for_each(a, count, "a"), for_each(b, count, "b"), regs, strict=True)
    balanced = mass is None and unbalanced is None
    matrices: list[Any] = []
    others = []
    for position, (cost, own_a, own_b, own_reg) in enumerate(sides):
        try:
            own_a, own_b, precision = weight_vectors(own_a, own_b, balanced)
            own_terms = [] if shared else terms(own_reg)
            if own_reg is not None:
                precision = max(precision, capacity_precision(own_reg))
            matrices.append(_read_costs(cost, own_reg, method))
        except ValueError as error:
            raise ValueError(f"problem {position}: {error}") from None
        others.append((own_a, own_b, precision, own_terms))
    filled = [at for at, cost in enumerate(matrices) if isinstance(cost, np.ndarray)]
    for at, matrix in zip(filled, _in_one_dtype([matrices[at] for at in filled]), strict=True):
        matrices[at] = matrix
    together, solver = filled, _core.ot_solve_batch
    if gpu is not None and count > 0:
        together, solver = list(range(count)), matrices[0].solve_batch

    time_left = countdown(time_limit)
    with controls(threads, tol, max_iter, time_limit, progress) as limits:
        problems = [(matrices[at], *others[at]) for at in together]
        solved = dict(zip(together, solver(problems, common, str(method), limits), strict=True))
    for at in sorted(set(range(count)).difference(together)):
        with controls(threads, tol, max_iter, time_left(), progress) as limits:
            solved[at] = _solve_alone(at, matrices[at], others[at], common, str(method), limits)
    results = [make_result(solved[at], cost) for at, cost in enumerate(matrices)]
    if short := [at for at, result in enumerate(results) if is_cut_short(result.summary)]:
        first = results[short[0]]
        subject = f"{len(short)} of {len(results)} problems were cut short; problem {short[0]} "
        warn_if_cut_short(first.summary, first.gap, subject)
    return all_in_format(results, output)


def _read_costs(cost: Any, reg: object, method: object) -> Any:
    if isinstance(cost, DeviceCosts | PointCosts):
        return cost
    is_large = stays_sparse(cost, reg, method) and math.prod(cost.shape) > _MOST_FILLED
    return sparse_costs(cost) if is_large else filled_costs(cost, reg, method)


def _solve_alone(
    position: int,
    costs: PointCosts | SparseCosts,
    own: Any,
    common: Any,
    method: str,
    limits: _core.Controls,
) -> "_core._Solved":
    a, b, precision, own_terms = own
    whole = [*common[0], *own_terms], *common[1:]
    try:
        return costs.solve(a, b, whole, precision, method, None, limits)
    except ValueError as error:
        error.args = (f"problem {position}: {error}",)
        raise


def for_each(weights: Any, count: int, name: str) -> Any:
    """The weights of each problem. Tensors stay tensors, and keep their gradients."""
    if weights is None:
        return [None] * count
    if not isinstance(weights, list | tuple):
        weights = weights.to_dense() if is_tensor(weights) else real_array(weights, name)
        shared = weights.ndim < 2
    else:
        shared = bool(weights) and all(_is_scalar(entry) for entry in weights)
    if shared:
        return [weights if is_tensor(weights) else real_array(weights, name)] * count
    if len(weights) != count:
        raise ValueError(f"{name} has {len(weights)} vectors, but there are {count} problems")
    return weights


def _in_one_dtype(matrices: list[NDArray[Any]]) -> list[NDArray[Any]]:
    narrow = [matrix for matrix in matrices if matrix.dtype == np.float32]
    if len(narrow) in (0, len(matrices)):
        return matrices
    _core.require_memory(
        8.0 * sum(matrix.size for matrix in narrow),
        "a float64 copy of the float32 costs",
        "costs of one dtype are read in place",
    )
    return [np.asarray(matrix, np.float64) for matrix in matrices]


def _is_scalar(entry: Any) -> bool:
    return entry is not None and not is_sparse(entry) and np.ndim(entry) == 0
