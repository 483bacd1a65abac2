"""How a solve is going, and how it ended."""

import enum
from dataclasses import dataclass


class Status(str, enum.Enum):
    """Why a solver stopped. Each member equals its name in lower case."""

    OPTIMAL = "optimal"
    CONVERGED = "converged"
    ITERATION_LIMIT = "iteration_limit"
    TIME_LIMIT = "time_limit"

    def __str__(self) -> str:
        return self.value

    def __repr__(self) -> str:
        return repr(self.value)


@dataclass(frozen=True)
class Summary:
    """How a solve ended, and what it really used."""

    status: Status
    iterations: int
    seconds: float
    method: str
    device: str
    threads: int


def make_summary(fields: tuple[str, int, float, str, str, int]) -> Summary:
    return Summary(Status(fields[0]), *fields[1:])


def is_cut_short(summary: Summary) -> bool:
    return summary.status not in (Status.OPTIMAL, Status.CONVERGED)


@dataclass(frozen=True)
class Progress:
    """What a `progress` callback receives, about ten times a second."""

    stage: str
    iterations: int
    seconds: float
    relative_gap: float | None


class ConvergenceWarning(UserWarning):
    """A solver stopped at `max_iter` or `time_limit` before it reached its goal."""
