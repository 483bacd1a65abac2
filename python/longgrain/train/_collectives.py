"""Collective operations on whole models, for ranks that have met."""

import functools
from collections.abc import Callable, Iterable
from typing import TypeVar

import torch

from longgrain._distributed.session import Session

T = TypeVar("T")

_CHUNK = 1 << 22  # Elements in one message. Each that arrives counts as progress.
_ERRORS = FileNotFoundError, OSError, ValueError, RuntimeError


def average(session: Session, tensors: Iterable[torch.Tensor]) -> None:
    """In place. Sums are in float64, so that values on which the ranks agree stay as they are."""

    def mean(chunk: torch.Tensor) -> torch.Tensor:
        total = chunk.to(torch.float64)
        session.links.wait(session.links.post_sum(total))
        return total / session.world.size

    reals = (torch.view_as_real(t) if t.is_complex() else t for t in tensors)
    _transform(session, reals, mean)


def broadcast(session: Session, tensors: Iterable[torch.Tensor]) -> None:
    """In place, from the first rank."""

    def from_first(chunk: torch.Tensor) -> torch.Tensor:
        session.links.wait(session.links.post_broadcast(chunk.view(torch.uint8)))
        return chunk

    _transform(session, tensors, from_first)


def on_all_ranks(session: Session, work: Callable[[], T]) -> T:
    """Does `work`, and raises on every rank if it raised on any."""
    try:
        result = work()
    except Exception as error:
        kind = next((at for at, known in enumerate(_ERRORS) if isinstance(error, known)), -1)
        session.gather([kind, str(error)])
        raise
    for rank, failure in zip(session.world.ranks, session.gather(None), strict=True):
        if failure:
            raise _ERRORS[failure[0]](f"on rank {rank}: {failure[1]}")
    return result


def _transform(
    session: Session,
    tensors: Iterable[torch.Tensor],
    change: Callable[[torch.Tensor], torch.Tensor],
) -> None:
    for batch in _batches(tensors):
        flat = torch.cat([tensor.reshape(-1).to(session.world.device) for tensor in batch])
        for chunk in flat.split(_CHUNK):
            chunk.copy_(session.run(functools.partial(change, chunk)))
        for tensor, values in zip(batch, flat.split([t.numel() for t in batch]), strict=True):
            if not torch.equal(tensor, values := values.view(tensor.shape).to(tensor.device)):
                tensor.copy_(values)


def _batches(tensors: Iterable[torch.Tensor]) -> Iterable[list[torch.Tensor]]:
    """Small tensors of one type travel together."""
    open_batches: dict[torch.dtype, tuple[list[torch.Tensor], int]] = {}
    for tensor in tensors:
        if tensor.numel():
            batch, size = open_batches.pop(tensor.dtype, ([], 0))
            batch.append(tensor.detach())
            if size + tensor.numel() < _CHUNK:
                open_batches[tensor.dtype] = batch, size + tensor.numel()
            else:
                yield batch
    yield from (batch for batch, _ in open_batches.values())
