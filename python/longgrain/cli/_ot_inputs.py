"""From the files given to `longgrain ot` to the arguments of a solve."""

import unicodedata
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from longgrain._arrays import Floats, real_array
from longgrain.cli._images import brightness, is_image, open_image
from longgrain.io import Table, read_table


@dataclass
class Side:
    """The sources or the targets."""

    count: int
    names: list[str] | None = None
    weights: NDArray[Any] | None = None
    points: NDArray[Any] | None = None
    grid: Floats | None = None
    axes: list[str] | None = None  # The headings of the coordinates.


@dataclass
class Reader:
    """Reads the files, and keeps a note of what it took from each."""

    table_options: dict[str, Any]
    columns: list[str] | None
    needs_directions: bool
    notes: list[str] = field(default_factory=list)

    def cost(self, path: Path) -> tuple[NDArray[Any], Side, Side]:
        table = self._table(path, self.columns)
        _require(path, table, "a cost must be a number or +inf", lambda block: block > -np.inf)
        rows, columns = table.values.shape
        if self.columns is None and not _is_npy(path):
            self._check_whole_matrix(path, table)
        self._note(path, f"{rows:,} x {columns:,} costs", table)
        headings = table.columns if table.has_header else None
        return table.values, Side(rows, table.row_names), Side(columns, headings)

    def pair(self, source: Path, target: Path, weight_column: str | None) -> tuple[Side, Side]:
        if is_image(source) != is_image(target):
            raise ValueError(f"{source} and {target} must both be pictures, or both be tables")
        if is_image(source):
            if weight_column or self.columns:
                raise ValueError("--columns and --weight-column are for tables, not pictures")
            return self._grid(source), self._grid(target)
        wanted = self.columns
        if wanted and weight_column and weight_column not in wanted:
            wanted = [*wanted, weight_column]
        first, second = (self._table(path, wanted) for path in (source, target))
        if len(first.columns) != len(second.columns):
            raise ValueError(
                f"{source} has columns {_listed(first.columns)} and {target} has "
                f"{_listed(second.columns)}; choose as many from each with --columns"
            )
        second = _in_order_of(first, second, target)
        return self._points(source, first, weight_column), self._points(
            target, second, weight_column
        )

    def weights(self, path: Path, side: Side) -> None:
        """Gives `side` the weights in the file, matched by name where both have the same names."""
        if side.weights is not None or side.grid is not None:
            raise ValueError(f"{path}: this side has its masses already")
        table = self._table(path, None) if _is_npy(path) else self._weights_table(path)
        if min(table.values.shape) > 1 or table.values.size != side.count:
            rows, columns = table.values.shape
            raise ValueError(
                f"{path}: this is {rows:,} x {columns:,}, but must be one row or column of "
                f"{side.count:,} weights"
            )
        _require_weights(path, table)
        in_a_row = table.values.shape[1] > 1
        names = (table.columns if table.has_header else None) if in_a_row else table.row_names
        weights = table.values.ravel()
        order = _order_by_name(names, side.names, path)
        side.weights = weights if order is None else weights[order]
        matching = "" if order is None else ", matched by name"
        if order is None and names and side.names and _folded(names) != _folded(side.names):
            matching = ", in file order since no name matches"
        self._note(path, f"{side.count:,} weights", table, matching)

    def _weights_table(self, path: Path) -> Table:
        """The options that describe the main table's rows apply only if this file needs them."""
        options = self.table_options
        own = {name: options[name] for name in ("delimiter", "decimal", "encoding")}
        if not path.is_file():  # A pipe can be read only once.
            return read_table(path, **own)
        try:
            table = read_table(path, **own)
        except ValueError as error:
            for other in ({**own, "decimal": ","}, options):
                with suppress(ValueError):
                    return read_table(path, **other)
            raise error from None
        if table.values.shape[1] != 2 or len(table.values) == 1:
            return table
        if table.has_header and len(set(table.values[:, 0])) == len(table.values):
            return read_table(path, **own, row_names=True)
        if not table.has_header and _counts_up(table.values[:, 0]):
            raise ValueError(
                f"{path}, line {table.lines[0]}: this could be numbered weights or decimal commas; "
                "put a header such as id,weight above them, or write decimal points"
            )
        if not table.has_header:  # Weights come in one column, so 0,25 is not two numbers.
            with suppress(ValueError):
                return read_table(path, **{**own, "decimal": ","})
        return table

    def _check_whole_matrix(self, path: Path, table: Table) -> None:
        """A column lost or gained would go unnoticed, since a cost matrix may have any shape."""
        rows, columns = table.values.shape
        if table._holes:
            raise ValueError(
                f"{path}: column {table._holes[0]} holds no costs; write inf to forbid a pair, "
                "or choose the columns with --columns"
            )
        undecided = self.table_options["row_names"] is None and table.row_names is None
        if (
            undecided
            and table.has_header
            and 1 < rows != columns
            and _counts_up(table.values[:, 0])
        ):
            raise ValueError(
                f"{path}: column {table.columns[0]} could be costs or row numbers; "
                "say which with --no-row-names or --row-names"
            )

    def _table(self, path: Path, columns: list[str] | None) -> Table:
        if not _is_npy(path):
            return read_table(path, columns=columns, **self.table_options)
        values = _load_npy(path)
        headings = [str(column + 1) for column in range(values.shape[1])]
        if columns is not None:
            if not set(columns) <= set(headings):
                raise ValueError(f"{path}: --columns must be positions from 1 to {len(headings)}")
            values, headings = values[:, [int(column) - 1 for column in columns]], columns
        return Table(values, headings, False, None, [], [])

    def _points(self, path: Path, table: Table, weight_column: str | None) -> Side:
        side = Side(len(table.values), table.row_names)
        if weight_column is not None:
            folded = [heading.casefold() for heading in table.columns]
            if weight_column.casefold() not in folded or len(folded) < 2:
                raise ValueError(f"{path}: there is no column {weight_column!r} beside coordinates")
            at = folded.index(weight_column.casefold())
            rest = [column for column in range(len(folded)) if column != at]
            _require_weights(path, _select(table, [at]))
            side.weights, table = table.values[:, at], _select(table, rest)
        _require(path, table, "a coordinate must be finite", np.isfinite)
        side.points = table.values
        side.axes = table.columns if table.has_header else None
        if self.needs_directions:
            lengths = replace(table, values=abs(table.values).max(axis=1, keepdims=True))
            _require(path, lengths, "the cosine needs a point that is not all 0", lambda b: b > 0)
        weighted = "" if weight_column is None else f" weighted by {weight_column}"
        self._note(path, f"{side.count:,} points{weighted}", table)
        return side

    def _grid(self, path: Path) -> Side:
        masses = brightness(open_image(path))
        if not (np.isfinite(masses).all() and masses.min() >= 0 and masses.max() > 0):
            raise ValueError(f"{path}: grey levels must be finite, at least 0, and not all black")
        height, width = masses.shape
        self.notes.append(f"{path}: {width} x {height} pixels, brightness as mass with total 1")
        return Side(masses.size, grid=masses / masses.sum())

    def _note(self, path: Path, what: str, table: Table, how: str = "") -> None:
        note = f"{path}: {what} from {_columns(table.columns)}{how}"
        if table.ignored:
            note += f"; not read as numbers: {_columns(table.ignored)}"
        first_row = table.values[0]
        if table.lines and not table.has_header and first_row[0] == 0 and _counts_up(first_row):
            note += f"; line {table.lines[0]} is read as data (if it is pandas' header: --header)"
        self.notes.append(note)


