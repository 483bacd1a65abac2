"""POT's Sinkhorn variants beside our solvers, as approximations and on their own problem."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from math import isqrt
from statistics import median
from typing import TypeAlias

import numpy as np
import ot

import longgrain as lg
from families import FAMILIES, Floats, Problem, made_feasible, make_problem
from harness import print_heading, print_row, settle, timed

N = 1024
PATIENCE = 2.0  # Seconds, for one run of one variant.
MOST_ITERATIONS = 10**5
RELATIVE_ERROR = 1e-3
MARGINAL_ERROR = 1e-6
TAU = 1.0

Run: TypeAlias = Callable[[int], Floats]  # From a number of iterations to a plan.
Judge: TypeAlias = Callable[[Floats], bool]


def _balanced_variants(problem: Problem, eps: float) -> Iterator[tuple[str, Run]]:
    cost, a, b = problem
    # Taking out the minima keeps the plan, and lets the plain variant reach a smaller eps.
    cost = cost - cost.min(axis=1, keepdims=True)
    cost -= cost.min(axis=0)

    def run(method: str, iterations: int) -> Floats:
        budget: dict[str, float] = {"numItermax": iterations}
        if method == "sinkhorn_epsilon_scaling":  # It takes at least 35 stages.
            budget = {"numItermax": 35, "numInnerItermax": iterations, "epsilon0": 1.0}
        return np.asarray(ot.sinkhorn(a, b, cost, eps, method=method, stopThr=0, **budget))

    for method in ("sinkhorn", "sinkhorn_stabilized", "sinkhorn_epsilon_scaling", "sinkhorn_log"):
        yield method, partial(run, method)


def _unbalanced_variants(problem: Problem, eps: float) -> Iterator[tuple[str, Run]]:
    cost, a, b = problem

    def run(method: str, iterations: int) -> Floats:
        return np.asarray(
            ot.sinkhorn_unbalanced(a, b, cost, eps, TAU, method, numItermax=iterations, stopThr=0)
        )

    for method in ("sinkhorn_translation_invariant", "sinkhorn", "sinkhorn_stabilized"):
        yield method, partial(run, method)


def _attempt(run: Run, iterations: int, is_good: Judge) -> tuple[float, bool]:
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        seconds, plan = timed(partial(run, iterations))
        return seconds, bool(np.isfinite(plan).all()) and is_good(plan)


def _least_time(run: Run, is_good: Judge, patience: float) -> tuple[float, int] | None:
    """The seconds for the fewest iterations, to within a tenth, that give a good plan."""
    too_few, iterations = 0, 2
    while True:
        seconds, good = _attempt(run, iterations, is_good)
        if good:
            break
        if seconds > 0.8 * patience or iterations > MOST_ITERATIONS:
            return None
        too_few, iterations = iterations, int(iterations * min(8, 1.2 * patience / seconds)) + 1
    while iterations > 1.1 * too_few + 1:
        middle = max(too_few + 1, isqrt(too_few * iterations))
        middle_seconds, good = _attempt(run, middle, is_good)
        if good:
            seconds, iterations = middle_seconds, middle
        else:
            too_few = middle
    return min(seconds, _attempt(run, iterations, is_good)[0]), iterations


def _fastest(variants: Iterator[tuple[str, Run]], is_good: Judge) -> tuple[float, str] | None:
    best: tuple[float, str] | None = None
    for name, run in variants:
        found = _least_time(run, is_good, best[0] if best else PATIENCE)
        if found and (best is None or found[0] < best[0]):
            best = found[0], f"{name}, {found[1]} iterations"
    return best


def _median_time(work: Callable[[], object]) -> float:
    settle()
    return median(timed(work)[0] for _ in range(5))


def _print_race(
    labels: tuple[object, ...], peer: tuple[float, str] | None, ours: Callable[[int | None], object]
) -> None:
    own, serial = (_median_time(partial(ours, threads)) for threads in (None, 1))
    if peer is None:
        cells = ("none gets there", f"over {PATIENCE:g} s", f"over {PATIENCE / own:.0f}")
        print_row(*labels, *cells[:2], 1e3 * own, 1e3 * serial, cells[2])
    else:
        print_row(*labels, peer[1], 1e3 * peer[0], 1e3 * own, 1e3 * serial, peer[0] / own)


def _largest_useful_eps(problem: Problem, allowed: float) -> float:
    """On a grid of ratio 1.2, the largest eps whose converged plan costs no more than allowed."""
    eps = 0.1
    while lg.ot.solve(*problem, reg=lg.ot.Entropic(eps), tol=1e-5).cost > allowed:
        eps /= 1.2
    return eps


def _race_unregularised(family: str) -> None:
    problem = cost, a, b = make_problem(family, N, 0)
    allowed = (1 + RELATIVE_ERROR) * lg.ot.solve(*problem).value

    def solve(threads: int | None, method: str = "auto", tol: float = RELATIVE_ERROR) -> float:
        return lg.ot.solve(*problem, method=method, tol=tol, threads=threads).value

    if solve(None) > allowed:
        raise RuntimeError(f"{family}: our answer misses the tolerance")
    # `tol` is a proved gap, and of the value less the minima, so a looser one often gets there.
    settings = [
        partial(solve, method=method, tol=tol)
        for method in ("auto", "drot")
        for tol in RELATIVE_ERROR * 4.0 ** np.arange(5)
    ]
    good = [setting for setting in settings if setting(None) <= allowed]
    tuned = min(good, key=lambda setting: _median_time(partial(setting, None)))
    largest = _largest_useful_eps(problem, allowed)
    variants = (
        (f"{name}, eps {eps:.1e}", run)
        for eps in (largest, largest / 1.5, largest / 3)
        for name, run in _balanced_variants(problem, eps)
    )
    peer = _fastest(
        variants, lambda plan: bool(np.vdot(made_feasible(plan, a, b), cost) <= allowed)
    )
    _print_race((family, "tol=1e-3"), peer, solve)
    _print_race(("", "{method}, tol={tol:g}".format(**tuned.keywords)), peer, tuned)


def unregularised() -> None:
    print(
        f"POT {ot.__version__}, n = {N:,}. Time in ms to a feasible plan within {RELATIVE_ERROR:g} "
        "of the optimum. POT gets its best variant, eps and number of iterations; the search for "
        f"them and the rounding of its plan are not timed. One run may take {PATIENCE:g} s. "
        "We are timed with tol=1e-3, and with our own best setting.\n"
    )
    titles = ("POT's best", "POT", "ours", "one thread", "times faster")
    print_heading("family", "our setting", *titles)
    for family in FAMILIES:
        _race_unregularised(family)


def _race_entropic(family: str, eps: float, tau: float | None) -> None:
    problem = make_problem(family, N, 0)
    solve = partial(lg.ot.solve, *problem, reg=lg.ot.Entropic(eps), unbalanced=tau)
    optimum = np.asarray(solve(tol=1e-11).plan)

    def is_good(plan: Floats) -> bool:
        error = max(np.abs((plan - optimum).sum(axis=axis)).sum() for axis in (0, 1))
        return bool(error <= MARGINAL_ERROR * optimum.sum())

    # With penalties, tol bounds the step to the next marginals, and the optimum's may be further.
    tols = (MARGINAL_ERROR / 4**k for k in range(8))
    tol = next(tol for tol in tols if is_good(np.asarray(solve(tol=tol).plan)))
    variants = _balanced_variants if tau is None else _unbalanced_variants
    peer = _fastest(variants(problem, eps), is_good)
    _print_race((family, f"{eps:g}"), peer, lambda threads: solve(tol=tol, threads=threads).plan)


def entropic() -> None:
    print(
        f"POT {ot.__version__}, n = {N:,}. Time in ms to a dense plan whose marginals are within "
        f"{MARGINAL_ERROR:g} of the optimum's in the 1-norm. POT gets its best variant and number "
        f"of iterations. One run may take {PATIENCE:g} s."
    )
    for tau in (None, TAU):
        print("\nBalanced:\n" if tau is None else f"\nUnbalanced, tau = {tau:g}:\n")
        print_heading("family", "eps", "POT's best", "POT", "ours", "one thread", "times faster")
        for eps in (1e-2, 1e-3):
            for family in FAMILIES:
                _race_entropic(family, eps, tau)
