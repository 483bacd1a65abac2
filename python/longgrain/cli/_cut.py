"""`longgrain cut`. Its heavy imports wait until it runs, so that --help is quick."""

import json
import re
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from longgrain._summary import Status
from longgrain.cli import _options as shared
from longgrain.cli._output import TABLE_SUFFIXES, as_text, check_output, write_table
from longgrain.cli._report import FAILED, complain, exit_status, print_report, time_taken

if TYPE_CHECKING:
    from longgrain.sgd._cut import Cut

_MOST_PARTS_SHOWN = 10


@shared.with_groups
def cut(
    graph: Annotated[
        Path, Argument(metavar="GRAPH", help="Matrix Market, or rows of two nodes and any weight.")
    ],
    terminals: Annotated[
        str,
        Argument(
            metavar="TERMINALS",
            help="Nodes such as 1,34; or a file with rows of a node, or of a node and its part.",
        ),
    ],
    output: Annotated[
        Path | None,
        Option(
            "--output", "-o", metavar="FILE", help="Write each node's part: .csv, .tsv or .txt."
        ),
    ] = None,
    add_directions: Annotated[
        bool, Option("--add-directions", help="An edge weighs the sum of its two directions.")
    ] = False,
    epochs: Annotated[int, Option(metavar="N", help="Of SGD, before the exact methods.")] = 5,
    schedule: shared.Schedule = "lock_free",
    seed: Annotated[int, Option(metavar="N", help="For the order of SGD's steps.")] = 0,
    threads: shared.Threads = None,
    tol: shared.Tol = None,
    max_iter: shared.MaxIter = None,
    time_limit: shared.TimeLimit = None,
    columns: shared.Columns = None,
    as_json: shared.Json = False,
    *,
    form: shared.TextForm,
) -> int:
    """Part a graph's terminals from each other, by removing the lightest edges.

    Example: longgrain cut friends.csv alice,bob -o parts.csv
    """
    from longgrain.cli._cut_inputs import read_graph, read_terminals
    from longgrain.sgd._cut import graph_cut

    if output is not None:
        listed = Path(terminals) if len(terminals) < 256 or "," not in terminals else None
        check_output(output, TABLE_SUFFIXES, (graph, listed))
    loaded = read_graph(
        graph, add_directions, threads, columns=shared.column_names(columns), **vars(form)
    )
    parts = read_terminals(terminals, loaded, form.encoding)
    result = graph_cut(
        loaded.weights,
        list(parts.values()),
        epochs=epochs,
        schedule=schedule,
        seed=seed,
        threads=threads,
        tol=tol,
        max_iter=max_iter,
        time_limit=time_limit,
        progress=True,
    )
    notes = [loaded.describe()]
    if output is not None:
        _write_parts(output, loaded.names(), list(parts), result)
        notes.append(f"wrote {output}")
    if as_json:
        names = {"nodes": loaded.names(), "terminals": list(parts), "notes": notes}
        print(json.dumps(_fields(result) | names))
    else:
        print_report(notes, _figures(result, list(parts)))
    if result.summary.status == Status.ITERATION_LIMIT and max_iter is None:
        complain("--tol was not met; give --time-limit to search longer")
        return FAILED
    return exit_status(result.summary, "the cut is valid but not proved")


def _write_parts(path: Path, nodes: list[str], parts: list[str], result: "Cut") -> None:
    def cell(name: str) -> str:
        return name if re.fullmatch(r"-\d+", name) else as_text(name)

    chosen = map(list(map(cell, parts)).__getitem__, result.labels.tolist())
    write_table(path, ("node", "part"), zip(map(cell, nodes), chosen, strict=True))


def _fields(result: "Cut") -> dict[str, Any]:
    return {
        "value": result.value,
        "lower_bound": result.lower_bound,
        "gap": result.gap,
        "sgd_value": result.sgd_value,
        "summary": asdict(result.summary),
        "conflicts": result.conflicts._asdict(),
        "staleness": result.staleness._asdict(),
        "labels": result.labels.tolist(),
        "edges": result.edges.tolist(),
    }


def _figures(result: "Cut", parts: list[str]) -> dict[str, str]:
    import numpy as np

    sizes = [
        f"{size:,} with {part}"
        for part, size in zip(parts, np.bincount(result.labels), strict=True)
    ]
    more = ", ..." * (len(sizes) > _MOST_PARTS_SHOWN)
    return {
        "value": f"{result.value:.12g}",
        "gap": f"{result.gap:.3g}",
        "edges": f"{len(result.edges):,} cut",
        "nodes": f"{', '.join(sizes[:_MOST_PARTS_SHOWN])}{more}",
        "status": result.summary.status,
        "time": time_taken(result.summary),
    }