def _counts_up(values: NDArray[Any]) -> bool:
    return values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def _folded(names: list[str]) -> list[str]:
    return [unicodedata.normalize("NFC", name).casefold() for name in names]


def _is_npy(path: Path) -> bool:
    return path.suffix.lower() == ".npy"


def _load_npy(path: Path) -> NDArray[Any]:
    try:
        array = real_array(np.lib.format.open_memmap(path, mode="r"), "the array")
    except (ValueError, EOFError, OverflowError) as error:
        raise ValueError(f"{path}: this is not a whole .npy file of numbers ({error})") from None
    if array.ndim not in (1, 2) or array.size == 0:
        raise ValueError(f"{path}: the array has shape {array.shape}, but must be a table")
    return array[:, None] if array.ndim == 1 else array


def _select(table: Table, columns: list[int]) -> Table:
    headings = [table.columns[column] for column in columns]
    return replace(table, values=table.values[:, columns], columns=headings)


def _in_order_of(first: Table, second: Table, path: Path) -> Table:
    """Columns with the same heading are the same coordinate, wherever they stand."""
    if not (first.has_header and second.has_header):
        return second
    wanted, have = ([name.casefold() for name in table.columns] for table in (first, second))
    if sorted(wanted) == sorted(have) and len(set(have)) == len(have):
        return _select(second, [have.index(name) for name in wanted])
    for name, other in zip(wanted, have, strict=True):
        if name != other and other in wanted:
            raise ValueError(
                f"{path}: column {other!r} stands where the first table has {name!r}; "
                "choose the columns with --columns"
            )
    return second


def _order_by_name(
    names: list[str] | None, wanted: list[str] | None, path: Path
) -> list[int] | None:
    if names is None or wanted is None:
        return None
    if sorted(names) != sorted(wanted):
        names, wanted = _folded(names), _folded(wanted)
    if names == wanted or set(names).isdisjoint(wanted):
        return None
    place = {name: at for at, name in enumerate(names)}
    if sorted(names) != sorted(wanted) or len(place) != len(names):
        odd = min(set(names) ^ set(wanted), default="a repeated name")
        raise ValueError(f"{path}: the names do not match those of the table, because of {odd!r}")
    return [place[name] for name in wanted]


def _require_weights(path: Path, table: Table) -> None:
    rule = "a weight must be finite and at least 0"
    _require(path, table, rule, lambda block: np.isfinite(block) & (block >= 0))
    if not table.values.any():
        raise ValueError(f"{path}: all weights are 0")


def _require(path: Path, table: Table, rule: str, holds: Any) -> None:
    rows = max(1, 2**22 // table.values.shape[1])  # In blocks, since a matrix may fill the memory.
    for first in range(0, len(table.values), rows):
        valid = holds(table.values[first : first + rows])
        if not valid.all():
            row, column = np.argwhere(~valid)[0] + (first, 0)
            place = f"line {table.lines[row]}" if table.lines else f"row {row + 1}"
            raise ValueError(
                f"{path}, {place}, column {table.columns[column]}: "
                f"this is {table.values[row, column]}, but {rule}"
            )


def _listed(names: list[str]) -> str:
    return ", ".join(names if len(names) <= 8 else [*names[:3], "...", names[-1]])


def _columns(names: list[str]) -> str:
    return f"column{'s' * (len(names) > 1)} {_listed(names)}"
