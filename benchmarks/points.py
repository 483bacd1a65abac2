"""Exact transport between clouds with no cost matrix: beside POT, and as they grow."""

from collections.abc import Callable
from functools import partial
from math import log10
from statistics import median
from typing import Any

import numpy as np
import ot

import longgrain as lg
from families import Floats, photographs
from harness import in_child, print_heading, print_row, settle, timed, with_peak_memory
from proof import checked_gap, require_gap

RACE_SIZE = 20_000
HUGE = 1_000_000
SIZES = (10_000, 100_000)
CLOUDS = (
    ("Gaussians", 2),
    ("Gaussians", 3),
    ("cube to clusters", 2),
    ("cube to clusters", 3),
    ("pixel colours", 3),
)
MANY_DIMENSIONS = (("Gaussians", 128), ("cube to clusters", 128))
PATIENCE = 600  # Seconds

# POT needs minutes for each of these. It is stopped after so many times our time, but no sooner
# than after so many seconds, and the ratio is then a lower bound.
MOST_RATIO = 40
LEAST_PATIENCE = 30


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


def _solve(x: Floats, y: Floats, **options: Any) -> tuple[float, float, float, float]:
    """Seconds, MiB, the value and the relative gap, which is checked."""
    settle()
    solve = partial(lg.ot.solve_points, x, y, **options)
    memory, (seconds, result) = with_peak_memory(partial(timed, solve))
    gap = checked_gap(result, x, y, *np.full((2, len(x)), 1 / len(x)))
    require_gap(gap, options.get("tol", 1e-9))
    return seconds, memory / 2**20, result.value, gap


def _measure(x: Floats, y: Floats, **options: Any) -> tuple[float, float, float, float]:
    measured = in_child(partial(_solve, x, y, **options), PATIENCE)
    if measured is None:
        raise RuntimeError(f"a solve failed, or took over {PATIENCE} s")
    return measured


def _pot_dense(x: Floats, y: Floats) -> float:
    return float(ot.emd2([], [], ot.dist(x, y), numItermax=2**40))


def _pot_lazy(x: Floats, y: Floats) -> float:
    return float(ot.lp.emd2_lazy(x, y, numItermax=2**40, return_matrix=False))


def _peer_seconds(route: Callable[[], float], value: float, patience: float) -> float | None:
    waited, peer = timed(partial(in_child, partial(timed, route), patience))
    if peer is None and waited >= patience:
        return None
    if peer is None or not np.isclose(peer[1], value, rtol=1e-9, atol=0):
        raise RuntimeError(f"POT gave {peer}, and we {value}")
    return float(peer[0])


def race(n: int = RACE_SIZE) -> None:
    print(f"POT {ot.__version__}, {n:,} points a side. Times are in s; ours is a median of 3.\n")
    titles = "POT dense", "POT lazy", "ours", "one thread", "times faster"
    print_heading("clouds", "dimensions", *titles)
    for kind, dimensions in CLOUDS + MANY_DIMENSIONS:
        x, y = _clouds(kind, n, dimensions)
        value = _measure(x, y)[2]
        settle()
        ours = median(timed(partial(lg.ot.solve_points, x, y))[0] for _ in range(3))
        serial = timed(partial(lg.ot.solve_points, x, y, threads=1))[0]
        best = max(LEAST_PATIENCE, MOST_RATIO * ours)
        peers: list[object] = []
        finished = False
        for route in (_pot_dense, _pot_lazy):
            seconds = _peer_seconds(partial(route, x, y), value, best)
            peers.append(f"over {best:.0f}" if seconds is None else seconds)
            if seconds is not None:
                best, finished = seconds, True
        ratio = best / ours if finished else f"over {int(best / ours + 1e-9)}"
        print_row(kind, dimensions, *peers, ours, serial, ratio)


def growth() -> None:
    print("Squared distance and uniform weights. One run each.\n")
    titles = [f"{n:,} a side, {unit}" for n in SIZES for unit in ("s", "MiB")]
    print_heading("clouds", "dimensions", *titles, "exponent")
    for kind, dimensions in CLOUDS:
        small, large = (_measure(*_clouds(kind, n, dimensions))[:2] for n in SIZES)
        print_row(kind, dimensions, *small, *large, log10(large[0] / small[0]))


def huge() -> None:
    print(f"{HUGE:,} points a side in 2 dimensions, with tol=1e-3. One run each.\n")
    print_heading("clouds", "s", "MiB", "relative gap")
    for kind in (kind for kind, dimensions in CLOUDS if dimensions == 2):
        seconds, memory, _, gap = _measure(*_clouds(kind, HUGE, 2), tol=1e-3)
        print_row(kind, seconds, memory, f"{gap:.0e}")
