"""Rows that may hold only names, so that no numbers show where their table lies."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from longgrain.io._numbers import is_number
from longgrain.io._records import SPACES, Record, declared_delimiter, records

_COMMENT = re.compile(r"\s*([#%]+(\s|$)|#[A-Za-z]*:|//\s|%%|[#%]?[-=]{3,})")
_SAMPLE_LINES = 1000


def without_comments(lines: list[str], skip_rows: int = 0) -> list[str]:
    """Blanks them, which keeps the lines' numbers. `#name` is no comment, but may be a hashtag."""
    kept = ["" if _COMMENT.match(line) else line for line in lines[skip_rows:]]
    return [""] * min(skip_rows, len(lines)) + kept


def name_rows(path: Path, lines: list[str], delimiter: str | None = None) -> Iterator[Record]:
    """The rows, without any empty cells at their ends."""
    declared = declared_delimiter(lines)
    delimiter = delimiter or declared or _find_delimiter(lines)
    start, quoted = int(bool(declared)), any('"' in line or "```" in line for line in lines)
    rows = records(path, lines, delimiter, start) if quoted else _split(lines, delimiter, start)
    for row in rows:
        while row.cells and not row.cells[-1]:
            row.cells.pop()
        if row.cells:
            yield row


def _split(lines: list[str], delimiter: str, start: int) -> Iterator[Record]:
    """What `records` gives where nothing is quoted, but several times sooner."""
    for number, line in enumerate(islice(lines, start, None), start + 1):
        cells = line.split() if delimiter == SPACES else list(map(str.strip, line.split(delimiter)))
        yield Record(number, cells)


def _find_delimiter(lines: list[str]) -> str:
    # Titles are at the top, so the end shows the table best.
    filled = (line.strip(" ") for line in reversed(lines) if line.strip())
    sample = [re.sub(r'"[^"]*"', "x", line) for line in islice(filled, _SAMPLE_LINES)]
    for mark in "\t;|,":
        if 2 * sum(_is_divided(line, mark) for line in sample) >= len(sample):
            return mark
    return SPACES


def _is_divided(line: str, mark: str) -> bool:
    words = line.split()
    if mark == "," and len(words) >= 3:  # As in "a b 1,5".
        return any("," in word and not is_number(word) for word in words)
    return mark in line.rstrip("\t")
