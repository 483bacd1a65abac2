"""The work of `longgrain sgd`, apart from its options so that `--help` imports none of it."""

import json
import math
import sys
import warnings
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from longgrain import sgd
from longgrain._atomic_file import atomic_file
from longgrain.cli._report import (
    SOLVED,
    counted,
    exit_status,
    print_lines,
    print_report,
    printable,
    time_taken,
)
from longgrain.cli._sgd_data import SampleReader, Samples
from longgrain.cli._sgd_scores import describe, prediction_lines, scores
from longgrain.io._text import open_text
from longgrain.sgd._linear import LinearEstimator
from longgrain.sgd._linear_inputs import number


def split(
    reader: SampleReader,
    samples: Samples,
    data: Path,
    test: Path | None,
    holdout: float | None,
    seed: int,
) -> tuple[Samples, Samples | None]:
    """The samples to fit, and those to score."""
    if test is not None and holdout is not None:
        raise ValueError("give --test or --holdout, but not both")
    if holdout is not None and not 0 < holdout < 1:
        raise ValueError(f"--holdout is {holdout}, but must be a share above 0 and below 1")
    if test is not None:
        held = reader.like(test, samples.X.shape[1], samples.origin)
        if held.y is None:
            raise ValueError(f"{test}: it has no column of labels like that of {data}")
        return samples, held
    if holdout is None:
        return samples, None
    assert samples.y is not None
    order = np.random.default_rng(seed).permutation(len(samples.y))
    kept = np.zeros(len(order), dtype=bool)
    if reader.classifying:  # Every class keeps a sample to learn from.
        kept[order[np.unique(samples.y[order], return_index=True)[1]]] = True
    held_out = order[~kept[order]][: round(holdout * len(order))]
    if not 0 < len(held_out) < len(order):
        raise ValueError(f"{data}: {len(order):,} samples are too few for --holdout {holdout}")
    rest = np.setdiff1d(order, held_out)
    return samples.rows(rest), samples.rows(np.sort(held_out))


def make_model(
    loss: str, cost: float, alpha: float | None, samples: int, options: dict[str, Any]
) -> Any:
    """`options` holds only what was given, so that the estimator's defaults hold for the rest."""
    if loss == "squared":
        if alpha is None:
            alpha = 1 / (number(cost, "-C", zero=False, inf=True) * samples)
        return sgd.ElasticNet(alpha, **options)
    if loss == "logistic":
        return sgd.LogisticRegression(C=cost, **options)
    return sgd.LinearSVC(C=cost, loss=loss, **options)


def report_fit(
    model: Any, train: Samples, held: Samples | None, notes: Sequence[str], as_json: bool
) -> int:
    summary = model.summary_
    with warnings.catch_warnings():
        _trust_column_order()
        found = {"train": scores(model, train), "test": held and scores(model, held)}
    if as_json:
        fields = {
            "objective": model.objective_,
            "gap": model.gap_ if math.isfinite(model.gap_) else None,
            "summary": asdict(summary),
            "conflicts": model.conflicts_._asdict(),
            "staleness": model.staleness_._asdict(),
            "classes": model.classes_.tolist() if hasattr(model, "classes_") else None,
            "n_features_in": model.n_features_in_,
            "ignored_features": held.ignored_features if held else 0,
        }
        print(json.dumps({**fields, **found, "notes": list(notes)}))
    else:
        figures = {
            "objective": f"{model.objective_:.10g}",
            "gap": f"{model.gap_:.3g}",
            "status": summary.status,
            "time": time_taken(summary, counted(summary.iterations, "epoch")),
        }
        print_report(notes, figures | {name: describe(s) for name, s in found.items() if s})
    return exit_status(summary, "the model is saved but not optimal", model._standstill)


def load_linear(path: Path) -> Any:
    """A model of ours, or of LIBLINEAR's."""
    if path.exists() and not path.is_file():
        raise ValueError(f"{path}: a model must be a regular file")
    with open_text(path) as file:
        is_liblinear = file.read(80).lstrip().startswith("solver_type")
    model = sgd.from_liblinear(path) if is_liblinear else sgd.load(path)
    if not isinstance(model, LinearEstimator):
        raise ValueError(f"{path}: this is a {type(model).__name__}; use longgrain recommend")
    return model


def report_predictions(
    model: Any,
    samples: Samples,
    output: Path | None,
    with_probabilities: bool,
    notes: list[str],
    as_json: bool,
) -> int:
    with warnings.catch_warnings():
        _trust_column_order()
        predicted = model.predict(samples.X)
        probabilities = model.predict_proba(samples.X) if with_probabilities else None
        found = scores(model, samples) if samples.y is not None and predicted.ndim == 1 else None
    blocks = prediction_lines(model, predicted, probabilities)
    if output is not None:
        with atomic_file(output) as file:
            file.writelines(block.encode(errors="backslashreplace") for block in blocks)
        notes.append(f"{output}: {len(predicted):,} predictions")
    if as_json:
        fields = {
            "predictions": predicted.tolist(),
            "probabilities": None if probabilities is None else probabilities.tolist(),
            "classes": model.classes_.tolist() if hasattr(model, "classes_") else None,
            "ignored_features": samples.ignored_features,
        }
        print(json.dumps({**fields, "test": found, "notes": notes}, default=str))
        return SOLVED
    for block in blocks if output is None else ():
        is_plain = block.isascii() and block.replace("\n", "").isprintable()
        lines = (printable(line, sys.stdout) for line in block.split("\n"))
        sys.stdout.write(block if is_plain else "\n".join(lines))
    stream = sys.stderr if output is None else sys.stdout
    print_lines([*notes, *([describe(found)] if found else [])], stream)
    return SOLVED


def _trust_column_order() -> None:
    """The reader has matched the columns, so scikit-learn need not miss their names."""
    warnings.filterwarnings("ignore", "X does not have valid feature names")
