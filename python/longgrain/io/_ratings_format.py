"""Working out the form of a ratings file from its first lines."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from longgrain.io._numbers import counts_up, decimal_evidence, is_missing, is_number, is_whole
from longgrain.io._rating_columns import Columns, columns_by_heading
from longgrain.io._records import SPACES, Record, records
from longgrain.io._sheet import check_table_options, column_position, read_delimiter

_DELIMITERS = ("::", "\t", ";", "|", ",", SPACES)
_SAMPLE_LINES = 1000
_ASK_FOR_COLUMNS = "name the user, item and rating with --columns"


@dataclass(frozen=True)
class Format:
    """The fields of C++'s RatingsFormat, in order."""

    delimiter: str
    decimal: str
    width: int
    user_column: int
    item_column: int
    rating_column: int
    time_column: int | None
    first_line: int
    rating_heading: str


def find_format(
    path: Path,
    text: str,
    columns: Sequence[str | int] | None,
    delimiter: str | None,
    decimal: str | None,
    has_header: bool | None,
    skip_rows: int,
) -> tuple[Format, list[str]]:
    """The format, and the names of the columns used. The options are those of `read_ratings`."""
    check_table_options(decimal, skip_rows)
    delimiter = delimiter if delimiter == "::" else read_delimiter(delimiter)
    lines = _first_lines(text, skip_rows)
    delimiter = delimiter or max(_DELIMITERS, key=lambda mark: _fit(path, lines, mark))
    rows = _split(path, lines, delimiter)
    body = _body(rows)
    if not body:
        raise ValueError(f"{path}: there are no rows of a user, an item and a rating")
    headings, first_line = _find_headings(path, rows, body, has_header)
    body = [row for row in body if row.line >= first_line]
    used = _choose_columns(path, columns, headings, body)
    decimal = decimal or _find_decimal(path, body, used.rating)
    heading = "" if is_number(headings[used.rating]) else headings[used.rating]
    form = Format(delimiter, decimal, len(headings), *used, first_line, heading)
    return form, [headings[at] or str(at + 1) for at in used if at is not None]


def _first_lines(text: str, skip_rows: int) -> list[str]:
    lines: list[str] = []
    start = 0
    while start < len(text) and len(lines) < skip_rows + _SAMPLE_LINES:
        end = text.find("\n", start)
        end = len(text) if end < 0 else end
        lines.append(text[start:end] if len(lines) >= skip_rows else "")
        start = end + 1
    return lines


def _split(path: Path, lines: list[str], delimiter: str) -> list[Record]:
    if delimiter == "::":  # The csv module takes one character.
        lines, delimiter = [line.replace("::", "\x01") for line in lines], "\x01"
    return list(records(path, lines, delimiter))


def _fit(path: Path, lines: list[str], delimiter: str) -> int:
    """How many rows look like ratings with this delimiter."""
    try:
        return len(_body(_split(path, lines, delimiter)))
    except ValueError:  # If this delimiter wins even so, the fault is reported.
        return len(_body(_split(path, [line.replace('"', "")[:9999] for line in lines], delimiter)))


def _is_comment(row: Record) -> bool:
    return re.match(r"[#%]( |$)", row.cells[0]) is not None


def _body(rows: list[Record]) -> list[Record]:
    """The rows that hold a number and have the usual width."""
    found = [
        row
        for row in rows
        if sum(map(bool, row.cells)) >= 3
        and not _is_comment(row)
        and any(map(is_number, row.cells))
    ]
    widths = Counter(len(row.cells) for row in reversed(found)).most_common(1)
    return [row for row in found if len(row.cells) == widths[0][0]]


def _filled_width(cells: Sequence[str]) -> int:
    return max((at + 1 for at, cell in enumerate(cells) if cell), default=0)


