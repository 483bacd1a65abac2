"""Lends a rank the mean model, and gives it its own back."""

import contextlib
import hashlib
from collections.abc import Iterable, Iterator

import torch

from longgrain._distributed.session import Session
from longgrain._distributed.world import plain_tensors
from longgrain.train._collectives import average, broadcast
from longgrain.train._replica import Replica

_CHUNK = 1 << 22  # Elements that are copied at once for a digest.

# Of every tensor that now holds a mean. Several optimizers may share a model, and nest their calls.
_own_values: dict[torch.Tensor, torch.Tensor] = {}


def holds_means(replica: Replica) -> bool:
    return bool(_own_values) and any(entry.parameter in _own_values for entry in replica.entries)


def take_back(replica: Replica) -> None:
    """Undoes an enclosing loan until the next, so that idle mixes reach the rank's own values."""
    held = [*replica.parameters().values(), *replica.buffers().values()]
    _restore(tensor for tensor in held if tensor in _own_values)


@contextlib.contextmanager
def lend(session: Session, replica: Replica) -> Iterator[None]:
    """Collective."""
    tensors = [entry.parameter for entry in replica.entries]
    tensors += _others_that_differ(session, replica)
    tensors += replica.shared_buffers(session.gather(replica.facts()))
    borrowed = {tensor for tensor in tensors if tensor not in _own_values}
    _own_values.update({tensor: tensor.detach().clone() for tensor in tensors})
    try:
        with session.guard(), plain_tensors():
            average(session, [t for t in tensors if is_inexact(t)])
            broadcast(session, [t for t in tensors if not is_inexact(t)])
        yield
    finally:
        _restore(borrowed)
        for tensor in borrowed:
            del _own_values[tensor]


def is_inexact(tensor: torch.Tensor) -> bool:
    return bool(tensor.is_floating_point() or tensor.is_complex())


def _restore(tensors: Iterable[torch.Tensor]) -> None:
    for tensor in tensors:
        if not torch.equal(tensor, _own_values[tensor]):
            tensor.detach().copy_(_own_values[tensor])


def _others_that_differ(session: Session, replica: Replica) -> list[torch.Tensor]:
    """Something else may train what we do not. What is truly frozen is neither copied nor sent."""
    exchanged = {entry.parameter for entry in replica.entries}
    others = {name: p for name, p in replica.parameters().items() if p not in exchanged}
    everyones = session.gather({n: (f"{p.dtype} {p.shape}", _digest(p)) for n, p in others.items()})
    differing = []
    for name in sorted(others):
        kinds, digests = zip(*(facts.get(name, ("", "")) for facts in everyones), strict=True)
        if len(set(kinds)) == 1 and len(set(digests)) > 1:
            differing.append(others[name])
    return differing


def _digest(tensor: torch.Tensor) -> str:
    digest = hashlib.sha256()
    for chunk in tensor.detach().reshape(-1).split(_CHUNK) if tensor.numel() else ():
        dense = torch.empty(len(chunk), dtype=chunk.dtype, device="cpu").copy_(chunk)
        digest.update(dense.view(torch.uint8).numpy())
    return digest.hexdigest()
