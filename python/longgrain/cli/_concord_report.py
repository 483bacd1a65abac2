"""What `longgrain concord` prints, and its list of edges."""

import csv
import io
import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

from longgrain._summary import Status, is_cut_short
from longgrain.cli._output import as_text, atomic_file
from longgrain.cli._report import printable
from longgrain.cli._tables import listed
from longgrain.concord import ConcordCV, Edge

_SHOWN_EDGES = 10


def write_edges(path: Path, edges: list[Edge]) -> None:
    with atomic_file(path) as file:
        text = io.TextIOWrapper(file, encoding="utf-8", newline="")
        writer = csv.writer(text, delimiter="\t" if path.suffix.lower() == ".tsv" else ",")
        writer.writerow(Edge._fields)
        writer.writerows((as_text(a), as_text(b), f"{value:.6g}") for a, b, value in edges)
        text.detach()


def report(model: Any, names: list[str], notes: list[str], as_json: bool, ranks: int) -> None:
    summary = model.summary_
    l1, choice = (model.l1_, _choice(model)) if isinstance(model, ConcordCV) else (model.l1, None)
    if len(model.isolated_):
        constant = [names[at] for at in model.isolated_]
        notes = [*notes, f"constant, and so given no edges: {listed(constant)}"]
    if as_json:
        print(json.dumps({"l1": l1, "choice": choice, **_fields(model, names), "notes": notes}))
    else:
        threads = f"{summary.threads} thread{'s' * (summary.threads > 1)}"
        used = threads if ranks == 1 else f"{ranks} ranks of {threads}"
        degree = 2 * len(model.edges_) / len(names)
        for line in (
            *notes,
            f"l1         {l1:.8g}" + (f", {choice}" if choice else ""),
            f"edges      {len(model.edges_):,}, {degree:.3g} a variable",
            f"objective  {model.objective_:.10g}",
            f"status     {summary.status}",
            f"time       {summary.seconds:.3g} s ({summary.method}, {used})",
            *_strongest(model.edges_[:_SHOWN_EDGES]),
        ):
            print(printable(line, sys.stdout))
    if is_cut_short(summary):
        limit = "--max-iter" if summary.status == Status.ITERATION_LIMIT else "--time-limit"
        print(f"longgrain: stopped at {limit}; edges may be wrong or missing", file=sys.stderr)


def _choice(model: ConcordCV) -> str:
    tried = model.cv_results_["l1"]
    among = f"{len(tried)} penalties from {tried[0]:.3g} to {tried[-1]:.3g}"
    if model.edges is not None:
        return f"chosen to come nearest to {model.edges:,} edges, among {among}"
    rule = (
        f"extended BIC (gamma {model.gamma}), which weighs fit against the number of edges"
        if model.criterion == "ebic"
        else f"{model.cv}-fold cross-validation, for the best fit to the rows held out"
    )
    return f"chosen by {rule}, among {among}; --l1 or --edge-count sets another"


def _strongest(edges: list[Edge]) -> list[str]:
    lines = [f"  {value:+.3f}  {a} -- {b}" for a, b, value in edges]
    return ["the strongest partial correlations:", *lines] if lines else []


def _fields(model: Any, names: list[str]) -> dict[str, Any]:
    fields = {
        "objective": model.objective_,
        "residual": model.residual_,
        "summary": asdict(model.summary_),
        "feature_names_in": names,
        "edges": [edge._asdict() for edge in model.edges_],
    }
    for name in ("omega", "precision", "partial_correlation"):
        matrix = getattr(model, f"{name}_").tocoo()
        arrays = {part: getattr(matrix, part).tolist() for part in ("row", "col", "data")}
        fields[name] = {"shape": matrix.shape, **arrays}
    if isinstance(model, ConcordCV):
        fields["cv_results"] = {name: each.tolist() for name, each in model.cv_results_.items()}
    return fields
