"""The time to get within 1e-6 of a linear model's optimum, beside every peer's solvers.

Each solver runs at the loosest tolerance that gets there. Every time includes the conversion of the
input, and the objective is worked out here from the weights.
"""

import contextlib
import functools
import io
import os
import statistics
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import longgrain as lg
from harness import in_child, print_heading, print_row, settle, timed, with_peak_memory
from longgrain import _core
from sparse_problems import Problem, text_like

Weights = NDArray[np.float64]
Fit = Callable[[Problem, float], Weights]

# Apart from the venv, where the tests have the one-core LIBLINEAR under the same module name.
MULTICORE = Path(__file__).parents[1] / "build" / "liblinear-multicore"

GOAL = 1e-6
TOLERANCES = [10 ** (-half / 2) for half in range(21)]
REPEATS = 3
OURS = "longgrain"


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
    """With only the peers that are fastest on the smaller problem, as the rest take hours."""
    _heading()
    _race(f"{rows:,} rows", text_like(rows), only=("liblinear-multicore dual", "cyanure auto"))


def memory() -> None:
    X, y = problem = text_like()
    print_heading("loss", "X, MiB", "added by training, MiB")
    for loss in "logistic", "hinge":
        _ours(loss, None, (X[:100], y[:100]), GOAL)  # Loads the code.
        added, _ = with_peak_memory(functools.partial(_ours, loss, None, problem, GOAL))
        print_row(loss, (X.data.nbytes + X.indices.nbytes) / 2**20, added / 2**20)


def _heading() -> None:
    print_heading("problem", "loss", "solver", "tolerance", "seconds", "times ours")


def _race(title: str, problem: Problem, only: tuple[str, ...] = ()) -> None:
    for loss in "logistic", "hinge":
        optimum = _objective(problem, loss, _ours(loss, None, problem, GOAL / 30))
        best_peer = np.inf
        ours = np.nan
        for name, fit in _solvers(loss).items():
            if only and not name.startswith((OURS, *only)):
                continue
            # A peer that takes twice as long as the best so far cannot change the result.
            patience = 600 if best_peer == np.inf else 2 * best_peer + 0.2
            timing = _time_to_goal(fit, problem, loss, optimum, patience, repeat_under=best_peer)
            if timing is None:
                print_row(title, loss, name, "", f"over {patience:.3g}", "")
                continue
            if name == OURS:
                ours = timing.seconds
            elif not name.startswith(OURS):
                best_peer = min(best_peer, timing.seconds)
            print_row(title, loss, name, f"{timing.tol:.0e}", timing.seconds, timing.seconds / ours)


def _time_to_goal(
    fit: Fit, problem: Problem, loss: str, optimum: float, patience: float, repeat_under: float
) -> Timing | None:
    def attempt(tol: float) -> tuple[float, float]:
        warnings.simplefilter("ignore")
        fit((problem[0][:200], problem[1][:200]), 0.1)  # Loads and compiles the code.
        settle()
        seconds, weights = timed(lambda: fit(problem, tol))
        return seconds, _objective(problem, loss, weights) / optimum - 1

    @functools.cache
    def outcome(rung: int) -> tuple[float, float] | None:
        return in_child(functools.partial(attempt, TOLERANCES[rung]), patience + 3)

    # Bisects for the first rung that does not stop short.
    loose, tight = -1, len(TOLERANCES) - 1
    while tight - loose > 1:
        rung = (loose + tight) // 2
        result = outcome(rung)
        if result is None or result[1] <= GOAL:
            tight = rung
        elif result[0] > patience:
            return None
        else:
            loose = rung
    result = outcome(tight)
    if result is None or result[1] > GOAL:
        return None
    times = [result[0]]
    while len(times) < REPEATS and min(times) < min(1.3 * repeat_under, 10):
        outcome.cache_clear()
        times.append((outcome(tight) or (patience, 0))[0])
    return Timing(statistics.median(times), TOLERANCES[tight])


def _objective(problem: Problem, loss: str, weights: Weights) -> float:
    margins = problem[1] * (problem[0] @ weights)
    losses = np.logaddexp(0, -margins) if loss == "logistic" else np.maximum(1 - margins, 0)
    return float(losses.sum() + np.square(weights).sum() / 2)


def _solvers(loss: str) -> dict[str, Fit]:
    """The likely winners come first, so that the others are stopped sooner."""
    solvers: dict[str, Fit] = {
        OURS: functools.partial(_ours, loss, None),
        f"{OURS}, one thread": functools.partial(_ours, loss, 1),
        "liblinear-multicore dual": functools.partial(_liblinear, 7 if loss == "logistic" else 3),
    }
    if loss == "hinge":  # The other solvers take smooth losses only.
        return solvers | {"scikit-learn dual": functools.partial(_scikit_learn, "hinge")}
    solvers["liblinear-multicore primal"] = functools.partial(_liblinear, 0)
    for name in "auto", "miso":
        solvers[f"cyanure {name}"] = functools.partial(_cyanure, name)
    for name in "dual", "lbfgs", "newton-cg", "newton-cholesky", "liblinear", "saga", "sag":
        solvers[f"scikit-learn {name}"] = functools.partial(_scikit_learn, name)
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
