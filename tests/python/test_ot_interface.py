"""The rules that every call follows: array forms, options, errors, threads and signals."""

import doctest
import multiprocessing
import pickle
import signal
import subprocess
import sys
import textwrap
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import longgrain as lg
from longgrain import _core
from transport_checks import assert_optimal, linear_program_value
from transport_problems import random_problem

COST = np.array([[4, 1, 3], [2, 0, 5], [3, 2, 2], [1, 7, 6]])


def run_python(program, **options):
    command = [sys.executable, "-c", textwrap.dedent(program)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)


def unaligned(matrix):
    return np.frombuffer(b"\0" + matrix.astype(float).tobytes(), offset=1).reshape(matrix.shape)


def read_only(matrix):
    matrix = matrix.astype(float)
    matrix.flags.writeable = False
    return matrix


FORMS = {
    **{
        dtype: lambda c, dtype=dtype: c.astype(dtype)
        for dtype in ("u1", "i8", "f2", "f4", "g", ">f8")
    },
    "lists": lambda c: c.tolist(),
    "fractions": lambda c: np.vectorize(Fraction)(c),
    "fortran": lambda c: np.asfortranarray(c, float),
    "reversed": lambda c: c[::-1, ::-1].astype(float)[::-1, ::-1],
    "reversed rows": lambda c: c[::-1].astype(float)[::-1],
    "every other": lambda c: np.kron(c, np.ones((2, 2)))[::2, ::2],
    "padded rows": lambda c: np.pad(c.astype(float), 2, constant_values=np.nan)[2:-2, 2:-2],
    "record field": lambda c: np.rec.fromarrays([c.astype("f4"), c.astype("f8")])["f1"],
    "unaligned": unaligned,
    "read-only": read_only,
    "frame": pd.DataFrame,
    "nullable frame": lambda c: pd.DataFrame(c, dtype="Int64"),
}


@pytest.mark.parametrize("form", FORMS)
def test_any_form_of_matrix_gives_the_same_answer(form):
    cost = FORMS[form](COST)
    result = lg.ot.solve(cost)
    assert_optimal(result, COST)
    assert result.value == pytest.approx(linear_program_value(COST))
    np.testing.assert_array_equal(np.asarray(cost, float), COST)


@pytest.mark.parametrize(
    "form", [list, tuple, pd.Series, np.uint8, np.c_.__getitem__, lambda a: np.repeat(a, 3)[::3]]
)
def test_any_form_of_weights_gives_the_same_answer(form):
    a, b = np.array([1.0, 2, 3, 4]), np.array([5.0, 0, 5])
    assert lg.ot.solve(COST, form(a), form(b)).value == linear_program_value(COST, a, b)


@pytest.mark.parametrize("form", [sparse.coo_array, sparse.csr_matrix, sparse.csc_array])
def test_a_sparse_cost_forbids_absent_pairs_and_allows_stored_zeros(form):
    cost = form(sparse.coo_array(([9, 0, 5], ([0, 0, 1], [0, 1, 0]))))
    assert lg.ot.solve(cost).value == 2.5


def test_masked_costs_are_forbidden_and_masked_weights_refused():
    assert lg.ot.solve(np.ma.masked_equal([[0, 1], [1, 0]], 0)).value == 1
    with pytest.raises(ValueError, match=r"a\[1\] is masked"):
        lg.ot.solve(np.eye(2), np.ma.masked_array([1, 1], [0, 1]), [1, 1])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("order", "CF")
