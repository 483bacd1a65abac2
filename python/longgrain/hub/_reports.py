"""What a member of a hub tells its user."""

import logging
from dataclasses import dataclass
from typing import Any

log = logging.getLogger("longgrain.hub")

_SHOWN_BY_DEFAULT = ("lost", "recovered", "warning")


@dataclass(frozen=True)
class StepReport:
    """How a step ended.

    Attributes:
        steps: Those that the job has taken, with this one.
        ranks: The workers whose gradients counted.
        included: Whether this worker is among them.
        skipped: Further steps that the job took while this worker was busy.
        touched: For each parameter, whether any of those workers had a gradient.
    """

    steps: int
    ranks: tuple[int, ...]
    included: bool
    skipped: int
    touched: tuple[bool, ...]


@dataclass(frozen=True)
class Member:
    """A worker, or else a dedicated server. The two are numbered apart.

    Attributes:
        share: The part of the model whose chunks it owns.
        late_seconds: Summed over steps, how long after the first worker it had its gradients.
    """

    worker: bool
    rank: int
    host: str
    rack: int
    share: float
    late_seconds: float


@dataclass(frozen=True)
class Status:
    """The job, as one member sees it.

    Attributes:
        epoch: Goes up whenever the members or their duties change.
        members: Workers from the eldest on, then servers.
        bytes_sent: By this member, as is `bytes_received`.
    """

    steps: int
    epoch: int
    members: tuple[Member, ...]
    bytes_sent: int
    bytes_received: int

    @property
    def ranks(self) -> tuple[int, ...]:
        """The workers' ranks, in rising order."""
        return tuple(sorted(member.rank for member in self.members if member.worker))


def step_report(fields: tuple[int, list[int], bool, int, list[bool]]) -> StepReport:
    steps, ranks, included, skipped, touched = fields
    return StepReport(steps, tuple(ranks), included, skipped, tuple(touched))


def status_report(fields: tuple[int, int, list[Any], int, int]) -> Status:
    steps, epoch, members, sent, received = fields
    return Status(steps, epoch, tuple(Member(*member) for member in members), sent, received)


def log_event(kind: str, text: bytes) -> None:
    """A handler finds the kind in the record's `event`."""
    line = text.decode(errors="backslashreplace")
    shown = "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in line)
    level = logging.WARNING if kind in _SHOWN_BY_DEFAULT else logging.INFO
    log.log(level, "%s", shown, extra={"event": kind})
