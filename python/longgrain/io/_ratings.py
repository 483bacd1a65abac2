"""Reading ratings: a user, an item and a number on each line."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from longgrain import _core
from longgrain._arrays import Floats
from longgrain._controls import controls
from longgrain.io._ratings_format import find_format
from longgrain.io._text import read_text


@dataclass(frozen=True, eq=False)
class Ratings:
    """A list of ratings. A slice, a mask or a list of rows selects some, as from an array.

    Attributes:
        user_ids, item_ids: Each id once, as it was written, in order of first appearance.
        user_index, item_index: For each rating, the place of its user and item in those.
        values: The ratings.
        times: For each rating, its number or its date in seconds since 1970, or else NaN. None if
            the file has no times that can be read.
        columns: The headings, or positions from "1", of the user, item, rating and any time.
        repeats: How many lines were merged with another of the same user and item.
    """

    user_ids: NDArray[np.object_] = field(repr=False)
    item_ids: NDArray[np.object_] = field(repr=False)
    user_index: NDArray[np.int32] = field(repr=False)
    item_index: NDArray[np.int32] = field(repr=False)
    values: Floats
    times: Floats | None = field(repr=False)
    columns: list[str]
    repeats: int

    @property
    def users(self) -> NDArray[np.object_]:
        """The id of each rating's user."""
        return self.user_ids[self.user_index]

    @property
    def items(self) -> NDArray[np.object_]:
        """The id of each rating's item."""
        return self.item_ids[self.item_index]

    @property
    def shape(self) -> tuple[int]:
        """With this, scikit-learn's splitters take ratings as they take an array."""
        return (len(self),)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Any) -> "Ratings":
        values = self.values[rows]
        if values.ndim != 1:
            raise TypeError("ratings are selected by a slice, a mask or a list of rows")
        return replace(
            self,
            user_index=self.user_index[rows],
            item_index=self.item_index[rows],
            values=values,
            times=None if self.times is None else self.times[rows],
        )


def read_ratings(
    path: str | PathLike[str],
    *,
    columns: Sequence[str | int] | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    repeats: Literal["last", "mean", "keep"] = "last",
    skip_rows: int = 0,
    encoding: str | None = None,
) -> Ratings:
    """Reads a file of ratings, working out its form. Where that is in doubt, it raises ValueError.

    Args:
        columns: The user, item, rating and optionally time: headings, or positions from 1.
        delimiter: "::", one character, or "comma", "semicolon", "tab" or "space".
        decimal: "." or ",".
        header: Whether the first row of the table names the columns.
        repeats: If a user rated an item twice, keep the "last" (by time, or else by line), their
            "mean", or "keep" both.
        skip_rows: Lines to pass over at the top.
        encoding: For a file that is not Unicode or Latin-1.
    """
    if repeats not in ("last", "mean", "keep"):
        raise ValueError(f"repeats is {repeats!r}, but must be 'last', 'mean' or 'keep'")
    path = Path(path)
    text = read_text(path, encoding)
    form, names = find_format(path, text, columns, delimiter, decimal, header, skip_rows)
    with controls(None, None, None, None, False) as control:
        try:
            parsed = _core.parse_ratings(text, astuple(form), repeats, control)
        except ValueError as error:
            raise ValueError(f"{path}, {error}") from None
    user_ids, item_ids, user_index, item_index, values, times, merged = parsed
    if len(values) == 0:
        raise ValueError(f"{path}: there are no ratings")
    has_times = not np.isnan(times).all()
    return Ratings(
        np.array(user_ids, dtype=object),
        np.array(item_ids, dtype=object),
        user_index,
        item_index,
        values,
        times if has_times else None,
        names if has_times else names[:3],
        merged,
    )
