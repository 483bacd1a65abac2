"""Telling a table's header from the titles above it and the data below."""

import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from longgrain.io._numbers import counts_up, is_decorated_number, is_missing, is_number, is_whole
from longgrain.io._records import SPACES, Record

_UNIT = re.compile(
    r"(?i)|-|\(.*\)|\[.*\]|[%\u00b0].?|[kcm\u00b5un]?([mgsl]|mol)(/\S+)?|[khm]?(pa|hz)|pp[mb]"
    r"|px|deg ?[cf]?|rad|ft|usd|eur|[$\u00a3\u00a5\u20ac]|min|days|years"
)
_HEADS_UNITS = re.compile(r"(?i)(units?)?")


@dataclass(frozen=True)
class HeaderFinder:
    path: Path
    delimiter: str
    width: int
    numeric: list[int]
    above: list[Record]  # The rows before `first`.
    first: Record  # The first row that has a number in every numeric column.
    below: list[Record]

    def find(self, has_header: bool | None) -> tuple[Record | None, Record]:
        """The header if there is one, and the first row of data."""
        titles, first = self._take_in_faulty_rows()
        header = self._header_among(titles, has_header)
        if has_header is False or header is not None:
            return (None if has_header is False else header), first
        rest = [row for row in (*self.above, self.first, *self.below) if row.line > first.line]
        if has_header or (rest and self._heads_the_rest(first, rest)):
            if not rest:
                raise ValueError(f"{self.path}: there are no rows of numbers below the header")
            return first, rest[0]
        if any(_is_word(first.cells[c]) for c in self.numeric) or self._numbers_columns(
            first, rest
        ):
            raise self._doubt(first)
        return None, first

    def headings(self, header: Record | None) -> list[str]:
        cells = self._cells(header)[: self.width] if header else []
        return [""] * (self.width - len(cells)) + cells  # R gives its row names no heading.

    def _take_in_faulty_rows(self) -> tuple[list[Record], Record]:
        """Rows just above the first clean one may be data with a fault. They are not titles."""
        titles, first = list(self.above), self.first
        while titles and len(titles[-1].cells) == self.width and not titles[-1].is_comment:
            if not self._ends_in_data(titles):
                break
            first = titles.pop()
        return titles, first

    def _ends_in_data(self, titles: list[Record]) -> bool:
        """Below a row of names, only units or more names are not data."""
        cells = self._filled(titles[-1])
        earlier = islice(reversed(titles), 1, None)
        above = next((r for r in earlier if len(r.cells) != self.width or self._filled(r)), None)
        if above is None or not self._names_each(above):
            return not _are_names(cells)
        if not cells:  # Below several rows of names, pandas gives the index's name a row.
            is_name = not any(map(str.isdecimal, "".join(titles[-1].cells)))
            return not (is_name and len(titles) > 2 and all(map(self._names_each, titles[-3:-1])))
        if self._gives_units(titles[-1], above):
            return False
        repeats = _has_repeats(cells) and not _has_repeats(self._filled(above))
        return repeats or not all(map(_is_word, cells))

    def _gives_units(self, row: Record, names: Record) -> bool:
        """Unknown units show by a known one beside them, or by the row's lack of a name."""
        cells = self._filled(row)
        if _are_units(cells):
            return True
        if _has_repeats(self._filled(names)) or not all(c == "-" or _is_word(c) for c in cells):
            return False
        beside = [
            row.cells[c] for c in range(self.width) if c not in self.numeric and names.cells[c]
        ]
        is_nameless = bool(beside) and all(map(_HEADS_UNITS.fullmatch, beside))
        return is_nameless or (len(cells) > 1 and any(_are_units([cell]) for cell in cells))

    def _filled(self, row: Record) -> list[str]:
        return [row.cells[column] for column in self.numeric if row.cells[column]]

    def _names_each(self, row: Record) -> bool:
        if len(row.cells) != self.width or row.is_comment or self.width == 1:
            return False
        cells = self._filled(row)
        return len(cells) == len(self.numeric) and _are_names(cells)

    def _header_among(self, titles: list[Record], has_header: bool | None) -> Record | None:
        if len(titles) > 1 and self._names_each(titles[-2]) and len(titles[-1].cells) == self.width:
            names, below = titles[-2:]
            if not self._filled(below) or self._gives_units(below, names):
                return names
        if not titles or not self._fits(titles[-1], has_header):
            return None
        has_units = len(titles) > 1 and _are_units(titles[-1].cells)
        return titles[-2] if has_units and self._fits(titles[-2], False) else titles[-1]

    def _fits(self, row: Record, has_header: bool | None) -> bool:
        cells = self._cells(row)
        named = sum(map(bool, cells))
        if row.is_comment:
            return named == self.width and not any(":" in c or is_number(c) for c in cells)
        if len(cells) >= self.width:
            return named <= self.width and (named > 1 or self.width == 1 or not cells[0])
        if len(cells) < self.width - 1 or named < len(cells):
            return False
        # One cell short: a title, or headings that leave out a column of row names.
        names = [record.cells[0] for record in (self.first, *self.below)]
        if has_header or (row.quoted_cells == named and self.first.quoted_cells == 1):
            return True
        if 0 not in self.numeric:
            return not any(map(is_number, cells)) or counts_up(cells)
        if has_header is None and len(names) > 1 and named > 1 and counts_up(names, starts=(0, 1)):
            raise self._doubt(row, "a title")
        return False

    def _heads_the_rest(self, first: Record, rest: list[Record]) -> bool:
        """Whether a row of numbers is set apart by its quotation marks or by its corner."""
        if first.quoted_cells == self.width and all(row.quoted_cells < self.width for row in rest):
            return not any("," in cell for cell in first.cells)  # Quoted for its decimal commas.
        corner = next(c for c in range(self.width) if any(row.cells[c] for row in (first, *rest)))
        names = [row.cells[corner] for row in rest]
        if corner in self.numeric and not all(map(is_whole, names)):
            return False
        label = first.cells[corner]
        crossed = bool(re.fullmatch(r"[^\d#]{2,}[/\\][^\d]{2,}", label)) and "/" not in "".join(
            names
        )
        return corner < self.width - 1 and all(names) and (not label or crossed)

    def _numbers_columns(self, first: Record, rest: list[Record]) -> bool:
        """Such as 0,1,2 or 2020,2021, above rows that are mostly decimals."""
        cells = [first.cells[column] for column in self.numeric]
        if len(cells) < 2 or not counts_up(cells) or (len(cells) == 2 and 0 < int(cells[0]) < 1000):
            return False
        whole = [is_whole(row.cells[column].lstrip("-")) for row in rest for column in self.numeric]
        return bool(whole) and 4 * sum(whole) <= len(whole)

    def _cells(self, row: Record) -> list[str]:
        if row.cells[0] == "#":  # As numpy.savetxt writes a header, or the heading of row numbers.
            return row.cells[1:] if self.delimiter == SPACES else row.cells
        return [row.cells[0].lstrip("# "), *row.cells[1:]]

    def _doubt(self, row: Record, other: str = "a row of data") -> ValueError:
        return ValueError(
            f"{self.path}, line {row.line}: this could be a header or {other}; "
            "say which with --header or --no-header"
        )


def _are_names(cells: list[str]) -> bool:
    """Among words, Na is sodium and NA a ticker, though alone they would be missing values."""
    others = [cell for cell in cells if not _is_word(cell)]
    return not others or (2 * len(others) < len(cells) and not any(map(is_number, others)))


def _are_units(cells: list[str]) -> bool:
    return all(map(_UNIT.fullmatch, cells)) and not all(map(is_missing, cells))


def _has_repeats(cells: list[str]) -> bool:
    return len(set(cells)) < len(cells)


def _is_word(cell: str) -> bool:
    return not (is_number(cell) or is_missing(cell) or is_decorated_number(cell))
