"""A lost rank becomes an error that names it, on every other rank, within the timeout."""

import atexit
import contextlib
import gc
import logging
import os
import signal
import sys
import threading
import time
import weakref

import pytest

import longgrain as lg
from gossip_cases import Case, plain_step
from worker_pool import run_ranks

TIMEOUT = 4
SLACK = 2  # For a busy machine.
NODES = [0, 0, 1, 2]


def crash():
    raise ArithmeticError("bad batch")


FAULTS = {
    "killed": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "frozen": lambda: os.kill(os.getpid(), signal.SIGSTOP),
    "stuck": lambda: time.sleep(600),
    "crashed": crash,
    "exited": lambda: sys.exit(1),  # A child of multiprocessing can see the status.
}


def train_until_lost(rank, fault, topology, steps):
    # An end is noticed at once, and a long timeout gives slow ranks longer to agree on whose it is.
    timeout = TIMEOUT if fault in ("frozen", "stuck") else 60
    model, optimizer = Case(topology=topology, options={"timeout": timeout}).start(rank)
    with pytest.raises(lg.train.PeerError) as caught:  # noqa: PT012
        for step in range(steps):
            start = time.monotonic()
            if (rank, step) == (2, 3):
                FAULTS[fault]()
            plain_step(model, optimizer, rank, step, {})
        with optimizer.averaged():
            pass
    seconds = time.monotonic() - start
    with pytest.raises(lg.train.PeerError):
        optimizer.step()
    return caught.value.ranks, str(caught.value), seconds


@pytest.mark.parametrize(
    ("fault", "topology", "steps", "words"),
    [
        ("killed", "ring", 99, "connection closed"),
        ("killed", "complete", 99, "connection closed"),
        ("killed", "aer", 99, "connection closed"),
        ("frozen", "ring", 4, "no sign of life"),
        ("stuck", "ring", 99, "raise timeout="),
        ("crashed", "exponential", 99, "bad batch"),
        ("exited", "ring", 99, "SystemExit(1)"),
    ],
)
def test_all_name_the_lost_rank_and_not_their_neighbour(fault, topology, steps, words):
    answers = run_ranks(train_until_lost, 4, fault, topology, steps, nodes=NODES, may_fail=[2])
    for ranks, message, seconds in (answers[rank] for rank in (0, 1, 3)):
        assert ranks == (2,)
        assert message.startswith("lost rank 2:")
        assert words in message
        assert seconds < TIMEOUT + SLACK


def freeze_at_the_end(rank, log):
    logging.basicConfig(filename=log)
    model, optimizer = Case(options={"timeout": TIMEOUT}).start(rank)
    plain_step(model, optimizer, rank, 0, {})
    if rank == 1:
        FAULTS["frozen"]()


def test_a_rank_that_is_lost_at_the_end_does_not_hang_the_exit(tmp_path):
    run_ranks(freeze_at_the_end, 2, tmp_path / "log", may_fail=[1], limit=30)
    assert "lost rank 1: no sign of life" in (tmp_path / "log").read_text()


def linger(rank, log):
    logging.basicConfig(filename=log)
    model, optimizer = Case(options={"timeout": TIMEOUT}).start(rank)
    plain_step(model, optimizer, rank, 0, {})
    time.sleep(TIMEOUT if rank == 0 else 0)


def test_other_work_after_training_is_no_fault(tmp_path):
    run_ranks(linger, 2, tmp_path / "log")
    assert not (tmp_path / "log").read_text()


def stop_early(rank, log):
    logging.basicConfig(filename=log)
    model, optimizer = Case().start(rank)
    for step in range(2 if rank == 1 else 9):
        plain_step(model, optimizer, rank, step, {})


def test_a_rank_that_stops_before_the_others_warns_once(tmp_path):
    run_ranks(stop_early, 2, tmp_path / "log")
    (line,) = (tmp_path / "log").read_text().splitlines()
    assert "rank 1 has stopped training before the others" in line


def lose_the_store(rank):
    model, optimizer = Case(options={"timeout": TIMEOUT}).start(rank)
    if rank == 1:
        FAULTS["stuck"]()
    optimizer._session.board.refresh = lambda _: FAULTS["stuck"]()
    with contextlib.suppress(lg.train.PeerError):
        for step in range(3):
            plain_step(model, optimizer, rank, step, {})
    rounds = weakref.ref(optimizer._rounds)
    del optimizer
    atexit._run_exitfuncs()
    gc.collect()
    return rounds() is None


def test_a_thread_stuck_on_the_store_keeps_nothing_of_the_core_past_the_exit():
    """nanobind would print a page of warnings after the error."""
    assert run_ranks(lose_the_store, 2, may_fail=[1])[0]


def call_different_things(rank, folder):
    _, optimizer = Case().start(rank)
    with pytest.raises(lg.train.PeerError) as caught:
        optimizer.save(folder) if rank else optimizer.averaged().__enter__()
    return str(caught.value)


def test_ranks_in_different_calls_are_told_so(tmp_path):
    for message in run_ranks(call_different_things, 2, tmp_path):
        assert "save()" in message
        assert "averaged()" in message


def interrupt_a_wait(rank):
    model, optimizer = Case().start(rank)
    if rank == 1:
        FAULTS["stuck"]()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    plain_step(model, optimizer, rank, 0, {})
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    start = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        plain_step(model, optimizer, rank, 1, {})
    return time.monotonic() - start


def test_ctrl_c_ends_a_wait():
    assert run_ranks(interrupt_a_wait, 2, may_fail=[1])[0] < 1.3 + SLACK
