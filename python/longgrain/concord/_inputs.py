"""From the caller's tables and options to what C++ takes. C++ checks their values."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import check_array

from longgrain._arrays import float_matrix, is_sparse, is_sparse_tensor, is_tensor, real_array
from longgrain._checks import real, whole
from longgrain._sparse import as_csr


@dataclass(frozen=True)
class NamedColumns:
    """A table with names, for a caller that has no data frame."""

    values: Any
    columns: list[str]

    @property
    def shape(self) -> Any:
        return self.values.shape


def column_labels(table: Any) -> list[Any] | None:
    columns = getattr(table, "columns", None)
    return None if columns is None else list(columns)


def as_matrix(table: Any, is_covariance: bool, *, may_be_empty: bool = False) -> Any:
    """A float array or a sparse matrix in compressed rows, uncopied where possible."""
    if isinstance(table, NamedColumns):
        table = table.values
    if is_sparse(table) or is_sparse_tensor(table):
        table = as_csr(table, "X")
    elif is_tensor(table) or isinstance(table, np.ma.MaskedArray):
        table = real_array(table, "X")
    elif isinstance(table, np.matrix):
        table = np.asarray(table)
    elif hasattr(table, "iloc") and table.ndim == 2:
        table = _numbers_of_frame(table)
    table = check_array(
        table,
        accept_sparse="csr",
        ensure_all_finite=False,
        ensure_min_samples=0 if may_be_empty else 1,
        input_name="X",
    )
    if is_covariance:
        return real_array(table, "X").astype(np.float64, copy=False)
    return table if is_sparse(table) else float_matrix(real_array(table, "X"), "X")


def _numbers_of_frame(frame: Any) -> Any:
    kinds = [dtype.kind for dtype in frame.dtypes]
    if set(kinds) <= set("fiub"):
        return frame
    values = np.empty(frame.shape, order="F")
    for at, (label, column) in enumerate(frame.items()):
        try:
            if kinds[at] in "Mmc" or column.dtype.name == "category":
                raise TypeError(f"its dtype is {column.dtype}")
            values[:, at] = column.to_numpy(dtype=float, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"column {label!r} of X must hold real numbers ({error}); drop it, or make it "
                "the index"
            ) from None
    return values


def penalty_matrix(given: Any, name: str, labels: list[Any] | None) -> Any:
    """In the order of X's columns, if both have names."""
    matrix = real_array(given, name)
    if matrix.ndim != 2:
        raise ValueError(f"{name} has shape {matrix.shape}, but must be a square matrix")
    if labels is not None and column_labels(given) is not None:
        index = getattr(given, "index", None)
        columns = _places(labels, given.columns, f"the columns of {name}")
        rows = None if _is_unnamed(index) else _places(labels, index, f"the rows of {name}")
        # An axis with no names is in the order of the other.
        if (order := rows or columns) and matrix.shape == (len(labels), len(labels)):
            matrix = matrix[np.ix_(order, columns or order)]
    return matrix.astype(np.float64, copy=False)


def _is_unnamed(axis: Any) -> bool:
    return axis is None or (
        type(axis).__name__ == "RangeIndex" and (axis.start, axis.step) == (0, 1)
    )


def _places(labels: list[Any], axis: Any, what: str) -> list[int] | None:
    """Where each of X's labels lies on an axis, or None if that does not go by them."""
    own = list(axis)
    if own == labels:
        return list(range(len(own)))
    places, wanted = {label: at for at, label in enumerate(own)}, set(labels)
    if places.keys() == wanted:
        if len(own) == len(labels) == len(wanted):
            return [places[label] for label in labels]
        raise ValueError(f"{what} cannot be matched with X's columns, because a name is repeated")
    if wanted.isdisjoint(own) or _is_unnamed(axis):
        return None
    missing = [f"lack {label!r}" for label in labels if label not in places]
    extra = [f"have {label!r}, which X has not" for label in own if label not in wanted]
    raise ValueError(
        f"{what} {' and '.join(missing[:1] + extra[:1])}; give them the names of X's columns, "
        "or pass an array to go by position"
    )


def penalty_list(given: Any) -> list[float]:
    values = real_array(given, "l1s")
    if values.ndim != 1 or values.size == 0:
        raise ValueError(f"l1s has shape {values.shape}, but must be a list of penalties")
    return [float(value) for value in values]


def count(value: Any, name: str) -> int:
    """As `whole`, but 200.0 will do."""
    return whole(int(value) if real(value, name).is_integer() else value, name)
