"""The sources and the targets of `longgrain ot`, from a cost matrix, points or pictures."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from longgrain._arrays import Floats
from longgrain.cli._images import brightness, is_image, open_image
from longgrain.cli._labels import read_label_column
from longgrain.cli._sparse_file import is_sparse_file, load_sparse_costs
from longgrain.cli._tables import Reader, counts_up, is_npy, listed, require, select
from longgrain.cli._weights import require_weights
from longgrain.io import Table


@dataclass
class Side:
    """The sources or the targets."""

    count: int
    names: list[str] | None = None
    weights: NDArray[Any] | None = None
    points: NDArray[Any] | None = None
    grid: Floats | None = None
    axes: list[str] | None = None  # The headings of the coordinates.
    labels: list[str] | None = None


@dataclass(frozen=True)
class Columns:
    """The parts that the user has given to a table's columns."""

    values: list[str] | None
    weight: str | None
    label: str | None


def read_costs(reader: Reader, path: Path, columns: Columns) -> tuple[Any, Side, Side]:
    if is_sparse_file(path):
        if columns != Columns(None, None, None):
            raise ValueError(f"{path}: the options that name columns do not apply to sparse costs")
        matrix = load_sparse_costs(path)
        height, width = matrix.shape
        reader.notes.append(f"{path}: {height:,} x {width:,} costs, {matrix.nnz:,} of them stored")
        return matrix, Side(height), Side(width)
    table, labels = reader.table(path, columns.values), None
    if columns.label is not None:
        heading, labels = read_label_column(reader, path, table, columns.label)
        table = _without(path, table, heading)
    require(path, table, "a cost must be a number or +inf", lambda block: block > -np.inf)
    if columns.values is None and not is_npy(path):
        _check_whole_matrix(path, table, reader.options["row_names"])
    height, width = table.values.shape
    reader.note(path, f"{height:,} x {width:,} costs", table)
    headings = table.columns if table.has_header else None
    return table.values, Side(height, table.row_names, labels=labels), Side(width, headings)


def read_pair(
    reader: Reader, source: Path, target: Path, columns: Columns, needs_directions: bool
) -> tuple[Side, Side]:
    if is_image(source) != is_image(target):
        raise ValueError(f"{source} and {target} must both be pictures, or both be tables")
    if is_image(source):
        if columns != Columns(None, None, None):
            raise ValueError("the options that name columns are for tables, not pictures")
        return _grid(reader, source), _grid(reader, target)
    wanted, labels = columns.values, None
    if wanted and columns.weight and columns.weight not in wanted:
        wanted = [*wanted, columns.weight]
    first, second = (reader.table(path, wanted) for path in (source, target))
    if columns.label is not None:
        heading, labels = read_label_column(reader, source, first, columns.label)
        first = _without(source, first, heading)
        if second.has_header or len(second.columns) > len(first.columns):
            second = _without(target, second, heading)
    if len(first.columns) != len(second.columns):
        raise ValueError(
            f"{source} has columns {listed(first.columns)} and {target} has "
            f"{listed(second.columns)}; choose as many from each with --columns"
        )
    sources, targets = (
        _points(reader, path, table, columns.weight, needs_directions)
        for path, table in ((source, first), (target, _in_order_of(first, second, target)))
    )
    return replace(sources, labels=labels), targets


def _check_whole_matrix(path: Path, table: Table, row_names: bool | None) -> None:
    """A column lost or gained would go unnoticed, since a cost matrix may have any shape."""
    rows, columns = table.values.shape
    if table._holes:
        raise ValueError(
            f"{path}: column {table._holes[0]} holds no costs; write inf to forbid a pair, "
            "or choose the columns with --columns"
        )
    undecided = row_names is None and table.row_names is None
    if undecided and table.has_header and 1 < rows != columns and counts_up(table.values[:, 0]):
        raise ValueError(
            f"{path}: column {table.columns[0]} could be costs or row numbers; "
            "say which with --no-row-names or --row-names"
        )


def _without(path: Path, table: Table, heading: str) -> Table:
    """Classes may be numbers, but are never costs or coordinates."""
    rest = [at for at, name in enumerate(table.columns) if name.casefold() != heading.casefold()]
    if not rest:
        raise ValueError(f"{path}: there are no numbers beside the labels in column {heading}")
    if len(rest) < len(table.columns):
        return select(table, rest)
    ignored, holes = (
        [name for name in names if name != heading] for names in (table.ignored, table._holes)
    )
    return replace(table, ignored=ignored, _holes=holes)


def _points(
    reader: Reader, path: Path, table: Table, weight_column: str | None, needs_directions: bool
) -> Side:
    side = Side(len(table.values), table.row_names)
    if weight_column is not None:
        folded = [heading.casefold() for heading in table.columns]
        if weight_column.casefold() not in folded or len(folded) < 2:
            raise ValueError(f"{path}: there is no column {weight_column!r} beside coordinates")
        at = folded.index(weight_column.casefold())
        rest = [column for column in range(len(folded)) if column != at]
        require_weights(path, select(table, [at]))
        side.weights, table = table.values[:, at], select(table, rest)
    require(path, table, "a coordinate must be finite", np.isfinite)
    side.points = table.values
    side.axes = table.columns if table.has_header else None
    if needs_directions:
        lengths = replace(table, values=abs(table.values).max(axis=1, keepdims=True))
        require(path, lengths, "the cosine needs a point that is not all 0", lambda b: b > 0)
    weighted = "" if weight_column is None else f" weighted by {weight_column}"
    reader.note(path, f"{side.count:,} points{weighted}", table)
    return side


def _grid(reader: Reader, path: Path) -> Side:
    masses = brightness(open_image(path))
    if not (np.isfinite(masses).all() and masses.min() >= 0 and masses.max() > 0):
        raise ValueError(f"{path}: grey levels must be finite, at least 0, and not all black")
    height, width = masses.shape
    reader.notes.append(f"{path}: {width} x {height} pixels, brightness as mass with total 1")
    return Side(masses.size, grid=masses / masses.sum())


def _in_order_of(first: Table, second: Table, path: Path) -> Table:
    """Columns with the same heading are the same coordinate, wherever they stand."""
    if not (first.has_header and second.has_header):
        return second
    wanted, have = ([name.casefold() for name in table.columns] for table in (first, second))
    if sorted(wanted) == sorted(have) and len(set(have)) == len(have):
        return select(second, [have.index(name) for name in wanted])
    for name, other in zip(wanted, have, strict=True):
        if name != other and other in wanted:
            raise ValueError(
                f"{path}: column {other!r} stands where the first table has {name!r}; "
                "choose the columns with --columns"
            )
    return second
