"""Times the links, for the core to infer the network from."""

import time

import torch

from longgrain import _core
from longgrain.train._links import Links

_TAG = 1 << 29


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
