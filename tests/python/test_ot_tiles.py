"""Transport between points in many dimensions with no cost matrix, against the same with one."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import cython_blas
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_info, threadpool_limits

import longgrain as lg
from longgrain._blas import _integer_bytes, blas_for
from longgrain.ot._distances import METRICS
from longgrain.ot._point_costs import PointCosts
from regularised_checks import Terms, check_regularised
from transport_checks import assert_certified, assert_optimal
from transport_problems import WEIGHTS


def with_outlier(rng, size):
    points = rng.normal(size=size)
    points[0] *= 1e4
    return points


SHAPES = {
    "gaussian": lambda rng, size: rng.normal(size=size),
    "far": lambda rng, size: rng.normal(size=size) * 0.3 + rng.normal(size=size[1]) * 1e3,
    "binary": lambda rng, size: rng.integers(1, 3, size).astype(float),
    "plane": lambda rng, size: rng.normal(size=(size[0], 2)) @ rng.normal(size=(2, size[1])),
    "tight clusters": lambda rng, size: (
        rng.normal(size=(3, size[1]))[rng.integers(3, size=size[0])] + rng.normal(size=size) * 1e-5
    ),
    "outlier": with_outlier,
    "tiny": lambda rng, size: rng.normal(size=size) * 1e-30,
    "huge": lambda rng, size: rng.normal(size=size) * 1e30,
}


@st.composite
def problems(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    dimensions, shape = draw(st.sampled_from([11, 17, 40, 130])), st.sampled_from(list(SHAPES))
    x, y = (SHAPES[draw(shape)](rng, (draw(st.integers(1, 600)), dimensions)) for _ in "xy")
    a, b = (WEIGHTS[draw(st.sampled_from(list(WEIGHTS)))](rng, len(side)) for side in (x, y))
    b[draw(st.sampled_from([len(b), 1 + len(b) // 3])) :] = 0
    b[0] += b.sum() == 0
    return x, y, a / a.sum(), b / b.sum(), draw(st.sampled_from(METRICS))


@settings(max_examples=120, deadline=None, derandomize=True)
@given(problems())
def test_the_optimum_is_that_of_the_whole_matrix(problem):
    x, y, a, b, metric = problem
    result, cost = lg.ot.solve(PointCosts(x, y, metric), a, b), cdist(x, y, metric)
    if metric == "cosine":  # SciPy's cosine has an absolute error, so it cannot check a proof.
        assert result.value == pytest.approx(lg.ot.solve(cost, a, b).value, abs=1e-12)
    else:
        assert_optimal(result, cost, a, b)


@pytest.mark.parametrize("metric", ["sqeuclidean", "euclidean", "cityblock", "chebyshev"])
@pytest.mark.parametrize("mass", [None, 0.6])
@pytest.mark.parametrize(("quadratic", "group"), [(0, 0), (300, 0), (0, 0.3), (30, 0.1)])
def test_regularised_and_partial_transport_and_warm_starts(metric, mass, quadratic, group):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(200, 20)), rng.normal(1, size=(450, 20))
    a, b = WEIGHTS["zeros"](rng, 200), WEIGHTS["random"](rng, 450)
    a, b, terms = a / a.sum(), b / b.sum(), Terms(quadratic, group, rng.integers(3, size=200))
    result = None
    for _ in range(2):
        options = {"reg": terms.reg(), "mass": mass, "warm_start": result}
        result = lg.ot.solve(PointCosts(x, y, metric), a, b, **options)
        check_regularised(result, cdist(x, y, metric), a, b, terms, mass)


@pytest.mark.parametrize("options", [{"max_iter": 10}, {"time_limit": 0}])
def test_a_solve_cut_short_is_feasible_with_a_true_gap(options):
    x, y = np.random.default_rng(1).normal(size=(2, 1100, 24))
    with pytest.warns(lg.ConvergenceWarning):
        result = lg.ot.solve(PointCosts(x, y, "sqeuclidean"), **options)
    assert_certified(result, cdist(x, y, "sqeuclidean"))


def test_threads_that_solve_at_once_get_the_optimum():
    x, y = np.random.default_rng(2).normal(size=(2, 1500, 32))
    expected = lg.ot.solve(cdist(x, y, "sqeuclidean")).value
    with ThreadPoolExecutor(3) as pool:
        results = pool.map(
            lambda n: lg.ot.solve(PointCosts(x, y, "sqeuclidean"), threads=n), [1, 2, 3]
        )
    assert [result.value for result in results] == pytest.approx([expected] * 3, rel=1e-12)


def blas_threads():
    """Those of all the libraries together, since NumPy and SciPy may each have their own."""
    return sum(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")


@pytest.fixture
def usual_threads():
    with threadpool_limits(1, "blas"):
        fewest = blas_threads()
    with threadpool_limits(2, "blas"):
        if blas_threads() == fewest:
            pytest.skip("this BLAS has no threads to control")
        yield blas_threads()


def test_blas_is_held_back_until_the_last_solve_ends(usual_threads):
    first, second = blas_for(64), blas_for(64)
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    assert blas_threads() < usual_threads
    second.__exit__(None, None, None)
    assert blas_threads() == usual_threads
    with blas_for(2), blas_for(64, "cityblock"):
        assert blas_threads() == usual_threads


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_forked_during_a_solve_has_its_blas_threads_and_can_solve(usual_threads):
    x, y = np.random.default_rng(3).normal(size=(2, 200, 32))
    expected = lg.ot.solve(cdist(x, y, "sqeuclidean")).value
    steps = threading.Barrier(2)

    def hold():
        with blas_for(64):
            steps.wait()
            steps.wait()

    thread = threading.Thread(target=hold)
    thread.start()
    steps.wait()
    if (child := os.fork()) == 0:
        is_right = False
        try:
            value = lg.ot.solve(PointCosts(x, y, "sqeuclidean")).value
            is_right = value == pytest.approx(expected) and blas_threads() == usual_threads
        finally:
            os._exit(0 if is_right else 1)
    steps.wait()
    thread.join()
    assert os.waitpid(child, 0)[1] == 0


def test_the_integer_width_is_read_from_the_signature():
    assert _integer_bytes(cython_blas.__pyx_capi__["sgemm"]) in (4, 8)
    assert _integer_bytes('"void (char *, char *, int64_t *, int64_t *)"') == 8
    assert _integer_bytes('"void (char *, char *, unheard_of *)"') is None


def test_few_dimensions_load_no_blas():
    program = (
        "import sys; from longgrain._blas import blas_for\n"
        "with blas_for(3): assert 'scipy.linalg' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
