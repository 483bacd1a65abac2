"""Heat from 32 sources spreads over a mesh with holes: one sparse x dense product a step."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from longgrain.spmm import Plan

POINTS, NEIGHBOURS, SOURCES, STEPS = 40_000, 24, 32, 150


def run(figure: Figure) -> dict[str, Any]:
    random = np.random.default_rng(0)
    points = random.random((POINTS, 2))
    points = points[np.hypot(*(points % 0.25 - 0.125).T) > 0.08]
    points = points[np.argsort(points[:, 0])]
    nearest = KDTree(points).query(points, NEIGHBOURS)[1].ravel()
    starts = np.arange(0, len(nearest) + 1, NEIGHBOURS)
    mean = csr_array((np.full(len(nearest), 1 / NEIGHBOURS), nearest, starts))
    start = np.zeros((len(points), SOURCES))
    start[random.integers(len(points), size=SOURCES), np.arange(SOURCES)] = 1

    def spread(step: Callable[[Any], Any]) -> tuple[Any, float]:
        heat, began = start, time.perf_counter()
        for _ in range(STEPS):
            heat = step(heat)
        return heat, time.perf_counter() - began

    heat, seconds = spread(Plan(mean).multiply)
    reference, scipy_seconds = spread(mean.__matmul__)
    left, right = figure.subplots(1, 2)
    left.scatter(points[:, 0], points[:, 1], s=2, c=heat.argmax(axis=1) % 20, cmap="tab20", lw=0)
    left.set(title="The source that warms each point most", aspect="equal")
    left.set_axis_off()
    right.bar_label(right.barh(["SciPy", "longgrain"], [scipy_seconds, seconds]), fmt=" %.2f")
    right.set(title=f"{STEPS} products, on this machine", xlabel="seconds")
    right.margins(x=0.1)
    return {
        "nonzeros": mean.nnz,
        "difference_from_scipy": float(abs(heat - reference).max() / reference.max()),
        "solve_seconds": seconds,
        "scipy_seconds": scipy_seconds,
    }
