"""The door to the C++ linear solvers, whose objective is

sum_i weight_i loss(W'x_i + b, y_i) + l2 / 2 |W|^2 + l1 |W|_1.
"""

from dataclasses import astuple, dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from longgrain import _core
from longgrain._arrays import Floats, float64_array, float_matrix, is_sparse
from longgrain._sparse import as_csr, csr_arrays
from longgrain.sgd._report import Report, make_report

if TYPE_CHECKING:
    from longgrain._core import _EngineOptions, _Samples


@dataclass(frozen=True)
class Objective:
    """Labels are -1 or 1, but any number for "squared" and 0 to classes - 1 for "multinomial"."""

    loss: Literal["logistic", "hinge", "squared_hinge", "squared", "multinomial"]
    l2: float
    l1: float = 0.0
    intercept: Literal["none", "free", "penalised"] = "free"
    intercept_scaling: float = 1.0
    classes: int = 0


class Model(NamedTuple):
    weights: Floats  # Features x outputs. Only "multinomial" has more than one output.
    intercepts: Floats


class Fit(NamedTuple):
    model: Model
    gap: float
    residual: float
    stalled: bool
    report: Report


class Online(NamedTuple):
    """All that learning from a stream remembers."""

    model: Model
    feature_sums: Floats  # It may be empty, to go on from a model that `fit` made.
    weight_seen: float


def fit(
    X: Any,
    y: Floats,
    objective: Objective,
    engine: "_EngineOptions",
    controls: _core.Controls,
    *,
    sample_weight: Floats | None = None,
    solver: str = "auto",
    warm_start: Model | None = None,
) -> Fit:
    """X is a sparse matrix, or a NumPy matrix of any order. Divergence raises `_core.Diverged`."""
    start = None if warm_start is None else _flat(warm_start)
    problem = _problem(X, y, sample_weight, objective)
    *model, gap, residual, stalled, report = _core.sgd_fit(
        *problem, solver, start, engine, controls
    )
    return Fit(_shaped(*model), gap, residual, stalled, make_report(report))


def fit_batch(
    X: Any,
    y: Floats,
    objective: Objective,
    engine: "_EngineOptions",
    controls: _core.Controls,
    *,
    sample_weight: Floats | None = None,
    online: Online | None = None,
) -> tuple[Online, Report]:
    """One epoch over a batch. `online` is not changed."""
    before = online or Online(Model(np.empty(0), np.empty(0)), np.empty(0), 0.0)
    *model, feature_sums, weight_seen, report = _core.sgd_fit_batch(
        *_problem(X, y, sample_weight, objective),
        _flat(before.model),
        float64_array(before.feature_sums),
        before.weight_seen,
        engine,
        controls,
    )
    return Online(_shaped(*model), feature_sums, weight_seen), make_report(report)


def _problem(
    X: Any, y: Floats, sample_weight: Floats | None, objective: Objective
) -> tuple["_Samples", Floats, Floats | None, tuple[Any, ...]]:
    weights = None if sample_weight is None else float64_array(sample_weight)
    return _samples(X), float64_array(y), weights, astuple(objective)


def _samples(X: Any) -> "_Samples":
    return csr_arrays(as_csr(X, "X"), "X") if is_sparse(X) else float_matrix(X, "X")


def _flat(model: Model) -> tuple[Floats, Floats]:
    return float64_array(model.weights).ravel(), float64_array(model.intercepts)


def _shaped(weights: Floats, intercepts: Floats) -> Model:
    return Model(weights.reshape(-1, len(intercepts)), intercepts)
