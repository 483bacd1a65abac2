"""Where a product's time and traffic went."""

from collections.abc import Iterable
from dataclasses import dataclass

PHASES = ("replicate", "propagate", "compute", "imbalance", "collect")


@dataclass(frozen=True)
class Phase:
    """The time and the traffic of one phase of a product.

    Messages and bytes are those of the matrices, without the few by which ranks agree.
    """

    seconds: float = 0.0
    messages_sent: int = 0
    bytes_sent: int = 0
    messages_received: int = 0
    bytes_received: int = 0


@dataclass(frozen=True)
class Report:
    """One rank's account of a product.

    Attributes:
        replicate: Placing the copies of A and B.
        propagate: Shifts and broadcasts. Its time is what the local products did not hide.
        compute: The local products.
        imbalance: Waiting for the last rank to finish them.
        collect: Summing C, and bringing it to the caller.
    """

    algorithm: str
    replication: int
    ranks: int
    threads: int
    replicate: Phase
    propagate: Phase
    compute: Phase
    imbalance: Phase
    collect: Phase

    @property
    def total(self) -> Phase:
        """The sum of the five phases."""
        return add_phases(getattr(self, name) for name in PHASES)


def add_phases(phases: Iterable[Phase]) -> Phase:
    return Phase(*map(sum, zip(*(vars(phase).values() for phase in phases), strict=True)))
