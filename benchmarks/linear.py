"""The time to get within 1e-6 of a linear model's optimum, beside every peer's solvers.

Each solver runs at the loosest tolerance that gets there. Every time includes the conversion of the
input, and the objective is worked out here from the weights.
"""

import contextlib
import importlib
import io
import os
import statistics
import sys
import warnings
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import longgrain as lg
from harness import in_child, print_heading, print_row, settle, timed, with_peak_memory
from longgrain import _core
from sparse_problems import Problem, text_like

Weights = NDArray[np.float64]
Outcome = tuple[float, float]  # The seconds, and the relative error.
Fit = Callable[[Problem, float], Weights]

# Apart from the venv, where the tests have the one-core LIBLINEAR under the same module name.
MULTICORE = Path(__file__).parents[1] / "build" / "liblinear-multicore"

GOAL = 1e-6
TOLERANCES = [10 ** (2 - half / 2) for half in range(25)]
REPEATS = 3
LOADING = 1.5  # Seconds that a run may take beyond its fit.
OURS = "longgrain"


class Solver(NamedTuple):
    fit: Fit
    first_tol: float  # Where the search for its loosest tolerance starts.


class Timing(NamedTuple):
    seconds: float
    tol: float


def speed(rows: int = 400_000) -> None:
    _heading()
    _race(f"{rows:,} rows", text_like(rows))
    a9a = Path(os.environ.get("LONGGRAIN_DATA", ""), "svmlight", "a9a")
    if a9a.exists():
        _race("a9a", lg.io.read_svmlight(a9a))


def large(rows: int = 4_000_000) -> None:
    """With one peer, which is among the fastest on the smaller problem. All would take hours."""
    _heading()
    _race(f"{rows:,} rows", text_like(rows), only=(OURS, "liblinear-multicore dual"))


def memory() -> None:
    X, y = problem = text_like()
    print_heading("loss", "X, MiB", "added by training, MiB")
    for loss in "logistic", "hinge":
        _ours(loss, None, (X[:100], y[:100]), GOAL)  # Loads the code.
        added, _ = with_peak_memory(partial(_ours, loss, None, problem, GOAL))
        print_row(loss, (X.data.nbytes + X.indices.nbytes) / 2**20, added / 2**20)


def _heading() -> None:
    print_heading("problem", "loss", "solver", "tolerance", "seconds", "times ours")


def _race(title: str, problem: Problem, only: tuple[str, ...] = ()) -> None:
    # Imports and compiles the peers once, so that each run's process has them. No thread starts.
    few = problem[0][:200], problem[1][:200]
    _liblinear(7, few, 0.1)
    _scikit_learn("dual", few, 0.1)
    importlib.import_module("cyanure.estimators")
    for loss in "logistic", "hinge":
        optimum = _objective(problem, loss, _ours(loss, None, problem, GOAL / 30))
        best_peer = np.inf
        ours = np.nan
        for name, solver in _solvers(loss, problem[0].shape[1]).items():
            if only and name not in only:
                continue
            # A peer that is far slower than the best so far cannot change the result.
            patience = min(600, 1.5 * best_peer + 0.2)
            timing = _time_to_goal(solver, problem, loss, optimum, patience, best_peer)
            if isinstance(timing, str):
                print_row(title, loss, name, "", timing, "")
                continue
            if name == OURS:
                ours = timing.seconds
            elif not name.startswith(OURS):
                best_peer = min(best_peer, timing.seconds)
            print_row(title, loss, name, f"{timing.tol:.0e}", timing.seconds, timing.seconds / ours)


def _time_to_goal(
    solver: Solver, problem: Problem, loss: str, optimum: float, patience: float, to_beat: float
) -> Timing | str:
    """The time, or why there is none."""

    def attempt(tol: float) -> Outcome:
        warnings.simplefilter("ignore")
        solver.fit((problem[0][:200], problem[1][:200]), 0.1)  # Loads and compiles the code.
        settle()
        seconds, weights = timed(lambda: solver.fit(problem, tol))
        return seconds, _objective(problem, loss, weights) / optimum - 1

    @cache
    def outcome(rung: int) -> Outcome | None:
        return in_child(partial(attempt, TOLERANCES[rung]), patience + LOADING)

    def stops_short(rung: int) -> bool:
        result = outcome(rung)
        return result is not None and result[1] > GOAL

    tight = round(-2 * np.log10(solver.first_tol / TOLERANCES[0]))
    while stops_short(tight) and tight + 1 < len(TOLERANCES):
        tight += 1
        if stuck := _capped_run(outcome(tight - 1), outcome(tight)):
            return f"stops {stuck[1]:.0e} short, after {stuck[0]:.3g}"
    while tight > 0 and not stops_short(tight - 1):
        tight -= 1
    result = outcome(tight)
    if result is None:
        return f"over {patience:.3g}, or failed"
    if result[1] > GOAL:
        return "stops short at every tolerance"
    times = [result[0]]
    while len(times) < REPEATS and min(times) < min(1.3 * to_beat, 5):
        outcome.cache_clear()
        times.append((outcome(tight) or (patience, 0))[0])
    return Timing(statistics.median(times), TOLERANCES[tight])


