"""A file of weights: one row or one column, with or without names."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from longgrain.cli._tables import Reader, counts_up, is_npy, match_names, require
from longgrain.io import Table, read_table


def read_weights(reader: Reader, path: Path, count: int, wanted: list[str] | None) -> NDArray[Any]:
    """In the order of the names `wanted`, if the file has the same names."""
    table = reader.table(path) if is_npy(path) else _text_table(reader, path)
    if min(table.values.shape) > 1 or table.values.size != count:
        rows, columns = table.values.shape
        # The first line shows if a spoilt row was taken for a header.
        start = f", from line {table.lines[0]}" if table.lines else ""
        raise ValueError(
            f"{path}{start}: this is {rows:,} x {columns:,}, but must be one row or column of "
            f"{count:,} weights"
        )
    require_weights(path, table)
    in_a_row = table.values.shape[1] > 1
    names = (table.columns if table.has_header else None) if in_a_row else table.row_names
    order, matching = match_names(path, names, wanted)
    reader.note(path, f"{count:,} weights", table, matching)
    weights = table.values.ravel()
    return weights if order is None else weights[order]


def require_weights(path: Path, table: Table) -> None:
    rule = "a weight must be finite and at least 0"
    require(path, table, rule, lambda block: np.isfinite(block) & (block >= 0))
    if not table.values.any():
        raise ValueError(f"{path}: all weights are 0")


def _text_table(reader: Reader, path: Path) -> Table:
    """The options that describe the main table's rows apply only if this file needs them."""
    own = reader.spelling
    if not path.is_file():  # A pipe can be read only once.
        return read_table(path, **own)
    try:
        table = read_table(path, **own)
    except ValueError as error:
        for other in ({**own, "decimal": ","}, reader.options):
            with suppress(ValueError):
                return read_table(path, **other)
        raise error from None
    if table.values.shape[1] != 2 or len(table.values) == 1:
        return table
    if table.has_header and len(set(table.values[:, 0])) == len(table.values):
        return read_table(path, **own, row_names=True)
    if not table.has_header and counts_up(table.values[:, 0]):
        raise ValueError(
            f"{path}, line {table.lines[0]}: this could be numbered weights or decimal commas; "
            "put a header such as id,weight above them, or write decimal points"
        )
    if not table.has_header:  # Weights come in one column, so 0,25 is not two numbers.
        with suppress(ValueError):
            return read_table(path, **{**own, "decimal": ","})
    return table
