"""The local sparse x dense product, beside MKL's and SciPy's."""

import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import numpy as np
from scipy import sparse

import longgrain as lg
from harness import print_heading, print_row, settle, timed
from longgrain import _core

LARGER = ("bayer10", "bcsstk13", "rajat01", "bcspwr10", "zenios", "cryg2500")
ROUNDS = 3
BURST = 0.05  # Seconds of back-to-back calls, as in an iterative method.


def random_matrix(side: int, per_row: int) -> Any:
    random = np.random.default_rng(0)
    columns = np.sort(random.integers(side, size=(side, per_row), dtype=np.int32)).ravel()
    starts = np.arange(0, columns.size + 1, per_row, dtype=np.int32)
    return sparse.csr_array((random.normal(size=columns.size), columns, starts), (side, side))


def _matrices(side: int) -> Iterator[tuple[str, Any]]:
    yield f"random {side:,}", random_matrix(side, 41)
    if folder := os.environ.get("LONGGRAIN_DATA"):
        for name in LARGER:
            yield name, lg.io.read_matrix_market(Path(folder, "matrices", f"{name}.mtx"))


def _load_mkl() -> Any:
    """PyPI's MKL lies where the loader does not look."""
    for library in Path(sys.prefix, "lib").glob("libmkl_rt.so*"):
        os.environ.setdefault("MKL_RT", str(library))
    import sparse_dot_mkl

    return sparse_dot_mkl


def _milliseconds(product: Callable[[], Any]) -> float:
    product()
    times = [timed(product)[0]]
    while sum(times) < BURST:
        times.append(timed(product)[0])
    return 1e3 * median(times)


def _race(mkl: Any, a: Any, b: Any, threads: int) -> list[float]:
    """Times of SciPy, MKL and ours, and then their two ratios to ours."""
    mkl.mkl_set_num_threads(threads)
    sides: list[Callable[[], Any]] = [
        lambda: a @ b,
        lambda: mkl.dot_product_mkl(a, b),
        lambda: lg.spmm.multiply(a, b, threads=threads),
    ]
    expected, bound = a @ b, 100 * np.finfo(b.dtype).eps * (abs(a) @ abs(b))
    assert all((abs(side() - expected) <= bound).all() for side in sides[1:])
    rounds = []
    for _ in range(ROUNDS):
        times = []
        for side in sides:
            settle()  # MKL's threads spin for a while, and would take the next side's cores.
            times.append(_milliseconds(side))
        rounds.append([*times, times[0] / times[2], times[1] / times[2]])
    return [median(column) for column in zip(*rounds, strict=True)]


def _table(mkl: Any, side: int, widths: tuple[int, ...], dtype: str, threads: int) -> None:
    print(f"\n{dtype}, {threads} thread{'s' * (threads > 1)}\n")
    print_heading("A", "entries", "columns", "SciPy", "MKL", "ours", "x SciPy", "x MKL")
    ratios = []
    for name, a in _matrices(side):
        for columns in widths:
            b = np.random.default_rng(1).normal(size=(a.shape[1], columns)).astype(dtype)
            figures = _race(mkl, a.astype(dtype), b, threads)
            ratios.append(figures[3:])
            print_row(name, f"{a.nnz:,}", columns, *figures)
    print_row("geometric mean", *[""] * 5, *map(geometric_mean, zip(*ratios, strict=True)))


def speed(side: int = 65_536) -> None:
    try:
        mkl, cores = _load_mkl(), _core.available_cores()
    except ImportError as error:
        print(f"skipped: MKL, which is for x86-64 only, did not load ({error})")
        return
    print("Times are medians, in ms a product; so are the ratios. SciPy uses one thread.")
    for dtype, threads in dict.fromkeys([("float64", cores), ("float64", 1), ("float32", cores)]):
        _table(mkl, side, (16, 128), dtype, threads)
    _table(mkl, side // 8, (1024,), "float64", cores)
