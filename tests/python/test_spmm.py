import multiprocessing
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import longgrain as lg
from spmm_cases import assert_product, random_factors, shared_matrices

MACHINE = lg.spmm.Machine(1e-10, 2e-11, 1e-6, 1e-9, 1e-10)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "shape", [(0, 4, 3), (4, 0, 3), (4, 3, 0), (1, 1, 1), (50, 70, 5), (900, 1100, 133)]
)
def test_equals_scipy(shape, dtype):
    a, b = random_factors(*shape, dtype)
    for left in (a, a.toarray(), np.asfortranarray(a.toarray())):
        for right in (b, np.asfortranarray(b), b[::-1].copy()[::-1]):
            assert_product(lg.spmm.multiply(left, right), a, b)
        assert_product(lg.spmm.Plan(left).multiply(b), a, b)


def test_equals_scipy_on_the_shared_matrices():
    if not (matrices := shared_matrices()):
        pytest.skip("LONGGRAIN_DATA does not name the folder of public data sets")
    for a in matrices:
        b = np.random.default_rng(0).normal(size=(a.shape[1], 19))
        assert_product(lg.spmm.multiply(a, b), a, b)


def test_bits_depend_on_neither_threads_nor_layout():
    a, b = random_factors(3000, 3000, 67, np.float32, per_row=30)
    alone = lg.spmm.multiply(a, b, threads=1)
    shared, report = lg.spmm.multiply(a, np.asfortranarray(b), threads=3, report=True)
    assert np.array_equal(alone, shared)
    assert (report.threads, report.ranks, report.total.bytes_sent) == (3, 1, 0)


def test_takes_what_users_have():
    import pandas as pd
    import torch

    a, b = random_factors(9, 7, 3)
    wide = sparse.csr_array(a)
    wide.indices, wide.indptr = a.indices.astype(np.int64), a.indptr.astype(np.int64)
    tensor = torch.tensor(a.toarray()).to_sparse()
    for left in (a.tocsc(), a.tocoo(), a.tolil(), sparse.csr_matrix(a), wide, tensor):
        assert_product(lg.spmm.multiply(left, b), a, b)
    for right in (
        b.tolist(),
        pd.DataFrame(b),
        torch.tensor(b),
        sparse.csr_array(b),
        b.astype(">f8"),
    ):
        assert_product(lg.spmm.multiply(a, right), a, b)
    assert_product(lg.spmm.multiply(a, b[:, 1]), a, b[:, 1])
    assert_product(lg.spmm.Plan(a).multiply(b[:, 1]), a, b[:, 1])
    assert lg.spmm.multiply(a != 0, np.ones(7, int)).tolist() == np.diff(a.indptr).tolist()


def test_repeats_add_up_and_only_stored_entries_meet_a_nan():
    a = sparse.csr_array(([1.0, 2.0, 3.0, 0.0], [1, 0, 1, 2], [0, 3, 4]), shape=(2, 3))
    np.testing.assert_array_equal(lg.spmm.multiply(a, [10, 100, np.inf]), [420, np.nan])
    assert a.indices.tolist() == [1, 0, 1, 2]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_plan_owns_its_matrix_and_loses_no_precision(dtype):
    a, b = random_factors(30, 20, 4, dtype)
    original, plan = a.copy(), lg.spmm.Plan(a)
    a.data[:] = 0
    assert_product(plan.multiply(b), original, b)
    finer = b.astype(np.float64) / 3
    assert_product(plan.multiply(finer), original, finer)
    assert plan.blocks(4) == ((slice(0, 20), slice(0, 4)), (slice(0, 30), slice(0, 4)))
    assert_product(plan.multiply_block(finer, 4), original, finer)


