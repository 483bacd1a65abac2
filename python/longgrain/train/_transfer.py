"""One bucket's messages in one round."""

import torch

from longgrain import _core
from longgrain._distributed.links import Links
from longgrain.train._buckets import Bucket, Peers


class Transfer:
    """After `post`, `relay` if it `relays`, and `finish`, `peers` holds what to mix with.

    A group of g > 2 sends 2 (g - 1) / g copies from each rank. The back end's all-reduce does it,
    unless it would round the sums. Then each rank gets one part from all the others, and relays to
    each the way from its values to the mean. Unlike the mean itself, that difference can be rounded
    with no harm.
    """

    def __init__(self, links: Links, bucket: Bucket, plan: _core.Exchange, number: int) -> None:
        self._links, self._bucket, self._plan, self._tag = links, bucket, plan, 2 * number
        self._group = group = plan.group
        self.peers: Peers = []
        sent = bucket.sent
        if plan.reduces:
            self.relays = sent.dtype != bucket.sum_dtype or not links.can_sum_within(group)
            self.bytes = 2 * sent.nbytes * (len(group) - 1) // len(group)
        else:
            self.relays, self.bytes = False, sent.nbytes * len(plan.sends_to)

    def post(self) -> None:
        links, plan, sent, group = self._links, self._plan, self._bucket.sent, self._group
        if self.relays:
            self._own = group.index(links.world.rank)
            parts = sent.tensor_split(len(group))
            size = len(parts[self._own])
            self._rows = self._buffer(0, len(group) * size).view(len(group), size)
            self._rows[self._own] = parts[self._own]
            receives, sends = self._messages(self._rows), self._messages(parts)
            self._requests = links.post(receives, sends, self._tag)
        elif plan.reduces:
            total = self._buffer(0, len(sent)).copy_(sent)
            self._requests = links.post_sum(total, group)
            self.peers = [(total, 1.0, 1 / len(group))]
        else:
            copies = [self._buffer(index, len(sent)) for index in range(len(plan.weights))]
            receives = list(zip(copies, plan.receives_from, strict=True))
            self._requests = links.post(receives, [(sent, to) for to in plan.sends_to], self._tag)
            self.peers = [(copy, w, 1.0) for copy, w in zip(copies, plan.weights, strict=True)]

    def relay(self) -> None:
        self._links.wait(self._requests)
        gaps = self._rows.to(self._bucket.sum_dtype) - self._rows[self._own]
        self._rows.copy_(gaps.mean(dim=0) - gaps)
        self._shift = self._buffer(1, len(self._bucket.sent))
        parts = self._shift.tensor_split(len(self._group))
        parts[self._own].copy_(self._rows[self._own])
        receives, sends = self._messages(parts), self._messages(self._rows)
        self._requests = self._links.post(receives, sends, self._tag + 1)

    def finish(self) -> None:
        self._links.wait(self._requests)
        if self.relays:
            sent = self._bucket.sent
            mean = self._bucket.buffer(1, self._bucket.sum_dtype, len(sent))
            self.peers = [(mean.copy_(self._shift).add_(sent), 1.0, 1.0)]

    def _buffer(self, index: int, size: int) -> torch.Tensor:
        return self._bucket.buffer(index, self._bucket.sent.dtype, size)

    def _messages(self, parts: torch.Tensor) -> list[tuple[torch.Tensor, int]]:
        rank = self._links.world.rank
        pairs = zip(parts, self._group, strict=True)
        return [(part, peer) for part, peer in pairs if peer != rank and len(part)]
