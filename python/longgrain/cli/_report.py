"""What a command prints, and how it exits."""

import json
import sys
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, TextIO

from longgrain._summary import Status, Summary, is_cut_short

if TYPE_CHECKING:
    from longgrain.ot import Result

SOLVED, FAILED, BAD_INPUT = 0, 1, 2
_JSON_BYTES = 200  # For each entry of a plan: three Python numbers, and their text.
_MOST_JSON_ENTRIES = 2**26


def printable(text: str, stream: TextIO) -> str:
    """One line that a terminal shows as it is, though it may quote a user's file."""
    shown = "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
    encoding = stream.encoding or "utf-8"
    return shown.encode(encoding, "backslashreplace").decode(encoding)


def report_transport(result: "Result", notes: Sequence[str], as_json: bool) -> int:
    """Prints the result and the notes on what was read and written. Returns the exit status."""
    summary = result.summary
    if as_json:
        print(json.dumps({**_fields(result), "notes": list(notes)}))
    else:
        threads = f"{summary.threads} thread{'s' * (summary.threads > 1)}"
        used = threads if summary.device == "cpu" else f"{summary.device}, {threads}"
        for line in (
            *notes,
            f"value   {result.value:.12g}",
            *([f"cost    {result.cost:.12g}"] if result.cost != result.value else []),
            f"gap     {result.gap:.3g}",
            f"status  {summary.status}",
            f"time    {summary.seconds:.3g} s ({summary.method}, {used})",
        ):
            print(printable(line, sys.stdout))
    return exit_status(summary, "the plan is feasible but not optimal")


def exit_status(summary: Summary, if_cut_short: str) -> int:
    """If a limit stopped the solve, this says which, and what became of the result."""
    if not is_cut_short(summary):
        return SOLVED
    limit = "--max-iter" if summary.status == Status.ITERATION_LIMIT else "--time-limit"
    print(f"longgrain: stopped at {limit}; {if_cut_short}", file=sys.stderr)
    return FAILED


def _fields(result: "Result") -> dict[str, Any]:
    return {
        "value": result.value,
        "cost": result.cost,
        "gap": result.gap,
        "mass_price": result.mass_price,
        "summary": asdict(result.summary),
        "u": result.u.tolist(),
        "v": result.v.tolist(),
        "plan": _plan_fields(result),
    }


def _plan_fields(result: "Result") -> dict[str, Any] | None:
    from longgrain.cli._plan_rows import dense_entries, plan_entries

    if dense_entries(result) >= _MOST_JSON_ENTRIES:
        return None
    plan = plan_entries(result, _JSON_BYTES, "leave out --json, and write --plan as .npy")
    return {
        "shape": plan.shape,
        "row": plan.row.tolist(),
        "col": plan.col.tolist(),
        "data": plan.data.tolist(),
    }
