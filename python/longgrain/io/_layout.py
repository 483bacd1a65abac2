"""Where a table's data begins, what its columns are called, and which of them hold numbers."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from longgrain.io._numbers import is_decorated_number, is_missing, is_number
from longgrain.io._records import SPACES, Record

_INDEX_HEADING = re.compile(r"(?i)|#|no\.?|nr\.?|row|index|idx|name|unnamed: 0|(.*[ _])?id")
_WHOLE = re.compile(r"\d+")


@dataclass(frozen=True)
class Layout:
    first_line: int  # Of the data.
    width: int
    header: Record | None
    headings: list[str]  # Empty strings if there is no header.
    numeric: list[int]
    labels: list[int]  # Columns of names, dates or row numbers.

    def column_name(self, column: int) -> str:
        return self.headings[column] or str(column + 1)


def find_layout(
    path: Path, sample: list[Record], delimiter: str, has_header: bool | None
) -> Layout:
    """`sample` is the first rows of the file."""
    with_numbers = [record for record in sample if any(map(is_number, record.cells))]
    if not with_numbers:
        raise ValueError(f"{path}: there are no rows of numbers")
    rows = [record for record in with_numbers if not is_comment(record)] or with_numbers
    if len(rows) > 1 and all(not is_number(record.cells[0]) for record in rows):
        rows = with_numbers  # The first column holds names, and a name may begin with #.
    width = _usual_width(rows)
    body = [record for record in rows if len(record.cells) == width]
    numeric = [column for column in range(width) if _holds_numbers(body, column)]
    first = _first_data_row(rows, width, numeric)
    above = [record for record in sample if record.line < first.line]
    header = above[-1] if above else None
    below = [record for record in body if record.line > first.line]

    if has_header and not (header and _fits_as_header(header, delimiter, width)):
        if not below:
            raise ValueError(f"{path}: there are no rows of numbers below the header")
        header, first = first, below[0]
    elif has_header is None:
        header, first = _guess_header(path, above, first, below, numeric, delimiter)
    elif not has_header:
        header, first = None, next(row for row in rows if len(row.cells) == width)
    if header is None or not _fits_as_header(header, delimiter, width):
        header = None
    _check_preamble(path, [r for r in above if r is not header and r.line < first.line], header)

    headings = _headings(header, delimiter, width)
    data = [record for record in body if record.line >= first.line]
    numeric = [column for column in range(width) if _holds_numbers(data, column)]
    if header and len(numeric) > 1:
        numeric = [c for c in numeric if not _is_index(data, c, headings)]
    chosen = set(numeric)
    labels = [c for c in range(width) if c not in chosen and any(r.cells[c] for r in data)]
    return Layout(first.line, width, header, headings, numeric, labels)


def is_comment(record: Record) -> bool:
    return record.cells[0].startswith(("#", "%", "//"))


def _usual_width(rows: list[Record]) -> int:
    """Each row votes with its numbers, so that lines such as "Year,2024" above cannot win."""
    votes: Counter[int] = Counter()
    for record in reversed(rows):
        votes[len(record.cells)] += sum(map(is_number, record.cells))
    return votes.most_common(1)[0][0]


def _holds_numbers(rows: list[Record], column: int) -> bool:
    cells = [record.cells[column] for record in rows if record.cells[column]]
    numbers = sum(is_number(cell) or is_decorated_number(cell) for cell in cells)
    words = sum(not is_missing(cell) for cell in cells) - numbers
    return bool(cells) and numbers >= words


def _first_data_row(rows: list[Record], width: int, numeric: list[int]) -> Record:
    for record in rows:
        if len(record.cells) >= width and all(is_number(record.cells[c]) for c in numeric):
            return record
    return next(record for record in rows if len(record.cells) == width)


def _guess_header(
    path: Path,
    above: list[Record],
    first: Record,
    below: list[Record],
    numeric: list[int],
    delimiter: str,
) -> tuple[Record | None, Record]:
    """The header, and the first row of data."""
    width = len((below or [first])[0].cells)

    def ambiguous(record: Record) -> ValueError:
        return ValueError(
            f"{path}, line {record.line}: this could be a header or a row of data; "
            "say which with --header or --no-header"
        )

    # Rows just above the first clean one may be data with a fault, which must not pass as a title.
    def kinds(record: Record) -> list[str]:
        cells = [record.cells[c] for c in numeric] if len(record.cells) == width else []
        return [_kind(cell) for cell in cells]

    header = None
    for record in reversed(above):
        found = kinds(record)
        if is_comment(record) or not found or set(found) <= {"word", "empty"}:
            header = record
            break
        first_column = [row.cells[0] for row in (first, *below)]
        if record is above[0] and not record.cells[0] and _are_row_numbers(first_column):
            return record, first  # As pandas saves a frame that has no names.
        first = record
        if "word" in found and record is above[0]:
            raise ambiguous(record)
    if header is not None and _fits_as_header(header, delimiter, width):
        return header, first
    if below and len(numeric) < width and not first.cells[0] and all(r.cells[0] for r in below):
        return first, below[0]  # The empty corner above a column of names.
    if below and _are_column_numbers(first, below, numeric):
        raise ambiguous(first)
    return header, first


def _kind(cell: str) -> str:
    if not cell:
        return "empty"
    return "number" if is_number(cell) or is_missing(cell) or is_decorated_number(cell) else "word"


def _are_row_numbers(cells: list[str]) -> bool:
    return all(_WHOLE.fullmatch(cell) for cell in cells) and len(set(cells)) == len(cells)


def _are_column_numbers(first: Record, below: list[Record], numeric: list[int]) -> bool:
    """Such as 0,1,2 or 2020,2021 above rows that are written differently."""
    cells = [first.cells[column] for column in numeric]
    if len(cells) < 2 or not all(_WHOLE.fullmatch(cell) and len(cell) < 10 for cell in cells):
        return False
    if [int(cell) - int(cells[0]) for cell in cells] != list(range(len(cells))):
        return False
    return not any(_WHOLE.fullmatch(row.cells[column]) for row in below for column in numeric)


def _header_cells(header: Record, delimiter: str) -> list[str]:
    cells = list(header.cells)
    if cells[0].startswith("#") and cells[0] != "#":  # As numpy.savetxt writes a header.
        cells[0] = cells[0].lstrip("# ")
    return cells[1:] if cells[0] == "#" and delimiter == SPACES else cells


def _fits_as_header(header: Record, delimiter: str, width: int) -> bool:
    cells = _header_cells(header, delimiter)
    named = sum(map(bool, cells))
    if all(map(is_number, cells)) and (is_comment(header) or len(cells) != width):
        return False
    return width - 1 <= len(cells) and named <= width and (named > 1 or width <= len(cells) <= 2)


def _headings(header: Record | None, delimiter: str, width: int) -> list[str]:
    cells = _header_cells(header, delimiter)[:width] if header else []
    return [""] * (width - len(cells)) + cells  # R gives its row names no heading.


def _check_preamble(path: Path, preamble: list[Record], header: Record | None) -> None:
    for record in preamble:
        numbers = sum(map(is_number, record.cells))
        words = sum(map(bool, record.cells)) - numbers
        if numbers >= max(words, 1) + (header is not None) and not is_comment(record):
            raise ValueError(
                f"{path}, line {record.line}: this row does not match the rows below; "
                "mend it, or pass over it with --skip-rows"
            )


def _is_index(data: list[Record], column: int, headings: list[str]) -> bool:
    if not _INDEX_HEADING.fullmatch(headings[column]) or (column > 0 and not headings[column]):
        return False
    return _are_row_numbers([record.cells[column] for record in data])
