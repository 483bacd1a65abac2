"""`longgrain cut`. Its heavy imports wait until it runs, so that --help is quick."""

import csv
import io
import json
import re
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from longgrain._summary import Status
from longgrain.cli import _options as shared
from longgrain.cli._output import as_text, atomic_file, check_output
from longgrain.cli._report import FAILED, exit_status, printable

if TYPE_CHECKING:
    from longgrain.sgd._cut import Cut

_MOST_PARTS_SHOWN = 10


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
    schedule: Annotated[
        str,
        Option(metavar="NAME", help="lock_free, locked, round_robin, synchronous or repeatable."),
    ] = "lock_free",
    seed: Annotated[int, Option(metavar="N", help="For the order of SGD's steps.")] = 0,
    threads: shared.Threads = None,
    tol: shared.Tol = None,
    max_iter: shared.MaxIter = None,
    time_limit: shared.TimeLimit = None,
    columns: shared.Columns = None,
    delimiter: shared.Delimiter = None,
    decimal: shared.Decimal = None,
    header: shared.Header = None,
    skip_rows: shared.SkipRows = 0,
    encoding: shared.Encoding = None,
    as_json: shared.Json = False,
) -> int:
    """Part a graph's terminals from each other, by removing the lightest edges.

    Example: longgrain cut friends.csv alice,bob -o parts.csv
    """
    from longgrain.cli._cut_inputs import read_graph, read_terminals
    from longgrain.sgd._cut import graph_cut

    if output is not None:
        listed = Path(terminals) if len(terminals) < 256 or "," not in terminals else None
        check_output(output, (".csv", ".tsv", ".txt"), (graph, listed))
    loaded = read_graph(
        graph,
        add_directions,
        threads,
        columns=None if columns is None else [name.strip() for name in columns.split(",")],
        delimiter=delimiter,
        decimal=decimal,
        header=header,
        skip_rows=skip_rows,
        encoding=encoding,
    )
    parts = read_terminals(terminals, loaded, encoding)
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
        for line in (*notes, *_report(result, list(parts))):
            print(printable(line, sys.stdout))
    if result.summary.status == Status.ITERATION_LIMIT and max_iter is None:
        print("longgrain: --tol was not met; give --time-limit to search longer", file=sys.stderr)
        return FAILED
    return exit_status(result.summary, "the cut is valid but not proved")


def _write_parts(path: Path, nodes: list[str], parts: list[str], result: "Cut") -> None:
    def cell(name: str) -> str:
        return name if re.fullmatch(r"-\d+", name) else as_text(name)

    with atomic_file(path) as file:
        text = io.TextIOWrapper(file, encoding="utf-8", newline="")
        writer = csv.writer(text, delimiter="\t" if path.suffix.lower() == ".tsv" else ",")
        writer.writerow(("node", "part"))
        shown = list(map(cell, parts))
        chosen = map(shown.__getitem__, result.labels.tolist())
        writer.writerows(zip(map(cell, nodes), chosen, strict=True))
        text.detach()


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


def _report(result: "Cut", parts: list[str]) -> list[str]:
    import numpy as np

    summary = result.summary
    sizes = [
        f"{size:,} with {part}"
        for part, size in zip(parts, np.bincount(result.labels), strict=True)
    ]
    more = ", ..." * (len(sizes) > _MOST_PARTS_SHOWN)
    threads = f"{summary.threads} thread{'s' * (summary.threads > 1)}"
    return [
        f"value   {result.value:.12g}",
        f"gap     {result.gap:.3g}",
        f"edges   {len(result.edges):,} cut",
        f"nodes   {', '.join(sizes[:_MOST_PARTS_SHOWN])}{more}",
        f"status  {summary.status}",
        f"time    {summary.seconds:.3g} s ({summary.method}, {threads})",
    ]
