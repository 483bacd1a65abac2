"""The graph and the terminals of `longgrain cut`."""

import csv
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import coo_array

from longgrain.io._edge_list import EdgeList, read_edge_list
from longgrain.io._matrix_market import is_matrix_market, read_matrix_market
from longgrain.io._name_rows import name_rows, without_comments
from longgrain.io._records import Record
from longgrain.io._text import read_lines, spellings

_HEADING = re.compile(
    r"[#_ ]*((node|vertex|vertices|terminal|seed|id|name)s?[_ ]?)+", re.IGNORECASE
)
_PART_HEADING = re.compile(r"part|label|class|group|side|terminal", re.IGNORECASE)


@dataclass(frozen=True)
class Graph:
    path: Path
    weights: Any
    edge_list: EdgeList | None  # Without one, the nodes are numbered from 1.

    def names(self) -> list[str]:
        if self.edge_list is not None:
            return list(self.edge_list.numbers)
        return [str(node + 1) for node in range(self.weights.shape[0])]

    def find(self, name: str) -> int | None:
        if self.edge_list is not None:
            numbers = self.edge_list.numbers
            return next((numbers[each] for each in spellings(name) if each in numbers), None)
        number = int(name) if re.fullmatch(r"[0-9]{1,18}", name) else 0
        return number - 1 if 1 <= number <= self.weights.shape[0] else None

    def describe(self) -> str:
        nodes = f"{self.path}: {self.weights.shape[0]:,} nodes"
        if self.edge_list is None:
            return f"{nodes}, numbered from 1"
        columns = ", ".join(self.edge_list.columns)
        return f"{nodes} in {len(self.edge_list.lines):,} rows, from columns {columns}"


def read_graph(path: Path, add_directions: bool, threads: int | None, **table: Any) -> Graph:
    if is_matrix_market(path):
        graph = Graph(path, coo_array(read_matrix_market(path, threads=threads)), None)
        _check_matrix(graph)
    else:
        edge_list = read_edge_list(path, **table)
        graph = Graph(path, edge_list.matrix, edge_list)
    weights = graph.weights.tocsr()
    if add_directions:
        return Graph(path, weights + weights.T, graph.edge_list)
    _check_directions(graph, weights)
    return Graph(path, weights, graph.edge_list)


def _check_matrix(graph: Graph) -> None:
    entries = graph.weights
    if entries.shape[0] != entries.shape[1]:
        rows, columns = entries.shape
        raise ValueError(f"{graph.path}: the matrix is {rows} x {columns}, but must be square")
    usable = (entries.row == entries.col) | ((entries.data >= 0) & np.isfinite(entries.data))
    if not usable.all():
        at = usable.argmin()
        raise ValueError(
            f"{graph.path}, row {entries.row[at] + 1}, column {entries.col[at] + 1}: the weight is "
            f"{entries.data[at]}, but must be finite and at least 0"
        )


def _check_directions(graph: Graph, weights: Any) -> None:
    """The solver would refuse these too, but it knows neither names nor lines."""
    both_ways = weights.multiply(weights.T > 0)
    excess = (both_ways * (1 - 1e-6) - both_ways.T).tocoo()
    clashes = np.flatnonzero((excess.data > 0) & (excess.row != excess.col))
    if not clashes.size:
        return
    u, v = int(excess.row[clashes[0]]), int(excess.col[clashes[0]])
    names, place = graph.names(), str(graph.path)
    if graph.edge_list is not None:
        entry = np.argmax((graph.weights.row == u) & (graph.weights.col == v))
        place += f", line {graph.edge_list.lines[int(entry)]}"
    raise ValueError(
        f"{place}: the edge from {names[u]} to {names[v]} weighs {weights[u, v]:.12g}, and the one "
        f"back {weights[v, u]:.12g}; to cut both together, give --add-directions"
    )


def read_terminals(given: str, graph: Graph, encoding: str | None) -> dict[str, list[int]]:
    """The nodes of each terminal, by its name. `given` is a file, or names with commas between."""
    if "," in given and not os.path.exists(given):  # noqa: PTH110 (Path's fails on a long list)
        place = "TERMINALS"
        cells = next(csv.reader([given.replace("\n", " ")], skipinitialspace=True))
        rows = [Record(0, [cell.strip()]) for cell in cells if cell.strip()]
    else:
        place, rows = given, _terminal_rows(Path(given), graph, encoding)
    terminals: dict[str, list[int]] = {}
    owners: dict[int, str] = {}
    for line, cells, _ in rows:
        where = f"{place}, line {line}" if line else place
        if len(cells) > 2 or len(cells) != len(rows[0].cells):
            raise ValueError(f"{where}: every row must hold a node, or else a node and its part")
        node, part = graph.find(cells[0]), cells[-1]
        if node is None:
            numbered = "" if graph.edge_list else f", whose nodes are 1 to {graph.weights.shape[0]}"
            raise ValueError(f"{where}: {cells[0]!r} is not a node of {graph.path}{numbered}")
        if owners.setdefault(node, part) != part:
            raise ValueError(f"{where}: {cells[0]!r} is in both {owners[node]!r} and {part!r}")
        terminals.setdefault(part, []).append(node)
    if len(terminals) < 2:
        raise ValueError(
            f"{place}: a cut needs at least 2 terminals, but this has {len(terminals)}"
        )
    return terminals


def _terminal_rows(path: Path, graph: Graph, encoding: str | None) -> list[Record]:
    lines = without_comments(read_lines(path, encoding))
    rows = []
    for row in name_rows(path, lines):
        whole = lines[row.line - 1].strip()  # A name may have blanks in it.
        rows.append(row if graph.find(whole) is None else Record(row.line, [whole]))
    for at, row in enumerate(rows):
        if any(graph.find(cell) is not None for cell in row.cells):
            break
        if any(map(_HEADING.fullmatch, row.cells)):
            return _by_headings(row.cells, rows[at + 1 :])
    return [Record(rows[0].line, [cell]) for cell in rows[0].cells] if len(rows) == 1 else rows


def _by_headings(headings: list[str], rows: list[Record]) -> list[Record]:
    """The rows as a node and its part, if the headings show which columns those are."""
    nodes = [at for at, heading in enumerate(headings) if _HEADING.fullmatch(heading)]
    node = min(nodes, key=lambda at: bool(_PART_HEADING.fullmatch(headings[at])))
    others = [at for at, heading in enumerate(headings) if heading and at != node]
    parts = [at for at in others if _PART_HEADING.fullmatch(headings[at])] or others
    if len(parts) > 1:
        return rows
    used = node, *parts
    return [
        Record(line, [cells[at] for at in used if at < len(cells) and cells[at]] or [""])
        for line, cells, _ in rows
    ]