def test_a_contiguous_matrix_is_not_copied(dtype, order):
    cost = np.random.default_rng(0).random((1000, 1100)).astype(dtype, order=order)
    lg.ot.solve(COST)
    tracemalloc.start()
    lg.ot.solve(cost)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < cost.nbytes / 20


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"cost": [1, 2]}, r"cost has shape \(2,\), but must be a matrix"),
        ({"cost": np.ones((0, 3))}, "at least one row and one column"),
        ({"cost": [[1, 2], [3]]}, "cost is not a rectangular array"),
        ({"cost": [[1j]]}, "cost has dtype complex128"),
        ({"cost": [["1"]]}, "cost has dtype <U1"),
        ({"cost": [[1, None]]}, r"cost\[0, 1\] is None"),
        ({"cost": None}, "cost is None"),
        ({"a": [1, 1]}, "a has 2 weights, but cost has 4 rows"),
        ({"b": np.ones((3, 3))}, r"b has shape \(3, 3\)"),
        ({"b": []}, r"b has shape \(0,\)"),
        ({"a": [1, 1, 1, 1]}, "left out is uniform with total 1"),
        ({"method": "simplex"}, "method is 'simplex', but must be"),
        ({"device": "gpu"}, "device is 'gpu', but must be 'cpu', 'cuda' or 'cuda:N'"),
        ({"threads": 0}, "threads is 0, but must be from 1 to 1024"),
        ({"threads": 1.5}, "threads is 1.5, but must be a whole number"),
        ({"tol": -1}, "tol is -1"),
        ({"tol": "tight"}, "tol is 'tight'"),
        ({"max_iter": -1}, "max_iter is -1"),
        ({"time_limit": float("nan")}, "time_limit is nan"),
        ({"warm_start": 3}, "must be an earlier result"),
        ({"warm_start": ([0] * 3, [0] * 3)}, "warm_start has 3 entries in u"),
        ({"warm_start": ([0] * 4, [0, np.nan, 0])}, r"v\[1\] is nan"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        lg.ot.solve(**{"cost": COST, **arguments})


@pytest.mark.parametrize("dtype", [np.float64, np.int32])
def test_a_job_that_cannot_fit_is_refused_with_its_size(dtype):
    with pytest.raises(MemoryError, match=r"copy of cost needs 7450\.58 GiB.*read in place"):
        lg.ot.solve(np.broadcast_to(dtype(1), (10**6, 10**6)))


def test_dense_splitting_is_refused_under_a_memory_cap():
    ran = run_python("""
        import resource, numpy as np, longgrain as lg
        cost = np.zeros((6000, 6000))
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 2**27, used + 2**27))
        lg.ot.solve(cost, method="drot-dense", threads=1)
    """)
    assert "MemoryError: the dense plan of method 'drot-dense' needs 0.27 GiB" in ran.stderr


def test_the_result_describes_the_solve_and_pickles():
    result = pickle.loads(pickle.dumps(lg.ot.solve(COST, max_iter=1e6, device="cpu")))
    assert isinstance(result.plan, sparse.csr_array)
    assert result.plan.shape == (4, 3)
    summary = result.summary
    assert (summary.status, summary.method, summary.device) == ("optimal", "exact", "cpu")
    assert (f"{summary.status}", summary.threads) == ("optimal", 1)
    assert summary.seconds > 0


def test_an_infeasible_error_pickles():
    with pytest.raises(lg.ot.InfeasibleError) as raised:
        lg.ot.solve([[np.inf], [0]])
    assert pickle.loads(pickle.dumps(raised.value)).rows == [0]


@pytest.mark.parametrize("trailing", [(), (3,), (2, 4), (0,)])
def test_apply_is_the_barycentric_map(trailing):
    cost, a, b = random_problem(0, 12, 17, "uniform", "zeros")
    targets = np.random.default_rng(0).random((17, *trailing))
    result = lg.ot.solve(cost, a, b)
    mapped = result.apply(targets)
    expected = np.tensordot(result.plan.toarray()[a > 0] / a[a > 0, None], targets, 1)
    np.testing.assert_allclose(mapped[a > 0], expected)
    assert np.isnan(mapped[a == 0]).all()
    with pytest.raises(ValueError, match="17 columns"):
        result.apply(targets[1:])


@pytest.mark.parametrize("metric", ["sqeuclidean", "euclidean", "cityblock", "chebyshev", "cosine"])
def test_points_equal_their_cost_matrix(metric):
    x, y = np.random.default_rng(0).normal(size=(2, 40, 3))
    assert_optimal(lg.ot.solve_points(x, y[:30], metric=metric), cdist(x, y[:30], metric))


def test_the_losses_of_arrays_are_plain_numbers():
    assert lg.ot.loss([0, 4], [1, 7]) == 5
    assert lg.ot.loss([[0, 4], [0, 0]], [[1], [2]], batched=True).tolist() == [5, 4]
    assert lg.ot.cost_loss([[[3]], [[1, 2], [2, 1]]]).tolist() == [3, 1]


def test_bad_options_of_pair_are_named():
    with pytest.raises(ValueError, match="mass is set"):
        lg.ot.pair([0], [0], mass=0.5)
    with pytest.raises(ValueError, match="generator is 'seed'"):
        lg.ot.pair([0], [0, 1], generator="seed")


def test_grids_may_differ_in_shape():
    a, b = np.zeros((2, 3, 4)), np.zeros((5, 1, 2))
    a[1, 2, 3] = b[4, 0, 1] = 2
    result = lg.ot.solve_grid(a, b, metric="cityblock")
    assert (result.value, result.plan[23, 9]) == (14, 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lg.ot.solve_points([[0, 0]], [[0]]), "x has 2 coordinates and y has 1"),
        (lambda: lg.ot.solve_points([0], [1, np.nan]), r"y\[1\] is nan"),
        (lambda: lg.ot.solve_points([1e200], [0]), "do not fit float64"),
        (lambda: lg.ot.solve_points([1], [1], metric="l2"), "metric is 'l2'"),
        (lambda: lg.ot.solve_points([1, 0], [1], metric="cosine"), r"x\[1\] is all zeros"),
        (lambda: lg.ot.solve_grid([[1, -1]], [[0, 0]]), r"a\[0, 1\] is -1"),
        (lambda: lg.ot.solve_grid([[1]], [1]), "a has 2 axes and b has 1"),
    ],
)
def test_bad_points_and_grids_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("name", ["reference", "baseline", "avx2", "avx512"])
@pytest.mark.parametrize("method", ["auto", "drot", "drot-dense"])
def test_each_instruction_set_solves(monkeypatch, name, method):
    problem = random_problem(0, 331, 347, "plane", "random")
    expected = lg.ot.solve(*problem).value
    monkeypatch.setenv("LONGGRAIN_SIMD", name)
    try:
        assert _core.instruction_set() == name
    except ValueError:
        pytest.skip(f"this CPU lacks {name}")
    result = lg.ot.solve(*problem, method=method, tol=None if method == "auto" else 1e-2)
    assert result.value == pytest.approx(expected, rel=1e-12, abs=result.gap)


