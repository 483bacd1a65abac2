"""CONCORD with about ten edges a variable: beside PyPI's gconcord, and at 50,000 variables."""

import importlib
import math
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
FEW = 50  # Variables: enough to load the peer and start its threads.
LOADING = 1.0  # Seconds allowed for that, and for the check of its answer.
CRASHED, TOO_SLOW = "crashed", "too slow"

Setting = tuple[str, int]  # The peer's method and number of iterations.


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


def _ours(x: Floats, l1: float, **options: Any) -> Any:
    return lg.concord.Concord(l1, **options).fit(x).omega_


def _theirs(x: Floats, l1: float, method: str, iterations: int) -> Any:
    """Through its compiled class, since its Python function adds slow checks.

    It is told when to stop, since no tolerance would stop it as soon as it has reached the goal.
    """
    peer = importlib.import_module("gconcord")
    options = peer.ConcordOptions()
    options.algorithm = peer.core._get_algorithm_enum(method)
    options.tolerance, options.max_iterations = 0.0, iterations
    solver = peer.ConcordSolver(options)
    if method == "coordinate_high_dim":
        z = (x - x.mean(axis=0)) / x.std(axis=0)
        return solver.solve_from_data(z, l1).omega
    return solver.solve(np.corrcoef(x, rowvar=False), l1).omega


def _trial(x: Floats, l1: float, setting: Setting, patience: float) -> Any:
    """The peer's seconds and objective, or else CRASHED or TOO_SLOW.

    It runs in a fork, so that its OpenMP stays out of this process, and warms up first.
    """

    def work() -> tuple[float, float]:
        _theirs(x[:, :FEW], l1, *setting)
        settle()
        seconds, omega = timed(partial(_theirs, x, l1, *setting))
        return seconds, _objective(omega, x, l1)

    waited, answer = timed(partial(in_child, work, patience))
    return answer or (CRASHED if waited < patience else TOO_SLOW)


def _extrapolated(gaps: dict[int, float], allowed: float) -> float:
    """The iterations that would bring the gap down to `allowed`, at its latest rate."""
    if len(gaps) < 2:
        return 2
    (before, larger), (latest, gap) = list(gaps.items())[-2:]
    if gap >= larger:
        return math.inf
    return latest + (latest - before) * math.log(gap / allowed) / math.log(larger / gap)


def _fewest_iterations(x: Floats, l1: float, optimum: float, method: str, patience: float) -> Any:
    """The fewest that reach an equal objective, and their seconds, or else CRASHED or TOO_SLOW."""
    allowed, gaps = EQUAL * abs(optimum), {}
    short, enough, iterations = 0, None, 1
    while enough is None or enough[0] > short + 1:
        trial = _trial(x, l1, (method, iterations), patience + LOADING)
        if trial in (CRASHED, TOO_SLOW):
            return trial
        seconds, objective = trial
        if objective - optimum <= allowed:
            enough = iterations, seconds
        else:
            short, gaps[iterations] = iterations, objective - optimum
        if enough is not None:
            iterations = (short + enough[0]) // 2
        elif (affordable := int(short * patience / seconds)) > short:
            iterations = math.ceil(min(affordable, _extrapolated(gaps, allowed)))
        else:
            return TOO_SLOW
    return enough if enough[1] <= patience else TOO_SLOW


def _fastest(x: Floats, l1: float, optimum: float) -> tuple[Setting | None, dict[str, str]]:
    """The setting that reaches an equal objective soonest, and why the other methods failed."""
    best, patience, failures = None, PATIENCE, {}
    for method in METHODS:
        found = _fewest_iterations(x, l1, optimum, method, patience)
        if found in (CRASHED, TOO_SLOW):
            failures[method] = found
        else:
            best, patience = (method, found[0]), found[1]
    return best, failures


