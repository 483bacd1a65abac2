"""A text table whose form is known, and whose cells are still text."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from longgrain.io._layout import Layout, find_layout
from longgrain.io._records import SPACES, Record, find_delimiter, records
from longgrain.io._text import read_lines

_DELIMITER_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": SPACES}


@dataclass(frozen=True)
class Sheet:
    path: Path
    lines: list[str]
    delimiter: str
    layout: Layout

    def rows(self) -> Iterator[Record]:
        """From the first row of data on, with any comments and footnotes."""
        return records(self.path, self.lines, self.delimiter, self.layout.first_line - 1)

    def position(self, wanted: str | int) -> int:
        return column_position(self.path, self.layout.headings, wanted)


def column_position(path: Path, headings: list[str], wanted: str | int) -> int:
    """Of the column with that heading, or that position from 1."""
    for fold in (str, str.casefold):
        matches = [c for c, heading in enumerate(headings) if fold(heading) == fold(str(wanted))]
        if len(matches) == 1 and isinstance(wanted, str):
            return matches[0]
    if str(wanted).isdecimal() and 1 <= int(wanted) <= len(headings):
        return int(wanted) - 1
    known = ", ".join(heading or str(c + 1) for c, heading in enumerate(headings[:20]))
    raise ValueError(f"{path}: no one column is called {wanted!r}; the columns are {known}")


def open_sheet(
    path: Path,
    *,
    delimiter: str | None,
    decimal: str | None,
    header: bool | None,
    row_names: bool | None,
    skip_rows: int,
    encoding: str | None,
) -> Sheet:
    """The options are those of `read_table`."""
    delimiter = read_delimiter(delimiter)
    check_table_options(decimal, skip_rows)
    lines = read_lines(path, encoding, "save it as .npy, which is read in place")
    lines[:skip_rows] = [""] * min(skip_rows, len(lines))
    delimiter = delimiter or find_delimiter(path, lines, decimal)
    layout = find_layout(
        path, _sample(records(path, lines, delimiter)), delimiter, header, row_names
    )
    return Sheet(path, lines, delimiter, layout)


def check_table_options(decimal: str | None, skip_rows: int) -> None:
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal is {decimal!r}, but must be '.' or ','")
    if skip_rows < 0:
        raise ValueError(f"skip_rows is {skip_rows}, but must be at least 0")


def read_delimiter(given: str | None) -> str | None:
    """The character, given as itself or by name."""
    delimiter = _DELIMITER_NAMES.get(given or "", given)
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise ValueError(
            f"delimiter is {delimiter!r}, but must be one character, comma, semicolon, tab or space"
        )
    return delimiter


def _sample(rows: Iterator[Record]) -> list[Record]:
    """A thousand rows, or fewer if they are very wide."""
    sample, cells = [], 0
    for record in islice(rows, 1000):
        sample.append(record)
        cells += len(record.cells)
        if cells > 100_000 and len(sample) >= 16:
            break
    return sample
