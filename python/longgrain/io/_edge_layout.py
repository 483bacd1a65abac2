"""Finding where an edge list starts, and which of its columns are the two nodes and the weight."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from longgrain.io._numbers import is_decorated_number, is_missing, is_number
from longgrain.io._records import Record
from longgrain.io._sheet import column_position

_SOURCE = re.compile(r"(source|src|from|start|origin|tail)(node)?(id)?|(node|vertex|id)[1a]|u")
_TARGET = re.compile(r"(target|dst|dest(ination)?|to|end|head)(node)?(id)?|(node|vertex|id)[2b]|v")
_WEIGHT = re.compile(r"(edge)?weights?|capacity|cost|value|strength|count|w")
_NO_WEIGHT = re.compile(r"(unix)?time(stamp)?|ts|date|year|(edge)?id|key|index|type|label")
_MOST_TITLES = 20


class EdgeLayout(NamedTuple):
    first_line: int
    headings: list[str]  # One for each column; empty strings if there is no header.
    used: list[int]  # The two nodes, and the weight if there is one.


def find_edge_layout(
    path: Path, sample: list[Record], has_header: bool | None, columns: Sequence[str] | None
) -> EdgeLayout:
    widths = Counter(len(row.cells) for row in reversed(sample) if len(row.cells) > 1)
    if not widths:
        raise ValueError(f"{path}: there are no edges; each row must name two nodes")
    width = widths.most_common(1)[0][0]
    header = None if has_header is False else _find_header(sample, width)
    if header is None and has_header:
        header = next(row for row in sample if len(row.cells) >= width)
    if header is None:
        first_line = next(row.line for row in sample if not _is_title(row, width))
        headings = [""] * width
    else:
        first_line = header.line + 1
        headings = _headings(header, width)
    body = [row for row in sample if row.line >= first_line]
    if columns is None:
        return EdgeLayout(first_line, headings, _usual_columns(path, headings, body))
    used = [column_position(path, headings, name) for name in columns]
    if len(used) not in (2, 3) or len(set(used)) < len(used):
        raise ValueError("--columns must name the two nodes and perhaps the weight, each once")
    return EdgeLayout(first_line, headings, used)


def _headings(row: Record, width: int) -> list[str]:
    """R quotes its headings, and gives none to its row names."""
    return ["", *row.cells] if row.quoted_cells == len(row.cells) == width - 1 else row.cells


def _is_title(row: Record, width: int) -> bool:
    phrase = len(row.cells) == 1 and " " in row.cells[0] and not is_number(row.cells[0].split()[-1])
    return phrase or (row.cells[0].startswith(("#", "%")) and len(row.cells) != width)


def _position(pattern: re.Pattern[str], headings: list[str]) -> int | None:
    plain = (re.sub(r"[\W_]", "", heading.lower()) for heading in headings)
    return next((at for at, heading in enumerate(plain) if pattern.fullmatch(heading)), None)


def _find_header(sample: list[Record], width: int) -> Record | None:
    """A row that names no node, and has the usual headings, or words above numbers."""
    for at, row in enumerate(sample[:_MOST_TITLES]):
        below = [other.cells for other in sample[at + 1 :] if other.cells != row.cells]
        if len(_headings(row, width)) < width or any(map(_is_quantity, row.cells)):
            continue
        named = {cell for cells in below for cell in cells[:2]}
        known = None not in (_position(_SOURCE, row.cells), _position(_TARGET, row.cells))
        if known and not named.issuperset(row.cells[:2]):
            return row
        above_numbers = below and len(below[0]) == len(row.cells) and any(map(is_number, below[0]))
        if above_numbers and named.isdisjoint(row.cells[:2]) and not _follows_data(sample, at):
            return row
    return None


def _is_quantity(cell: str) -> bool:
    return is_number(cell) or is_decorated_number(cell) or (bool(cell) and is_missing(cell))


def _follows_data(sample: list[Record], at: int) -> bool:
    return any(len(row.cells) == len(sample[at].cells) for row in sample[:at])


def _usual_columns(path: Path, headings: list[str], body: list[Record]) -> list[int]:
    source, target, weight = (_position(word, headings) for word in (_SOURCE, _TARGET, _WEIGHT))
    if not any(headings) and len(headings) <= 3:
        return list(range(len(headings)))
    titled = [at for at, heading in enumerate(headings) if heading]
    ends = titled[:2] if source is None or target is None else [source, target]
    if len(ends) == 2 and weight is not None and weight not in ends and len(titled) == 3:
        return [*ends, weight]
    if source is not None and target is not None and weight is not None:
        return [source, target, weight]
    others = [at for at in titled if at not in ends and _position(_NO_WEIGHT, [headings[at]]) != 0]
    numeric = [at for at in others if any(map(is_number, _column(body, at)))]
    if len(ends) == 2 and weight not in ends and (len(others) <= 1 or not numeric):
        return ends + numeric
    known = ", ".join(heading or str(at + 1) for at, heading in enumerate(headings[:20]))
    raise ValueError(f"{path}: the columns are {known}; name the nodes and weight with --columns")


def _column(rows: list[Record], at: int) -> list[str]:
    return [row.cells[at] for row in rows if at < len(row.cells)]
