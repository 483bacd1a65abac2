"""Reading a table of numbers."""

import re
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

import numpy as np

from longgrain._arrays import Floats
from longgrain.io._layout import Layout
from longgrain.io._numbers import decimal_evidence, is_missing, is_number, is_whole, to_number
from longgrain.io._records import Record
from longgrain.io._sheet import open_sheet

_SUMMARY_ROW = re.compile(r"(?i)(grand |sub)?(totals?|sum|summe|gesamt|mean|average):?")
_PLAIN = {".": re.compile(r"[-+.eE0-9inf]*"), ",": re.compile(r"[-+,eE0-9inf]*")}


class WordAmongNumbers(ValueError):
    """Its argument names the cell, and its text adds the ways out."""

    def __str__(self) -> str:
        return f"{self.args[0]}; mend it, or choose with --columns"


@dataclass(frozen=True, eq=False)
class Table:
    """The numbers in a file, and what surrounded them.

    Attributes:
        values: One row for each row of data, and one column for each of `columns`.
        columns: The headings of the columns used, or their positions from "1" if they have none.
        has_header: Whether `columns` came from the file.
        row_names: The first column of names or dates, if there is one.
        ignored: The columns with a heading or a value that were not used.
        lines: The line of the file that each row came from.
    """

    values: Floats
    columns: list[str]
    has_header: bool
    row_names: list[str] | None
    ignored: list[str]
    lines: Sequence[int]
    # Ignored columns that look like holes in a matrix, not like names or remarks beside it.
    _holes: Sequence[str] = field(default=(), repr=False)


def read_table(
    path: str | PathLike[str],
    *,
    columns: Sequence[str | int] | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    row_names: bool | None = None,
    skip_rows: int = 0,
    encoding: str | None = None,
) -> Table:
    """Reads a text table, working out its form. Where that is in doubt, it raises ValueError.

    Args:
        columns: Headings, or positions from 1. By default, all columns of numbers.
        delimiter: One character, or "comma", "semicolon", "tab" or "space".
        decimal: "." or ",".
        header: Whether the first row of the table names the columns.
        row_names: Whether the first column names the rows, though it holds numbers.
        skip_rows: Lines to pass over at the top.
        encoding: For a file that is not Unicode or Latin-1.
    """
    path = Path(path)
    sheet = open_sheet(
        path,
        delimiter=delimiter,
        decimal=decimal,
        header=header,
        row_names=row_names,
        skip_rows=skip_rows,
        encoding=encoding,
    )
    layout, delimiter = sheet.layout, sheet.delimiter
    used = layout.numeric if columns is None else [sheet.position(c) for c in columns]
    if not used:
        raise ValueError(f"{path}: there are no columns of numbers")

    def rows() -> Iterator[Record]:
        return _data_rows(path, sheet.rows(), layout, used)

    return _convert(
        path,
        rows(),
        layout,
        used,
        decimal or _find_decimal(path, rows(), used, delimiter if layout.width > 1 else ""),
    )


def _data_rows(
    path: Path, rows: Iterator[Record], layout: Layout, used: list[int]
) -> Iterator[Record]:
    """The rows at the table's full width, without comments, repeated headers and footnotes."""
    footnote = None
    for record in rows:
        line, cells, _ = record
        if _is_aside(record, layout):
            continue
        if _is_footnote(cells, layout):
            footnote = footnote or record
            continue
        if footnote is not None:
            raise ValueError(
                f"{path}, line {footnote.line}: {footnote.cells[0]!r} interrupts the table"
            )
        if any(cells[layout.width :]) or len(cells) <= max(used):
            raise ValueError(
                f"{path}, line {line}: this row has {len(cells)} cells, "
                f"but the others have {layout.width}"
            )
        yield Record(line, cells + [""] * (layout.width - len(cells)))


