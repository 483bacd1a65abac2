"""The user's process group: starting it, and checking that its ranks can train together."""

import contextlib
import os
import secrets
import socket
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import torch
import torch.distributed as dist

from longgrain._distributed.streams import on_device


@dataclass(frozen=True)
class World:
    """`rank` and `nodes` count within `group`, and `ranks` gives the global number of each."""

    group: Any
    rank: int
    ranks: tuple[int, ...]
    nodes: tuple[int, ...]
    device: torch.device  # Where messages lie.
    token: str  # Sets this run's keys apart in a store that outlives restarts.

    @property
    def size(self) -> int:
        return len(self.ranks)


def join(group: Any, device: torch.device, facts: dict[str, str]) -> World:
    """Collective. Raises ValueError on every rank unless all have the same `facts`."""
    if group is None:
        if not dist.is_initialized():
            start_default_group(device)
        group = dist.group.WORLD
    if dist.get_rank(group) < 0:
        raise ValueError(f"group must hold this process, but lacks rank {dist.get_rank()}")
    backend = str(dist.get_backend_config(group))
    if device.type != "cuda" or "nccl" not in backend:
        if "gloo" not in backend:
            raise ValueError(f"group uses {backend}, but a model on {device} needs Gloo")
        device = torch.device("cpu")
    ranks = tuple(dist.get_process_group_ranks(group))
    node = socket.gethostname(), os.environ.get("GROUP_RANK")
    answers: list[Any] = [None] * len(ranks)
    with on_device(device):
        dist.all_gather_object(answers, (facts, node, secrets.token_hex(8)), group)
    all_facts, nodes, tokens = zip(*answers, strict=True)
    require_same(ranks, list(all_facts))
    numbers = {name: number for number, name in enumerate(dict.fromkeys(nodes))}
    places = tuple(numbers[name] for name in nodes)
    return World(group, dist.get_rank(group), ranks, places, device, tokens[0])


def require_same(ranks: tuple[int, ...], facts: list[dict[str, str]]) -> None:
    for rank, own in zip(ranks, facts, strict=True):
        for pair in zip_longest(own.items(), facts[0].items()):
            if pair[0] != pair[1]:
                odd, first = (" ".join(fact) if fact else "nothing more" for fact in pair)
                raise ValueError(
                    "all ranks must have the same model and settings, but they differ: "
                    f"rank {rank} has {odd}, where rank {ranks[0]} has {first}"
                )


@contextlib.contextmanager
def plain_tensors() -> Iterator[None]:
    """Tensors made in the user's inference mode could not be changed later, or by our threads."""
    with torch.inference_mode(False), torch.no_grad():
        yield


def start_default_group(device: torch.device) -> None:
    backend = "cpu:gloo,cuda:nccl" if device.type == "cuda" and dist.is_nccl_available() else "gloo"
    if "RANK" in os.environ or "WORLD_SIZE" in os.environ:
        store, rank, size = next(dist.rendezvous("env://"))
        store = _fresh_corner(dist.PrefixStore("longgrain", store), rank, size)
    else:
        store, rank, size = dist.HashStore(), 0, 1
    dist.init_process_group(backend, store=store, rank=rank, world_size=size)


def _fresh_corner(store: Any, rank: int, size: int) -> Any:
    """A part of the store that no earlier attempt has used.

    torchrun's store outlives a restart, and with it the addresses of the dead workers. Its hosts
    count restarts apart, so rank 0 hands a new name to each rank, in reply to one that is new too.
    """
    name = secrets.token_hex(8)
    if rank > 0:
        store.set(f"hello{rank}", name)
        name = store.get(f"reply{name}").decode()
        store.add(f"joined{name}", 1)
        return dist.PrefixStore(name, store)
    deadline = time.monotonic() + dist.default_pg_timeout.total_seconds()
    while store.add(f"joined{name}", 0) < size - 1:
        if time.monotonic() > deadline:
            raise TimeoutError(f"not all of the {size} ranks have started")
        for hello in store.multi_get([f"hello{peer}" for peer in range(1, size)]):
            store.set(f"reply{hello.decode()}", name)
        time.sleep(0.01)
    return dist.PrefixStore(name, store)
