"""The sources' classes, from a file of their own or a column of the sources' table.

A class may be any word, so a header cannot be told from a label by its look. The number of sources
tells them apart.
"""

import re
import unicodedata
from collections import Counter
from pathlib import Path

from longgrain.cli._tables import Reader, is_npy, listed, load_npy, match_names
from longgrain.io import Table
from longgrain.io._numbers import is_missing, is_number
from longgrain.io._records import SPACES, Record, declared_delimiter, records
from longgrain.io._sheet import open_sheet, read_delimiter
from longgrain.io._text import read_lines

_ONE_COLUMN = "\x1f"  # As a delimiter: a control character, which no label holds.
_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0+")
_MISSING_BUT_PLAUSIBLE = ("-", "none")


def read_label_column(
    reader: Reader, path: Path, table: Table, wanted: str
) -> tuple[str, list[str]]:
    """The heading of that column, and its cell in each of the table's rows."""
    heading, cells = label_cells(reader, path, table, wanted)
    return heading, _checked(reader, path, cells, f" from column {heading}")


def label_cells(
    reader: Reader, path: Path, table: Table, wanted: str | int
) -> tuple[str, list[tuple[str, str]]]:
    """The heading of that column, and each of its cells after its place in the file."""
    if is_npy(path):
        column = reader.table(path, [str(wanted)]).values[:, 0]
        return str(wanted), [(f"row {row + 1}", str(label)) for row, label in enumerate(column)]
    if not path.is_file():
        raise ValueError(f"{path}: a pipe cannot be read again for --label-column; use --labels")
    sheet = open_sheet(path, **reader.options)
    at = sheet.position(wanted)
    by_line = {row.line: row for row in sheet.rows()}
    cells = [(f"line {line}", _cell(by_line[line], at)) for line in table.lines]
    return sheet.layout.column_name(at), cells


def read_label_file(
    reader: Reader, path: Path, wanted: str | None, count: int, names: list[str] | None
) -> list[str]:
    """In the order of the sources' `names`, if the file has the same names beside its labels."""
    if is_npy(path):
        values = load_npy(path, words_too=True).astype(str)
        unit, rows = "row", [Record(at + 1, cells) for at, cells in enumerate(values.tolist())]
    else:
        unit, rows = "line", _text_rows(reader, path, count)
    if rows and len(rows) < count == len(rows[-1].cells):
        line, cells, _ = rows[-1]
        above = rows[-2].cells if len(rows) > 1 and len(rows[-2].cells) == count else None
        pairs = zip(above, cells, strict=True) if above else zip(cells)
        rows = [Record(line, list(pair)) for pair in pairs]
    header, body = _split_header(path, rows, count)
    columns = [[_cell(row, at) for row in body] for at in range(max(len(r.cells) for r in body))]
    at = _label_position(path, header, body, columns, wanted)
    own_names = _names_among(columns[:at] + columns[at + 1 :], names)
    order, matching = match_names(path, own_names, names)
    heading = (header and _cell(header, at)) or str(at + 1)
    places = [(f"{unit} {row.line}", _cell(row, at)) for row in body]
    labels = _checked(reader, path, places, f" from column {heading}{matching}")
    return labels if order is None else [labels[row] for row in order]


def _text_rows(reader: Reader, path: Path, count: int) -> list[Record]:
    lines = read_lines(path, reader.options["encoding"])
    delimiter = read_delimiter(reader.options["delimiter"])
    if declared := declared_delimiter(lines):
        delimiter, lines[0] = delimiter or declared, ""
    rows = list(records(path, lines, delimiter or _find_delimiter(lines, count)))
    uncommented = [row for row in rows if not row.is_comment]
    return uncommented if len(uncommented) >= count or len(rows) < count else rows


