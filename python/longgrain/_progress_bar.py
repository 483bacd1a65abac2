"""A bar on the terminal that shows how far a long solve has come."""

import math
from typing import Any

_QUIET_SECONDS = 0.5
_SMALLEST_GAP = 1e-15


class ProgressBar:
    """Takes a solver's reports. Until a solve has proved long, it draws and imports nothing."""

    def __init__(self, tol: float, time_limit: float | None) -> None:
        self._tol, self._time_limit = tol, time_limit
        self._display: Any = None

    def show(self, stage: str, iterations: int, seconds: float, gap: float | None) -> None:
        if seconds < _QUIET_SECONDS:
            return
        if self._display is None:
            self._display = _make_display()
            self._display.start()
        (task,) = self._display.tasks
        measured = f"{iterations:,} iterations" if gap is None else f"relative gap {gap:.1e}"
        share = share_done(gap, self._tol, seconds, self._time_limit)
        if share is not None:  # With no total, the bar pulses.
            self._display.update(task.id, total=1, completed=max(share, task.completed))
        status = f"{seconds:.1f} s, {measured}"
        self._display.update(task.id, description=stage, status=status, refresh=True)

    def close(self) -> None:
        if self._display is not None:
            self._display.stop()


def share_done(
    gap: float | None, tol: float, seconds: float, time_limit: float | None
) -> float | None:
    """Of the digits from a gap of 1 down to `tol`, or of the time if that is more."""
    shares = []
    if gap is not None and gap < math.inf:
        digits, wanted = (-math.log(max(value, _SMALLEST_GAP)) for value in (gap, tol))
        shares.append(digits / wanted if wanted > 0 else 1)
    if time_limit is not None and time_limit < math.inf:
        shares.append(seconds / time_limit if time_limit > 0 else 1)
    return min(max(0, *shares), 1) if shares else None


def _make_display() -> Any:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    # It starts no thread and replaces no stream, so it is safe beside forks and other solves.
    display = Progress(
        TextColumn("{task.description}"),
        BarColumn(bar_width=30),
        TextColumn("{task.fields[status]}"),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    display.add_task("", total=None, status="")
    return display
