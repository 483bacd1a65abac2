"""Which columns of a table are a linear model's features, and which is its label."""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from longgrain.cli._labels import label_cells, spelt_alike
from longgrain.cli._report import counted
from longgrain.cli._tables import Reader, is_npy, listed, load_npy, require, select
from longgrain.io._sheet import open_sheet

_LABEL_HEADINGS = (("label", "labels", "class", "target"), ("y",))  # The likelier first.
_WHOLE_NUMBER = re.compile(r"[-+]?(0|[1-9][0-9]{0,17})")


@dataclass(frozen=True)
class _Columns:
    """Positions count from 0."""

    names: list[str]
    numeric: list[int]
    has_header: bool
    first_line: int
    position: Callable[[str], int]


def read_labelled_table(
    reader: Reader,
    path: Path,
    label_column: str | None,
    columns: list[str] | None,
    classifying: bool,
    width: int | None,
    origin: dict[str, Any],
) -> tuple[NDArray[Any], NDArray[Any] | None, dict[str, Any]]:
    """X, y and their origin. `width` and `origin` are a model's, and there is none in training."""
    found = _find_columns(reader, path)
    label = None if label_column is None else found.position(label_column)
    if width is None:
        label = _required_label(path, found) if label is None else label
        wanted = found.numeric if columns is None else map(found.position, columns)
        features = [column for column in wanted if column != label]
    else:
        label, features = _as_in_training(found, label, origin)
    if not features or width not in (None, len(features)):
        needs = "at least 1" if width is None else f"{width:,}; name any labels with --label-column"
        raise ValueError(
            f"{path}: {len(features):,} columns are features, but the model needs {needs}"
        )

    numbers = features if classifying or label is None else [*features, label]
    table = reader.table(path, [column + 1 for column in numbers])
    require(path, table, "must be finite", np.isfinite)
    y, how = None, ""
    if label is not None:
        how = f", labelled by column {found.names[label]}"
        table = replace(table, ignored=[c for c in table.ignored if c != found.names[label]])
        if classifying:
            y = _classes(spelt_alike(path, label_cells(reader, path, table, label + 1)[1]))
        else:
            y, table = table.values[:, -1], select(table, list(range(len(features))))
    reader.note(path, counted(len(table.values), "sample"), table, how)
    heading = found.names[label] if found.has_header and label is not None else None
    layout = {"width": len(found.names), "features": features, "label": label, "heading": heading}
    origin = {"_table": layout}
    if found.has_header and len(set(table.columns)) == len(features):
        origin["feature_names_in_"] = np.array(table.columns, dtype=object)
    return table.values, y, origin


def label_text(label: object) -> str:
    """One spelling for 1, 1.0 and +1."""
    if isinstance(label, float) and label.is_integer():
        label = int(label)
    return str(int(text)) if _WHOLE_NUMBER.fullmatch(text := str(label)) else text


def _classes(labels: list[str]) -> NDArray[Any]:
    """Whole numbers, as an svmlight file would give, if all are. 007 stays text."""
    if all(map(_WHOLE_NUMBER.fullmatch, set(labels))):
        return np.array(list(map(int, labels)))
    return np.array(labels, dtype=object)


def _find_columns(reader: Reader, path: Path) -> _Columns:
    if is_npy(path):
        names = [str(column + 1) for column in range(load_npy(path).shape[1])]

        def position(name: str) -> int:
            return int(reader.table(path, [name]).columns[0]) - 1

        return _Columns(names, list(range(len(names))), False, 1, position)
    if path.exists() and not path.is_file():
        raise ValueError(f"{path}: a table is read more than once, so it must be a regular file")
    sheet = open_sheet(path, **reader.options)
    layout, sheet = sheet.layout, replace(sheet, lines=[])
    names = [layout.column_name(column) for column in range(layout.width)]
    has_header = layout.header is not None
    return _Columns(names, layout.numeric, has_header, layout.first_line, sheet.position)


def _headed(found: _Columns, choices: Iterable[Collection[str]]) -> int | None:
    """The one column with a heading from the first of `choices` that any column has."""
    for headings in choices:
        if matches := [at for at, name in enumerate(found.names) if name.casefold() in headings]:
            return matches[0] if len(matches) == 1 else None
    return None


def _required_label(path: Path, found: _Columns) -> int:
    if (label := _headed(found, _LABEL_HEADINGS)) is not None:
        return label
    raise ValueError(
        f"{path}, line {found.first_line}: there are no index:value pairs, so this is a table; "
        f"say with --label-column which of its columns holds the labels: {listed(found.names)}"
    )


def _as_in_training(
    found: _Columns, label: int | None, origin: dict[str, Any]
) -> tuple[int | None, list[int]]:
    """By heading if both have them, else by position if they are equally wide, else all numbers."""
    layout = origin.get("_table", {})
    if label is None and found.has_header and (heading := layout.get("heading")):
        label = _headed(found, [[heading.casefold()]])
    elif label is None and not layout:  # The model is from Python or from an svmlight file.
        label = _headed(found, _LABEL_HEADINGS[:1])
        if label is not None and found.names[label] in origin.get("feature_names_in_", ()):
            label = None
    if found.has_header and "feature_names_in_" in origin:
        place = {name: at for at, name in enumerate(found.names)}
        unique = len(place) == len(found.names)  # Searching for each is slow in a wide table.
        names = origin["feature_names_in_"]
        return label, [place[n] if unique and n in place else found.position(n) for n in names]
    if layout.get("width") == len(found.names) and label in (None, layout["label"]):
        return layout["label"], layout["features"]
    return label, [column for column in found.numeric if column != label]
