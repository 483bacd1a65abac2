"""Threads, signals, forks, exits and memory."""

import copy
import gc
import itertools
import logging
import os
import signal
import subprocess
import sys
import threading
import time
import weakref

import numpy as np
import pytest

from hub_members import DEADLINE, QUICK, alone, in_thread, no_launcher, wait_until  # noqa: F401
from longgrain import hub
from longgrain.hub._membership import start_seconds

PRELUDE = f"""
import os, resource, sys, threading
from pathlib import Path
import numpy as np
import longgrain as lg

weights = np.zeros(100)
def join(rank, workers):
    return lg.hub.Client([weights], rendezvous=sys.argv[1], rank=rank, workers=workers, **{QUICK})
def step(client):
    return client.step(lg.hub.SGD(1), [np.ones(100)])
def leave_room(size):
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + size, resource.RLIM_INFINITY))
"""


def start(program, folder):
    command = [sys.executable, "-W", "ignore", "-c", PRELUDE + program, str(folder)]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True)


def step(client):
    return client.step(hub.SGD(1), [np.ones(100)])


def pair(**options):
    place = {"rendezvous": hub.MemoryStore(), "workers": 2}
    other = in_thread(lambda: alone([np.zeros(100)], rank=1, **place))
    return alone([np.zeros(100)], rank=0, **place, **options), other.result(DEADLINE)


def is_busy(client):
    return client._membership._busy.locked()


def test_a_second_thread_is_refused_and_so_is_a_closed_client():
    first, second = pair()
    with first, second:
        stepping = in_thread(step, first)
        wait_until(lambda: is_busy(first))
        for call in (first.status, first.close):
            with pytest.raises(RuntimeError, match="one thread at a time"):
                call()
        assert step(second).ranks == stepping.result(DEADLINE).ranks == (0, 1)
        with pytest.raises(TypeError, match="cannot be copied"):
            copy.deepcopy(first._membership)
    first.close()
    assert first.closed
    with pytest.raises(RuntimeError, match="closed"):
        step(first)


def test_ctrl_c_in_a_step_leaves_the_job_to_the_rest():
    first, second = pair()
    with first, second:
        in_thread(lambda: (wait_until(lambda: is_busy(first)), os.kill(os.getpid(), signal.SIGINT)))
        with pytest.raises(KeyboardInterrupt):
            step(first)
        first.close()
        assert 1 in step(second).ranks
        assert step(second).ranks == (1,)


def test_ctrl_c_at_any_point_of_a_call_leaves_the_client_usable():
    def interrupts(client, point):
        points = itertools.count()

        def strike(frame, event, argument):
            if event in ("call", "c_return") and next(points) == point:  # Where Python checks.
                raise KeyboardInterrupt

        try:
            sys.setprofile(strike)
            client.status()
        except KeyboardInterrupt:
            return True
        finally:
            sys.setprofile(None)
        return False

    with alone([np.zeros(100)]) as client:
        for point in itertools.takewhile(lambda at: interrupts(client, at), itertools.count()):
            assert step(client).steps == point + 1
        assert point > 5


def test_steps_that_never_wait_long_can_be_cancelled():
    with alone([np.zeros(100)]) as client:
        step(client)
        client._membership._ticket.member.cancel()
        time.sleep(0.06)  # A member asks at most 20 times a second.
        with pytest.raises(SystemExit):
            step(client)


def test_what_cannot_fit_is_refused_with_its_size(tmp_path):
    program = """
def refusal(call):
    try:
        call()
    except MemoryError as error:
        print(error, file=sys.stderr)
model = [np.zeros(2**23), weights]
make = lambda: lg.hub.Client(model, rendezvous=lg.hub.MemoryStore(), threads=1)
with make() as client:
    leave_room(2**24)
    refusal(make)
    leave_room(2**27)
    refusal(lambda: client.step(lg.hub.AdamW(), model))
    client.step(lg.hub.SGD(1), [None, np.ones(100)])  # What is frozen takes no more.
assert set(weights) == {-1}
"""
    with start(program, tmp_path) as process:
        errors = process.communicate(timeout=DEADLINE)[1]
    assert process.returncode == 0, errors
    assert [error.partition(", but")[0] for error in errors.splitlines()] == [
        "the hub's copy of the parameters needs 0.06 GiB",
        "a step of the hub with every gradient needs 0.38 GiB",
    ]


