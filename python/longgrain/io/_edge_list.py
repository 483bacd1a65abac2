"""A graph as rows of two names and perhaps a weight."""

import math
import re
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from longgrain.io._edge_layout import EdgeLayout, find_edge_layout
from longgrain.io._name_rows import name_rows, without_comments
from longgrain.io._numbers import decimal_evidence, is_number, to_number
from longgrain.io._records import Record
from longgrain.io._sheet import check_table_options, read_delimiter
from longgrain.io._text import read_lines

_SAMPLE_ROWS = 1000
_ATTRIBUTES = re.compile(r"([\s,;])\{(?:'.*)?\}\s*$")
_WEIGHT_ATTRIBUTE = re.compile(r"'(?:weight|capacity)': (?:np\.\w+\()?([^,})]+)")


@dataclass(frozen=True)
class EdgeList:
    matrix: Any  # A coo_array with an entry for each row.
    numbers: dict[str, int]  # Of the nodes, by their names as written, in order of appearance.
    lines: Sequence[int]  # Of the entries.
    columns: list[str]  # Those used.


def read_edge_list(
    path: Path,
    *,
    columns: Sequence[str] | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    skip_rows: int = 0,
    encoding: str | None = None,
) -> EdgeList:
    from scipy.sparse import coo_array

    check_table_options(decimal, skip_rows)
    lines = without_comments(read_lines(path, encoding), skip_rows)
    lines = [_with_plain_weight(line) if "{" in line else line for line in lines]
    rows = name_rows(path, lines, read_delimiter(delimiter))
    sample = list(islice(rows, _SAMPLE_ROWS))
    layout = find_edge_layout(path, sample, header, columns)
    numbers, ends, cells, places = _gather(path, chain(sample, rows), layout)
    if not places:
        raise ValueError(f"{path}: there are no edges; each row must name two nodes")
    weights = _weights(path, cells, places, decimal) if cells else np.ones(len(places))
    matrix = coo_array((weights, np.reshape(ends, (-1, 2)).T), shape=(len(numbers), len(numbers)))
    used = [layout.headings[at] or str(at + 1) for at in layout.used]
    return EdgeList(matrix, numbers, places, used)


def _with_plain_weight(line: str) -> str:
    """NetworkX writes `a b {'weight': 2}`, and `a b {}` for a weight of 1."""
    attributes = _ATTRIBUTES.search(line)
    if attributes is None:
        return line
    weight = _WEIGHT_ATTRIBUTE.search(attributes[0])
    return line[: attributes.end(1)] + (weight[1] if weight else "1")


def _gather(
    path: Path, rows: Iterable[Record], layout: EdgeLayout
) -> tuple[dict[str, int], Sequence[int], list[str], Sequence[int]]:
    numbers: dict[str, int] = {}
    ends, lines, weights = array("q"), array("q"), []
    source, target, *weight = layout.used
    widths = range(max(layout.used) + 1, len(layout.headings) + 1)
    for line, cells, _ in rows:
        if line < layout.first_line or cells == layout.headings:
            continue
        if len(cells) not in widths or not (cells[source] and cells[target]):
            if cells[0].startswith(("#", "%")):
                continue
            needed = "two nodes and a weight" if weight else "two nodes"
            hint = "" if lines else "; if it is a title, pass over it with --skip-rows"
            raise ValueError(
                f"{path}, line {line}: this row fills {sum(map(bool, cells))} of its cells, but "
                f"the rows here have {len(layout.headings)}, with {needed}{hint}"
            )
        ends.append(numbers.setdefault(cells[source], len(numbers)))
        ends.append(numbers.setdefault(cells[target], len(numbers)))
        lines.append(line)
        if weight:
            weights.append(cells[weight[0]])
    return numbers, ends, weights, lines


def _weights(path: Path, cells: list[str], lines: Sequence[int], decimal: str | None) -> Any:
    values = dict.fromkeys(cells, math.nan)
    if decimal is None:
        decimal, doubtful = decimal_evidence(values)
        if decimal is None and doubtful is not None and "," in doubtful:
            raise ValueError(
                f"{path}, line {lines[cells.index(doubtful)]}: {doubtful!r} could have decimals or "
                "thousands; give the decimal mark with --decimal"
            )
    for cell in values:
        if decimal != "," and cell.replace(".", "", 1).isdecimal():  # Far the commonest form.
            values[cell] = float(cell)
        elif is_number(cell, decimal or "."):
            values[cell] = to_number(cell, decimal or ".")
        if not 0 <= values[cell] < math.inf:
            raise ValueError(
                f"{path}, line {lines[cells.index(cell)]}: the weight is {cell[:40]!r}, but must "
                "be a finite number, at least 0"
            )
    return np.fromiter(map(values.__getitem__, cells), float, len(cells))
