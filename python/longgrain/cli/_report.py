"""What a command prints, and how it exits."""

import sys
from collections.abc import Iterable, Mapping
from typing import TextIO

from longgrain._summary import Status, Summary, is_cut_short

SOLVED, FAILED, BAD_INPUT = 0, 1, 2


def printable(text: str, stream: TextIO) -> str:
    """One line that a terminal shows as it is, though it may quote a user's file."""
    shown = "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
    encoding = stream.encoding or "utf-8"
    return shown.encode(encoding, "backslashreplace").decode(encoding)


def print_lines(lines: Iterable[str], stream: TextIO | None = None) -> None:
    """To standard output by default."""
    stream = stream or sys.stdout
    for line in lines:
        print(printable(line, stream), file=stream)


def print_rows(rows: Iterable[tuple[str, object]], label_width: int = 15) -> None:
    print_lines(f"{label:{label_width}}{figure}" for label, figure in rows)


def print_report(notes: Iterable[str], figures: Mapping[str, object]) -> None:
    """The notes on what was read and written, and then each figure beside its label."""
    print_lines(notes)
    print_rows(figures.items(), 2 + max(map(len, figures)))


def complain(message: str) -> None:
    print_lines([f"longgrain: {message}"], sys.stderr)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def time_taken(summary: Summary, *details: str, ranks: int = 1) -> str:
    """Such as `0.2 s (dual, 37 epochs, 2 threads)`."""
    device = [] if summary.device == "cpu" else [summary.device]
    threads = f"{ranks} ranks of " * (ranks > 1) + counted(summary.threads, "thread")
    return f"{summary.seconds:.3g} s ({', '.join([summary.method, *details, *device, threads])})"


def exit_status(summary: Summary, if_cut_short: str, instead_of_max_iter: str = "") -> int:
    """If a limit stopped the solve, this says which, and what became of the result."""
    if not is_cut_short(summary):
        return SOLVED
    limit = "--time-limit"
    if summary.status == Status.ITERATION_LIMIT:
        limit = instead_of_max_iter or "--max-iter"
    complain(f"stopped at {limit}; {if_cut_short}")
    return FAILED
