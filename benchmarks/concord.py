"""CONCORD with about ten edges a variable: beside PyPI's gconcord, and at 50,000 variables."""

import importlib
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import scipy.sparse

import longgrain as lg
from families import Floats
from harness import in_child, print_heading, print_row, settle, timed, with_peak_memory

PEER = Path(__file__).parents[1] / "build" / "gconcord"
METHODS = ("coordinate_high_dim", "ista", "coordinate", "coordinate_blas")
TOLERANCES = tuple(10.0**-digits for digits in range(1, 9))
EQUAL = 1e-6  # Relative, between objectives.
PATIENCE = 30.0
DEGREE = 10
ROUNDS = 3


def samples_of_a_graph(samples: int, variables: int, seed: int = 0) -> Floats:
    """Each variable leans on three that came before it. Those three then depend on each other."""
    generator = np.random.default_rng(seed)
    lines = generator.normal(size=(variables, samples))
    for at in range(3, variables):
        weights = generator.uniform(0.3, 0.7, 3) * generator.choice([-1, 1], 3)
        lines[at] += weights @ lines[generator.integers(max(0, at - 500), at, 3)]
        lines[at] /= lines[at].std()
    return np.ascontiguousarray(generator.permutation(lines).T)


def _objective(omega: Any, x: Floats, l1: float) -> float:
    w = scipy.sparse.csr_array(omega)
    residuals = w @ ((x - x.mean(axis=0)) / x.std(axis=0)).T
    diagonal = w.diagonal()
    penalty = l1 * (abs(w).sum() - diagonal.sum())
    return float((residuals**2).sum() / (2 * len(x)) - np.log(diagonal).sum() + penalty)


def _ours(x: Floats, l1: float, threads: int | None = None) -> Any:
    return lg.concord.Concord(l1, threads=threads).fit(x).omega_


def _theirs(x: Floats, l1: float, method: str, tolerance: float) -> Any:
    """Through its compiled class, since its Python function adds slow checks."""
    peer = importlib.import_module("gconcord")
    options = peer.ConcordOptions()
    options.algorithm = peer.core._get_algorithm_enum(method)
    options.tolerance, options.max_iterations = tolerance, 100_000
    solver = peer.ConcordSolver(options)
    if method == "coordinate_high_dim":
        z = (x - x.mean(axis=0)) / x.std(axis=0)
        return solver.solve_from_data(z, l1).omega
    return solver.solve(np.corrcoef(x, rowvar=False), l1).omega


def _trial(run: Callable[[], Any], x: Floats, l1: float, patience: float) -> Any:
    """Its seconds and objective, or None. The peer's OpenMP stays out of this process."""

    def work() -> tuple[float, float]:
        seconds, omega = timed(run)
        return seconds, _objective(omega, x, l1)

    return in_child(work, patience)


def _fastest(x: Floats, l1: float, goal: float) -> tuple[str, float] | None:
    """The method that reaches the goal soonest, and the loosest tolerance with which it does."""
    best, patience = None, PATIENCE
    for method in METHODS:
        for tolerance in TOLERANCES:
            trial = _trial(partial(_theirs, x, l1, method, tolerance), x, l1, patience + 0.5)
            if trial is None or trial[0] > patience:
                break
            if trial[1] <= goal:
                best, patience = (method, tolerance), trial[0]
                break
    return best


def _has_peer() -> bool:
    sys.path.append(str(PEER))
    return bool(in_child(lambda: importlib.import_module("gconcord")._cpp_available, PATIENCE))


def speed(variables: int = 2000, sample_counts: tuple[int, ...] = (200, 1000)) -> None:
    has_peer = _has_peer()
    print(
        f"{variables:,} variables, from the samples. Seconds are medians. gconcord has its fastest "
        f"method, at the loosest tolerance that comes within {EQUAL:g} of our objective.\n"
        if has_peer
        else "gconcord could not be built or loaded, so it is left out.\n"
    )
    titles = ("ours", "one thread", "gconcord", "method", "times faster", "on one thread")
    print_heading("samples", "l1", "edges", *titles)
    for samples in sample_counts:
        x = samples_of_a_graph(samples, variables)
        chosen = lg.concord.ConcordCV(edges=DEGREE * variables // 2).fit(x)
        l1, optimum = chosen.l1_, chosen.objective_
        goal = optimum + EQUAL * abs(optimum)
        peer = _fastest(x, l1, goal) if has_peer else None
        rounds = []
        for _ in range(ROUNDS):
            times = []
            _ours(x, l1)  # After the peer's fork, BLAS starts its threads again, and they spin.
            for threads in (None, 1):
                settle()
                seconds, omega = timed(partial(_ours, x, l1, threads))
                np.testing.assert_allclose(_objective(omega, x, l1), optimum, rtol=1e-10)
                times.append(seconds)
            if peer and (trial := _trial(partial(_theirs, x, l1, *peer), x, l1, 3 * PATIENCE)):
                assert optimum - EQUAL * abs(optimum) <= trial[1] <= goal
                times += [trial[0], trial[0] / times[0], trial[0] / times[1]]
            rounds.append(times)
        ours, serial, *rest = map(median, zip(*rounds, strict=False))
        bounds = [f"over {PATIENCE / each:.3g}" for each in (1, ours, serial)]
        missing = [bounds[0], "none in time", *bounds[1:]] if has_peer else ["-"] * 4
        cells = [rest[0], f"{peer[0]}, {peer[1]:g}", *rest[1:]] if peer and rest else missing
        print_row(samples, l1, f"{len(chosen.edges_):,}", ours, serial, *cells)


def large(variables: int = 50_000, samples: int = 200, l1: float = 0.235) -> None:
    x = samples_of_a_graph(samples, variables)
    model = lg.concord.Concord(l1)
    rise, (seconds, _) = with_peak_memory(lambda: timed(partial(model.fit, x)))
    assert model.summary_.status == "converged"
    np.testing.assert_allclose(_objective(model.omega_, x, l1), model.objective_, rtol=1e-10)
    print_heading("variables", "samples", "l1", "edges a variable", "form", "seconds", "peak GB")
    degree, peak = model.omega_.nnz / variables - 1, (rise + x.nbytes) / 1e9
    print_row(f"{variables:,}", samples, l1, degree, model.summary_.method, seconds, peak)
