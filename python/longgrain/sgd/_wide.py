"""Sparse matrices with far more columns than entries, for which a dense model would be waste."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from longgrain import _core
from longgrain._arrays import Floats, is_sparse

_ALWAYS_DENSE = 2**24
_COLUMNS_PER_ENTRY = 8


def is_wide(X: Any) -> bool:
    return is_sparse(X) and X.shape[1] > max(_ALWAYS_DENSE, _COLUMNS_PER_ENTRY * X.nnz)


def used_columns(matrix: Any) -> NDArray[Any]:
    """In order, and never none."""
    columns: NDArray[Any] = np.union1d(matrix.indices[: matrix.nnz], [0])
    if columns[0] < 0 or columns[-1] >= matrix.shape[1]:
        raise ValueError(f"X has a column index outside 0 to {matrix.shape[1] - 1}")
    return columns


def narrowed(matrix: Any, columns: NDArray[Any]) -> Any:
    """`matrix[:, columns]`, for which SciPy would take memory in proportion to the width."""
    if not is_sparse(matrix):
        return matrix[:, columns]
    place = np.searchsorted(columns, matrix.indices).clip(max=len(columns) - 1)
    kept = columns[place] == matrix.indices
    row_start = np.concatenate([[0], np.cumsum(kept)])[matrix.indptr]
    return csr_array((matrix.data[kept], place[kept], row_start), (matrix.shape[0], len(columns)))


def widened(coef: Floats, columns: NDArray[Any], width: int) -> Any:
    rows = csr_array(coef)
    return csr_array((rows.data, columns[rows.indices], rows.indptr), (len(coef), width))


def dense_rows(coef: Any) -> Floats:
    """`coef_` as a dense matrix with a row for each output."""
    if not is_sparse(coef):
        return np.atleast_2d(np.asarray(coef, dtype=np.float64))
    outputs, width = coef.shape
    what = f"a dense model of {width:,} features"
    _core.require_memory(8.0 * outputs * width, what, "number the features consecutively")
    dense: Floats = coef.toarray()
    return dense
