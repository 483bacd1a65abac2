"""CuPy's and JAX's own arrays on a GPU."""

import os

import numpy as np
import pytest

import longgrain as lg

pytestmark = pytest.mark.usefixtures("gpu")


@pytest.fixture(params=["cupy", "jax.numpy"])
def library(request):
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # Or JAX takes most of the GPU.
    return pytest.importorskip(request.param)


def random(*shape):
    return np.random.default_rng(shape).random(shape, dtype=np.float32)


@pytest.mark.parametrize(
    "view",
    [
        lambda cost: cost,
        lambda cost: cost.T,
        lambda cost: cost[::-2, 1::3],
        lambda cost: cost.astype("float16"),
        lambda cost: (100 * cost).astype("int32"),
    ],
)
def test_any_view_and_dtype(library, view):
    cost = random(40, 30)
    result, expected = lg.ot.solve(view(library.asarray(cost))), lg.ot.solve(view(cost))
    assert result.summary.device == "cuda:0"
    assert result.value == pytest.approx(expected.value, rel=1e-12)


def test_weights_points_and_batches(library):
    x, y, a = random(30, 8), random(20, 8), random(30)
    a /= a.sum()
    result = lg.ot.solve_points(*map(library.asarray, (x, y, a)))
    assert result.summary.device == "cuda:0"
    assert result.value == pytest.approx(lg.ot.solve_points(x, y, a).value, rel=1e-6)
    costs = random(3, 9, 9)
    for ours, cost in zip(lg.ot.solve_batch(library.asarray(costs)), costs, strict=True):
        assert ours.summary.device == "cuda:0"
        assert ours.value == pytest.approx(lg.ot.solve(cost).value, rel=1e-12)


def test_the_cpu_gets_a_copy(library):
    cost = random(7, 5)
    result = lg.ot.solve(library.asarray(cost), device="cpu")
    assert (result.summary.device, result.value) == ("cpu", lg.ot.solve(cost).value)


def test_work_that_is_pending_on_a_stream_of_cupy():
    cupy = pytest.importorskip("cupy")
    cost = cupy.asarray(random(50, 40))
    late, busy = cupy.full_like(cost, np.nan), cupy.zeros((4096, 4096))
    expected = lg.ot.solve(cost)
    with cupy.cuda.Stream(non_blocking=True):
        for _ in range(20):
            busy @ busy
        late[...] = cost
        assert lg.ot.solve(late).value == expected.value