def test_several_threads_may_share_a_plan():
    a, b = random_factors(500, 500, 40)
    plan = lg.spmm.Plan(a)
    rights = [np.asfortranarray(b * scale) for scale in range(1, 9)]
    with ThreadPoolExecutor(4) as pool:
        for right, product in zip(rights, pool.map(plan.multiply, rights), strict=True):
            assert_product(product, a, right)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_thick_band_goes_through_panels(dtype):
    diagonals = np.random.default_rng(0).normal(size=(40, 1500)).astype(dtype)
    a = sparse.dia_array((diagonals, np.arange(-20, 20)), (1500, 1500)).tocsr()
    b = np.cos(np.arange(1500 * 133, dtype=dtype)).reshape(1500, 133)
    assert_product(lg.spmm.multiply(a, b), a, b)


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs Linux")
def test_the_kept_thread_follows_a_caller_to_its_new_core():
    a, b = random_factors(900, 1100, 133)
    cores = os.sched_getaffinity(0)
    others = set(Path("/proc/self/task").iterdir())
    try:
        for core in sorted(cores)[:2] * 2:
            os.sched_setaffinity(0, {core})
            assert lg.spmm.multiply(a, b, threads=5, report=True)[1].threads > 1
            masks = []
            for thread in set(Path("/proc/self/task").iterdir()) - others:
                with suppress(ProcessLookupError):  # A joined thread may be listed a moment longer.
                    masks.append(os.sched_getaffinity(int(thread.name)))
            assert {core} in masks
    finally:
        os.sched_setaffinity(0, cores)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_has_threads_of_its_own():
    a, b = random_factors(900, 1100, 133)
    product = lg.spmm.multiply(a, b, threads=2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        again, report = pool.apply_async(
            lg.spmm.multiply, (a, b), {"threads": 2, "report": True}
        ).get(60)
    assert report.threads == 2
    np.testing.assert_array_equal(again, product)


def test_ctrl_c_stops_a_long_product():
    entries = 2_000_000
    a = sparse.csr_array(
        (np.ones(entries), np.zeros(entries, np.int32), np.arange(0, entries + 1, 20_000))
    )
    timer = threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT))
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        lg.spmm.multiply(a, np.ones((1, 100_000)), threads=2)
    timer.join()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"B": np.ones((4, 2))}, "A is 3 x 3 and B is 4 x 2, but B must have as many rows"),
        ({"B": np.ones((3, 2, 2))}, "B has shape .* must be a matrix or a vector"),
        ({"A": np.ones(3)}, "A has shape .* must be a matrix"),
        ({"A": 1j * sparse.eye(3)}, "A has dtype complex128"),
        ({"algorithm": "cannon"}, "algorithm is 'cannon', but must be auto, ring"),
        ({"replication": 2}, "replication is 2, but for auto on 1 rank must be 1"),
        ({"replication": 1.5}, "replication is 1.5, but must be a whole number"),
        ({"threads": 0}, "threads is 0"),
        ({"memory_limit": -1}, "memory_limit is -1"),
        ({"comm": "world"}, "comm is 'world', but must be an mpi4py"),
    ],
)
def test_names_what_is_wrong(change, message):
    with pytest.raises(ValueError, match=message):
        lg.spmm.multiply(**{"A": sparse.eye(3), "B": np.ones((3, 2)), **change})


def test_a_damaged_matrix_is_refused():
    a = sparse.csr_array(np.eye(3))
    a.indices[2] = 7
    for use in (lambda: lg.spmm.multiply(a, np.ones(3)), lambda: lg.spmm.Plan(a)):
        with pytest.raises(ValueError, match="row 2 of A has an entry in column 7"):
            use()


def test_a_product_that_cannot_fit_is_refused():
    with pytest.raises(MemoryError, match="the product needs"):
        lg.spmm.multiply(sparse.csr_array((10**6, 1)), np.broadcast_to(1.0, (1, 10**9)))


def test_the_model_ranks_every_choice():
    machine = lg.spmm.Machine.measure()
    assert machine.seconds_per_flop > 0 == machine.seconds_per_byte
    found = lg.spmm.predict((10**6, 10**6), 10**7, 10**5, ranks=65_536, machine=MACHINE)
    assert [one.seconds for one in found] == sorted(one.seconds for one in found)
    assert [one.replication for one in found if one.algorithm == "ring"] == [1]
    assert {one.replication for one in found if one.algorithm == "summa"} == {1, 4, 16}
    with pytest.raises(ValueError, match="layout is 'columns'"):
        lg.spmm.predict((1, 1), 1, 1, ranks=1, machine=MACHINE, layout="columns")


@pytest.mark.parametrize("dtype", [bool, np.int8, np.int64, np.float32, np.float64])
@pytest.mark.parametrize("limit", [None, 1e9])
def test_a_plan_gives_the_dtype_of_multiply_whatever_came_before(dtype, limit):
    a = sparse.csr_array(np.tri(4).astype(dtype))
    plan = lg.spmm.Plan(a, memory_limit=limit)
    for kind in ("f4", "f8", "f4", "i1", "f2"):
        b = np.arange(8).reshape(4, 2).astype(kind)
        expected = lg.spmm.multiply(a, b)
        np.testing.assert_array_equal(plan.multiply(b), expected, strict=True)
        plan.blocks(2)
        np.testing.assert_array_equal(plan.multiply_block(b, 2), expected, strict=True)


@pytest.mark.parametrize(("crowding", "seconds"), [(1, 30), (2, 15), (8, 7.5)])
def test_idle_ranks_leave_their_cores_to_the_others_messages(crowding, seconds):
    """Four of 16 ranks have a column. Each gets it from the 15 others, and sends it back.

    All of them also take part in two agreements, of four messages each.
    """
    machine = lg.spmm.Machine(0, 0, 1, 0, 0, crowding)
    found = lg.spmm.predict((160, 160), 1000, 4, ranks=16, machine=machine, layout="rows")
    (one,) = (one for one in found if (one.algorithm, one.replication) == ("cola", 16))
    assert (one.messages, one.seconds) == (30, seconds + 8)
