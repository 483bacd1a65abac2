"""CONCORD with about ten edges a variable: beside PyPI's gconcord, and at 50,000 variables."""

import importlib
import sys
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
FEW = 50  # Variables: enough to load the peer and start its threads, while its setting is sought.
LOADING = 3.0  # Seconds allowed for that.
CRASHED, TOO_SLOW = "crashed", "too slow"

Setting = tuple[str, float]  # The peer's method and tolerance.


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


def _trial(x: Floats, l1: float, setting: Setting, warm_up: Floats, patience: float) -> Any:
    """The peer's seconds and objective, or else CRASHED or TOO_SLOW.

    It runs in a fork, so that its OpenMP stays out of this process, and first solves `warm_up`.
    """

    def work() -> tuple[float, float]:
        _theirs(warm_up, l1, *setting)
        settle()
        seconds, omega = timed(partial(_theirs, x, l1, *setting))
        return seconds, _objective(omega, x, l1)

    waited, answer = timed(partial(in_child, work, patience))
    return answer or (CRASHED if waited < patience else TOO_SLOW)


def _fastest(x: Floats, l1: float, goal: float) -> tuple[Setting | None, dict[str, str]]:
    """The method that reaches the goal soonest, with the loosest tolerance at which it does, and
    why each method that failed did so."""
    best, patience, failures = None, PATIENCE, {}
    for method in METHODS:
        for tolerance in TOLERANCES:
            trial = _trial(x, l1, (method, tolerance), x[:, :FEW], patience + LOADING)
            if trial in (CRASHED, TOO_SLOW) or trial[0] > patience:
                failures[method] = CRASHED if trial == CRASHED else TOO_SLOW
                break
            if trial[1] <= goal:
                best, patience = (method, tolerance), trial[0]
                break
        else:
            failures[method] = "not accurate enough"
    return best, failures


def _without_a_time(failures: dict[str, str], ours: float, serial: float) -> list[str]:
    """Only a peer that was still running when we stopped it gives a bound."""
    if CRASHED in failures.values() or TOO_SLOW not in failures.values():
        return ["-", "; ".join(f"{method} {why}" for method, why in failures.items()), "-", "-"]
    bounds = [f"over {PATIENCE / each:.3g}" for each in (1, ours, serial)]
    return [bounds[0], "none in time", *bounds[1:]]


def _has_peer() -> bool:
    sys.path.append(str(PEER))
    return bool(in_child(lambda: importlib.import_module("gconcord")._cpp_available, PATIENCE))


def speed(variables: int = 2000, sample_counts: tuple[int, ...] = (200, 1000)) -> None:
    has_peer = _has_peer()
    print(
        f"{variables:,} variables, from the samples. Seconds are medians of warm runs. "
        "gconcord has its fastest method, "
        f"at the loosest tolerance that comes within {EQUAL:g} of our objective.\n"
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
        peer, failures = _fastest(x, l1, goal) if has_peer else (None, {})
        rounds = []
        for _ in range(ROUNDS):
            times = []
            _ours(x, l1)  # After the peer's fork, BLAS starts its threads again, and they spin.
            for threads in (None, 1):
                settle()
                seconds, omega = timed(partial(_ours, x, l1, threads))
                np.testing.assert_allclose(_objective(omega, x, l1), optimum, rtol=1e-10)
                times.append(seconds)
            trial = _trial(x, l1, peer, x, 6 * PATIENCE) if peer else None
            if peer and trial in (CRASHED, TOO_SLOW):
                failures = {peer[0]: CRASHED if trial == CRASHED else "hung"}
                peer = None
            elif trial:
                assert optimum - EQUAL * abs(optimum) <= trial[1] <= goal
                times += [trial[0], trial[0] / times[0], trial[0] / times[1]]
            rounds.append(times)
        ours, serial, *rest = map(median, zip(*rounds, strict=False))
        if peer:
            crashes = "".join(f"; {name} {why}" for name, why in failures.items() if why == CRASHED)
            cells = [rest[0], f"{peer[0]}, {peer[1]:g}{crashes}", *rest[1:]]
        else:
            cells = _without_a_time(failures, ours, serial) if has_peer else ["-"] * 4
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
