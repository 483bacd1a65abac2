"""What `longgrain plan` prints."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING

from longgrain.cli._profile_report import network_rows
from longgrain.cli._report import complain, counted, print_rows
from longgrain.cli._units import show_rate, show_size, show_time

if TYPE_CHECKING:
    from longgrain.machine import Profile
    from longgrain.plan import MultiplyPlan, TrainingChoice, TrainingPlan

_CALLS = {
    "all-reduce": "DistributedDataParallel(model, {})",
    "hub": "lg.train.Hub(model, optimizer, {})",
    "gossip": "lg.train.Gossip(model, optimizer, {})",
}
# A prediction holds only for the layout that it was made for.
_PRODUCTS = {
    "whole": "lg.spmm.multiply(A, B, comm=comm, {})",
    "rows": "lg.spmm.multiply(A_rows, B_rows, comm=comm, sharded=True, {})",
    "blocks": "lg.spmm.Plan(A_rows, comm=comm, sharded=True, {}).multiply_block(B_block, n)",
}


def report_training(plan: "TrainingPlan", profile: "Profile", as_json: bool) -> None:
    if as_json:
        print(json.dumps({**asdict(plan), "bandwidth_factors": plan.bandwidth_factors}))
        return
    print_rows(network_rows(profile.network))
    _print_table([_training_row(choice) for choice in plan.choices])
    best, exact = plan.recommended, plan.recommended_exact
    rows = [("recommended", _gain(best, plan))]
    rows.append(("", _CALLS[best.method].format(_arguments(plan.settings))))
    if best is not exact:
        rows.append(("", "gossip may need more steps to reach the same loss"))
        rows.append(("exact", _gain(exact, plan)))
    if plan.hiding_servers is not None:
        hiding = counted(plan.hiding_servers, "dedicated server")
        rows.append(("servers", f"{hiding} would hide the hub's communication"))
    elif any(choice.servers for choice in plan.choices):
        rows.append(("servers", "no number of them would hide the hub's communication"))
    rows += [("not advised", f"{one.name}: {one.caveat}") for one in plan.choices if one.caveat]
    print_rows([*rows, *(("note", note) for note in plan.notes)])


def _training_row(choice: "TrainingChoice") -> dict[str, str]:
    hiding = choice.hiding_bandwidth
    row = {
        "choice": choice.name,
        "step": show_time(choice.step_seconds),
        "bottleneck": choice.bottleneck,
        "batches/s": _figure(choice.batches_per_second),
        "hidden from": "never" if hiding is None else show_rate(8 * hiding, "bit/s"),
        "spread": f"{choice.spread:.2f}",
    }
    if choice.batches_per_dollar is not None:
        row["batches/$"] = _figure(choice.batches_per_dollar)
    return row


def _gain(choice: "TrainingChoice", plan: "TrainingPlan") -> str:
    usual = plan.choices[0]
    if choice is usual:
        return choice.name
    if choice.batches_per_dollar and usual.batches_per_dollar:
        gain, unit = choice.batches_per_dollar / usual.batches_per_dollar, "for the money"
    else:
        gain, unit = choice.batches_per_second / usual.batches_per_second, "each second"
    return f"{choice.name}: {_figure(gain)} times all-reduce's batches {unit}"


def report_multiply(plan: "MultiplyPlan", profile: "Profile", layout: str, as_json: bool) -> None:
    if as_json:
        print(json.dumps(asdict(plan)))
    else:
        print_rows(network_rows(profile.network))
        _print_table(_multiply_rows(plan))
        rows = [("note", note) for note in plan.notes]
        if plan.memory_limit is not None:
            rows.insert(0, ("memory limit", f"{show_size(plan.memory_limit)} for each rank"))
        if plan.recommended is not None:
            call = _PRODUCTS[layout].format(_arguments(plan.settings))
            rows[:0] = [("recommended", plan.recommended.name), ("", call)]
        print_rows(rows)
    if plan.recommended is None:
        complain("no choice fits in memory; use more ranks, or fewer columns of B at a time")


def _multiply_rows(plan: "MultiplyPlan") -> list[dict[str, str]]:
    rows = []
    for choice in plan.best_of_each():
        row = {
            "choice": choice.name,
            "product": show_time(choice.seconds),
            "bottleneck": choice.bottleneck,
            "received": show_size(choice.bytes),
            "memory": show_size(choice.memory) + " (too much)" * (not choice.fits),
        }
        if choice.products_per_dollar is not None:
            row["products/$"] = _figure(choice.products_per_dollar)
        rows.append(row)
    return rows


def _arguments(settings: dict[str, object]) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in settings.items())


def _figure(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.12g}"


def _print_table(rows: list[dict[str, str]]) -> None:
    widths = {name: max(len(name), *(len(row.get(name, "")) for row in rows)) for name in rows[0]}
    print()
    for row in ({name: name for name in widths}, *rows):
        cells = (
            f"{row.get(name, ''):{'<' if name in ('choice', 'bottleneck') else '>'}{width}}"
            for name, width in widths.items()
        )
        print("  ".join(cells))
    print()
