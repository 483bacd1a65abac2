"""The files of `longgrain spmm`."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from longgrain._arrays import is_sparse, real_array
from longgrain.cli._output import as_text, atomic_file, table_writer
from longgrain.cli._sparse_file import is_npz, load_matrix
from longgrain.cli._tables import Reader, is_npy, match_names, require
from longgrain.io import Table
from longgrain.io._matrix_market import is_matrix_market
from longgrain.spmm._factors import left_factor, product_dtype

_CHUNK = 1 << 16  # Numbers that are turned into text at a time.


@dataclass(frozen=True)
class Outline:
    """All of the product but its numbers."""

    shape: tuple[int, int]
    dtype: np.dtype[Any]
    row_names: list[str] | None
    headings: list[str] | None


def read_factors(
    reader: Reader, left: Path, right: Path, columns: list[str] | None
) -> tuple[Any, NDArray[Any], Outline]:
    """A, B and the outline of their product. `columns` chooses among those of B."""
    a, a_table = _read(replace(reader, has_columns_flag=False), left, None)
    b, b_table = _read(reader, right, columns)
    if a.shape[1] != b.shape[0]:
        hint = (
            ""
            if b_table is None and a_table is None
            else ("; if a table's first row was misread, use --header or --no-header")
        )
        raise ValueError(
            f"{left} is {_size(a)} and {right} is {_size(b)}, but the second must have as many "
            f"rows as the first has columns{hint}"
        )
    b = real_array(b, str(right))
    order, how = match_names(right, _names(b_table), _headings(a_table), f"{left}'s columns")
    if how:
        reader.notes.append(f"{right}: its rows meet the columns of {left}{how}")
    shape, dtype = (int(a.shape[0]), int(b.shape[1])), product_dtype(a.dtype, b.dtype)
    outline = Outline(shape, dtype, _names(a_table), _headings(b_table))
    return a, b if order is None else b[order], outline


def _read(reader: Reader, path: Path, columns: list[str] | None) -> tuple[Any, Table | None]:
    values: Any
    if is_npy(path):
        values = reader.table(path, columns).values
    elif is_npz(path) or is_matrix_market(path):
        if columns is not None:
            raise ValueError(f"{path}: --columns is for tables and .npy files")
        values = left_factor(load_matrix(path))
    else:
        table = reader.table(path, columns)
        require(path, table, "must be a number", lambda block: ~np.isnan(block))
        if columns is None and table._holes:
            way_out = "choose with --columns" if reader.has_columns_flag else "remove it"
            raise ValueError(
                f"{path}: column {table._holes[0]} holds no numbers; fill it, or {way_out}"
            )
        reader.note(path, f"{_size(table.values)} numbers", table)
        return table.values, table
    stored = f"{values.nnz:,} entries" if is_sparse(values) else "dense"
    reader.notes.append(f"{path}: {_size(values)}, {stored}")
    return values, None


def _size(matrix: Any) -> str:
    return f"{matrix.shape[0]:,} x {matrix.shape[1]:,}"


def _names(table: Table | None) -> list[str] | None:
    return None if table is None else table.row_names


def _headings(table: Table | None) -> list[str] | None:
    return table.columns if table is not None and table.has_header else None


def lies_by_columns(path: Path) -> bool:
    return path.suffix.lower() == ".mtx"


def write_product(path: Path, outline: Outline, bands: Iterable[NDArray[Any]]) -> None:
    """`bands` are the product's rows, some at a time, or its columns if the file lies by them."""
    suffix = path.suffix.lower()
    with atomic_file(path) as file:
        if suffix == ".npy":
            _write_npy(file, outline, bands)
        elif suffix == ".mtx":
            _write_matrix_market(file, outline, bands)
        else:
            _write_table(file, outline, bands, "," if suffix == ".csv" else "\t")


def _write_npy(file: BinaryIO, outline: Outline, bands: Iterable[NDArray[Any]]) -> None:
    header = {"descr": outline.dtype.str, "fortran_order": False, "shape": outline.shape}
    np.lib.format.write_array_header_1_0(file, header)
    for band in bands:
        file.write(band.reshape(-1).data)


def _write_matrix_market(file: BinaryIO, outline: Outline, bands: Iterable[NDArray[Any]]) -> None:
    file.write(b"%%%%MatrixMarket matrix array real general\n%d %d\n" % outline.shape)
    for band in bands:
        for first in range(0, band.size, _CHUNK):
            numbers = band.flat[first : first + _CHUNK].tolist()
            file.write("\n".join([*map(repr, numbers), ""]).encode())


def _write_table(
    file: BinaryIO, outline: Outline, bands: Iterable[NDArray[Any]], delimiter: str
) -> None:
    names = outline.row_names
    with table_writer(file, delimiter) as writer:
        if outline.headings is not None:
            writer.writerow([*(["name"] if names else []), *map(as_text, outline.headings)])
        for at, row in enumerate(chain.from_iterable(bands)):
            writer.writerow([as_text(names[at]), *row.tolist()] if names else row.tolist())
