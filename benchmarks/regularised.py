"""GroupLasso beside POT's `sinkhorn_l1l2_gl`, and Quadratic beside `smooth_ot_dual` and regot."""

import warnings
from collections.abc import Callable
from functools import partial
from statistics import median

import numpy as np
import ot
import regot

import longgrain as lg
from families import Floats, Problem, made_feasible, make_problem, shifted_classes
from harness import Crashed, print_heading, print_row, settle, timed, within

CLASSES = 4
ROUNDS = 3
QUADRATIC_FAMILIES = ("far 2-D Gaussians", "128-D Gaussians", "pixel colours", "random costs")
REGOT_SOLVERS = sorted(
    name for name in dir(regot) if name.startswith("qrot_") and name != "qrot_result"
)
MARGINAL_ERROR = 1e-6  # |X 1 - a|_1 + |X' 1 - b|_1, of the plan that a solver's potentials give


def _race_group_lasso(dimensions: int, w: float, seed: int) -> tuple[float, ...]:
    (cost, a, b), labels = shifted_classes(dimensions, CLASSES, seed)

    def objective(plan: Floats) -> float:
        norms = sum(np.linalg.norm(plan[labels == k], axis=0).sum() for k in range(CLASSES))
        return float(np.vdot(cost, plan) + w * norms)

    ours = partial(lg.ot.solve, cost, a, b, reg=lg.ot.GroupLasso(w, labels))
    settle()
    runs = [timed(ours), timed(partial(ours, threads=1)), timed(partial(ours, tol=1e-3))]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Its inner Sinkhorn stops at its default cap, and says so.
        peer, plan = timed(partial(ot.da.sinkhorn_l1l2_gl, a, labels, b, cost, 1e-3, w))
    peer_value = objective(made_feasible(plan, a, b))
    values = [objective(made_feasible(result.plan.toarray(), a, b)) for _, result in runs]
    if max(values) > peer_value:
        raise RuntimeError(f"POT's objective is lower: {peer_value} against {values}")
    excess = 100 * (peer_value / values[0] - 1)
    return 1e3 * peer, excess, 1e3 * runs[0][0], *(peer / seconds for seconds, _ in runs)


def group_lasso() -> None:
    print(f"POT {ot.__version__}. Times are medians, in ms; so are the ratios.\n")
    titles = "POT", "its excess, %", "ours", "times faster", "on one thread", "at tol 1e-3"
    print_heading("dimensions", "w", *titles)
    for dimensions in (2, 32):
        for w in (1e-3, 1e-2):
            races = [_race_group_lasso(dimensions, w, seed) for seed in range(ROUNDS)]
            print_row(dimensions, w, *map(median, zip(*races, strict=True)))


def _marginal_error(plan: Floats, a: Floats, b: Floats) -> float:
    return float(abs(plan.sum(axis=1) - a).sum() + abs(plan.sum(axis=0) - b).sum())


def _time_ours(problem: Problem, w: float, error: float, threads: int | None = None) -> float:
    """Our plan is always feasible, so we are held to the error of the plan of our potentials."""
    cost, a, b = problem
    for tol in 10.0 ** -np.arange(4, 17):
        solve = partial(lg.ot.solve, cost, a, b, reg=lg.ot.Quadratic(w), tol=tol, threads=threads)
        result = solve()
        if _marginal_error(np.maximum(result.u[:, None] + result.v - cost, 0) / w, a, b) <= error:
            settle()
            return median(timed(solve)[0] for _ in range(ROUNDS))
    raise RuntimeError(f"no tol gives a marginal error of {error}")


def _time_peer(
    solve: Callable[[], Floats], problem: Problem, patience: float
) -> tuple[float, float] | None:
    """Its seconds and its marginal error, unless it outlasts `patience`. May raise `Crashed`."""

    def run() -> tuple[float, float]:
        warnings.simplefilter("ignore")
        seconds, plan = timed(solve)
        if seconds < 1:  # Short enough for a cold start to matter.
            seconds = min(seconds, timed(solve)[0])
        return seconds, _marginal_error(plan, *problem[1:])

    return within(run, patience)


def _fastest_of_regot(
    problem: Problem, w: float, patience: float
) -> tuple[tuple[str, float, float] | None, list[str]]:
    """The name, seconds and error of its fastest solver, and the names of those that crashed."""
    cost, a, b = np.asfortranarray(problem[0]), *problem[1:]
    tol = MARGINAL_ERROR / np.sqrt(len(a) + len(b))  # Its tol is on the Euclidean norm.
    best, crashed = None, []
    for name in sorted(REGOT_SOLVERS, key=lambda name: name != "qrot_grssn"):  # The usual winner.

        def solve(name: str = name) -> Floats:
            return np.asarray(getattr(regot, name)(cost, a, b, w, tol=tol, max_iter=10**6).plan)

        try:
            run = _time_peer(solve, problem, patience)
        except Crashed:
            crashed.append(name.removeprefix("qrot_"))
            continue
        if run and run[1] <= MARGINAL_ERROR and (best is None or run[0] < best[1]):
            best, patience = (
                (name.removeprefix("qrot_"), *run),
                3 * run[0] if run[0] < 1 else run[0],
            )
    return best, crashed


def _regot_cells(problem: Problem, w: float, patience: float, ours: float) -> list[object]:
    fastest, crashed = _fastest_of_regot(problem, w, patience)
    remark = f"; {', '.join(crashed)} crashed" if crashed else ""
    if fastest is None:
        return [f"none gets there in time{remark}", ""]
    name, seconds, _ = fastest
    return [f"{1e3 * seconds:,.0f} ({name}{remark})", seconds / ours]


def _pot_cells(problem: Problem, w: float, patience: float, ours: float) -> list[object]:
    cost, a, b = problem
    smooth = partial(ot.smooth.smooth_ot_dual, a, b, cost, w, stopThr=1e-15, numItermax=10**6)
    try:
        pot = _time_peer(smooth, problem, patience)
    except Crashed:
        return ["crashed", "", ""]
    if pot is None:
        return ["too slow", "", f"over {patience / ours:,.0f}"]
    # It cannot be asked for an error, so we are timed at the one that it reaches.
    return [1e3 * pot[0], f"{pot[1]:.0e}", pot[0] / _time_ours(problem, w, pot[1])]


def quadratic(n: int, families: tuple[str, ...] = QUADRATIC_FAMILIES) -> None:
    patience = n / 30
    print(f"POT {ot.__version__}, n = {n}. Times are in ms. Peers get {patience:.0f} s.\n")
    titles = "POT", "its error", "times faster", "regot", "times faster", "ours", "one thread"
    print_heading("family", "w", "pairs a row", *titles)
    for family in families:
        problem = cost, a, b = make_problem(family, n, 0)
        for w in (n / 1000, n / 10):
            pairs = lg.ot.solve(cost, a, b, reg=lg.ot.Quadratic(w), tol=1e-9).plan.nnz / n
            ours, serial = (
                _time_ours(problem, w, MARGINAL_ERROR, threads) for threads in (None, 1)
            )
            cells = _pot_cells(problem, w, patience, ours) + _regot_cells(
                problem, w, patience, ours
            )
            print_row(family, w, pairs, *cells, 1e3 * ours, 1e3 * serial)
