"""What `longgrain ot` and `longgrain recolor` print."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from longgrain.cli._ot_plan_rows import dense_entries, plan_entries
from longgrain.cli._report import exit_status, print_report, time_taken
from longgrain.ot import Result

_JSON_BYTES = 200  # For each entry of a plan: three Python numbers, and their text.
_MOST_JSON_ENTRIES = 2**26


def report_transport(result: Result, notes: Sequence[str], as_json: bool) -> int:
    """Prints the result and the notes on what was read and written. Returns the exit status."""
    summary = result.summary
    if as_json:
        print(json.dumps({**_fields(result), "notes": list(notes)}))
    else:
        cost = {"cost": f"{result.cost:.12g}"} if result.cost != result.value else {}
        proof = {"gap": f"{result.gap:.3g}", "status": summary.status, "time": time_taken(summary)}
        print_report(notes, {"value": f"{result.value:.12g}", **cost, **proof})
    return exit_status(summary, "the plan is feasible but not optimal")


def _fields(result: Result) -> dict[str, Any]:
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


def _plan_fields(result: Result) -> dict[str, Any] | None:
    if dense_entries(result) >= _MOST_JSON_ENTRIES:
        return None
    plan = plan_entries(result, _JSON_BYTES, "leave out --json, and write --plan as .npy")
    return {
        "shape": plan.shape,
        "row": plan.row.tolist(),
        "col": plan.col.tolist(),
        "data": plan.data.tolist(),
    }
