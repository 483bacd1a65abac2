"""Changes of membership that must cost the job nothing."""

import signal
import subprocess
import sys

import numpy as np
import pytest

from hub_members import DEADLINE, QUICK, alone, in_thread, no_launcher, wait_until  # noqa: F401
from longgrain import hub

RULE = hub.SGD(1, momentum=0.5)


def step(client):
    return client.step(RULE, [np.ones(1000)])


def start(program):
    prelude = "import os, threading, time, numpy as np, longgrain as lg\n"
    return subprocess.Popen([sys.executable, "-c", prelude + program], stdout=subprocess.PIPE)


def test_workers_that_are_dropped_alive_hand_their_optimizer_state_over(caplog):
    place = {"rendezvous": hub.MemoryStore(), "workers": 3, "replicate": False}
    weights = [np.zeros(1000) for _ in range(3)]

    def work(rank):
        with alone([weights[rank]], rank=rank, **place) as client:
            step(client)
            if rank == 0:
                return step(client).ranks
            with pytest.raises(hub.PeerError, match="is dropped: after step 1 it called gather"):
                client.gather(b"")
        return None

    futures = [in_thread(work, rank) for rank in range(3)]
    assert [future.result(DEADLINE) for future in futures] == [(0,), None, None]
    np.testing.assert_array_equal(weights[0], -2.5)
    assert "afresh" not in caplog.text


def test_newcomers_that_fall_silent_cannot_outvote_the_job(tmp_path):
    options = QUICK | {"rendezvous": str(tmp_path), "workers": 1, "timeout": 2}
    program = f"""
def join(rank):
    lg.hub.Client([np.zeros(1000)], rank=rank, start_timeout={DEADLINE}, **{options})
for rank in (1, 2):
    threading.Thread(target=join, args=(rank,)).start()
time.sleep(1)
print(flush=True)
"""
    with alone([np.zeros(1000)], **options) as client, start(program) as newcomers:
        try:
            newcomers.stdout.readline()
            newcomers.send_signal(signal.SIGSTOP)
            assert step(client).ranks == (0,)
        finally:
            newcomers.kill()


def test_more_newcomers_than_members_all_get_in():
    place = {"rendezvous": hub.MemoryStore(), "workers": 1}

    def work(rank):
        weights = np.zeros(1000)
        with alone([weights], rank=rank, **place) as client:
            while len(step(client).ranks) < 5:
                pass
        return weights

    first, *rest = [future.result(DEADLINE) for future in [in_thread(work, r) for r in range(5)]]
    assert first[0] < 0
    for weights in rest:
        np.testing.assert_array_equal(weights, first)


def test_a_tie_is_broken_by_a_store_that_fails_at_first():
    keys, failures = {}, [OSError("not now"), OSError("nor now")]

    class Flaky(hub.MemoryStore):
        def set(self, key, value):
            keys[key] = value
            super().set(key, value)

        def claim(self, key, value):
            if failures:
                raise failures.pop()
            return super().claim(key, value)

    options = QUICK | {"workers": 2, "job": "tie", "secret": "ours"}
    joining = in_thread(lambda: alone([np.zeros(1000)], rendezvous=Flaky(), rank=0, **options))
    wait_until(lambda: keys)
    program = f"""
store = lg.hub.MemoryStore()
for key, value in {keys}.items():
    store.set(key, value)
client = lg.hub.Client([np.zeros(1000)], rendezvous=store, rank=1, **{options})
client.gather(b"")
os._exit(0)
"""
    with start(program), joining.result(DEADLINE) as client:
        client.gather(b"")
        assert step(client).ranks == (0,)
    assert not failures
