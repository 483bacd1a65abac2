"""From the regulariser flags of `longgrain ot` to the options of a solve."""

import operator
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np

from longgrain import ot
from longgrain.cli._labels import read_label_file
from longgrain.cli._ot_inputs import Side
from longgrain.cli._tables import Reader, is_npy, match_names, require
from longgrain.io import Table, read_table


@dataclass(frozen=True)
class Objective:
    """The flags, as they were given."""

    quadratic: float | None
    group_lasso: float | None
    labels: Path | None
    label_column: str | None
    weighted_l1: str | None
    capacity: str | None
    entropic: float | None
    mass: float | None
    unbalanced: str | None

    def __post_init__(self) -> None:
        has_labels = self.labels is not None or self.label_column is not None
        if has_labels and self.group_lasso is None:
            raise ValueError("--labels and --label-column apply only with --group-lasso")
        if not has_labels and self.group_lasso is not None:
            raise ValueError("--group-lasso needs --labels FILE or --label-column NAME")

    @property
    def files(self) -> list[Path | None]:
        return [self.labels, *(Path(text) for text in (self.weighted_l1, self.capacity) if text)]

    def options(self, reader: Reader, sources: Side, targets: Side) -> dict[str, Any]:
        terms: list[ot.Regulariser] = []
        if self.quadratic is not None:
            terms.append(ot.Quadratic(self.quadratic))
        if self.group_lasso is not None:
            labels = sources.labels
            if self.labels is not None:
                column = self.label_column
                labels = read_label_file(reader, self.labels, column, sources.count, sources.names)
            terms.append(ot.GroupLasso(self.group_lasso, labels))
        if self.weighted_l1 is not None:
            prices = _number_or_matrix(reader, "--weighted-l1", self.weighted_l1, sources, targets)
            terms.append(ot.WeightedL1(prices))
        if self.capacity is not None:
            limits = _number_or_matrix(reader, "--capacity", self.capacity, sources, targets)
            terms.append(ot.Capacity(limits))
        if self.entropic is not None:
            terms.append(ot.Entropic(self.entropic))
        reg = reduce(operator.add, terms) if terms else None
        return {"reg": reg, "mass": self.mass, "unbalanced": _penalties(self.unbalanced)}


def _penalties(text: str | None) -> list[float] | None:
    if text is None:
        return None
    with suppress(ValueError):
        if len(taus := [float(part) for part in text.split(":")]) <= 2:
            return taus
    raise ValueError(f"--unbalanced is {text!r}, but must be a number, or two such as 0.5:inf")


def _number_or_matrix(reader: Reader, flag: str, text: str, sources: Side, targets: Side) -> Any:
    with suppress(ValueError):
        if (value := float(text)) >= 0:
            return value
    path = Path(text)
    if not path.exists():
        raise ValueError(f"{flag} is {text!r}, but must be a number of at least 0, or a file")
    table = _matrix_table(reader, path, (sources.count, targets.count))
    require(path, table, f"{flag} must be at least 0", lambda block: block >= 0)
    values, remarks = table.values, {}
    names = (table.row_names, table.columns if table.has_header else None)
    for axis, side in enumerate((sources, targets)):
        if values.shape[axis] == side.count:
            order, remarks[axis] = match_names(path, names[axis], side.names)
            values = values if order is None else np.take(values, order, axis)
    what = f"{values.shape[0]:,} x {values.shape[1]:,} values of {flag}"
    reader.note(path, what, table, "".join(dict.fromkeys(remarks.values())))
    return values


def _matrix_table(reader: Reader, path: Path, shape: tuple[int, int]) -> Table:
    """The options that describe the main table's rows apply only if this file needs them."""

    def fitting(table: Table) -> Table:
        rows, columns = table.values.shape
        if rows in (1, shape[0]) and columns in (1, shape[1]) and not table._holes:
            return table
        hole = f" without column {table._holes[0]}" if table._holes else ""
        raise ValueError(
            f"{path}: this is {rows:,} x {columns:,}{hole}, but must be {shape[0]:,} x "
            f"{shape[1]:,}, or one row or column of that"
        )

    if is_npy(path):
        return fitting(reader.table(path))
    try:
        return fitting(read_table(path, **reader.spelling))
    except ValueError:
        if path.is_file():  # A pipe can be read only once.
            with suppress(ValueError):
                return fitting(reader.table(path))
        raise
