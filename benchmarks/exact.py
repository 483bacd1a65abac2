"""The exact solver beside POT's `emd2`, and its memory."""

from functools import partial
from statistics import geometric_mean, median

import numpy as np
import ot

import longgrain as lg
from families import FAMILIES, Floats, make_problem
from harness import Crashed, print_heading, print_row, timed, with_peak_memory, within

LARGE = 16_384
PROBLEMS = {64: 101, 256: 31, 1024: 7, 4096: 3, LARGE: 1}  # Each is a new draw from its family.
PATIENCE = 240  # Seconds, for POT on one large problem.


def _ours(cost: Floats, a: Floats, b: Floats, threads: int | None = None) -> float:
    result = lg.ot.solve(cost, a, b, threads=threads)
    if result.summary.status != "optimal" or result.gap > 1e-9 * result.value:
        raise RuntimeError(f"not proved optimal: {result}")
    return result.value


def _pot(cost: Floats, a: Floats, b: Floats) -> float:
    return float(ot.emd2(a, b, cost, numItermax=2**40))


def _race(family: str, n: int, seed: int) -> tuple[float, float, float | str]:
    """Seconds for all our threads, for one, and for POT, or why POT has none."""
    problem = make_problem(family, n, seed)
    seconds, value = timed(partial(_ours, *problem))
    time_pot = partial(timed, partial(_pot, *problem))
    try:
        peer, cause = within(time_pot, PATIENCE) if n == LARGE else time_pot(), f"over {PATIENCE} s"
    except Crashed:
        peer, cause = None, "crashed"
    serial_seconds, serial_value = timed(partial(_ours, *problem, threads=1))
    if not np.allclose([serial_value, peer[1] if peer else value], value, rtol=1e-9, atol=0):
        raise RuntimeError(f"{family}, n = {n}: the values differ: {value}, {serial_value}, {peer}")
    return seconds, serial_seconds, peer[0] if peer else cause


def speed(sizes: tuple[int, ...]) -> None:
    print(f"POT {ot.__version__}. Times are medians, in ms; so are the ratios.\n")
    print_heading("n", "family", "POT", "ours", "one thread", "times faster", "on one thread")
    _race(next(iter(FAMILIES)), 64, 0)  # Both sides finish loading.
    for n in sizes:
        ratios = []
        for family in FAMILIES:
            races = [_race(family, n, seed) for seed in range(PROBLEMS[n])]
            ours = 1e3 * median(own for own, _, _ in races)
            serial = 1e3 * median(one for _, one, _ in races)
            finished = [
                (peer, peer / own, peer / one)
                for own, one, peer in races
                if isinstance(peer, float)
            ]
            if not finished:
                print_row(n, family, races[0][2], ours, serial, "", "")
                continue
            peer, ratio, serial_ratio = map(median, zip(*finished, strict=True))
            print_row(n, family, 1e3 * peer, ours, serial, ratio, serial_ratio)
            ratios.append((ratio, serial_ratio))
        means = map(geometric_mean, zip(*ratios, strict=True))
        print_row(n, "**geometric mean**", "", "", "", *means)


def _extra_memory(family: str, dtype: type) -> tuple[int, int]:
    cost, a, b = make_problem(family, LARGE, 0)
    cost = cost.astype(dtype, copy=False)
    lg.ot.solve([[0]])
    return with_peak_memory(partial(_ours, cost, a, b))[0], cost.nbytes


def memory() -> None:
    print(f"Peak resident memory beyond the caller's matrix, n = {LARGE:,}.\n")
    print_heading("family", "float64, MiB", "of the matrix", "float32, MiB", "of the matrix")
    for family in FAMILIES:
        cells: list[object] = []
        for dtype in (np.float64, np.float32):
            measured = within(partial(_extra_memory, family, dtype), PATIENCE)
            if measured is None:
                raise RuntimeError(f"{family}: the solve took over {PATIENCE} s")
            cells += [measured[0] / 2**20, f"{measured[0] / measured[1]:.1%}"]
        print_row(family, *cells)
