"""The error for a lost rank, which `longgrain.train` and `longgrain.hub` share."""

from collections.abc import Iterable


class PeerError(RuntimeError):
    """Another rank is dead, cut off, stuck or in a different call. Training cannot go on.

    `ranks` holds the ranks at fault, numbered as in the default process group. A hub goes on
    without those, so there it is empty, and the error means that this member is out of the job.
    """

    def __init__(self, message: str, ranks: Iterable[int] = ()) -> None:
        super().__init__(message)
        self.ranks = tuple(ranks)