@pytest.mark.parametrize(("frozen", "warned"), [(2**24, True), (2**10, False)])
def test_a_server_that_may_lack_memory_says_so_and_serves(tmp_path, frozen, warned):
    program = """
leave_room(5 * 2**27)
with lg.hub.Server(rendezvous=sys.argv[1], interfaces="127.0.0.1", threads=1, pin=False) as server:
    server.wait()
"""
    model = [np.zeros(frozen), np.zeros(100)]
    with start(program, tmp_path) as server:
        try:
            with alone(model, rendezvous=tmp_path, servers=1, chunk_bytes=2**16) as client:
                client.step(hub.SGD(1), [None, np.ones(100)])
            errors = server.communicate(timeout=DEADLINE)[1]
        finally:
            server.kill()
    assert (server.returncode, set(model[1])) == (0, {-1}), errors
    assert ("this server may need 0.75 GiB" in errors) == warned


@pytest.mark.parametrize("calls_before", [0, 2])
def test_ctrl_c_ends_a_start_even_within_a_call_of_the_store(calls_before):
    freed, calls = threading.Event(), []

    class Hanging(hub.MemoryStore):
        def get(self, key):
            calls.append(key)
            if len(calls) == calls_before + 1:
                os.kill(os.getpid(), signal.SIGINT)
                freed.wait(0.5)
            return super().get(key)

    with pytest.raises(KeyboardInterrupt):
        alone([(3,)], rendezvous=Hanging(), rank=1, workers=2)
    freed.set()


def test_what_a_snapshot_raises_arrives_unchanged():
    with pytest.raises(ZeroDivisionError):
        alone([(3,)], snapshot=lambda: 1 / 0)
    with pytest.raises(ValueError, match="what snapshot returned is of type str"):
        alone([(3,)], snapshot=lambda: "text")


def test_a_client_that_is_collected_leaves_even_from_a_cycle():
    class Trainer:
        def snapshot(self):
            return b""

    trainer = Trainer()
    trainer.client, second = pair(snapshot=trainer.snapshot)
    client = weakref.ref(trainer.client)
    del trainer
    gc.collect()
    assert client() is None
    with second:
        assert step(second).ranks == (1,)


@pytest.mark.parametrize(
    ("program", "status", "event"),
    [
        # The child exits through Python's whole shutdown, with the client in it.
        (
            """
client = join(1, 2)
if (child := os.fork()) == 0:
    try:
        step(client)
    except RuntimeError as error:
        sys.exit(7 if "forked child" in str(error) else 1)
assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
step(client)
assert "torch" not in sys.modules
""",
            0,
            "left",
        ),
        ("client = join(1, 2); step(client); os.kill(os.getpid(), 9)", -9, "lost"),
    ],
    ids=["forks and exits", "killed"],
)
def test_the_rest_hear_how_a_process_ended(program, status, event, tmp_path, caplog):
    caplog.set_level(logging.INFO, "longgrain.hub")
    weights = np.zeros(100)
    with start(program, tmp_path) as other:
        with alone([weights], rendezvous=tmp_path, rank=0, workers=2) as client:
            assert step(client).ranks == (0, 1)
            assert step(client).ranks == (0,)
        assert (other.communicate(timeout=DEADLINE)[1], other.returncode) == ("", status)
    assert set(weights) == {-2}
    levels = {record.event: record.levelno for record in caplog.records}
    assert levels[event] == (logging.WARNING if event == "lost" else logging.INFO)
    assert ("lost" in levels) == (event == "lost")


def test_python_exits_while_a_daemon_thread_waits_for_the_job(tmp_path):
    program = """
import time
threading.Thread(target=join, args=(0, 2), daemon=True).start()
while not os.listdir(sys.argv[1]):
    time.sleep(0.01)
"""
    with start(program, tmp_path) as process:
        assert (process.communicate(timeout=DEADLINE)[1], process.returncode) == ("", 0)


def test_python_exits_while_a_daemon_thread_is_in_a_step(tmp_path):
    program = """
import time
client = join(1, 2)
threading.Thread(target=step, args=(client,), daemon=True).start()
while not client._membership._busy.locked():
    time.sleep(0.01)
"""
    place = {"rendezvous": tmp_path, "rank": 0, "workers": 2}
    with start(program, tmp_path) as process, alone([np.zeros(100)], **place) as client:
        assert (process.communicate(timeout=DEADLINE)[1], process.returncode) == ("", 0)
        assert step(client).ranks == (0,)


def test_the_wait_for_the_start_follows_a_timeout_that_is_given():
    assert [start_seconds(None, timeout) for timeout in (None, 2, 30, 900)] == [300, 10, 30, 900]
    assert start_seconds(1, 30) == 1
