"""The options that every solver takes."""

import sys
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeAlias

from longgrain import _core
from longgrain._checks import LARGEST_INT64, real_or_none, whole_or_none
from longgrain._progress_bar import ProgressBar
from longgrain._summary import ConvergenceWarning, Progress, Status, Summary, is_cut_short

ProgressOption: TypeAlias = bool | Callable[[Progress], object] | None

# Where a progress bar is full, if no `tol` is given.
_EXACT_GAP, _DEFAULT_TOL = 1e-9, 1e-4


@contextmanager
def controls(
    threads: int | None,
    tol: float | None,
    max_iter: int | None,
    time_limit: float | None,
    progress: ProgressOption,
    exact: bool = False,
) -> Iterator[_core.Controls]:
    """Checks the options' types (C++ checks their ranges), and shows progress while in use.

    `exact` says that with no `tol` the solve goes on to the optimum.
    """
    checked = (
        whole_or_none(threads, "threads"),
        real_or_none(tol, "tol"),
        whole_or_none(max_iter, "max_iter", LARGEST_INT64),
        real_or_none(time_limit, "time_limit"),
    )
    handles_signals = threading.current_thread() is threading.main_thread()
    if callable(progress):
        yield _core.make_controls(
            *checked, lambda *report: progress(Progress(*report)), handles_signals
        )
    elif progress and sys.stderr is not None and sys.stderr.isatty():
        default_tol = _EXACT_GAP if exact else _DEFAULT_TOL
        with closing(ProgressBar(default_tol if tol is None else tol, time_limit)) as bar:
            yield _core.make_controls(*checked, bar.show, handles_signals)
    else:
        yield _core.make_controls(*checked, None, handles_signals)


def countdown(time_limit: float | None) -> Callable[[], float | None]:
    """What is left of a limit that several solves share. A bad one is left for them to refuse."""
    seconds, began = real_or_none(time_limit, "time_limit"), time.monotonic()
    if seconds is not None and seconds > 0:
        return lambda: max(0.0, seconds - (time.monotonic() - began))
    return lambda: seconds


def warn_if_cut_short(
    summary: Summary, gap: float, subject: str = "", instead_of_max_iter: str = ""
) -> None:
    if not is_cut_short(summary):
        return
    limit = "time_limit"
    if summary.status == Status.ITERATION_LIMIT:
        limit = instead_of_max_iter or "max_iter"
    warnings.warn(
        f"{subject}stopped at {limit} after {summary.iterations} iterations; the result is "
        f"feasible, and at most {gap:.3g} above the optimum",
        ConvergenceWarning,
        stacklevel=_frames_in_package(),
    )


def _frames_in_package() -> int:
    """The stack level of the user's own line. PyTorch's wrappers may stand between our frames."""
    package = str(Path(__file__).parent)
    files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe(1)))
    return 1 + max(level for level, file in enumerate(files, 1) if file.startswith(package))
