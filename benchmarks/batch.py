"""Batches of small matchings, beside POT's `emd` and SciPy's `linear_sum_assignment` in a loop."""

from functools import partial
from statistics import median

import numpy as np
import ot
from scipy.optimize import linear_sum_assignment

import longgrain as lg
from families import Floats, make_problem
from harness import print_heading, print_row, settle, timed

KINDS = ("far 2-D Gaussians", "128-D Gaussians", "pixel colours", "random costs")
BATCH = 64
ROUNDS = 5


def _ours(costs: Floats, threads: int | None = None) -> list[float]:
    return [result.value for result in lg.ot.solve_batch(costs, threads=threads)]


def _pot(costs: Floats) -> list[float]:
    uniform = ot.unif(costs.shape[1])
    return [np.vdot(ot.emd(uniform, uniform, cost, numItermax=2**40), cost) for cost in costs]


def _scipy(costs: Floats) -> list[float]:
    return [cost[linear_sum_assignment(cost)].mean() for cost in costs]


def speed() -> None:
    print(f"Batches of {BATCH}. Times are medians, in ms a problem; so are the ratios.\n")
    print_heading(
        "n", "costs", "POT", "SciPy", "ours", "one thread", "times faster", "on one thread"
    )
    for n in (128, 256):
        for kind in KINDS:
            rounds = []
            for first in range(0, ROUNDS * BATCH, BATCH):
                costs = np.stack([make_problem(kind, n, first + k)[0] for k in range(BATCH)])
                runs = []
                for run in (_pot, _scipy, _ours, partial(_ours, threads=1)):
                    settle()
                    runs.append(timed(partial(run, costs)))
                for _, values in runs:
                    np.testing.assert_allclose(values, runs[0][1], rtol=1e-9)
                pot, scipy, ours, serial = (1e3 * seconds / BATCH for seconds, _ in runs)
                peer = min(pot, scipy)
                rounds.append((pot, scipy, ours, serial, peer / ours, peer / serial))
            print_row(n, kind, *map(median, zip(*rounds, strict=True)))
