"""Runs a function on several ranks. They are forked from a server that has imported torch."""

import ctypes
import multiprocessing
import os
import pickle
import tempfile
import time
import traceback
from pathlib import Path

import torch
import torch.distributed as dist

from testbed import INTERFACE

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["pytest", "torch._dynamo", "longgrain.train._gossip"])


def run_ranks(work, count, *arguments, nodes=None, cluster=None, may_fail=(), limit=90):
    """What `work(rank, *arguments)` returns on each rank, after each process has ended.

    The process group is left for Gossip to start, as under torchrun. A rank in `may_fail` gives
    None if it does not return, and is killed once the others have ended. On a `cluster`, rank r
    runs on host r, and rank 0 has the store.
    """
    store = dist.TCPStore("127.0.0.1", 0, is_master=True, wait_for_workers=False)
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, str(rank)) for rank in range(count)]
        processes = []
        for rank in range(count):
            environment, host = environment_of(rank, count, store.port, nodes), None
            if cluster:
                environment |= _on_cluster(cluster, rank)
                host = cluster.hosts[rank].pid
            details = work, arguments, environment, host, paths[rank]
            processes.append(_CONTEXT.Process(target=_run_rank, args=details))
        deadline = time.monotonic() + limit
        try:
            for process in processes:
                process.start()
            for rank, process in enumerate(processes):
                if rank not in may_fail:
                    process.join(max(0, deadline - time.monotonic()))
            codes = [process.exitcode for process in processes]
        finally:
            for process in processes:
                if process.pid:
                    process.kill()
                    process.join()
        answers = [pickle.loads(p.read_bytes()) if p.exists() else (None, "") for p in paths]
    report = "\n".join(f"rank {r}, exit {codes[r]}: {a[1]}" for r, a in enumerate(answers))
    assert all(codes[rank] == 0 for rank in range(count) if rank not in may_fail), report
    return [answer for answer, _ in answers]


def environment_of(rank, count, port, nodes):
    return {
        "RANK": str(rank),
        "WORLD_SIZE": str(count),
        "GROUP_RANK": str(nodes[rank] if nodes else 0),
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(port),
        "TORCHELASTIC_USE_AGENT_STORE": "True",
        "GLOO_SOCKET_IFNAME": "lo",
    }


def _on_cluster(cluster, rank):
    return {
        "GROUP_RANK": str(rank),
        "MASTER_ADDR": cluster.address(0),
        "TORCHELASTIC_USE_AGENT_STORE": "False",
        "GLOO_SOCKET_IFNAME": INTERFACE,
    }


def _run_rank(work, arguments, environment, host, path):
    if host:
        with Path(f"/proc/{host}/ns/net").open() as network:
            assert ctypes.CDLL(None).setns(network.fileno(), 0) == 0
    os.environ.update(environment)
    torch.set_num_threads(1)
    try:
        path.write_bytes(pickle.dumps((work(int(environment["RANK"]), *arguments), "")))
    except BaseException:
        path.write_bytes(pickle.dumps((None, traceback.format_exc())))
        raise
