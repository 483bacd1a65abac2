"""Two-way and multiway cuts of a graph."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from longgrain import _core
from longgrain._arrays import is_tensor
from longgrain._checks import LARGEST_INT64, integer
from longgrain._controls import ProgressOption, controls, warn_if_cut_short
from longgrain._sparse import as_csr, csr_arrays
from longgrain._summary import Summary
from longgrain.sgd._report import Conflicts, Staleness, engine_options, make_report


@dataclass(frozen=True, eq=False)
class Cut:
    """A cut, and how near to the lightest it is proved to be.

    Attributes:
        labels: For each node, the position in `terminals` of the one that it stays with.
        edges: The edges that are cut, as rows of two nodes.
        value: Their weight.
        lower_bound: No cut weighs less.
        gap: `value - lower_bound`.
        sgd_value: The weight of the cut that SGD found, before the exact methods took over.
        summary: The status is "optimal" only if the gap is at most 1e-9 of the value.
        conflicts: How much SGD's terms, the edges, get in each other's way.
        staleness: How far behind each other SGD's threads were.
    """

    labels: NDArray[np.int32]
    edges: NDArray[np.int32]
    value: float
    lower_bound: float
    gap: float
    sgd_value: float
    summary: Summary
    conflicts: Conflicts
    staleness: Staleness


def graph_cut(
    graph: Any,
    terminals: Iterable[Any],
    *,
    epochs: int = 5,
    schedule: str = "lock_free",
    seed: Any = None,
    threads: int | None = None,
    tol: float | None = None,
    max_iter: int | None = None,
    time_limit: float | None = None,
    progress: ProgressOption = False,
) -> Cut:
    """Finds the lightest set of edges whose removal parts the terminals from each other.

    SGD finds a cut, and maximum flows finish it. With two terminals the result is optimal. With
    more the problem is NP-hard, and a search of bounded length proves what it can: see `gap`.

    Args:
        graph: A square matrix of weights, sparse or dense. The graph is undirected: give each edge
            in either triangle, or the same in both. The diagonal is ignored.
        terminals: At least two. Each is a node, or a collection of nodes that stay together.
        epochs: The most that SGD runs. With 0 the exact methods start at once.
        schedule: "lock_free", "locked", "round_robin", "synchronous" or "repeatable".
        seed: For the order of SGD's steps.
        threads: For SGD; by default, all cores.
        tol: Stop at this relative gap, and search longer if that is needed to reach it.
        max_iter: An iteration is an epoch, a maximum flow, or a round of the search.
        time_limit: In seconds.
        progress: True for a bar on a terminal, or a function that takes a `Progress`.
    """
    arrays = csr_arrays(as_csr(graph, "graph"), "graph")
    if isinstance(terminals, str | Mapping | Set) or not isinstance(terminals, Iterable):
        raise ValueError(
            f"terminals is a {type(terminals).__name__}, but must be a list of nodes, or a list of "
            "collections of nodes"
        )
    sets = [_nodes(terminal, f"terminals[{at}]") for at, terminal in enumerate(terminals)]
    epochs = integer(int(epochs) if isinstance(epochs, bool) else epochs, "epochs", LARGEST_INT64)
    engine = engine_options(schedule, seed)
    with controls(threads, tol, max_iter, time_limit, progress, exact=True) as chosen:
        labels, ends, bound, sgd_value, fields = _core.graph_cut(
            arrays, sets, epochs, engine, chosen
        )
    report = make_report(fields)
    gap = report.objective - bound
    effort = "the end of its search for tol (a time_limit prolongs it)" if max_iter is None else ""
    warn_if_cut_short(report.summary, gap, instead_of_max_iter=effort)
    return Cut(
        labels,
        ends.reshape(-1, 2),
        report.objective,
        bound,
        gap,
        sgd_value,
        report.summary,
        report.conflicts,
        report.staleness,
    )


def _nodes(terminal: Any, name: str) -> NDArray[np.int64]:
    if is_tensor(terminal):
        terminal = terminal.cpu()
    nodes = np.atleast_1d(np.asarray(list(terminal) if isinstance(terminal, Set) else terminal))
    with np.errstate(invalid="ignore"):
        whole = nodes.astype(np.int64) if nodes.dtype.kind in "iuf" else None
    if whole is None or nodes.ndim > 1 or (whole != nodes).any():
        way_out = "; for a mask, pass np.flatnonzero(mask)" if nodes.dtype.kind == "b" else ""
        raise ValueError(f"{name} must be a node's number, or a flat list of them{way_out}")
    return whole