def test_an_unknown_instruction_set_is_refused(monkeypatch):
    monkeypatch.setenv("LONGGRAIN_SIMD", "mmx")
    with pytest.raises(ValueError, match=r"'mmx'.*baseline"):
        lg.ot.solve(COST)


def endless_solve(**options):
    problem = random_problem(0, 1500, 1500, "uniform", "random")
    return lg.ot.solve(*problem, method="drot-dense", tol=0, time_limit=60, **options)


class Enough(Exception):
    pass


def test_progress_is_reported_and_its_exception_stops_the_solve():
    reports = []

    def watch(progress):
        reports.append(progress)
        if progress.iterations > 0:
            raise Enough

    with pytest.raises(Enough):
        endless_solve(progress=watch)
    assert reports[-1].stage == "splitting"
    assert reports[-1].seconds > reports[0].seconds


def test_ctrl_c_stops_a_solve_that_has_let_go_of_the_gil():
    solving = threading.Event()

    def interrupt():
        solving.wait()
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    reports = []
    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        endless_solve(progress=lambda report: (reports.append(report), solving.set()))
    assert len(reports) < 100


def test_a_signal_handler_runs_during_a_solve_with_no_callback():
    ran = run_python("""
        import signal, numpy as np, longgrain as lg
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        cost, solve = np.random.rand(1500, 1500), lg.ot.solve
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        solve(cost, method="drot-dense", tol=0, max_iter=10**12)
    """)
    assert ran.stderr.endswith("KeyboardInterrupt\n")


def threaded_value(seed):
    return lg.ot.solve(*random_problem(seed, 500, 500, "plane", "random"), threads=2).value


def test_solves_run_from_many_threads_and_after_a_fork():
    expected = [threaded_value(seed) for seed in range(6)]
    with ThreadPoolExecutor(6) as threads:
        assert list(threads.map(threaded_value, range(6))) == expected
    with multiprocessing.get_context("fork").Pool(2) as processes:
        assert processes.map_async(threaded_value, range(6)).get(120) == expected


def test_threads_default_to_the_affinity_mask():
    ran = run_python("""
        import os, numpy as np, longgrain as lg
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        print(lg.ot.solve(np.random.rand(900, 900)).summary.threads)
    """)
    assert ran.stdout == "1\n"


def test_importing_loads_nothing_heavy():
    ran = run_python("""
        import sys, longgrain as lg
        heavy = {"numpy", "scipy", "typer", "rich", "matplotlib", "PIL", "torch", "sklearn"}
        print(heavy & set(sys.modules), end=" ")
        lg.ot.solve([[1]]), lg.ot.cost_loss([[1]]), lg.ot.pair([0, 1], [3, 0]), dir(lg.ot)
        print(heavy & set(sys.modules))
    """)
    assert ran.stdout == "set() {'numpy'}\n"


@pytest.mark.parametrize("function", ["solve", "solve_batch", "solve_points", "loss", "pair"])
def test_docstring_examples(function):
    failed, attempted = doctest.testmod(sys.modules[getattr(lg.ot, function).__module__])
    assert (failed, attempted > 0) == (0, True)


def test_large_sets_are_paired_with_no_matrix(monkeypatch):
    monkeypatch.setattr("longgrain.ot._pair._solve_by_products", None)
    rng = np.random.default_rng(0)
    x = rng.integers(40, size=(2100, 2))  # Many are equal, and still get a partner each.
    y = rng.permutation(x) + 1e6
    i, j = lg.ot.pair(x, y)
    assert sorted(j) == i.tolist()
    np.testing.assert_array_equal(y[j] - x, 1e6)


@pytest.mark.parametrize("metric", [None, 2, "manhatten"])
def test_a_grid_refuses_an_unknown_metric(metric):
    with pytest.raises(ValueError, match="metric is"):
        lg.ot.solve_grid([1, 0], [0, 1], metric=metric)
