"""The parameters that are exchanged, cut into buckets, each with its copies for the wire."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch

from longgrain import _core

# The updates trail the exchange by about one bucket, and each bucket costs some calls.
_BUCKETS, _LEAST_BYTES, _MOST_BYTES = 16, 1 << 20, 32 << 20

Peers = Sequence[tuple[torch.Tensor, float, float]]
"""(values, weight, scale), for x += sum of weight (scale values - sent)."""


@dataclass(frozen=True, eq=False)
class Entry:
    """A parameter. It travels in the order in which it lay in memory at the start."""

    parameter: torch.Tensor
    group: int
    axes: tuple[int, ...]

    def arranged(self) -> torch.Tensor:
        values = self.parameter.detach().permute(self.axes)
        return torch.view_as_real(values) if values.is_complex() else values


def memory_order(tensor: torch.Tensor) -> tuple[int, ...]:
    axes = range(tensor.dim())
    if tensor.is_contiguous():
        return tuple(axes)
    return tuple(sorted(axes, key=lambda axis: -tensor.stride(axis)))


class Bucket:
    """Pieces of parameters of one type, device and parameter group."""

    def __init__(
        self,
        pieces: list[tuple[Entry, int, int, int]],
        wire: torch.dtype | None,
        device: torch.device,
    ) -> None:
        self.pieces = pieces  # Each with its start, its size, and its offset here.
        self.group = pieces[0][0].group
        self.dtype = pieces[0][0].arranged().dtype
        self.sum_dtype = torch.promote_types(self.dtype, torch.float32)
        narrow = wire if wire and self.dtype == self.sum_dtype else self.dtype
        self.sent = torch.empty(sum(piece[2] for piece in pieces), dtype=narrow, device=device)
        self._buffers: dict[tuple[int, torch.dtype], torch.Tensor] = {}
        # While it mixes idly: what `sent` was before, and how far it has moved.
        self._idle: tuple[torch.Tensor, torch.Tensor] | None = None

    def buffer(self, index: int, dtype: torch.dtype, size: int) -> torch.Tensor:
        held = self._buffers.get((index, dtype))
        if held is None or len(held) < size:
            held = self._buffers[index, dtype] = self.sent.new_empty(size, dtype=dtype)
        return held[:size]

    def pack(self, into: torch.Tensor) -> torch.Tensor:
        for values, place in self._spans(changing=False):
            into[place].copy_(values)
        return into

    def mix(self, peers: Peers) -> None:
        if peers:
            self._add(self._shift(peers))

    def mix_idly(self, peers: Peers) -> None:
        """Leaves the parameters alone until `settle`: another thread may be computing with them."""
        if peers:
            shift = self._shift(peers)
            origin, moved = self._idle or (self.sent.clone(), torch.zeros_like(shift))
            self._idle = origin, moved.add_(shift)
            self.sent.copy_(origin + moved)

    @property
    def has_mixed_idly(self) -> bool:
        return self._idle is not None

    def settle(self) -> None:
        if self._idle:
            self._add(self._idle[1])
            self._idle = None

    def _shift(self, peers: Peers) -> torch.Tensor:
        sent = self.sent.to(self.sum_dtype)
        shift = torch.zeros_like(sent)
        for values, weight, scale in peers:
            shift.add_(values.to(self.sum_dtype).mul(scale).sub_(sent), alpha=weight)
        return shift

    def _add(self, shift: torch.Tensor) -> None:
        for values, place in self._spans(changing=True):
            values.add_(shift[place].to(values.device))

    def _spans(self, changing: bool) -> Iterator[tuple[torch.Tensor, slice]]:
        for entry, start, size, offset in self.pieces:
            whole = entry.arranged()
            flat = whole.reshape(-1)
            yield flat[start : start + size], slice(offset, offset + size)
            if changing and flat.data_ptr() != whole.data_ptr():  # It has gaps, and was copied.
                whole.copy_(flat.view_as(whole))


def make_buckets(
    entries: list[Entry], wire: torch.dtype | None, device: torch.device
) -> list[Bucket]:
    kinds: dict[object, int] = {}
    sizes = []
    for entry in entries:
        values = entry.arranged()
        kind = kinds.setdefault((values.dtype, values.device, entry.group), len(kinds))
        sizes.append((values.numel(), values.element_size(), kind))
    total = sum(count * width for count, width, _ in sizes)
    limit = min(max(total // _BUCKETS, _LEAST_BYTES), _MOST_BYTES)
    return [
        Bucket([(entries[index], *place) for index, *place in pieces], wire, device)  # type: ignore[misc]
        for _, _, pieces in _core.make_buckets(sizes, limit)
    ]
