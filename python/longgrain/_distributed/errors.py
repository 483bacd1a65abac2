"""The log, and how messages name ranks."""

import logging
from collections.abc import Iterable

from longgrain._errors import PeerError as PeerError

log = logging.getLogger("longgrain.train")


def name_ranks(ranks: Iterable[int]) -> str:
    names = [f"rank {rank}" for rank in ranks]
    if len(names) > 8:
        names[7:] = [f"{len(names) - 7} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
