"""Users' and items' ids, which are whole numbers or text, and their places in a model."""

import numbers
import re
import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from longgrain._arrays import is_tensor, real_array

UNKNOWN = -1
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")
_INT64 = range(-(2**63), 2**63)


class Ids(NamedTuple):
    """A column of ids, in which entry k is `distinct[places[k]]`."""

    distinct: NDArray[Any]  # Sorted: int64, or str objects. Each is used.
    places: NDArray[np.int32]


def encode_ids(column: Any, name: str) -> Ids:
    """A column that mixes text and numbers is all text."""
    pandas = sys.modules.get("pandas")
    if pandas is not None and isinstance(column, pandas.Series) and column.dtype.kind == "O":
        index, distinct = column.factorize(use_na_sentinel=False)
        return tidy_ids(np.asarray(distinct, dtype=object), index, name)
    column = real_array(column, name) if is_tensor(column) else np.asarray(column)
    if column.dtype.kind in "iuf":
        return _encode_integers(_as_integers(column, name))
    if column.dtype.kind not in "OUST":
        raise ValueError(f"{name} has dtype {column.dtype}, but ids must be whole numbers or text")
    places: dict[Any, int] = {}
    try:
        index = [places.setdefault(entry, len(places)) for entry in column.tolist()]
    except TypeError as error:
        raise ValueError(f"{name} must hold whole numbers or text ({error})") from None
    return tidy_ids(np.fromiter(places, object, len(places)), np.array(index, np.int32), name)


def tidy_ids(distinct: NDArray[np.object_], index: NDArray[Any], name: str) -> Ids:
    """From ids in any order, which need not all be used."""
    used = _present(index, len(distinct))
    ids = [_as_id(distinct[at], name, index, at) for at in np.flatnonzero(used).tolist()]
    if not all(isinstance(entry, int) and entry in _INT64 for entry in ids):
        ids = list(map(str, ids))
    ordered = sorted(set(ids))
    places = dict(zip(ordered, range(len(ordered)), strict=True))
    renumbered = np.zeros(len(distinct), np.int32)
    renumbered[used] = [places[entry] for entry in ids]
    dtype = object if ids and isinstance(ids[0], str) else np.int64
    return Ids(np.array(ordered, dtype), renumbered[index])


def find_ids(known: NDArray[Any], wanted: Ids) -> NDArray[np.int32]:
    """Each entry's place in the sorted `known`, or UNKNOWN. 7 and "7" are one id; "007" is not."""
    ids, comparable = wanted.distinct, np.ones(len(wanted.distinct), bool)
    if known.dtype == object and ids.dtype != object:
        ids = ids.astype(str).astype(object)
    elif known.dtype != object and ids.dtype == object:
        comparable[:] = [bool(_PLAIN_INTEGER.fullmatch(id_)) and int(id_) in _INT64 for id_ in ids]
        ids = np.where(comparable, ids, 0).astype(np.int64)
    places = np.searchsorted(known, ids).clip(max=len(known) - 1)
    found = np.where(comparable & (known[places] == ids), places, UNKNOWN)
    return found.astype(np.int32)[wanted.places]


def _as_id(entry: object, name: str, index: NDArray[Any], place: int) -> int | str:
    if isinstance(entry, str):
        return str(entry)
    if isinstance(entry, bytes):
        return entry.decode(errors="backslashreplace")
    if isinstance(entry, numbers.Integral) and not isinstance(entry, bool):
        return int(entry)
    if isinstance(entry, float | np.floating) and entry.is_integer() and abs(float(entry)) < 2**53:
        return int(entry)
    row = np.argmax(index == place)
    raise ValueError(f"{name}[{row}] is {entry!r}, but an id must be a whole number or text")


def _as_integers(column: NDArray[Any], name: str) -> NDArray[Any]:
    if column.dtype.kind != "f":
        return column
    # Beyond this, neighbouring ids have been rounded into one.
    exact = 2.0 ** (np.finfo(column.dtype).nmant + 1)
    whole = (np.abs(column) < exact) & (np.floor(column) == column)
    if not whole.all():
        row = np.argmin(whole)
        raise ValueError(
            f"{name}[{row}] is {column[row]}, but an id of dtype {column.dtype} must be a whole "
            f"number below {exact:.0f}"
        )
    return column.astype(np.int64)


def _encode_integers(column: NDArray[Any]) -> Ids:
    column = np.ascontiguousarray(column)
    lowest, highest = (int(column.min()), int(column.max())) if len(column) else (0, -1)
    if lowest < 0 or highest >= min(4 * len(column) + 1024, 2**31):
        distinct, index = np.unique(column, return_inverse=True)
        if highest not in _INT64:
            return tidy_ids(distinct.astype(object), index, "ids")
        return Ids(distinct.astype(np.int64), index.astype(np.int32))
    used = _present(column, highest + 1)  # Small ids need no sort.
    index = column if used.all() else (np.cumsum(used, dtype=np.int32) - 1)[column]
    return Ids(np.flatnonzero(used), index.astype(np.int32, copy=False))


def _present(index: NDArray[Any], size: int) -> NDArray[np.bool_]:
    present = np.zeros(size, bool)
    present[index] = True
    return present
