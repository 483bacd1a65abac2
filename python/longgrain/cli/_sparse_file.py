"""A matrix that `scipy.sparse.save_npz` wrote, or one in Matrix Market."""

import zlib
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from longgrain._arrays import real_array
from longgrain.io._matrix_market import has_market_banner, read_matrix_market


def is_npz(path: Path) -> bool:
    return path.suffix.lower() == ".npz"


def is_sparse_file(path: Path) -> bool:
    return is_npz(path) or has_market_banner(path)


def load_matrix(path: Path) -> Any:
    """A sparse matrix, or an array if that is what a Matrix Market file holds."""
    return _load_npz(path) if is_npz(path) else read_matrix_market(path)


def load_sparse_costs(path: Path) -> Any:
    matrix = _as_sparse_costs(load_matrix(path))
    if matrix.ndim != 2 or 0 in matrix.shape:
        raise ValueError(f"{path}: the array has shape {matrix.shape}, but must be a matrix")
    entries = matrix.tocoo()
    if (bad := np.flatnonzero(~(entries.data > -np.inf))).size:
        raise ValueError(
            f"{path}, row {entries.row[bad[0]] + 1}, column {entries.col[bad[0]] + 1}: "
            f"this is {entries.data[bad[0]]}, but a cost must be a number or +inf"
        )
    return matrix


def _load_npz(path: Path) -> Any:
    from scipy.sparse import load_npz

    damage = (ValueError, TypeError, KeyError, AttributeError, NotImplementedError, EOFError)
    with path.open("rb") as file:
        try:
            matrix = load_npz(file)
            if hasattr(matrix, "check_format"):  # SciPy's own loops trust the indices.
                matrix.check_format(full_check=True)
            real_array(matrix.data, "the matrix")
        except (*damage, OSError, BadZipFile, zlib.error):
            raise ValueError(
                f"{path}: this is not a whole sparse matrix of real numbers; write one with "
                "scipy.sparse.save_npz, or a dense matrix as .npy"
            ) from None
    return matrix


def _as_sparse_costs(matrix: Any) -> Any:
    from scipy.sparse import csr_array

    if not isinstance(matrix, np.ndarray):
        return matrix
    every_pair = csr_array(np.ones(matrix.shape, bool))  # An array's zeros are costs too.
    return csr_array((matrix.ravel(), every_pair.indices, every_pair.indptr), matrix.shape)
