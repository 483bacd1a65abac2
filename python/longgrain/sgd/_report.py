"""The options that all solvers on the engine take, and what they all report."""

import numbers
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from longgrain._checks import real
from longgrain._core import Diverged as Diverged
from longgrain._summary import Summary, make_summary

if TYPE_CHECKING:
    from longgrain._core import _EngineOptions, _Report


class Conflicts(NamedTuple):
    """How much the terms of a sum get in each other's way."""

    largest_term: int  # The most variables in one term.
    variable_share: float  # The largest share of the terms that touch one variable.
    overlap_share: float  # An upper bound on the largest share that overlap one term.


class Staleness(NamedTuple):
    """How many steps of other threads a step could not yet see."""

    mean: float
    most: int


class Checkpoint(NamedTuple):
    """The objective at one point of a run."""

    epoch: int
    seconds: float
    objective: float


@dataclass(frozen=True)
class Report:
    summary: Summary
    objective: float
    step: float | None
    conflicts: Conflicts
    staleness: Staleness
    history: list[Checkpoint]


def make_report(fields: "_Report") -> Report:
    summary, objective, step, conflicts, staleness, history = fields
    return Report(
        make_summary(summary),
        objective,
        step,
        Conflicts(*conflicts),
        Staleness(*staleness),
        [Checkpoint(*point) for point in history],
    )


def engine_options(
    schedule: object = "lock_free",
    random_state: object = None,
    step: object = None,
    decay: object = 0.9,
) -> "_EngineOptions":
    """Checks the options' types. C++ checks their ranges."""
    if not isinstance(schedule, str):
        raise ValueError(f"schedule is {schedule!r}, but must be a name such as 'lock_free'")
    return (
        schedule,
        _seed(random_state),
        None if step is None else real(step, "step"),
        real(decay, "decay"),
    )


def _seed(random_state: object) -> int:
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(8), "little")
    if random_state is None:
        return 0
    if isinstance(random_state, numbers.Integral) and 0 <= int(random_state) < 2**64:
        return int(random_state)
    raise ValueError(
        f"the seed is {random_state!r}, but must be a whole number from 0 to 2**64 - 1, a NumPy "
        "generator or None"
    )
