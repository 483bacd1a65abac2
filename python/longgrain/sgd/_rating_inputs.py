"""From ratings in whatever form the caller has to two columns of ids and one of values."""

import sys
from typing import Any, NamedTuple

import numpy as np

from longgrain._arrays import (
    Floats,
    float64_array,
    is_sparse,
    is_sparse_tensor,
    is_tensor,
    real_array,
    require_finite,
)
from longgrain._sparse import as_csr
from longgrain.io._rating_columns import columns_by_heading
from longgrain.io._ratings import Ratings
from longgrain.sgd._ids import Ids, encode_ids, tidy_ids


class Pairs(NamedTuple):
    users: Ids
    items: Ids
    values: Any  # Unchecked, and None if X holds no ratings.


def as_pairs(X: Any) -> Pairs:
    if isinstance(X, Ratings):
        users = tidy_ids(X.user_ids, X.user_index, "users")
        return Pairs(users, tidy_ids(X.item_ids, X.item_index, "items"), X.values)
    user, item, *rest = _columns(X)
    return Pairs(encode_ids(user, "users"), encode_ids(item, "items"), rest[0] if rest else None)


def as_ratings(X: Any, y: Any) -> tuple[Ids, Ids, Floats]:
    users, items, own = as_pairs(X)
    if y is None and own is None:
        raise ValueError("X holds only users and items, so y must hold their ratings")
    name = "ratings" if y is None else "y"
    values = real_array(own if y is None else y, name)
    if values.shape not in ((len(users.places),), (len(users.places), 1)):
        raise ValueError(f"{name} has shape {values.shape}, but X has {len(users.places)} pairs")
    if values.size == 0:
        raise ValueError("there are no ratings")
    values = float64_array(values.reshape(-1))
    require_finite(values, name)
    return users, items, values


def _columns(X: Any) -> list[Any]:
    if is_sparse(X) or is_sparse_tensor(X):
        # Entries that COO lists twice are two ratings, which compressing it would add up.
        entries = X.tocoo() if is_sparse(X) and X.ndim == 2 else as_csr(X, "X").tocoo()
        return [entries.row, entries.col, entries.data]
    pandas = sys.modules.get("pandas")
    if pandas is not None and isinstance(X, pandas.DataFrame):
        return [X.iloc[:, at] for at in _frame_columns([str(name) for name in X.columns])]
    if is_tensor(X):
        X = real_array(X, "X")
    if isinstance(X, str) or not (hasattr(X, "__iter__") or hasattr(X, "__array__")):
        raise ValueError(f"X is {X!r:.60}, but must hold ratings; io.read_ratings reads a file")
    if not hasattr(X, "__array__"):
        X = np.array(X if hasattr(X, "__len__") else list(X), dtype=object)  # Ids keep their types.
    table = np.asarray(X)
    if table.dtype.names is not None:
        return [table[table.dtype.names[at]] for at in _frame_columns(list(table.dtype.names))]
    if table.shape == (0,):
        table = np.empty((0, 3))
    if table.ndim != 2 or table.shape[1] not in (2, 3):
        raise ValueError(
            f"X has shape {table.shape}, but must have rows of a user, an item and optionally a "
            "rating; give a matrix of users x items as a SciPy sparse array"
        )
    return list(table.T)


def _frame_columns(headings: list[str]) -> list[int]:
    """By name where the names tell, and otherwise in order."""
    named = columns_by_heading(headings)
    if named is not None:
        return list(named[:3])
    pair = columns_by_heading([*headings, "rating"])
    if pair is not None:
        return list(pair[:2])
    if len(headings) == 3:
        return [0, 1, 2]
    raise ValueError(
        f"X has the columns {', '.join(headings[:20])}; select the user, the item and the "
        "rating, in that order"
    )