def _is_aside(record: Record, layout: Layout) -> bool:
    cells = record.cells
    if record.is_comment:
        return 0 in layout.numeric or len(cells) != layout.width  # A name may begin with #.
    repeated = layout.header is not None and cells == layout.header.cells
    return repeated and not any(map(is_number, cells))


def _is_footnote(cells: list[str], layout: Layout) -> bool:
    """Only a phrase counts, so that a row whose numbers are missing is never passed over."""
    if layout.width == 1 or any(cells[1:]) or not cells[0][:1].isalpha():
        return False
    return ": " in cells[0] or len(cells[0].split()) >= 5


def _find_decimal(path: Path, rows: Iterator[Record], used: list[int], delimiter: str) -> str:
    doubt = dotted = None
    has_hundreds = False
    for line, cells, _ in rows:
        mark, doubtful = decimal_evidence(cells[column] for column in used)
        if mark is not None:
            return mark
        if doubtful is not None and "," in doubtful:
            doubt = doubt or (line, doubtful)
        elif doubtful is not None:
            dotted = dotted or (line, doubtful)
        has_hundreds = has_hundreds or any(len(cells[c]) == 3 and is_whole(cells[c]) for c in used)
    # 1.234 may be over a thousand where semicolons show the locale, or where it stands beside 950.
    if delimiter == ";" or (delimiter != "," and has_hundreds):
        doubt = doubt or dotted
    if doubt is not None:
        raise ValueError(
            f"{path}, line {doubt[0]}: {doubt[1]!r} could have decimals or thousands; "
            "name the decimal mark with --decimal . or --decimal ,"
        )
    return "."


def _convert(
    path: Path, rows: Iterator[Record], layout: Layout, used: list[int], decimal: str
) -> Table:
    values, lines, names = array("d"), array("q"), []
    unused = sorted(set(range(layout.width)) - set(used))
    name_column = next((column for column in layout.labels if column in unused), None)
    filled = {column for column in unused if layout.headings[column]}
    worded: set[int] = set()
    for record in rows:
        values.extend(_numbers(path, record, layout, used, decimal))
        lines.append(record.line)
        filled.update(column for column in unused if record.cells[column])
        worded.update(column for column in unused if len(record.cells[column]) > 1)
        if name_column is not None:
            names.append(record.cells[name_column])
    if not lines:
        raise ValueError(f"{path}: there are no rows of numbers")
    if len(names) > 1 and _SUMMARY_ROW.fullmatch(names[-1]):
        raise ValueError(
            f"{path}, line {lines[-1]}: {names[-1]!r} looks like a totals row; remove or rename it"
        )
    return Table(
        values=np.frombuffer(values).reshape(len(lines), len(used)),
        columns=[layout.column_name(column) for column in used],
        has_header=layout.header is not None,
        row_names=names or None,
        ignored=[layout.column_name(column) for column in sorted(filled)],
        lines=lines,
        _holes=[
            layout.column_name(column)
            for column in sorted(filled)
            if column > min(used) and (column < max(used) or column not in worded)
        ],
    )


def _numbers(
    path: Path, record: Record, layout: Layout, used: list[int], decimal: str
) -> list[float]:
    cells = [record.cells[column] for column in used]
    if _PLAIN[decimal].fullmatch("".join(cells)):  # Several times quicker, for large matrices.
        try:
            plain = cells if decimal == "." else (cell.replace(",", ".") for cell in cells)
            return list(map(float, plain))
        except ValueError:
            pass
    for column, cell in zip(used, cells, strict=True):
        if not is_number(cell, decimal):
            place = f"{path}, line {record.line}, column {layout.column_name(column)}"
            if is_missing(cell):
                raise ValueError(f"{place}: the value is missing ({cell!r})")
            if is_number(cell):
                raise ValueError(f"{place}: {cell!r} does not have {decimal!r} as its decimal mark")
            raise WordAmongNumbers(f"{place}: {cell[:40]!r} is not a number")
    return [to_number(cell, decimal) for cell in cells]
