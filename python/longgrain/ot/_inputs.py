"""Converting a transport problem's arguments. C++ checks the values; this checks the forms."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from longgrain import _core
from longgrain._arrays import Floats, float64_array, float_matrix, is_sparse, is_tensor, real_array
from longgrain.ot._result import Result
from longgrain.ot._tensors import dense_cost

_FLOAT64_PRECISION = float(np.finfo(np.float64).eps)
_FLOAT16_PRECISION = float(np.finfo(np.float16).eps)
_BFLOAT16_PRECISION = 2.0**-7


def cost_matrix(cost: Any) -> NDArray[np.floating[Any]]:
    if type(cost) is not np.ndarray:
        if is_sparse(cost) and cost.ndim == 2:
            cost = _forbid_absent_pairs(cost)
        elif is_tensor(cost):
            cost = dense_cost(cost.detach())
        elif isinstance(cost, np.ma.MaskedArray) and cost.mask.any():
            cost = np.where(cost.mask, np.inf, real_array(cost.data, "cost"))
    matrix = real_array(cost, "cost")
    if matrix.ndim != 2:
        raise ValueError(f"cost has shape {matrix.shape}, but must be a matrix")
    return float_matrix(matrix, "cost")


def weight_vectors(a: Any, b: Any, balanced: bool) -> tuple[Floats | None, Floats | None, float]:
    """The weights in float64, and the relative rounding error that their own dtypes allow."""
    (a, a_precision), (b, b_precision) = weight_vector(a, "a"), weight_vector(b, "b")
    precision = max(a_precision, b_precision)
    if balanced and precision == _BFLOAT16_PRECISION:
        # C++ forgives totals no more than float16's rounding.
        total_a, total_b = (1.0 if side is None else float(side.sum()) for side in (a, b))
        if abs(total_a - total_b) < precision * min(total_a, total_b):
            if b_precision == precision:
                b = b * (total_a / total_b)
            else:
                a = a * (total_b / total_a)
    return a, b, min(precision, _FLOAT16_PRECISION)


def weight_vector(weights: Any, name: str) -> tuple[Floats | None, float]:
    if weights is None:
        return None, _FLOAT64_PRECISION
    array = real_array(weights, name)
    if array.size == 0 or array.ndim == 0 or array.size != max(array.shape):
        raise ValueError(
            f"{name} has shape {array.shape}, but must be a vector of weights, or None for uniform"
        )
    coarse = array.dtype.kind == "f" and array.itemsize < 8
    precision = float(np.finfo(array.dtype).eps) if coarse else _FLOAT64_PRECISION
    if is_tensor(weights) and str(weights.dtype) == "torch.bfloat16":
        precision = _BFLOAT16_PRECISION
    return float64_array(array).reshape(-1), precision


def warm_start_arrays(warm_start: Any) -> tuple[Floats, Floats, float, Any] | None:
    if warm_start is None:
        return None
    if isinstance(warm_start, Result):
        (u, v), price, plan = warm_start._potentials, warm_start.mass_price, warm_start._compressed
    elif isinstance(warm_start, tuple | list) and len(warm_start) == 2:
        (u, v), price, plan = warm_start, 0.0, None
    else:
        raise ValueError(
            f"warm_start is a {type(warm_start).__name__}, but must be an earlier result or "
            "a pair of potentials (u, v)"
        )
    u, v = (float64_array(real_array(side, "warm_start")).reshape(-1) for side in (u, v))
    return u, v, price, plan


def _forbid_absent_pairs(cost: Any) -> NDArray[Any]:
    entries = cost.tocoo(copy=True)
    entries.sum_duplicates()
    values = float_matrix(real_array(entries.data, "cost"), "cost")
    _core.require_memory(
        float(cost.shape[0]) * cost.shape[1] * values.itemsize,
        "a dense copy of the sparse cost",
        "solve its connected blocks one at a time",
    )
    matrix = np.full(cost.shape, np.inf, values.dtype)
    matrix[entries.row, entries.col] = values
    return matrix
