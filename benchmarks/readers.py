"""Reading svmlight and Matrix Market files, beside scikit-learn and SciPy."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import scipy.io
from scipy.sparse import csr_array
from sklearn.datasets import load_svmlight_file

import longgrain as lg
from harness import print_heading, print_row, timed
from sparse_problems import text_like

CACHE = Path(__file__).parents[1] / "build" / "bench-data"
ROUNDS = 3


def speed(rows: int = 400_000) -> None:
    print_heading("file", "MB", "peer", "peer, s", "1 thread, s", "all threads, s", "ratio")
    # scikit-learn writes 16 digits, and LIBSVM's svm-scale 6.
    for digits, count in (16, rows), (6, rows // 4):
        _race(
            f"svmlight, {digits} digits",
            svmlight_file(count, digits),
            lambda path, threads: lg.io.read_svmlight(path, threads=threads)[0],
            ("scikit-learn", lambda path: load_svmlight_file(path)[0]),
        )
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        scipy.io.mmwrite(path := Path(folder, "matrix.mtx"), text_like(rows)[0])
        _race(
            "Matrix Market, to CSR",
            path,
            lambda path, threads: lg.io.read_matrix_market(path, threads=threads),
            ("SciPy", lambda path: scipy.io.mmread(path).tocsr()),
        )


def svmlight_file(rows: int, digits: int) -> Path:
    path = CACHE / f"text-like-{rows}-{digits}.svm"
    if path.exists():
        return path
    CACHE.mkdir(parents=True, exist_ok=True)
    X, y = text_like(rows)
    pair = f" %d:%.{digits}g"
    with path.with_suffix(".partial").open("w") as file:
        for label, first, last in zip(y.tolist(), X.indptr[:-1], X.indptr[1:], strict=True):
            numbers: list[float] = [0] * (2 * (last - first))
            numbers[0::2] = (X.indices[first:last] + 1).tolist()
            numbers[1::2] = X.data[first:last].tolist()
            file.write(f"%d{pair * (last - first)}\n" % (label, *numbers))
    return path.with_suffix(".partial").replace(path)


def _race(
    name: str,
    path: Path,
    ours: Callable[[Path, int | None], Any],
    peer: tuple[str, Callable[[Path], Any]],
) -> None:
    readers = lambda: peer[1](path), lambda: ours(path, 1), lambda: ours(path, None)
    ours(path, None)  # So that all find the file in the page cache.
    times = []
    for _ in range(ROUNDS):
        seconds, (theirs, *mine) = zip(*map(timed, readers), strict=True)
        for matrix in mine:
            for part in "indptr", "indices", "data":
                if not np.array_equal(getattr(matrix, part), getattr(csr_array(theirs), part)):
                    raise RuntimeError(f"{name}: the readers disagree on {part}")
        times.append(seconds)
    ratio = median(their_time / our_time for their_time, _, our_time in times)
    medians = map(median, zip(*times, strict=True))
    print_row(name, path.stat().st_size / 1e6, peer[0], *medians, ratio)