def _find_delimiter(lines: list[str], count: int) -> str:
    bare = [re.sub(r'"[^"]*"', "x", line).strip(" ") for line in lines if line.strip()][-count:]
    for mark in "\t;|,":
        if 2 * sum(mark in line for line in bare) > len(bare):
            return mark
    # Blanks may be inside a label, so they divide only a row of labels, or labels from names.
    words = [line.split() for line in bare]
    in_a_row = 0 < len(words) < count == len(words[-1])
    named = {len(row) for row in words} == {2} and len({row[0] for row in words}) == count
    return SPACES if in_a_row or named else _ONE_COLUMN


def _split_header(path: Path, rows: list[Record], count: int) -> tuple[Record | None, list[Record]]:
    """Spare rows at the top are titles and a header, unless they look like labels."""
    spare, body = rows[:-count], rows[-count:]
    seen = {cell for row in body for cell in row.cells if cell}
    # pandas heads a column that has no name with 0.
    is_label = (
        row.cells != ["", "0"] and (seen & set(row.cells) or all(map(is_number, row.cells)))
        for row in spare
    )
    if len(rows) < count or any(is_label):
        lines = f", lines {rows[0].line} to {rows[-1].line}" if len(rows) > 1 else ""
        raise ValueError(
            f"{path}{lines}: each of {count:,} sources needs one label, but the count of rows is "
            f"{len(rows):,}"
        )
    return spare[-1] if spare else None, body


def _label_position(
    path: Path,
    header: Record | None,
    body: list[Record],
    columns: list[list[str]],
    wanted: str | None,
) -> int:
    if wanted is not None:
        headings = [cell.casefold() for cell in header.cells] if header else []
        positions = [str(at + 1) for at in range(len(columns))]
        for known in (headings[: len(columns)], positions):
            if wanted.casefold() in known:
                return known.index(wanted.casefold())
        raise ValueError(f"{path}: no column is called {wanted!r}")
    filled = [at for at, cells in enumerate(columns) if 2 * sum(map(bool, cells)) > len(cells)]
    repeating = [at for at in filled if len(set(columns[at])) < len(body)]
    if len(repeating) > 1:
        raise ValueError(
            f"{path}, line {body[0].line}: columns {repeating[0] + 1} and {repeating[1] + 1} "
            "could each be the labels; say which with --label-column"
        )
    return (repeating or filled or [0])[-1]


def _names_among(columns: list[list[str]], wanted: list[str] | None) -> list[str] | None:
    """Numbers are names only if they are the sources' own, and words unless they mostly repeat."""
    same = [cells for cells in columns if sorted(cells) == sorted(wanted or [])]
    distinct = [cells for cells in columns if all(cells) and 2 * len(set(cells)) > len(cells)]
    return next(iter(same + [cells for cells in distinct if not all(map(is_number, cells))]), None)


def _cell(row: Record, at: int) -> str:
    return row.cells[at] if at < len(row.cells) else ""


def spelt_alike(path: Path, cells: list[tuple[str, str]]) -> list[str]:
    """The labels, with 1.0 as 1 and accents composed. `cells` holds each after its place."""
    for place, cell in cells:
        if is_missing(cell) and cell.lower() not in _MISSING_BUT_PLAUSIBLE:
            raise ValueError(f"{path}, {place}: the label is missing ({cell!r})")
    texts = (unicodedata.normalize("NFC", cell) for _, cell in cells)
    return [whole[1] if (whole := _WHOLE_NUMBER.fullmatch(text)) else text for text in texts]


def _checked(reader: Reader, path: Path, cells: list[tuple[str, str]], origin: str) -> list[str]:
    """The note lists the classes."""
    labels = spelt_alike(path, cells)
    sizes = [f"{label[:20]} ({size:,})" for label, size in Counter(labels).most_common()]
    if len(sizes) == len(labels) > 2:
        raise ValueError(
            f"{path}, {cells[0][0]}: no two labels are alike, so these are not classes"
        )
    classes = f"{len(sizes):,} class{'es' * (len(sizes) > 1)}"
    reader.notes.append(f"{path}: {classes}{origin}: {listed(sizes)}")
    return labels
