"""From lines to cells: finding the delimiter, and splitting by it."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from longgrain.io._numbers import is_missing, is_number

SPACES = " "  # As a delimiter, any run of blanks.
_SAMPLE_LINES = 200
_SAMPLE_CHARACTERS = 2000
_QUOTED = re.compile(r'"[^"]*"')
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?")
_NOT_TWO_NUMBERS = re.compile(r"-0,\d.*|[-+]?\d+,0\d.*")


class Record(NamedTuple):
    line: int
    cells: list[str]
    quoted_cells: int = 0

    @property
    def is_comment(self) -> bool:
        first, *others = self.cells
        if not first.startswith(("#", "%", "//")) or (is_missing(first) and first.strip("#")):
            return False
        # Beside numbers, "# 5" and "#5" are rows put out of use, but "#what" is a faulty value.
        attached = len(first) > 1 and first[1] != " " and not is_number(first[1:])
        return not (attached and others and all(map(is_number, others)))


def records(path: Path, lines: Sequence[str], delimiter: str, start: int = 0) -> Iterator[Record]:
    """The rows from line `start + 1` on that are not blank, each with the number of its line."""
    rest = islice(lines, start, None)
    if delimiter == SPACES:
        rest = islice((" ".join(line.split()) for line in lines), start, None)
    reader = csv.reader((f"{line}\n" for line in rest), delimiter=delimiter, skipinitialspace=True)
    line = start + 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any("\n" in cell and _hides_rows(cell, delimiter, len(cells)) for cell in row):
                raise csv.Error("a quotation mark opens here and takes in the rows below")
            text = lines[line - 1]
            # A lone pair of quotation marks is how pandas writes a missing value in one column.
            if (any(cells) or text == '""') and not cells[0].startswith("```"):
                yield Record(line, cells, text.count('"') // 2)
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"{path}, line {line}: {error}") from None


def _hides_rows(cell: str, delimiter: str, width: int) -> bool:
    pieces = cell.replace("\n", delimiter).split(delimiter)
    return sum(is_number(piece.strip()) for piece in pieces) >= max(width - 1, 2)


def declared_delimiter(lines: Sequence[str]) -> str | None:
    """That of a first line such as `sep=;`, which Excel heeds."""
    found = re.fullmatch(r'"?sep=(.)"?', lines[0].rstrip(" ")) if lines else None
    return found[1] if found else None


def find_delimiter(path: Path, lines: Sequence[str], decimal: str | None) -> str:
    if declared := declared_delimiter(lines):
        return declared
    # Titles are at the top, so the end shows the table best.
    with_digits = (line for line in reversed(lines) if re.search(r"\d", line))
    sample = [
        line[:_SAMPLE_CHARACTERS].strip(" ")
        for line in islice(with_digits, _SAMPLE_LINES)
        if not line.startswith("# ")
    ]
    bare = [_QUOTED.sub("", line) for line in sample]
    marks = [mark for mark in "\t;|" if 2 * sum(mark in line for line in bare) >= max(len(bare), 1)]
    marks += [] if decimal == "," and not any(",," in b or b.endswith(",") for b in bare) else [","]
    best = max([*marks, SPACES], key=lambda mark: _digits_in_numbers(sample, mark))
    # Blanks may split a name such as "Site 4", so they need more than a higher score.
    if best == SPACES and marks and _digits_in_numbers(sample, marks[0]) > 0:
        commas_divide = all("," in line and not _comma_is_decimal(line) for line in bare)
        best = marks[0] if marks[0] != "," or commas_divide else SPACES
    if best == "," and decimal is None and _is_one_column_of_decimals(path, lines, bare):
        return ";"
    return best


def _digits_in_numbers(sample: list[str], delimiter: str) -> int:
    lines = (" ".join(line.split()) if delimiter == SPACES else line for line in sample)
    rows = (next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)) for line in lines)
    numbers = (cell for row in rows for cell in row if is_number(cell.strip()))
    return sum(character.isdigit() for cell in numbers for character in cell)


def _comma_is_decimal(line: str) -> bool:
    return all(is_number(word) for word in line.split() if "," in word)


def _is_one_column_of_decimals(path: Path, lines: Sequence[str], sample: list[str]) -> bool:
    """Whether lines such as 1,5 hold one number rather than two."""
    split = [line for line in sample if "," in line and is_number(line)]
    if not split or not all(_DECIMAL_COMMA.fullmatch(line) for line in split):
        return False
    if any("," in line and not is_number(line) for line in sample):
        return False
    first = next(at for at, line in enumerate(lines) if is_number(line.strip()))
    above = [line for line in lines[:first] if line.strip() and not line.startswith("#")]
    if above and "," in above[-1]:
        return False
    if any(_NOT_TWO_NUMBERS.fullmatch(line) for line in split):
        return True
    if above:
        raise ValueError(
            f"{path}, line {first + 1}: {lines[first].strip()!r} could be one number or two; "
            "say which with --decimal , or --delimiter ,"
        )
    return False
