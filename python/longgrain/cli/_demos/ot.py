"""The exact plan from a spiral to a chequerboard, and the cloud halfway along it."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from longgrain.ot import solve_points

POINTS = 20_000


def run(figure: Figure) -> dict[str, Any]:
    random = np.random.default_rng(0)
    turn = np.sqrt(random.random(POINTS))
    spiral = turn[:, None] * np.c_[np.cos(16 * turn), np.sin(16 * turn)]
    spiral += random.normal(0, 0.025, spiral.shape)
    squares = np.array([(i, j) for i in range(4) for j in range(4) if (i + j) % 2])
    board = (random.choice(squares, POINTS) + random.random((POINTS, 2))) / 2 - 1

    result = solve_points(spiral, board, progress=True)
    moved = result.apply(board)
    stages = {"source": 0, "halfway along the plan": 0.5, "target": 1}
    for axes, (title, share) in zip(figure.subplots(1, 3), stages.items(), strict=True):
        cloud = spiral + share * (moved - spiral)
        axes.scatter(cloud[:, 0], cloud[:, 1], s=1.5, c=turn, cmap="turbo", linewidths=0)
        axes.set(title=title, aspect="equal", xlim=(-1.1, 1.1), ylim=(-1.1, 1.1))
        axes.set_axis_off()
    return {
        "points_a_side": POINTS,
        "value": result.value,
        "gap": result.gap,
        "status": result.summary.status,
        "solve_seconds": result.summary.seconds,
    }
