"""Tells an exit handler whether the process is failing. Python itself hides sys.exit()'s status."""

import builtins
import functools
import sys
import threading
from collections.abc import Callable
from typing import Any

_uncaught: list[SystemExit] = []  # The one that ended the process is freed before those it handled.


class _Witness:
    """It rides on a SystemExit, and is freed with it: by the interpreter, if no code caught it."""

    def __init__(self, code: Any) -> None:
        self._code = code

    def __del__(self) -> None:
        if sys._getframe().f_back is None:
            _uncaught.append(SystemExit(self._code))


def _witnessed(leave: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(leave)
    def witnessed(*args: Any, **kwargs: Any) -> Any:
        try:
            return leave(*args, **kwargs)
        except SystemExit as error:
            if threading.current_thread() is threading.main_thread():
                vars(error)["_longgrain_witness"] = _Witness(error.code)
            raise

    return witnessed


@functools.cache
def watch_exits() -> None:
    """Wraps sys.exit() and exit(), which go on doing just what they did."""
    for module in (sys, builtins):
        if leave := vars(module).get("exit"):
            vars(module)["exit"] = _witnessed(leave)


def cause_of_failure() -> BaseException | None:
    """None if the process is ending well, or by a SystemExit that was raised in another way."""
    cause = sys.exc_info()[1] or next(iter(_uncaught), None) or getattr(sys, "last_value", None)
    return None if isinstance(cause, SystemExit) and not cause.code else cause
