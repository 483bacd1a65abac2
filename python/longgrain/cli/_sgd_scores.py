"""How well a linear model does on labelled samples, and its predictions as text."""

import csv
import io
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from longgrain.cli._output import as_text
from longgrain.cli._sgd_data import Samples
from longgrain.cli._sgd_table import label_text

_ROWS_AT_ONCE = 2**14


def scores(model: Any, samples: Samples) -> dict[str, Any]:
    """The samples must have labels."""
    assert samples.y is not None
    count, predicted = len(samples.y), model.predict(samples.X)
    if not hasattr(model, "classes_"):
        error, spread = np.mean((predicted - samples.y) ** 2), np.var(samples.y)
        r2 = float(1 - error / spread) if spread > 0 else None
        return {"samples": count, "rmse": float(np.sqrt(error)), "r2": r2}
    truth = _places(samples.y, model.classes_)
    correct = int(np.sum(truth == _places(predicted, model.classes_)))
    unknown = int(np.sum(truth < 0))
    found: dict[str, Any] = {"samples": count, "correct": correct, "accuracy": correct / count}
    if hasattr(model, "predict_log_proba") and not unknown:
        logarithms = model.predict_log_proba(samples.X)
        found["log_loss"] = float(-logarithms[np.arange(count), truth].mean())
    return {**found, "unknown_labels": unknown}


def describe(found: dict[str, Any]) -> str:
    if "rmse" in found:
        r2 = "" if found["r2"] is None else f", R2 {found['r2']:.4f}"
        return f"RMSE {found['rmse']:.6g}{r2}, on {found['samples']:,} samples"
    text = f"accuracy {found['accuracy']:.2%} ({found['correct']:,} of {found['samples']:,})"
    if "log_loss" in found:
        text += f", log loss {found['log_loss']:.4f}"
    if found["unknown_labels"]:
        text += f"; labels that are no class of the model: {found['unknown_labels']:,}"
    return text


def prediction_lines(
    model: Any, predicted: NDArray[Any], probabilities: NDArray[Any] | None
) -> Iterator[str]:
    """Blocks of CSV, which have a header only if there are probabilities."""
    classes = getattr(model, "classes_", None)
    names = [] if classes is None else [_cell(label) for label in classes.tolist()]
    if probabilities is not None:
        yield _csv([["prediction", *names]])
    for first in range(0, len(predicted), _ROWS_AT_ONCE):
        part = slice(first, first + _ROWS_AT_ONCE)
        if classes is None:
            rows = predicted[part].reshape(len(predicted[part]), -1).tolist()
        else:
            rows = [[names[at]] for at in _places(predicted[part], classes)]
        if probabilities is not None:
            rows = [
                row + more for row, more in zip(rows, probabilities[part].tolist(), strict=True)
            ]
        yield _csv(rows)


def _places(labels: NDArray[Any], classes: NDArray[Any]) -> NDArray[np.intp]:
    """Of each label among the classes, or -1."""
    place = {label_text(label): at for at, label in enumerate(classes.tolist())}
    place |= {label: at for at, label in enumerate(classes.tolist()) if isinstance(label, str)}
    distinct, inverse = np.unique(labels, return_inverse=True)
    found = [place.get(label, place.get(label_text(label), -1)) for label in distinct.tolist()]
    return np.array(found, dtype=np.intp)[inverse]


def _cell(label: object) -> str:
    return as_text(label) if isinstance(label, str) else label_text(label)


def _csv(rows: list[list[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()
