"""Members of a hub as threads on loopback, and the stores where they meet."""

import os
import shutil
import socket
import subprocess
import threading
import time
from concurrent.futures import Future
from contextlib import contextmanager

import numpy as np
import pytest

from longgrain import hub

DEADLINE = 120
# Small chunks cut even these small arrays into several.
QUICK = {"timeout": 60, "chunk_bytes": 256, "probe": False, "threads": 1, "interfaces": "127.0.0.1"}
LAUNCHER_VARIABLES = (
    *("RANK", "WORLD_SIZE", "GROUP_WORLD_SIZE", "MASTER_ADDR", "MASTER_PORT", "GLOO_SOCKET_IFNAME"),
    *("TORCHELASTIC_RUN_ID", "TORCHELASTIC_RESTART_COUNT", "TORCHELASTIC_USE_AGENT_STORE"),
    *("LONGGRAIN_SECRET", "LONGGRAIN_INTERFACE", "LONGGRAIN_RENDEZVOUS"),
)


@pytest.fixture(autouse=True)
def no_launcher(monkeypatch):
    for name in LAUNCHER_VARIABLES:
        monkeypatch.delenv(name, raising=False)


def in_thread(function, *arguments):
    """A daemon, so that a test that fails cannot hang the rest."""
    future = Future()

    def run():
        try:
            future.set_result(function(*arguments))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def on_ranks(workers, work, **options):
    """Calls `work(rank, join)` on a thread for each, where `join(parameters)` makes its client."""
    options = {**QUICK, "rendezvous": hub.MemoryStore(), "workers": workers, **options}

    def run(rank):
        return work(rank, lambda given, **own: hub.Client(given, rank=rank, **options | own))

    futures = [in_thread(run, rank) for rank in range(workers)]
    return [future.result(DEADLINE) for future in futures]


def alone(parameters, **options):
    return hub.Client(parameters, **QUICK | options)


def summed_ranks(workers, offset=0, **options):
    """What each worker gets as the sum of `offset + rank + 1`."""

    def work(rank, join):
        numbers = np.full(100, offset + rank + 1.0)
        with join([numbers.shape]) as client:
            client.all_reduce([numbers], reduction="sum")
        return numbers[-1]

    return on_ranks(workers, work, **options)


def wait_until(condition):
    deadline = time.monotonic() + DEADLINE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def redis_server(folder, password):
    """Gives the process and its port."""
    if shutil.which("redis-server") is None:
        report = pytest.fail if os.environ.get("LONGGRAIN_REQUIRE_REDIS") else pytest.skip
        report("redis-server is not installed")
    port = free_port()
    options = ["--bind", "127.0.0.1", "--port", str(port), "--save", "", "--requirepass", password]
    process = subprocess.Popen(["redis-server", *options], cwd=folder, stdout=subprocess.DEVNULL)
    try:
        wait_until(lambda: process.poll() is not None or listens(port))
        assert process.poll() is None
        yield process, port
    finally:
        process.kill()
        process.wait()
