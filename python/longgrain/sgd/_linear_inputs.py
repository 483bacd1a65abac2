"""Checks of what the linear estimators are given. C++ checks the entries of X as it reads them."""

import math
import numbers
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_array, check_X_y

from longgrain._arrays import (
    Floats,
    float64_array,
    float_matrix,
    is_sparse,
    is_sparse_tensor,
    is_tensor,
    real_array,
    require_finite,
)
from longgrain._sparse import as_csr


def training_data(estimator: Any, X: Any, y: Any, *, multi_output: bool) -> tuple[Any, Any]:
    """X is compressed rows or a NumPy matrix of floats, and is not copied if it was so already."""
    X, y = check_X_y(
        _plain(X, "X"),
        _plain(y, "y"),
        accept_sparse="csr",
        ensure_all_finite=False,
        multi_output=multi_output,
        estimator=estimator,
    )
    return X if is_sparse(X) else float_matrix(real_array(X, "X"), "X"), y


def samples_to_score(estimator: Any, X: Any) -> Any:
    return check_array(
        _plain(X, "X"), accept_sparse="csr", ensure_all_finite=False, estimator=estimator
    )


def sample_weights(given: Any, count: int) -> Floats | None:
    if given is None:
        return None
    weights = real_array(given, "sample_weight")
    weights = float64_array(np.full(count, weights) if weights.ndim == 0 else weights)
    if weights.shape != (count,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {count} samples")
    require_finite(weights, "sample_weight")
    if weights[least := int(weights.argmin())] < 0:
        raise ValueError(f"sample_weight[{least}] is {weights[least]}, but must be at least 0")
    if not weights.any():
        raise ValueError("sample_weight is zero for every sample, but some must be positive")
    return weights


def distinct_labels(labels: Any, name: str) -> NDArray[Any]:
    try:
        classes: NDArray[Any] = np.unique(np.asarray(_plain(labels, name)))
    except TypeError:
        raise ValueError(f"{name} mixes labels of different types, or lacks some") from None
    for label in classes.tolist() if classes.dtype.kind in "fO" else ():
        if isinstance(label, float) and not label.is_integer():
            raise ValueError(
                f"Unknown label type: {name} is continuous, as {label} shows, but must hold "
                "classes; ElasticNet fits numbers"
            )
    return classes


def class_codes(y: NDArray[Any], classes: NDArray[Any]) -> NDArray[np.intp]:
    """The place of each label in `classes`, which are sorted."""
    try:
        codes = np.searchsorted(classes, y).clip(max=len(classes) - 1)
    except TypeError:
        raise ValueError("y has labels of another type than the classes") from None
    if (unknown := np.flatnonzero(classes[codes] != y)).size:
        raise ValueError(f"y[{unknown[0]}] is {y[unknown[0]]}, but must be one of the classes")
    return codes


def number(
    value: object, name: str, *, most: float = math.inf, zero: bool = True, inf: bool = False
) -> float:
    """A number from 0 to `most`. `zero` and `inf` say whether those two are allowed."""
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        real = float(value)
        if 0 <= real <= most and (zero or real > 0) and (inf or real < math.inf):
            return real
    rule = "at least 0" if zero else "above 0"
    rule += f" and at most {most:g}" if most < math.inf else ""
    raise ValueError(f"{name} is {value!r}, but must be a {'' if inf else 'finite '}number {rule}")


def _plain(data: Any, name: str) -> Any:
    """Converts what scikit-learn would refuse or misread."""
    if is_sparse_tensor(data):
        return as_csr(data, name)
    is_masked = isinstance(data, np.ma.MaskedArray) and np.ma.is_masked(data)
    if is_tensor(data) or is_masked or isinstance(data, np.matrix):
        return real_array(data, name)
    return data
