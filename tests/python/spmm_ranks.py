"""What the ranks of test_spmm_mpi.py run: `python spmm_ranks.py CHECK...`."""

import itertools
import os
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from mpi4py import MPI
from scipy import io

from longgrain import _comm, _mpi_transport, spmm
from longgrain.cli._spmm import _run_on_ranks
from longgrain.cli._spmm_files import Outline
from spmm_cases import assert_product, random_factors, shared_matrices

WORLD = MPI.COMM_WORLD
MACHINE = spmm.Machine(1e-10, 2e-11, 1e-6, 1e-9, 1e-10)


def grids(comm):
    for one in spmm.predict((1, 1), 1, 1, ranks=comm.size, machine=MACHINE):
        yield {"comm": comm, "algorithm": one.algorithm, "replication": one.replication}


def own_rows(count, comm=WORLD):
    return slice(count * comm.rank // comm.size, count * (comm.rank + 1) // comm.size)


def every_grid():
    """Groups of every size take the matrices in turn. All ranks together take each in each way."""
    problems = [random_factors(41, 23, 7), random_factors(3, 50, 2, np.float32)]
    problems += [(a, np.cos(np.arange(a.shape[1] * 5.0)).reshape(-1, 5)) for a in shared_matrices()]
    turns = itertools.cycle(problems)
    for size in range(WORLD.size // 2 + 1):
        group = WORLD.Split(WORLD.rank < size)
        for options in grids(group):
            for a, b in problems if size == 0 else [next(turns)]:
                assert_product(spmm.multiply(a, b, **options), a, b)
        turns = itertools.islice(itertools.cycle(problems), 3 * size, None)


def shards_and_blocks():
    a, b = random_factors(45, 38, 11)
    rows = own_rows(45)
    for options, dense in zip(grids(WORLD), itertools.cycle([False, True])):
        plan = spmm.Plan(a[rows].toarray() if dense else a[rows], sharded=True, **options)
        assert_product(plan.multiply(b[own_rows(38)]), a[rows], b)
        assert_product(plan.multiply(b[own_rows(38), 0]), a[rows], b[:, 0])
        in_b, (c_rows, c_columns) = plan.blocks(11)
        assert_product(plan.multiply_block(b[in_b], 11), a[c_rows], b[:, c_columns])
        total = plan.report.total
        assert WORLD.allreduce(total.bytes_sent - total.bytes_received) == 0
        if plan.algorithm == "ring":
            assert total.messages_sent == plan.report.propagate.messages_sent == WORLD.size - 1


def auto_and_the_memory_limit():
    a, b = random_factors(2000, 2000, 64)
    product, report = spmm.multiply(a, b, comm=WORLD, report=True)
    assert_product(product, a, b)
    assert len(set(WORLD.allgather((report.algorithm, report.replication)))) == 1

    def copies(limit):
        plan = spmm.Plan(dense, comm=WORLD, algorithm="cola", machine=MACHINE, memory_limit=limit)
        plan.blocks(64)
        return plan.replication

    dense = np.ones((100, 100))
    assert copies(None) == WORLD.size
    assert copies(dense.nbytes - 1) < WORLD.size
    with pytest.raises(MemoryError, match="memory_limit is 100 bytes"):
        copies(100)

    for options in grids(WORLD):
        plan = spmm.Plan(a[own_rows(2000)], sharded=True, memory_limit=1e6, **options)
        narrow = b[own_rows(2000), :1]
        plan.multiply(narrow)
        with pytest.raises(MemoryError, match="memory_limit"):
            plan.multiply(np.ones((len(narrow), 1000)))
        assert_product(plan.multiply(narrow), a[own_rows(2000)], b[:, :1])


def errors_reach_all_ranks():
    a, b = random_factors(12, 12, 3)
    odd = WORLD.rank == 1
    for arguments, message in [
        ({"B": b + odd}, "B is 12 x 3 float64 with checksum .* on rank 1"),
        ({"A": a * (1 + odd)}, "A is 12 x 12 .* must be the same on all ranks"),
        ({"B": "text" if odd else b}, "rank 1 failed: B has dtype"),
        ({"algorithm": "ring" if odd else "cola"}, "algorithm is 'cola' on rank 0 and 'ring'"),
        ({"threads": 0 if odd else 1}, "rank 1 failed: threads is 0"),
        ({"replication": 3}, "^replication is 3, but for auto on 4 ranks must be 1, 2 or 4"),
        ({"sharded": True}, "A is 48 x 12 and B is 48 x 3"),
        ({"sharded": True, "B": b[:3, odd:]}, r"B.shape\[1:\] is \(3,\) on rank 0"),
        ({"sharded": True, "B": b[:3], "A": a.toarray() if odd else a}, "all sparse or all dense"),
    ]:
        with pytest.raises(ValueError, match=message):
            spmm.multiply(**{"A": a, "B": b, "comm": WORLD, "machine": MACHINE, **arguments})
    assert_product(spmm.multiply(a, b, comm=WORLD), a, b)


def messages_in_pieces():
    """And apart from the caller's own, and on more communicators than MPI has, unless freed."""
    a, b = random_factors(64, 64, 32)
    own = WORLD.irecv()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_mpi_transport, "_PIECE", 512)
        assert_product(spmm.multiply(a, b, comm=WORLD, algorithm="summa"), a, b)
    WORLD.send("mine", WORLD.rank)
    assert own.wait() == "mine"
    texts = ["long" * 100 * rank for rank in range(WORLD.size)]
    assert _comm.World(WORLD).all_gather(texts[WORLD.rank]) == texts
    for _ in range(1100 * (WORLD.rank == 0)):
        spmm.Plan(a, comm=MPI.COMM_SELF)


def files_go_through_shards():
    """In every format, with more ranks than rows or columns too."""
    folder = Path(os.environ["FOLDER"])
    formats = [("c.npy", np.load), ("c.mtx", io.mmread), ("c.tsv", partial(np.loadtxt, ndmin=2))]
    with _comm.World(WORLD) as world:
        for (a, b), dense in [
            (random_factors(30, 21, 7), False),
            (random_factors(2, 3, 1, np.float32), False),
            (random_factors(9, 5, 6), True),
        ]:
            outline = Outline((a.shape[0], b.shape[1]), b.dtype, None, None)
            files = (a.toarray() if dense else a), np.asfortranarray(b), outline
            run = partial(_run_on_ranks, world, lambda files=files: files)
            for name, read in formats:
                shape, report = run(folder / name, {"algorithm": "stationary"})
                assert_product(read(folder / name).astype(b.dtype), a, b)
                assert report.collect.bytes_sent >= (shape[0] * 3 // 4) * b[0].nbytes
        with pytest.raises(OSError, match="No such file"):
            run(folder / "gone" / "c.npy", {"algorithm": "ring"})


def a_message_past_2_gb():
    size = 2**31 + 5
    message = None
    if WORLD.rank == 0:
        message = np.zeros(size, np.uint8)
        message[:: 2**29], message[-4:] = [1, 2, 3, 4, 5], [6, 7, 8, 9]
    with _comm.World(WORLD) as world:
        message = world.broadcast(message)
    assert message.size == size
    assert [*message[:: 2**29], *message[-4:]] == list(range(1, 10))


def one_rank_fails_alone():
    _comm._GRACE = 0.1
    with _comm.World(WORLD) as world:
        if world.rank == 1:
            raise OSError("the disk is full")
        world.all_gather(None)


for check in sys.argv[1:]:
    globals()[check]()
    WORLD.Barrier()
    if WORLD.rank == 0:
        print(check, flush=True)
