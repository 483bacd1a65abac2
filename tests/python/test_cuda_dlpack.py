"""Arrays that lie in the emulator's memory, and come in as CuPy's or JAX's would."""

import gc
import re
import weakref

import numpy as np
import pytest

import longgrain as lg
from cuda_emulator import BareArray, LibraryArray
from longgrain import _core
from transport_checks import assert_optimal

rng = np.random.default_rng(0)
COST, X, Y = 10 * rng.random((12, 10)), rng.normal(size=(2, 7, 2, 2)), rng.normal(size=(2, 7, 4))
VIEWS = {
    "whole": lambda cost: cost,
    "transposed": lambda cost: cost.T,
    "strided": lambda cost: cost[1::2, 1::3],
    "reversed": lambda cost: cost[::-1, ::-1],
    "repeated": lambda cost: np.lib.stride_tricks.as_strided(cost, (5, 10), (0, cost.itemsize)),
}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("view", VIEWS)
def test_any_strides(emulator, view, dtype):
    cost = emulator.array(COST.astype(dtype)).view(VIEWS[view])
    result = lg.ot.solve(cost)
    assert (result.summary.device, cost.copies) == ("cuda:0", 0)
    assert_optimal(result, cost.stored)


@pytest.mark.parametrize("dtype", [np.float16, np.int64, np.uint8, bool])
def test_its_own_library_converts_an_array(emulator, dtype):
    cost = emulator.array((COST // 3).astype(dtype))
    assert_optimal(lg.ot.solve(cost), cost.stored)
    assert cost.copies == 0


def test_the_host_converts_what_its_library_cannot(emulator):
    class Narrow(LibraryArray):
        def astype(self, dtype):
            return super().astype(np.float32)

    cost = emulator.array(COST.astype(int) + 2**30, kind=Narrow)
    result = lg.ot.solve(cost)
    assert (result.summary.device, cost.copies) == ("cuda:0", 1)
    assert_optimal(result, cost.stored)


def test_the_protocol_is_enough_and_the_array_is_given_back(emulator):
    cost = emulator.array(COST, kind=BareArray)
    result, stored = lg.ot.solve(cost), weakref.ref(cost.stored)
    assert_optimal(result, COST)
    assert (cost.streams, emulator.counters.last_stream) == ([1], 0)  # Both are the default stream.
    del cost
    gc.collect()
    assert stored() is None


@pytest.mark.parametrize(
    ("solve", "shapes"),
    [
        (lg.ot.solve, [(1200, 1100)]),
        (lambda cost: lg.pot.emd2([], [], cost), [(1200, 1100)]),
        (lg.ot.solve_batch, [(2, 100, 100)]),
        (lg.ot.solve_points, [(9, 4000), (7, 4000)]),
        (lambda x, y: lg.ot.pair(x, y, batched=True), [(3, 8, 30, 30)] * 2),
    ],
)
def test_no_matrix_and_no_points_cross(emulator, solve, shapes):
    arrays = [*map(emulator.array, map(np.random.default_rng(0).random, shapes))]
    solve(*arrays)
    crossed = emulator.counters.uploaded_bytes + emulator.counters.downloaded_bytes
    assert 0 < crossed < arrays[-1].stored.nbytes / 3
    assert not any(array.copies for array in arrays)


def test_a_batch_takes_the_launches_of_one_problem(emulator):
    def launches(count):
        x, y = map(emulator.array, np.random.default_rng(0).random((2, count, 6, 2)))
        emulator.reset()
        pairs = lg.ot.pair(x, y, batched=True)
        np.testing.assert_array_equal(pairs, lg.ot.pair(x.stored, y.stored, batched=True))
        return emulator.counters.launches

    assert launches(8) == launches(1) > 0


def test_batches_in_any_layout_and_any_mixture(emulator):
    stack = emulator.array(COST.reshape(5, 4, 6)).view(lambda costs: costs.transpose(1, 2, 0)[::-1])
    mixed = [emulator.array(COST.astype(np.float32)), COST]
    for costs, stored in ((stack, stack.stored), (mixed, [mixed[0].stored, COST])):
        for result, cost in zip(lg.ot.solve_batch(costs), stored, strict=True):
            assert result.summary.device == "cuda:0"
            assert_optimal(result, cost)


def test_weights_and_targets_may_lie_there_too(emulator):
    a, y = np.arange(12) / 66, rng.normal(size=10)
    result = lg.ot.solve(emulator.array(COST), emulator.array(a))
    np.testing.assert_allclose(result.apply(emulator.array(y)), lg.ot.solve(COST, a).apply(y))


def test_the_choice_of_device(emulator):
    def used(function, *arrays, **options):
        return function(*arrays, **options).summary.device

    cost, a = emulator.array(COST, 1), emulator.array(np.full(12, 1 / 12), 1)
    x, y = emulator.array(Y[0], 1), emulator.array(Y[1], 0)
    assert used(lg.ot.solve, cost) == used(lg.ot.solve, cost, device="cuda") == "cuda:1"
    assert used(lg.ot.solve, COST, a, device="cuda") == "cuda:1"
    assert used(lg.ot.solve_points, x, Y[1]) == "cuda:1"
    assert (cost.copies, x.copies) == (0, 0)
    assert used(lg.ot.solve, COST, a) == used(lg.ot.solve, cost, device="cpu") == "cpu"
    assert used(lg.ot.solve, cost, reg=lg.ot.Entropic(1)) == "cpu"
    assert used(lg.ot.solve_points, x, y) == used(lg.ot.solve_grid, cost, cost) == "cpu"
    with pytest.raises(ValueError, match="cost is on cuda:1, but device is 'cuda:0'"):
        lg.ot.solve(cost, device="cuda:0")


@pytest.mark.parametrize(
    ("shape", "device"), [((1025,), "cpu"), ((16385, 2), "cpu"), ((9,), "cuda:0")]
)
def test_large_clouds_in_few_dimensions_are_left_to_the_cpu(emulator, shape, device):
    x = np.random.default_rng(0).integers(5, size=shape).astype(float)
    result = lg.ot.solve_points(emulator.array(x), emulator.array(x + 1))
    assert result.summary.device == device
    assert result.value == pytest.approx(len(shape))


def test_points_whose_matrix_cannot_fit_refuse_weighted_l1(emulator):
    x = emulator.array(np.random.default_rng(0).random((200, 2)))
    emulator.controls.memory_bytes = 500_000
    with pytest.raises(MemoryError, match="WeightedL1 needs the matrix"):
        lg.ot.solve_points(x, x, reg=lg.ot.WeightedL1(1.0))


def test_arrays_on_a_gpu_that_cannot_be_used_go_through_the_host(emulator):
    cost = emulator.array(COST)
    emulator.controls.devices = 0
    result = lg.ot.solve(cost)
    assert result.summary.device == "cpu"
    assert_optimal(result, COST)
    with pytest.raises(ValueError, match="the number of GPUs is 0"):
        lg.ot.solve(cost, device="cuda")


def test_a_gpu_that_fails_its_check_is_left_with_a_warning(emulator):
    emulator.controls.devices, emulator.controls.wrong_answers = 8, 1
    cost = emulator.array(COST, 7)  # No other test has used it.
    with pytest.warns(UserWarning, match="solving on the CPU, since"):
        assert lg.ot.solve(cost).summary.device == "cpu"
    with pytest.raises(RuntimeError, match="cuda:7"):
        lg.ot.solve(cost, device="cuda")


def spoilt(array, place, value):
    array = array.copy()
    array[place] = value
    return array


@pytest.mark.parametrize(
    ("function", "arrays", "options"),
    [
        (lg.ot.solve, [spoilt(COST, (7, 3), np.nan)], {}),
        (lg.ot.solve, [spoilt(COST, (7, 3), -np.inf).astype(np.float32)], {}),
        (lg.ot.solve, [spoilt(COST, 4, np.inf)], {}),
        (lg.ot.solve, [COST[0]], {}),
        (lg.ot.solve, [COST[:0]], {}),
        (lg.ot.solve, [COST + 0j], {}),
        (lg.ot.solve, [COST, COST[0]], {}),
        (lg.ot.solve, [COST], {"method": "simplex"}),
        (lg.ot.solve, [COST], {"mass": 2}),
        (lg.ot.solve, [COST], {"unbalanced": 1}),
        (lg.ot.solve, [COST], {"reg": 0.1}),
        (lg.ot.solve_batch, [COST], {}),
        (lg.ot.solve_batch, [spoilt(X[0], (5, 1, 0), np.nan)], {}),
        (lg.ot.solve_points, [X, Y], {}),
        (lg.ot.solve_points, [COST, Y[0]], {}),
        (lg.ot.solve_points, [COST[:0], COST], {}),
        (lg.ot.solve_points, [COST, COST], {"metric": "manhattan"}),
        (lg.ot.solve_points, [COST[0], spoilt(COST[1], 4, np.inf)], {}),
        (lg.ot.solve_points, [COST, spoilt(COST, 4, 0)], {"metric": "cosine"}),
        (lg.ot.loss, [X, Y[:1]], {"batched": True}),
        (lg.ot.pair, [spoilt(X, (1, 5, 1, 0), np.nan), Y], {"batched": True}),
    ],
)
def test_bad_input_gets_the_words_of_the_cpu(emulator, function, arrays, options):
    with pytest.raises(ValueError, match=r"\w") as on_cpu:
        function(*arrays, **options)
    with pytest.raises(on_cpu.type, match=f"^{re.escape(str(on_cpu.value))}$"):
        function(*map(emulator.array, arrays), **options)


def test_a_bad_point_is_named_even_if_the_host_cannot_see_it(emulator):
    x = emulator.array(spoilt(COST, (7, 3), np.nan), kind=BareArray)
    with pytest.raises(ValueError, match=r"x\[7, 3\] is nan, but must be finite"):
        lg.ot.solve_points(x, COST)


def test_the_loan_ends(emulator):
    _core.lend_device_backend(0)
    with pytest.raises(ValueError, match="device is 'cuda"):
        lg.ot.solve(COST, device="cuda:99")
    assert emulator.counters.last_device == -1
