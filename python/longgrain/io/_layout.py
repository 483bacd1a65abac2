"""Where a table's data begins, what its columns are called, and which of them hold numbers."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from longgrain.io._header import HeaderFinder
from longgrain.io._numbers import is_decorated_number, is_missing, is_number, is_whole
from longgrain.io._records import Record

_ID_HEADING = re.compile(r"(?i)#|no\.|nr\.?|index|idx|name|unnamed: 0|(.*[ _])?id|\w\w+[/\\]\w\w+")
_DATE_HEADING = re.compile(r"(?i)date|datum|day")
_PACKED_DATE = re.compile(r"(19|20)\d\d[01]\d[0-3]\d")


@dataclass(frozen=True)
class Layout:
    first_line: int  # Of the data.
    width: int
    header: Record | None
    headings: list[str]  # Empty strings if there is no header.
    numeric: list[int]
    labels: list[int]  # Columns of names or dates, and after them columns of row numbers.

    def column_name(self, column: int) -> str:
        return self.headings[column] or str(column + 1)


def find_layout(
    path: Path,
    sample: list[Record],
    delimiter: str,
    has_header: bool | None,
    row_names: bool | None,
) -> Layout:
    """`sample` is the first rows of the file."""
    rows = _rows_of_numbers(path, sample)
    width = _usual_width(rows)
    body = [record for record in rows if len(record.cells) == width]
    numeric = _numeric_columns(body, width)
    clean = (row for row in body if all(is_number(row.cells[column]) for column in numeric))
    first = next(clean, body[0])
    above = [record for record in sample if record.line < first.line]
    below = [record for record in body if record.line > first.line]
    finder = HeaderFinder(path, delimiter, width, numeric, above, first, below)
    header, first = finder.find(has_header)
    _check_titles(path, [row for row in above if row.line < first.line and row != header], header)

    headings = finder.headings(header)
    data = [record for record in body if record.line >= first.line]
    numeric = _numeric_columns(data, width)
    filled = [column for column in range(width) if any(row.cells[column] for row in data)]
    words = sorted(set(filled) - set(numeric))
    if row_names is not None or len(numeric) < 2:
        ids = filled[:1] if row_names and filled[0] in numeric else []
    else:
        ids = [c for c in numeric if _labels_rows(data, c, headings[c], c == filled[0] and header)]
    numeric = [column for column in numeric if column not in ids]
    return Layout(first.line, width, header, headings, numeric, words + ids)


def _rows_of_numbers(path: Path, sample: list[Record]) -> list[Record]:
    found = [record for record in sample if any(map(is_number, record.cells))]
    found = found or [record for record in sample if any(map(is_decorated_number, record.cells))]
    if not found:
        raise ValueError(f"{path}: there are no rows of numbers")
    rows = [record for record in found if not record.is_comment] or found
    named = len(rows) > 1 and not any(is_number(record.cells[0]) for record in rows)
    return found if named else rows  # A name may begin with #.


def _usual_width(rows: list[Record]) -> int:
    """Each row votes with its numbers, so that lines such as "Year,2024" above cannot win."""
    votes: Counter[int] = Counter()
    for record in reversed(rows):
        votes[len(record.cells)] += sum(map(is_number, record.cells))
    return votes.most_common(1)[0][0]


def _numeric_columns(rows: list[Record], width: int) -> list[int]:
    """One number makes a column numeric, so its faults are reported. Names may hold a few."""
    numeric: list[int] = []
    for column in range(width):
        cells = [record.cells[column] for record in rows if record.cells[column]]
        numbers = sum(is_number(cell) or is_decorated_number(cell) for cell in cells)
        words = sum(not is_missing(cell) for cell in cells) - numbers
        if cells and (numbers >= words or (numbers and numeric)):
            numeric.append(column)
    return numeric


def _check_titles(path: Path, titles: list[Record], header: Record | None) -> None:
    for record in titles:
        numbers = sum(map(is_number, record.cells))
        words = sum(map(bool, record.cells)) - numbers
        if numbers >= max(words, 1) + (header is not None) and not record.is_comment:
            raise ValueError(
                f"{path}, line {record.line}: this row does not match the rows below; "
                "mend it, or pass over it with --skip-rows"
            )


def _labels_rows(data: list[Record], column: int, heading: str, in_corner: object) -> bool:
    """Whether a column of numbers is really an index or a date."""
    cells = [record.cells[column] for record in data]
    if not heading:
        return bool(in_corner)
    if _DATE_HEADING.fullmatch(heading):
        return all(map(_PACKED_DATE.fullmatch, cells))
    distinct = all(map(is_whole, cells)) and len(set(cells)) == len(cells)
    return distinct and bool(_ID_HEADING.fullmatch(heading))
