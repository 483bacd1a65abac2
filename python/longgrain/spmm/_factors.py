"""A, B and C as the arrays that C++ reads and writes."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from longgrain import _core
from longgrain._arrays import is_sparse, is_sparse_tensor, real_array, reject_dtype
from longgrain._blas import blas_for
from longgrain._sparse import as_csr, csr_arrays

Dense: TypeAlias = NDArray[Any]
CompressedRows: TypeAlias = tuple[Dense, Dense, Dense, int]
Left: TypeAlias = CompressedRows | Dense

_LINE = 64
_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
_INTEGERS = (np.dtype(np.int32), np.dtype(np.int64))


def as_they_are(a: Any, b: Any) -> CompressedRows | None:
    """A's arrays, if C++ can read both factors unconverted. This keeps a small product quick."""
    if type(b) is not np.ndarray or not is_sparse(a) or a.format != "csr" or a.ndim != 2:
        return None
    starts, columns, values = a.indptr, a.indices, a.data
    ready = (
        b.ndim in (1, 2)
        and b.dtype in _FLOATS
        and b.dtype == values.dtype
        and starts.dtype in _INTEGERS
        and starts.dtype == columns.dtype
        and b.flags.aligned
        and values.flags.aligned
        and values.flags.c_contiguous
        and starts.flags.c_contiguous
        and columns.flags.c_contiguous
    )
    return (starts, columns, values, a.shape[1]) if ready else None


def left_factor(a: Any) -> Any:
    """A CSR matrix, or a dense array, in its own dtype."""
    if is_sparse(a) or is_sparse_tensor(a):
        a = as_csr(a, "A")
        if a.dtype.kind not in "fiub":
            reject_dtype("A", a.dtype)
        return a
    a = real_array(a, "A")
    if a.ndim != 2:
        raise ValueError(f"A has shape {a.shape}, but must be a matrix")
    return a


def right_factor(b: Any) -> Dense:
    b = real_array(b, "B")
    if b.ndim not in (1, 2):
        raise ValueError(f"B has shape {b.shape}, but must be a matrix or a vector")
    return np.asarray(b)


def product_dtype(*dtypes: np.dtype[Any]) -> np.dtype[Any]:
    """float32 where NumPy would give no more than that, and otherwise float64."""
    common = np.result_type(*dtypes)
    return np.dtype(np.float32 if common.kind == "f" and common.itemsize <= 4 else np.float64)


def left_arrays(a: Any, dtype: np.dtype[Any]) -> Left:
    if isinstance(a, np.ndarray):
        return in_dtype(a, dtype, "A")
    starts, columns, values, width = csr_arrays(a, "A")
    return starts, columns, in_dtype(values, dtype, "A"), width


def right_array(b: Dense, dtype: np.dtype[Any]) -> Dense:
    return in_dtype(b if b.ndim == 2 else b[:, None], dtype, "B")


def in_dtype(array: Dense, dtype: np.dtype[Any], name: str) -> Dense:
    if array.dtype == dtype and array.flags.aligned:
        return array
    _core.require_memory(
        array.size * dtype.itemsize,
        f"a {dtype} copy of {name}",
        "factors that are both float32 or both float64 are read in place",
    )
    return array.astype(dtype)


def check_depth(a_shape: tuple[int, ...], b: Dense) -> None:
    """C++ checks this too, but only once C has been allocated."""
    if a_shape[1] != len(b):
        shapes = (" x ".join(map(str, shape)) for shape in (a_shape, (*b.shape, 1)[:2]))
        raise ValueError(
            "A is {} and B is {}, but B must have as many rows as A has columns".format(*shapes)
        )


def empty_product(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Dense:
    """It starts on a cache line, which speeds up writing it, and reading it as the next B."""
    size = dtype.itemsize * shape[0] * (shape[1] if len(shape) > 1 else 1)
    _core.require_memory(
        size,
        "the product",
        "multiply by fewer columns at a time, or use sharded=True on more ranks",
    )
    memory = np.empty(size + _LINE, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % _LINE)


def blas_if(dense: bool) -> AbstractContextManager[None]:
    return blas_for(_core.FEWEST_BLAS_DIMENSIONS) if dense else nullcontext()
