"""Measures the machines and links of a process group. The core does the inferring."""

import os
import socket
import time
from typing import Any

import torch

from longgrain import _core
from longgrain._distributed.links import Links
from longgrain._distributed.session import Session
from longgrain._distributed.world import join
from longgrain.machine._convert import measured_profile
from longgrain.machine._profile import Profile

_TAG = 1 << 29
_TIMEOUT = 60.0


def probe_group(group: Any, device: Any) -> Profile:
    """Collective. With no group it starts the default one, from torchrun's variables."""
    session = Session(join(group, _device(device), {"the call": "probe"}), _TIMEOUT)
    profile = session.run(lambda: _probe_all(session.links))
    session.wait_for_all_to_leave()
    return profile


def _device(name: Any) -> torch.device:
    try:
        device = torch.device("cpu" if name is None else name)
    except (RuntimeError, TypeError):
        raise ValueError(f"device is {name!r}, but must be 'cpu', 'cuda' or 'cuda:N'") from None
    if device.type != "cuda":
        return device
    if (device.index or 0) >= torch.cuda.device_count():
        raise ValueError(f"device is '{device}', but PyTorch sees no such GPU")
    return torch.device("cuda", torch.cuda.current_device()) if device.index is None else device


def _probe_all(links: Links) -> Profile:
    name = socket.gethostname()
    # A launcher may have bound each rank to cores of its own, which must not be divided again.
    cores = hash(frozenset(os.sched_getaffinity(0))) if hasattr(os, "sched_getaffinity") else 0
    everyone = links.gather([name, cores])
    names = [theirs for theirs, _ in everyone]
    host = _core.probe_host(
        links.world.rank,
        _core.available_cores() // everyone.count([name, cores]),
        names.count(name),
        lambda own: bytes.fromhex("".join(links.gather(own.hex()))),
    )
    return measured_profile(host, probe_network(links), names)


def probe_network(links: Links) -> _core.Network:
    """Collective, and blocking. Every rank gets the same answer."""
    world = links.world

    def time_swaps(pairs: list[tuple[int, int]], size: int, repeats: int) -> list[float]:
        peer = {**dict(pairs), **{second: first for first, second in pairs}}.get(world.rank)
        outgoing, incoming = torch.zeros(2, size, dtype=torch.uint8, device=world.device)
        links.barrier()
        start = time.perf_counter()
        if peer is not None:
            for _ in range(repeats):
                links.wait(links.post([(incoming, peer)], [(outgoing, peer)], _TAG))
        seconds = links.gather((time.perf_counter() - start) / repeats)
        return [max(seconds[first], seconds[second]) for first, second in pairs]

    return _core.infer_network([str(node) for node in world.nodes], time_swaps)