def _capped_run(looser: Outcome | None, tighter: Outcome | None) -> Outcome | None:
    """The tighter run, if it was long and gained little: the solver's own cap has ended both."""
    if looser and tighter and looser[0] > 60 and tighter[1] > max(GOAL, 0.8 * looser[1]):
        return tighter
    return None


def _objective(problem: Problem, loss: str, weights: Weights) -> float:
    margins = problem[1] * (problem[0] @ weights)
    losses = np.logaddexp(0, -margins) if loss == "logistic" else np.maximum(1 - margins, 0)
    return float(losses.sum() + np.square(weights).sum() / 2)


def _solvers(loss: str, features: int) -> dict[str, Solver]:
    """The likely winners come first, so that the others are stopped sooner."""
    hinge = loss == "hinge"
    dual_tol = 3e-4 if hinge else 1
    solvers = {
        OURS: Solver(partial(_ours, loss, None), 3e-6),
        f"{OURS}, one thread": Solver(partial(_ours, loss, 1), 3e-6),
        "liblinear-multicore dual": Solver(partial(_liblinear, 3 if hinge else 7), dual_tol),
        "scikit-learn dual": Solver(partial(_scikit_learn, "hinge" if hinge else "dual"), dual_tol),
    }
    if hinge:  # The other solvers take smooth losses only.
        return solvers
    solvers["liblinear-multicore primal"] = Solver(partial(_liblinear, 0), 1e-3)
    for name in "auto", "miso":
        solvers[f"cyanure {name}"] = Solver(partial(_cyanure, name), 1e-3)
    first_tols = {"lbfgs": 3e-5, "newton-cg": 3e-5, "liblinear": 1e-2, "saga": 0.1, "sag": 0.1}
    if features <= 10_000:  # It forms the Hessian.
        first_tols["newton-cholesky"] = 1e-4
    for name, tol in first_tols.items():
        solvers[f"scikit-learn {name}"] = Solver(partial(_scikit_learn, name), tol)
    return solvers


def _ours(loss: str, threads: int | None, problem: Problem, tol: float) -> Weights:
    options: dict[str, Any] = {"fit_intercept": False, "tol": tol, "threads": threads}
    if loss == "hinge":
        return np.ravel(lg.sgd.LinearSVC(loss="hinge", **options).fit(*problem).coef_)
    return np.ravel(lg.sgd.LogisticRegression(**options).fit(*problem).coef_)


def _liblinear(solver: int, problem: Problem, tol: float) -> Weights:
    import scipy.sparse

    sys.path.insert(0, str(MULTICORE))
    from liblinear import liblinearutil

    threads = "" if solver == 7 else f"-m {_core.available_cores()}"  # It has no parallel form.
    X, y = scipy.sparse.csr_matrix(problem[0]), problem[1]
    model = liblinearutil.train(y, X, f"-s {solver} -e {tol} -q {threads}")
    weights = np.zeros(X.shape[1])
    count = model.get_nr_feature()
    weights[:count] = np.ctypeslib.as_array(model.w, (count,))
    return weights * int(model.get_labels()[0])


def _cyanure(solver: str, problem: Problem, tol: float) -> Weights:
    import scipy.sparse
    from cyanure.estimators import Classifier

    model = Classifier(
        loss="logistic",
        lambda_1=1 / len(problem[1]),
        fit_intercept=False,
        solver=solver,
        tol=tol,
        max_iter=100_000,
        duality_gap_interval=2,
        n_threads=_core.available_cores(),
        verbose=False,
    )
    with contextlib.redirect_stdout(io.StringIO()):
        return np.ravel(model.fit(scipy.sparse.csr_matrix(problem[0]), problem[1]).coef_)


def _scikit_learn(solver: str, problem: Problem, tol: float) -> Weights:
    from sklearn.linear_model import LogisticRegression
    from sklearn.svm import LinearSVC

    options = {"fit_intercept": False, "tol": tol, "max_iter": 10**7, "random_state": 0}
    if solver == "hinge":
        model = LinearSVC(loss="hinge", **options)
    elif solver == "dual":
        model = LogisticRegression(solver="liblinear", dual=True, **options)
    else:
        model = LogisticRegression(solver=solver, **options)
    return np.ravel(model.fit(*problem).coef_)
