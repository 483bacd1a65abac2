"""Linear models on several threads, and beside other threads, forks and signals."""

import multiprocessing
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse

from linear_problems import objective
from longgrain import sgd


def text_like(rows, columns, per_row, common=0.0):
    rng = np.random.default_rng(0)
    column = (10 * (columns / 10) ** rng.random((rows, per_row)) - 10).astype(int)
    place = np.arange(rows).repeat(per_row), column.ravel()
    X = scipy.sparse.csr_array((rng.random(column.size) / np.sqrt(per_row), place), (rows, columns))
    score = X @ rng.standard_normal(columns)
    y = score - np.median(score) + 0.3 * rng.logistic(size=rows) > 0
    return scipy.sparse.hstack([X, np.full((rows, 1), common)], format="csr"), y


def correlated(rows, columns):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, 1)) * rng.choice([-1, 1], columns)
    X = (X + rng.standard_normal((rows, columns))) / np.sqrt(columns)
    return X, X[:, :9].sum(1) + 0.2 * rng.logistic(size=rows) > 0


PROBLEMS = {
    "a small model": lambda: text_like(12_000, 3000, 60),
    "a large model": lambda: text_like(12_000, 100_000, 60),
    "a feature in every row": lambda: text_like(12_000, 100_000, 60, common=1.0),
    "dense and correlated": lambda: correlated(4000, 150),
}


@pytest.mark.parametrize("name", PROBLEMS)
@pytest.mark.parametrize("solver", ["dual", "saga"])
def test_threads_prove_the_serial_optimum(name, solver):
    X, y = PROBLEMS[name]()
    serial = sgd.LogisticRegression(threads=1).fit(X, y)
    for threads, schedule in (2, "lock_free"), (6, "lock_free"), (2, "repeatable"):
        options = {"solver": solver, "threads": threads, "schedule": schedule}
        model = sgd.LogisticRegression(tol=1e-5, **options).fit(X, y)
        assert objective(model, X, y) == pytest.approx(serial.objective_, rel=1e-5)
        assert model.objective_ - model.gap_ <= serial.objective_ * (1 + 1e-12)


@pytest.mark.parametrize("name", ["a small model", "a large model"])
@pytest.mark.parametrize("solver", ["dual", "hogwild"])
def test_the_repeatable_schedule_is_parallel_and_repeats(name, solver):
    X, y = PROBLEMS[name]()
    options = {"solver": solver, "threads": 2, "schedule": "repeatable", "tol": 1e-2}
    first, again, other = (
        sgd.LogisticRegression(fit_intercept=False, random_state=seed, **options).fit(X, y)
        for seed in (1, 1, 2)
    )
    assert first.staleness_.most > 0
    assert np.array_equal(first.coef_, again.coef_)
    assert not np.array_equal(first.coef_, other.coef_)


def _least(_=None):
    return sgd.LogisticRegression(threads=2).fit(*text_like(4000, 1000, 30)).objective_


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning")
def test_fits_work_side_by_side_and_after_a_fork():
    with ThreadPoolExecutor(3) as pool:
        objectives = list(pool.map(_least, range(3)))
    with multiprocessing.get_context("fork").Pool(1) as pool:
        objectives.append(pool.apply_async(_least).get(60))
    assert objectives == pytest.approx([_least()] * 4, rel=2e-6)


@pytest.mark.parametrize("schedule", ["lock_free", "locked", "round_robin", "synchronous"])
def test_a_signal_ends_a_fit_that_would_go_on(schedule):
    X, y = text_like(4000, 1000, 30)
    options = {"solver": "hogwild", "tol": 0, "decay": 1, "max_iter": 10**9, "time_limit": 60}
    signal_soon = threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT))
    began = time.monotonic()
    signal_soon.start()
    with pytest.raises(KeyboardInterrupt):
        sgd.LogisticRegression(threads=2, schedule=schedule, **options).fit(X, y)
    assert time.monotonic() - began < 30


def test_the_conflict_measures_are_those_of_the_matrix():
    X, y = text_like(300, 100_000, 2)
    X = X[:, 30:]
    pattern = (X != 0).astype(int)
    conflicts = sgd.LogisticRegression().fit(X, y).conflicts_
    assert conflicts.largest_term == pattern.sum(1).max()
    assert conflicts.variable_share == pattern.sum(0).max() / 300
    overlapping = ((pattern @ pattern.T) != 0).sum(1).max() / 300
    assert overlapping <= conflicts.overlap_share < 2 * overlapping
