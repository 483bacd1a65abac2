"""From any sparse matrix to compressed rows that C++ can read. No input is ever changed."""

from typing import TYPE_CHECKING, Any

import numpy as np

from longgrain import _core
from longgrain._arrays import float_matrix, is_sparse, is_sparse_tensor, real_array

if TYPE_CHECKING:
    from longgrain._core import _SparseArrays


def as_csr(matrix: Any, name: str) -> Any:
    """A SciPy matrix in compressed rows. One that is so already is returned as it is."""
    import scipy.sparse

    if not (is_sparse(matrix) or is_sparse_tensor(matrix)):
        matrix = real_array(matrix, name)
    if matrix.ndim != 2:
        raise ValueError(f"{name} has shape {tuple(matrix.shape)}, but must be a matrix")
    if getattr(matrix, "format", None) == "csr":
        return matrix
    if is_sparse(matrix) or is_sparse_tensor(matrix):
        stored = matrix.nnz if is_sparse(matrix) else matrix._nnz()
        index = 4 if max(stored, *matrix.shape) < 2**31 else 8
        size = index * float(matrix.shape[0]) + (index + 8.0) * stored
        _core.require_memory(size, f"{name} in compressed rows", "leave out its empty rows")
    if is_sparse(matrix):
        return matrix.tocsr()
    if is_sparse_tensor(matrix) and matrix.dense_dim() == 0:
        entries = matrix.detach().cpu().to_sparse_coo().coalesce()
        values = float_matrix(real_array(entries.values(), name), name)
        return scipy.sparse.csr_array((values, entries.indices().numpy()), tuple(matrix.shape))
    return scipy.sparse.csr_array(float_matrix(real_array(matrix, name), name))


def csr_arrays(csr: Any, name: str = "the sparse matrix") -> "_SparseArrays":
    """The arrays of `as_csr`'s result. Only one of a dtype that C++ lacks is copied."""
    integer = np.int32 if csr.indptr.dtype == csr.indices.dtype == np.int32 else np.int64
    return (
        np.ascontiguousarray(csr.indptr, integer),
        np.ascontiguousarray(csr.indices, integer),
        np.ascontiguousarray(float_matrix(real_array(csr.data, name), name)),
        int(csr.shape[1]),
    )
