"""Class labels of any type, as whole numbers."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

UNKNOWN = -1
FOREIGN = -2


def label_codes(labels: Any, name: str = "GroupLasso's labels") -> NDArray[np.int64]:
    """Numbers the distinct labels from 0, in order of first appearance."""
    given = listed(labels, name)
    classes = _classes(given, name)
    return np.array([classes[label] for label in given], np.int64)


def target_codes(ys: Any, yt: Any) -> NDArray[np.int64]:
    """The code in `ys` of each label of `yt`: UNKNOWN if it is missing, FOREIGN if ys lacks it."""
    # NumPy turns -1 into text when it stands among names. Where it is a class of ys, that wins.
    classes = {-1: UNKNOWN, "-1": UNKNOWN, **_classes(listed(ys, "ys"), "ys")}
    given = listed(yt, "yt")
    codes = [UNKNOWN if _is_missing(label) else classes.get(label, FOREIGN) for label in given]
    return np.array(codes, np.int64)


def listed(labels: Any, name: str) -> list[Any]:
    if not hasattr(labels, "shape"):
        labels = np.array(labels, object)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = np.array(labels.tolist() if hasattr(labels, "tolist") else labels, object)[:, 0]
    if labels.ndim != 1:
        raise ValueError(f"{name} has shape {tuple(labels.shape)}, but must have one for each row")
    given: list[Any] = labels.tolist()
    return given


def _classes(labels: list[Any], name: str) -> dict[Any, int]:
    classes: dict[Any, int] = {}
    for row, label in enumerate(labels):
        if not isinstance(label, Hashable) or _is_missing(label):
            raise ValueError(f"{name}[{row}] is {label}, but must be a number or a name")
        classes.setdefault(label, len(classes))
    return classes


def _is_missing(label: Any) -> bool:
    """None, or whatever does not equal itself: NaN, NaT and pandas' NA."""
    equal = label == label
    return label is None or not isinstance(equal, bool | np.bool_) or not equal
