"""Factors to multiply, and SciPy's answer."""

import os
from pathlib import Path

import numpy as np
from scipy import io, sparse


def random_factors(rows, depth, columns, dtype=np.float64, per_row=4):
    random = np.random.default_rng([rows, depth, columns])
    count = rows * per_row if depth else 0
    places = (random.integers(max(size, 1), size=count, dtype=np.int32) for size in (rows, depth))
    a = sparse.csr_array((random.normal(size=count).astype(dtype), tuple(places)), (rows, depth))
    return a, random.normal(size=(depth, columns)).astype(dtype)


def shared_matrices():
    folder = os.environ.get("LONGGRAIN_DATA")
    paths = sorted(Path(folder, "matrices").glob("*.mtx")) if folder else []
    matrices = (sparse.csr_array(io.mmread(path)) for path in paths)
    return [matrix.astype(float) for matrix in matrices if matrix.dtype.kind != "c"]


def assert_product(product, a, b):
    expected = a @ b
    assert (product.shape, product.dtype) == (expected.shape, expected.dtype)
    assert (abs(product - expected) <= 50 * np.finfo(product.dtype).eps * (abs(a) @ abs(b))).all()
