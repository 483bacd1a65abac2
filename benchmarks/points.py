"""Exact transport between clouds with no cost matrix: how time and memory grow."""

from functools import partial
from math import log10

import numpy as np
from scipy.spatial.distance import cdist

import longgrain as lg
from families import Floats, photographs
from harness import in_child, print_heading, print_row, timed, with_peak_memory

SIZES = (10_000, 100_000)
CLOUDS = (
    ("Gaussians", 2),
    ("Gaussians", 3),
    ("cube to clusters", 2),
    ("cube to clusters", 3),
    ("pixel colours", 3),
)
CHECKED_ROWS = 2000
PATIENCE = 300  # Seconds


def _clouds(kind: str, n: int, dimensions: int) -> tuple[Floats, Floats]:
    rng = np.random.default_rng([n, dimensions])
    shape = n, dimensions
    if kind == "Gaussians":
        mixing = np.eye(dimensions) + 0.4 * rng.normal(size=(dimensions, dimensions))
        return rng.normal(size=shape), rng.normal(size=shape) @ mixing + 3
    if kind == "cube to clusters":
        centres = rng.random((8, dimensions))[rng.integers(8, size=n)]
        return rng.random(shape), centres + 0.05 * rng.normal(size=shape)
    x, y = (rng.choice(photo.reshape(-1, 3), n, replace=False) / 255 for photo in photographs())
    return x, y


def _check(result: lg.ot.Result, x: Floats, y: Floats) -> None:
    plan = result.plan.tocoo()
    np.testing.assert_allclose(np.r_[plan.sum(axis=0), plan.sum(axis=1)], 1 / len(x), rtol=1e-9)
    value = plan.data @ ((x[plan.row] - y[plan.col]) ** 2).sum(axis=1)
    np.testing.assert_allclose(result.u.mean() + result.v.mean(), value, rtol=1e-9)
    for rows in np.random.default_rng(0).choice(len(x), (CHECKED_ROWS // 50, 50)):
        slack = cdist(x[rows], y, "sqeuclidean") - result.u[rows, None] - result.v
        np.testing.assert_array_less(-1e-12 * value, slack.min())


def _measure(kind: str, n: int, dimensions: int) -> tuple[float, float]:
    x, y = _clouds(kind, n, dimensions)
    memory, (seconds, result) = with_peak_memory(partial(timed, partial(lg.ot.solve_points, x, y)))
    _check(result, x, y)
    return seconds, memory / 2**20


def speed() -> None:
    print("Squared distance and uniform weights. One run each.\n")
    titles = [f"{n:,} a side, {unit}" for n in SIZES for unit in ("s", "MiB")]
    print_heading("clouds", "dimensions", *titles, "exponent")
    for kind, dimensions in CLOUDS:
        small, large = (in_child(partial(_measure, kind, n, dimensions), PATIENCE) for n in SIZES)
        if small is None or large is None:
            raise RuntimeError(f"{kind}: a solve failed, or took over {PATIENCE} s")
        print_row(kind, dimensions, *small, *large, log10(large[0] / small[0]))
