"""Exact transport between the pictures of DOTmark, beside POT's `emd2`."""

import importlib
import os
import sys
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np

import longgrain as lg
from families import Floats
from harness import in_child, print_heading, print_row, timed, with_peak_memory
from proof import checked_gap, require_gap

RACED = ("WhiteNoise", "GRFmoderate", "CauchyDensity", "ClassicImages")
OLD_POT = Path(__file__).parents[1] / "build" / "pot-0.9.6"  # `make bench` puts it there.
REPEATS = 5
PATIENCE = 900  # Seconds


def _pictures(side: int) -> dict[str, tuple[Floats, Floats]]:
    """Images 1 and 2 of each class, with total 1."""
    with np.load(Path(os.environ["LONGGRAIN_DATA"], "transport", f"dotmark{side}.npz")) as classes:
        pairs = {name: classes[name][:2].astype(float) for name in classes}
    return {name: (a / a.sum(), b / b.sum()) for name, (a, b) in pairs.items()}


def _cells(picture: Floats) -> Floats:
    return np.indices(picture.shape, dtype=np.float64).reshape(picture.ndim, -1).T


def _check(result: lg.ot.Result, a: Floats, b: Floats) -> None:
    require_gap(checked_gap(result, _cells(a), _cells(b), a.ravel(), b.ravel()))


def _pot(a: Floats, b: Floats, folder: Path | None) -> tuple[str, float, float]:
    """Its version, seconds and value. For a child process, since it may swap the module."""
    if folder is not None:
        sys.path.insert(0, str(folder))
        for name in [name for name in sys.modules if name.partition(".")[0] == "ot"]:
            del sys.modules[name]
    ot = importlib.import_module("ot")
    cost = ot.dist(_cells(a), _cells(b))
    return ot.__version__, *timed(partial(ot.emd2, a.ravel(), b.ravel(), cost, numItermax=2**40))


def _race() -> None:
    print("64 x 64, in ms. POT's time leaves out forming the matrix.\n")
    ratios: list[list[float]] = []
    for name in RACED:
        a, b = _pictures(64)[name]
        result = lg.ot.solve_grid(a, b)
        _check(result, a, b)
        peers, runs = {}, []
        for folder in (OLD_POT, None):
            peer = in_child(partial(_pot, a, b, folder), PATIENCE)
            if peer is None or not np.isclose(peer[2], result.value, rtol=1e-9, atol=0):
                raise RuntimeError(f"{name}: POT gave {peer}, and we {result.value}")
            peers[f"POT {peer[0]}"] = peer[1]
            solves = [partial(lg.ot.solve_grid, a, b, threads=threads) for threads in (None, 1)]
            runs += [[timed(solve)[0] for solve in solves] for _ in range(REPEATS)]
        ours, serial = map(median, zip(*runs, strict=True))
        old, new = peers.values()
        if not ratios:
            compared = ["times faster than 0.9.6", "on one thread", "than the newest"]
            print_heading("class", *peers, "ours", "one thread", *compared)
        ratios.append([old / ours, old / serial, new / ours])
        print_row(name, 1e3 * old, 1e3 * new, 1e3 * ours, 1e3 * serial, *ratios[-1])
    print_row("**geometric mean**", *[""] * 4, *map(geometric_mean, zip(*ratios, strict=True)))


def _measure(a: Floats, b: Floats) -> tuple[float, float]:
    memory, (seconds, result) = with_peak_memory(partial(timed, partial(lg.ot.solve_grid, a, b)))
    _check(result, a, b)
    return seconds, memory / 2**20


def _seconds_and_memory(a: Floats, b: Floats) -> tuple[float, float]:
    measured = in_child(partial(_measure, a, b), PATIENCE)
    if measured is None:
        raise RuntimeError(f"a solve failed, or took over {PATIENCE} s")
    return measured


def speed() -> None:
    if "LONGGRAIN_DATA" not in os.environ:
        print("Skipped: LONGGRAIN_DATA does not name the folder of public data sets.")
        return
    _race()
    print("\nAll classes, in s. One run each.\n")
    pictures = {side: _pictures(side) for side in (64, 128, 256)}
    print_heading("class", *(f"{side} x {side}" for side in pictures))
    for name in pictures[64]:
        print_row(name, *(_seconds_and_memory(*pairs[name])[0] for pairs in pictures.values()))
    name, pair = next(iter(_pictures(512).items()))
    seconds, memory = _seconds_and_memory(*pair)
    print(f"\n{name} at 512 x 512 takes {seconds:.3g} s and {memory:,.0f} MiB.")
