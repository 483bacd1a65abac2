"""What `longgrain concord` prints, and its list of edges."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from longgrain.cli._output import as_text, write_table
from longgrain.cli._report import exit_status, print_lines, print_report, time_taken
from longgrain.cli._tables import listed
from longgrain.concord import ConcordCV, Edge

_SHOWN_EDGES = 10


def write_edges(path: Path, edges: list[Edge]) -> None:
    rows = ((as_text(a), as_text(b), f"{value:.6g}") for a, b, value in edges)
    write_table(path, Edge._fields, rows)


def report(model: Any, names: list[str], notes: list[str], as_json: bool, ranks: int) -> None:
    summary = model.summary_
    l1, choice = (model.l1_, _choice(model)) if isinstance(model, ConcordCV) else (model.l1, None)
    if len(model.isolated_):
        constant = [names[at] for at in model.isolated_]
        notes = [*notes, f"constant, and so given no edges: {listed(constant)}"]
    if as_json:
        print(json.dumps({"l1": l1, "choice": choice, **_fields(model, names), "notes": notes}))
    else:
        degree = 2 * len(model.edges_) / len(names)
        figures = {
            "l1": f"{l1:.8g}" + (f", {choice}" if choice else ""),
            "edges": f"{len(model.edges_):,}, {degree:.3g} a variable",
            "objective": f"{model.objective_:.10g}",
            "status": summary.status,
            "time": time_taken(summary, ranks=ranks),
        }
        print_report(notes, figures)
        print_lines(_strongest(model.edges_[:_SHOWN_EDGES]))
    exit_status(summary, "edges may be wrong or missing")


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
