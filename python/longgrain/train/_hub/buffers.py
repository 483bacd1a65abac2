"""Lends a worker the mean of all workers' buffers."""

import contextlib
from collections.abc import Iterator

import torch

from longgrain._distributed.world import plain_tensors
from longgrain.hub import Client
from longgrain.train._hub.tensors import assign
from longgrain.train._hub.together import everyones
from longgrain.train._mean_model import is_inexact
from longgrain.train._replica import Replica


@contextlib.contextmanager
def lend_means(client: Client, replica: Replica) -> Iterator[None]:
    """Collective. Buffers that have grown apart, as a cache may, are left as they are."""
    buffers = replica.buffers()
    with plain_tensors():
        own = {name: buffer.clone() for name, buffer in buffers.items()}
    workers = everyones(client, lambda: own).values()
    try:
        for name, buffer in buffers.items():
            copies = [theirs.get(name) for theirs in workers]
            if all(copy is not None and copy.shape == buffer.shape for copy in copies):
                assign(buffer, _mean(copies))
        yield
    finally:
        for name, buffer in buffers.items():
            assign(buffer, own[name])


def _mean(copies: list[torch.Tensor]) -> torch.Tensor:
    first = copies[0]
    if not is_inexact(first) or all(torch.equal(first, copy) for copy in copies):
        return first
    wide = torch.promote_types(first.dtype, torch.float64)
    return torch.stack([copy.to(wide) for copy in copies]).mean(0)