def _find_headings(
    path: Path, rows: list[Record], body: list[Record], has_header: bool | None
) -> tuple[list[str], int]:
    """A heading or an empty string for each column, and the line on which the data begins."""
    width = max(_filled_width(row.cells) for row in body)
    above, first = [row for row in rows if row.line < body[0].line], body[0]
    while above and _is_faulty_data(above[-1], body):  # The parser will say what is wrong with it.
        first = above.pop()
    headings = _as_headings(above[-1], width) if above else None
    if headings is not None and has_header is False and not _is_comment(above[-1]):
        return [""] * width, above[-1].line
    if headings is not None and has_header is not False:
        return headings, first.line
    if has_header:
        return first.cells + [""] * (width - len(first.cells)), first.line + 1
    if has_header is None and counts_up([cell for cell in first.cells if cell], starts=(0,)):
        raise ValueError(  # pandas numbers the columns of a table that has no headings.
            f"{path}, line {first.line}: this could be a header or a row of data; "
            "say which with --header or --no-header"
        )
    return [""] * width, first.line


def _is_faulty_data(row: Record, body: list[Record]) -> bool:
    cells = row.cells[: _filled_width(row.cells)]
    if _is_comment(row) or len(cells) < 2:
        return False
    if 2 * sum(map(is_number, cells)) > len(cells) or any(c and is_missing(c) for c in cells[1:]):
        return True
    return any(cells[at] and cells[at] == below.cells[at] for below in body for at in (0, 1))


def _as_headings(row: Record, width: int) -> list[str] | None:
    cells = row.cells[: _filled_width(row.cells)]
    if any(map(is_number, cells)):
        return None
    if _is_comment(row) and (len(cells), cells[:1]) != (width, ["#"]):  # As numpy.savetxt writes.
        cells = [cell for cell in (cells[0][1:].strip(), *cells[1:]) if cell]
        return cells if len(cells) == width and columns_by_heading(cells) else None
    if len(cells) == width - 1 >= 3 and not any(row.cells[len(cells) :]):
        # R gives its row names no heading, and quotes the others.
        return ["", *cells] if row.quoted_cells else [*cells, ""]
    return cells if len(cells) >= width else None


def _choose_columns(
    path: Path, wanted: Sequence[str | int] | None, headings: list[str], body: list[Record]
) -> Columns:
    if wanted is not None:
        used = [column_position(path, headings, name) for name in wanted]
        if isinstance(wanted, str) or len(used) not in (3, 4) or len(set(used)) < len(used):
            raise ValueError(
                f"columns is {wanted!r}, but must name the user, the item, the rating and "
                "optionally the time, each once"
            )
        return Columns(*used)
    if any(headings):
        found = columns_by_heading(headings)
    else:
        found = _columns_by_position(len(headings), body)
    if found is None:
        known = ", ".join(heading or str(at + 1) for at, heading in enumerate(headings[:20]))
        raise ValueError(f"{path}: the columns are {known}; {_ASK_FOR_COLUMNS}")
    return found


def _columns_by_position(width: int, body: list[Record]) -> Columns | None:
    """User, item, rating and any time, unless the cells speak against that."""
    first, third = ([row.cells[at] for row in body] for at in (0, 2))
    numbers_rows = len(body) >= 20 and counts_up(first, starts=(0, 1))
    third_is_time = all(is_whole(cell) and len(cell) >= 8 for cell in third)
    if width == 3 and not third_is_time:
        return Columns(0, 1, 2)
    return None if width > 4 or numbers_rows or third_is_time else Columns(0, 1, 2, 3)


def _find_decimal(path: Path, body: list[Record], column: int) -> str:
    mark, doubtful = decimal_evidence(cell for row in body for cell in row.cells[column:][:1])
    if mark is None and doubtful is not None and "," in doubtful:
        raise ValueError(
            f"{path}: the rating {doubtful!r} could have decimals or thousands; "
            "if the comma is the decimal mark, say so with --decimal ,"
        )
    return mark or "."
