"""Tables of numbers from text or .npy files, with checks that name the line at fault."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from longgrain._arrays import real_array
from longgrain.io import Table, read_table
from longgrain.io._table import WordAmongNumbers


@dataclass
class Reader:
    """Reads the files, and keeps a note of what it took from each."""

    options: dict[str, Any]  # Of `read_table`, as given for the main tables.
    notes: list[str] = field(default_factory=list)
    has_columns_flag: bool = True  # Whether an error may suggest --columns.

    @property
    def spelling(self) -> dict[str, Any]:
        """The options that hold for any file from the same hand, whatever its rows are."""
        return {name: self.options[name] for name in ("delimiter", "decimal", "encoding")}

    def table(self, path: Path, columns: Sequence[str | int] | None = None) -> Table:
        if not is_npy(path):
            return self._text_table(path, columns)
        values = load_npy(path)
        headings = [str(column + 1) for column in range(values.shape[1])]
        if columns is not None:
            chosen = list(map(str, columns))
            if not set(chosen) <= set(headings):
                raise ValueError(f"{path}: columns must be positions from 1 to {len(headings)}")
            values, headings = values[:, [int(column) - 1 for column in chosen]], chosen
        return Table(values, headings, False, None, [], [])

    def note(self, path: Path, what: str, table: Table, how: str = "") -> None:
        note = f"{path}: {what} from {_columns(table.columns)}{how}"
        if table.ignored:
            note += f"; left out: {_columns(table.ignored)}"
        first_row = table.values[0]
        if table.lines and not table.has_header and first_row[0] == 0 and counts_up(first_row):
            note += f"; line {table.lines[0]} is read as data (if it is pandas' header: --header)"
        self.notes.append(note)

    def _text_table(self, path: Path, columns: Sequence[str | int] | None) -> Table:
        try:
            return read_table(path, columns=columns, **self.options)
        except WordAmongNumbers as error:
            if self.has_columns_flag:
                raise
            raise ValueError(*error.args) from None


def is_npy(path: Path) -> bool:
    return path.suffix.lower() == ".npy"


def load_npy(path: Path, words_too: bool = False) -> NDArray[Any]:
    try:
        array: NDArray[Any] = np.lib.format.open_memmap(path, mode="r")
        if not (words_too and array.dtype.kind in "US"):
            array = real_array(array, "the array")
    except (ValueError, EOFError, OverflowError) as error:
        raise ValueError(f"{path}: this is not a whole .npy file of numbers ({error})") from None
    if array.ndim not in (1, 2) or array.size == 0:
        raise ValueError(f"{path}: the array has shape {array.shape}, but must be a table")
    return array[:, None] if array.ndim == 1 else array


def select(table: Table, columns: list[int]) -> Table:
    headings = [table.columns[column] for column in columns]
    return replace(table, values=table.values[:, columns], columns=headings)


def require(path: Path, table: Table, rule: str, holds: Any) -> None:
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


def match_names(
    path: Path, names: list[str] | None, wanted: list[str] | None, owner: str = "the table"
) -> tuple[list[int] | None, str]:
    """The order in which to take a file's entries, if not its own, and a remark for the note."""
    if names is None or wanted is None:
        return None, ""
    written = [*names, *wanted]
    if sorted(names) != sorted(wanted):
        names, wanted = _folded(names), _folded(wanted)
    if names == wanted:
        return None, ""
    if set(names).isdisjoint(wanted):
        return None, ", in file order since no name matches"
    place = {name: at for at, name in enumerate(names)}
    if sorted(names) != sorted(wanted) or len(place) != len(names):
        odd = min(set(names) ^ set(wanted), default=None)
        cause = "one is repeated"
        if odd is not None:
            name = repr(written[[*names, *wanted].index(odd)])
            cause = f"only this file has {name}" if odd in place else f"this file lacks {name}"
        raise ValueError(f"{path}: the names do not match those of {owner}: {cause}")
    return [place[name] for name in wanted], ", matched by name"


def counts_up(values: NDArray[Any]) -> bool:
    return values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def listed(names: list[str]) -> str:
    return ", ".join(names if len(names) <= 8 else [*names[:3], "...", names[-1]])


def _columns(names: list[str]) -> str:
    return f"column{'s' * (len(names) > 1)} {listed(names)}"


def _folded(names: list[str]) -> list[str]:
    return [unicodedata.normalize("NFC", name).casefold() for name in names]