def _without_a_time(failures: dict[str, str], ours: list[float]) -> list[str]:
    """Only a peer that was still running when we stopped it gives a bound."""
    if CRASHED in failures.values() or TOO_SLOW not in failures.values():
        return ["-", "; ".join(f"{method} {why}" for method, why in failures.items()), *"---"]
    bounds = [f"over {PATIENCE / each:.3g}" for each in (1, *ours)]
    return [bounds[0], "none in time", *bounds[1:]]


def _has_peer() -> bool:
    sys.path.append(str(PEER))
    return bool(in_child(lambda: importlib.import_module("gconcord")._cpp_available, PATIENCE))


def _our_seconds(x: Floats, l1: float, goal: float, **options: Any) -> float:
    times = []
    for _ in range(ROUNDS):
        settle()
        seconds, omega = timed(partial(_ours, x, l1, **options))
        assert _objective(omega, x, l1) <= goal
        times.append(seconds)
    return median(times)


def speed(variables: int = 2000, sample_counts: tuple[int, ...] = (200, 1000)) -> None:
    has_peer = _has_peer()
    print(
        f"{variables:,} variables, from the samples, until the objective is within {EQUAL:g} of "
        "the optimum. Seconds are medians of warm runs, and gconcord has its fastest method.\n"
        if has_peer
        else "gconcord could not be built or loaded, so it is left out.\n"
    )
    ours = ("our tol", "ours", "one thread", "default tol")
    ratios = ("times faster", "on one thread", "at default tol")
    print_heading("samples", "l1", "edges", *ours, "gconcord", "method", *ratios)
    for samples in sample_counts:
        x = samples_of_a_graph(samples, variables)
        chosen = lg.concord.ConcordCV(edges=DEGREE * variables // 2).fit(x)
        l1, optimum = chosen.l1_, chosen.objective_
        goal = optimum + EQUAL * abs(optimum)
        tol = next(tol for tol in TOLERANCES if _objective(_ours(x, l1, tol=tol), x, l1) <= goal)
        peer, failures = _fastest(x, l1, optimum) if has_peer else (None, {})
        settings: list[dict[str, Any]] = [{"tol": tol}, {"tol": tol, "threads": 1}, {}]
        rounds = []
        for _ in range(ROUNDS):
            _ours(x, l1)  # After the peer's fork, BLAS starts its threads again, and they spin.
            times = [_our_seconds(x, l1, goal, **options) for options in settings]
            trial = _trial(x, l1, peer, 3 * PATIENCE) if peer else None
            if peer and trial in (CRASHED, TOO_SLOW):
                failures = {peer[0]: CRASHED if trial == CRASHED else "hung"}
                peer = None
            elif trial:
                assert optimum - EQUAL * abs(optimum) <= trial[1] <= goal
                times += [trial[0], *(trial[0] / each for each in times)]
            rounds.append(times)
        medians = list(map(median, zip(*rounds, strict=False)))
        own, rest = medians[: len(settings)], medians[len(settings) :]
        if peer:
            crashes = "".join(f"; {name} {why}" for name, why in failures.items() if why == CRASHED)
            cells = [rest[0], f"{peer[0]}, {peer[1]} iterations{crashes}", *rest[1:]]
        else:
            cells = _without_a_time(failures, own) if has_peer else ["-"] * 5
        print_row(samples, l1, f"{len(chosen.edges_):,}", tol, *own, *cells)


def large(variables: int = 50_000, samples: int = 200, l1: float = 0.235) -> None:
    x = samples_of_a_graph(samples, variables)
    model = lg.concord.Concord(l1)
    rise, (seconds, _) = with_peak_memory(lambda: timed(partial(model.fit, x)))
    assert model.summary_.status == "converged"
    np.testing.assert_allclose(_objective(model.omega_, x, l1), model.objective_, rtol=1e-10)
    print_heading("variables", "samples", "l1", "edges a variable", "form", "seconds", "peak GB")
    degree, peak = model.omega_.nnz / variables - 1, (rise + x.nbytes) / 1e9
    print_row(f"{variables:,}", samples, l1, degree, model.summary_.method, seconds, peak)
