"""What a command prints, and how it exits."""

import sys
from typing import TextIO

from longgrain._summary import Status, Summary, is_cut_short

SOLVED, FAILED, BAD_INPUT = 0, 1, 2


def printable(text: str, stream: TextIO) -> str:
    """One line that a terminal shows as it is, though it may quote a user's file."""
    shown = "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
    encoding = stream.encoding or "utf-8"
    return shown.encode(encoding, "backslashreplace").decode(encoding)


def exit_status(summary: Summary, if_cut_short: str) -> int:
    """If a limit stopped the solve, this says which, and what became of the result."""
    if not is_cut_short(summary):
        return SOLVED
    limit = "--max-iter" if summary.status == Status.ITERATION_LIMIT else "--time-limit"
    print(f"longgrain: stopped at {limit}; {if_cut_short}", file=sys.stderr)
    return FAILED
