"""The variables of `longgrain concord`. A stray row or column would bend the graph unseen."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from longgrain._arrays import is_sparse
from longgrain.cli._sparse_file import is_sparse_file, load_matrix
from longgrain.cli._tables import Reader, counts_up, require
from longgrain.concord._inputs import NamedColumns
from longgrain.io import Table

_ENOUGH_TO_JUDGE = 8  # Rows.
_JUDGED = 200  # Columns.


def read_variables(
    reader: Reader,
    path: Path,
    columns: list[str] | None,
    transpose: bool,
    log_returns: bool,
    covariance: bool | None,
) -> NamedColumns:
    if is_sparse_file(path):
        if columns is not None or log_returns:
            raise ValueError(f"{path}: --columns and --log-returns do not apply to a sparse matrix")
        matrix = load_matrix(path)
        table = Table(matrix, _positions(matrix.shape[1]), False, None, [], [])
    else:
        table = reader.table(path, columns)
        require(path, table, "a value must be finite", np.isfinite)
        _check_borders(path, table, reader.options, chosen=columns is not None)
    if covariance is None and _is_covariance(table.values):
        raise ValueError(
            f"{path}: this is square and symmetric, like a covariance matrix; say whether it is "
            "with --covariance or --no-covariance"
        )
    if log_returns:
        require(path, table, "a price must be above 0", lambda prices: prices > 0)

    values = table.values.T if transpose else table.values
    by_rows = transpose or (covariance and not table.has_header)
    names = (table.row_names or _positions(table.values.shape[0])) if by_rows else table.columns
    if log_returns:
        values = np.diff(np.log(values, dtype=float), axis=0)
    rows, count = values.shape
    what = (
        "the covariances"
        if covariance
        else f"{rows:,} {'log returns' if log_returns else 'samples'}"
    )
    how = ", with a variable in each row" if transpose else ""
    if is_sparse(values):
        reader.notes.append(f"{path}: {what} of {count:,} variables{how}")
    else:
        reader.note(path, f"{what} of {count:,} variables", table, how)
        if not covariance and _drifts(values):
            reader.notes.append(
                f"{path}: each sample is much like the one before, so common trends will pass for "
                "edges; if these are prices, use --log-returns"
            )
    return NamedColumns(values, _distinct(names))


def _positions(count: int) -> list[str]:
    return [str(position) for position in range(1, count + 1)]


def _check_borders(path: Path, table: Table, options: dict[str, Any], chosen: bool) -> None:
    values = table.values
    if not table.lines or max(values.shape) < _ENOUGH_TO_JUDGE:
        return
    is_long = len(values) >= _ENOUGH_TO_JUDGE
    if is_long and options["header"] is None and not table.has_header and _begins_with_ids(values):
        raise ValueError(
            f"{path}, line {table.lines[0]}: these could be the variables' names or their values; "
            "say which with --header or --no-header"
        )
    if options["row_names"] is not None or chosen:
        return
    if (is_long and _numbers_the_rows(values[:, 0])) or _begins_with_ids(values.T):
        way_out = (
            "name the columns to use with --columns, or keep it with --row-names"
            if table.row_names
            else "say which with --no-row-names or --row-names"
        )
        raise ValueError(
            f"{path}: column {table.columns[0]} could be a variable or number the rows; {way_out}"
        )


def _begins_with_ids(values: Any) -> bool:
    """Whether the first row is distinct whole numbers, such as genes' ids, unlike the others."""
    first, rest = values[0], values[1:_JUDGED]
    if len(first) < 3 or not len(rest):
        return False
    if (first % 1).any() or len(set(first.tolist())) < len(first):
        return False
    is_outside = (first > rest.max(axis=0)) | (first < rest.min(axis=0))
    return bool(counts_up(first) or (rest % 1 != 0).mean() > 0.75 or is_outside.mean() > 0.75)


def _numbers_the_rows(column: Any) -> bool:
    """Whole numbers that only rise or only fall, as ids, years and time stamps do."""
    steps = np.diff(column)
    return not (column % 1).any() and bool((steps > 0).all() or (steps < 0).all())


def _is_covariance(values: Any) -> bool:
    if not 1 < values.shape[0] == values.shape[1]:
        return False
    if is_sparse(values):  # All of it, since a corner may well be empty.
        whole = values.tocsr().astype(float, copy=False)
        return not (abs(whole - whole.T) > 1e-5 * abs(whole)).nnz
    corner = values[:_JUDGED, :_JUDGED]
    return np.allclose(corner, corner.T, atol=0)


def _drifts(values: Any) -> bool:
    if len(values) < 4 * _ENOUGH_TO_JUDGE:
        return False
    some = values[:10_000, :_JUDGED].astype(float)
    with np.errstate(all="ignore"):
        return bool(np.mean(np.diff(some, axis=0).var(axis=0) < 0.1 * some.var(axis=0)) > 0.5)


def _distinct(names: list[str]) -> list[str]:
    """A name that is used twice gets its position, so that each edge has one meaning."""
    uses = Counter(names)
    return [
        name if uses[name] == 1 and name else f"{name} (#{position})".lstrip()
        for position, name in enumerate(names, 1)
    ]
