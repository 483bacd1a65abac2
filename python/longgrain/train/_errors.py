"""The error for a lost rank, and how messages name ranks."""

import logging
from collections.abc import Iterable

log = logging.getLogger("longgrain.train")


class PeerError(RuntimeError):
    """Another rank is dead, cut off, stuck or in a different call. Training cannot go on.

    `ranks` holds the ranks at fault, numbered as in the default process group.
    """

    def __init__(self, message: str, ranks: Iterable[int] = ()) -> None:
        super().__init__(message)
        self.ranks = tuple(ranks)


def name_ranks(ranks: Iterable[int]) -> str:
    names = [f"rank {rank}" for rank in ranks]
    if len(names) > 8:
        names[7:] = [f"{len(names) - 7} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
