"""Sparse classification problems, generated from a seed."""

from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

Problem = tuple[Any, NDArray[np.float64]]  # Compressed rows, and labels of -1 and 1.


def text_like(rows: int = 400_000, columns: int = 47_236, per_row: int = 75) -> Problem:
    """The shape of RCV1: unit rows, and a feature's frequency is 1 / (its rank + 10)."""
    return _problem(rows, 1 / (np.arange(columns) + 10), per_row)


def rare_conflicts(rows: int = 400_000, columns: int = 4_000_000, per_row: int = 40) -> Problem:
    return _problem(rows, np.ones(columns), per_row)


def with_common_feature(problem: Problem) -> Problem:
    """The same, with one more feature that is in every row."""
    X, y = problem
    common = scipy.sparse.csr_array(np.full((len(y), 1), np.abs(X.data).mean()))
    return scipy.sparse.hstack([X, common], format="csr"), y


def _problem(rows: int, frequency: NDArray[np.float64], per_row: int) -> Problem:
    rng = np.random.default_rng(0)
    # Features come in no order of frequency, as a vocabulary's do.
    frequency = rng.permutation(frequency)
    slots = max(2**22, 4 * len(frequency))
    ends = np.rint(np.cumsum(frequency) / frequency.sum() * slots).astype(np.int64)
    feature_of_slot = np.arange(len(frequency), dtype=np.int32).repeat(np.diff(ends, prepend=0))

    # A feature that is drawn twice counts once, so draw until the mean row is long enough.
    draws = per_row
    while np.sum(1 - (1 - frequency / frequency.sum()) ** draws) < per_row - 0.5:
        draws += 1
    indices = np.empty(rows * draws, np.int32)
    row_start = np.zeros(rows + 1, np.int32)
    for first in range(0, rows, 10_000):
        count = min(10_000, rows - first)
        drawn = np.sort(feature_of_slot[rng.integers(slots, size=(count, draws))])
        new = np.diff(drawn, prepend=-1) != 0
        row_start[first + 1 : first + count + 1] = row_start[first] + np.cumsum(new.sum(1))
        indices[row_start[first] : row_start[first + count]] = drawn[new]

    values = rng.random(row_start[-1])
    values += 0.1
    X = scipy.sparse.csr_array((values, indices[: len(values)], row_start), (rows, len(frequency)))
    for first in range(0, rows, 10_000):
        starts = row_start[first : first + 10_001]
        block = X.data[starts[0] : starts[-1]]
        block /= np.sqrt(np.add.reduceat(block**2, starts[:-1] - starts[0])).repeat(np.diff(starts))

    score = X @ rng.standard_normal(len(frequency))
    noisy = 4 * (score - np.median(score)) / score.std() + rng.logistic(size=rows)
    return X, np.where(noisy > 0, 1.0, -1.0)
