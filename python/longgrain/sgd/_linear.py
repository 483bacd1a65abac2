"""What the linear estimators share: solving one problem or several, scoring, and their files."""

import math
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import assert_all_finite
from sklearn.utils.validation import check_is_fitted, validate_data

from longgrain import _core
from longgrain._arrays import Floats, is_sparse
from longgrain._checks import choice, flag
from longgrain._controls import ProgressOption, controls, countdown, warn_if_cut_short
from longgrain._summary import Status, Summary, is_cut_short
from longgrain.sgd import _linear_core as core
from longgrain.sgd._liblinear_file import LiblinearModel, write_liblinear
from longgrain.sgd._linear_inputs import number, samples_to_score
from longgrain.sgd._report import Checkpoint, Conflicts, Report, Staleness, engine_options
from longgrain.sgd._store import Storable, require_array
from longgrain.sgd._wide import dense_rows, is_wide, narrowed, used_columns, widened

# What a model knows of the file that it came from. A new fit forgets it.
_ORIGIN = ("zero_based_", "_table", "_tie_order")

_STANDSTILL = "a standstill (centre and scale the features)"
_CONVERTED_AT_ONCE = 2**22
_MOST_LIBLINEAR_WEIGHTS = 2**31 - 1  # It counts them in an int.

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Task:
    """Problems that share X and the objective: one, or one for each class or target."""

    X: Any
    problems: Iterable[tuple[Floats, Floats | None]]  # Each one's labels and sample weights.
    outputs: int  # Of all of them together.
    objective: core.Objective
    scale: float  # From the objective of C++ to the estimator's own.
    weight: float  # The samples' total.


class LinearEstimator(Storable, BaseEstimator):  # type: ignore[misc]
    _stored: ClassVar[tuple[str, ...]] = (
        *("coef_", "intercept_", "n_features_in_", "feature_names_in_", "n_iter_", "summary_"),
        *("objective_", "gap_", "residual_", "step_", "conflicts_", "staleness_", "history_"),
        *("_feature_sums", "_weight_seen", "_standstill", *_ORIGIN),
    )

    fit_intercept: bool
    penalize_intercept: bool
    intercept_scaling: float
    solver: str
    schedule: str
    step: float | None
    decay: float
    warm_start: bool
    random_state: Any
    tol: float | None
    max_iter: int | None
    time_limit: float | None
    threads: int | None
    progress: ProgressOption

    coef_: Any
    intercept_: Any
    n_features_in_: int
    n_iter_: Any
    summary_: Summary
    objective_: float
    gap_: float
    residual_: float
    step_: float | None
    conflicts_: Conflicts
    staleness_: Staleness
    history_: list[Checkpoint]
    _feature_sums: list[Floats]  # For each problem, once `partial_fit` has run.
    _weight_seen: float
    _standstill = ""  # What stopped the latest `fit`, if "iteration_limit" was not for max_iter.

    def to_liblinear(self, path: str | os.PathLike[str]) -> None:
        """Writes a model file from which LIBLINEAR predicts the same. Column j is feature j + 1."""
        check_is_fitted(self)
        if math.prod(self.coef_.shape) + np.size(self.intercept_) > _MOST_LIBLINEAR_WEIGHTS:
            raise ValueError(f"{path}: LIBLINEAR takes at most {_MOST_LIBLINEAR_WEIGHTS:,} weights")
        write_liblinear(Path(path), self._as_liblinear())

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _keep_options(self, arguments: dict[str, Any]) -> None:
        """Stores the `locals()` of `__init__` unchecked, as scikit-learn asks."""
        for name, value in arguments.items():
            if name != "self":
                setattr(self, name, value)

    def _as_liblinear(self) -> LiblinearModel:
        raise NotImplementedError

    def _objective(
        self, loss: Any, strength: float, l1_share: float, classes: int = 0
    ) -> core.Objective:
        penalised = flag(self.penalize_intercept, "penalize_intercept")
        intercept: Any = "penalised" if penalised else "free"
        return core.Objective(
            loss,
            l2=strength * (1 - l1_share),
            l1=strength * l1_share,
            intercept=intercept if flag(self.fit_intercept, "fit_intercept") else "none",
            intercept_scaling=number(self.intercept_scaling, "intercept_scaling", zero=False),
            classes=classes if loss == "multinomial" else 0,
        )

    def _fit(self, given: Any, task: Task, may_resume: bool = True) -> None:
        """`given` is X as the caller had it, with its column names. A failure changes nothing."""
        solver = choice(self.solver, "solver", ("auto", "hogwild", "dual", "saga"))
        width = task.X.shape[1]
        columns = used_columns(task.X) if is_wide(task.X) else None
        starts = []
        if flag(self.warm_start, "warm_start") and may_resume and self._has_shape_of(task):
            coef = self.coef_ if columns is None else narrowed(self.coef_, columns)
            starts = [{"warm_start": model} for model in self._models(coef, task.objective)]
        task = task if columns is None else replace(task, X=narrowed(task.X, columns))
        fits = self._solve_each(task, partial(core.fit, solver=solver), starts)

        self._begin_anew(given)
        self._set_model([fit.model for fit in fits])
        if columns is not None:
            self.coef_ = widened(np.atleast_2d(self.coef_), columns, width)
        self._set_report([fit.report for fit in fits], task.scale)
        self.gap_ = task.scale * sum(fit.gap for fit in fits)
        self.residual_ = max(fit.residual for fit in fits)
        self._standstill = _STANDSTILL if any(fit.stalled for fit in fits) else ""
        self._feature_sums, self._weight_seen = [], task.weight

    def _fit_batch(self, given: Any, task: Task) -> None:
        seen, before = getattr(self, "_weight_seen", 0.0), []
        if self.__sklearn_is_fitted__():
            validate_data(self, given, reset=False, skip_check_array=True)
            if not self._has_shape_of(task):
                raise ValueError(f"y has {task.outputs} targets, unlike the earlier batches")
            models, sums = self._models(self.coef_, task.objective), self._feature_sums
            sums = sums if len(sums) == len(models) else [np.empty(0)] * len(models)
            before = [{"online": core.Online(*s, seen)} for s in zip(models, sums, strict=True)]
        streams, reports = zip(*self._solve_each(task, core.fit_batch, before), strict=True)

        if not before:
            self._begin_anew(given)
        self._set_model([stream.model for stream in streams])
        self._set_report(reports, task.scale)
        self.gap_ = self.residual_ = math.inf
        self._feature_sums = [sums for _, sums, _ in streams]
        self._weight_seen = seen + task.weight

    def _solve_each(
        self, task: Task, solver: Callable[..., _Result], starts: Sequence[dict[str, Any]]
    ) -> list[_Result]:
        engine = engine_options(self.schedule, self.random_state, self.step, self.decay)
        time_left, exact, X = countdown(self.time_limit), self.solver != "hogwild", task.X
        size = 16.0 * task.outputs * X.shape[1]  # The problems' models, and `coef_` of them all.
        what = f"a model of {task.outputs:,} x {X.shape[1]:,} weights"
        _core.require_memory(size, what, "use fewer features or classes")

        def solve(y: Floats, **options: Any) -> _Result:
            limits = (self.threads, self.tol, self.max_iter, time_left(), self.progress)
            with controls(*limits, exact) as checked:
                return solver(X, y, task.objective, engine, checked, **options)

        results = []
        for at, (y, weights) in enumerate(task.problems):
            start = starts[at] if starts else {}
            try:
                results.append(solve(y, sample_weight=weights, **start))
            except _core.RepeatedEntry:
                # SciPy adds up repeated entries. C++ finds them, which spares a pass to look.
                X = X.copy()
                X.sum_duplicates()
                results.append(solve(y, sample_weight=weights, **start))
        return results

    def _warn_if_cut_short(self, one_epoch: bool = False) -> None:
        if one_epoch and self.summary_.status != Status.TIME_LIMIT:
            return
        warn_if_cut_short(self.summary_, self.gap_, f"{type(self).__name__} ", self._standstill)

    def _scores(self, X: Any) -> Floats:
        """Samples by outputs."""
        check_is_fitted(self)
        samples, coef = samples_to_score(self, X), self.coef_
        validate_data(self, X, reset=False, skip_check_array=True)
        assert_all_finite(samples, input_name="X")
        if is_sparse(coef):
            columns = used_columns(coef)
            samples, coef = narrowed(samples, columns), narrowed(coef, columns)
        rows = dense_rows(coef)
        size = 8.0 * samples.shape[0] * len(rows)
        _core.require_memory(size, "the scores", "predict fewer samples at a time")
        scores: Floats
        if is_sparse(samples) or samples.dtype == np.float64:
            scores = samples @ rows.T
        else:  # In blocks, since NumPy converts all that it multiplies.
            blocks = np.array_split(samples, 1 + samples.size // _CONVERTED_AT_ONCE)
            scores = np.vstack([block @ rows.T for block in blocks])
        np.add(scores, self.intercept_, out=scores)
        return scores

    def _has_shape_of(self, task: Task) -> bool:
        shape = np.shape(getattr(self, "coef_", 0))
        return bool(shape) and (1, *shape)[-2:] == (task.outputs, task.X.shape[1])

    def _models(self, coef: Any, objective: core.Objective) -> list[core.Model]:
        weights = dense_rows(coef).T
        intercepts = np.zeros(weights.shape[1])
        if objective.intercept != "none":
            intercepts += getattr(self, "intercept_", 0.0)
        if objective.loss == "multinomial":
            return [core.Model(weights, intercepts)]
        return [core.Model(weights[:, [k]], intercepts[[k]]) for k in range(len(intercepts))]

    def _begin_anew(self, given: Any) -> None:
        validate_data(self, given, skip_check_array=True)
        for name in _ORIGIN:
            if hasattr(self, name):
                delattr(self, name)

    def _set_model(self, models: Sequence[core.Model]) -> None:
        weights = [model.weights for model in models]
        self.coef_ = (weights[0] if len(weights) == 1 else np.hstack(weights)).T
        self.intercept_ = np.concatenate([model.intercepts for model in models])

    def _set_report(self, reports: Sequence[Report], scale: float) -> None:
        summaries = [report.summary for report in reports]
        self.summary_ = replace(
            max(summaries, key=lambda each: (is_cut_short(each), each.status != Status.OPTIMAL)),
            iterations=max(each.iterations for each in summaries),
            seconds=sum(each.seconds for each in summaries),
            threads=max(each.threads for each in summaries),
        )
        self.n_iter_ = self.summary_.iterations
        self.objective_ = scale * sum(report.objective for report in reports)
        self.step_, self.conflicts_ = reports[0].step, reports[0].conflicts
        self.staleness_ = Staleness(
            sum(report.staleness.mean for report in reports) / len(reports),
            max(report.staleness.most for report in reports),
        )
        self.history_ = [
            point._replace(objective=scale * point.objective)
            for report in reports
            for point in report.history
        ]

    def _check_loaded(self) -> None:
        coef, width = self.coef_, self.n_features_in_
        require_array(coef.data if is_sparse(coef) else coef.ravel("K"), "coef_", "f", (None,))
        *outputs, found = coef.shape
        if type(width) is not int or found != width or len(outputs) > 1 or 0 in coef.shape:
            raise ValueError(f"coef_ has the wrong shape, {coef.shape}")
        intercept = (
            np.array([self.intercept_]) if type(self.intercept_) is float else self.intercept_
        )
        require_array(intercept, "intercept_", "f", (math.prod(outputs),))
        if hasattr(self, "feature_names_in_"):
            require_array(self.feature_names_in_, "feature_names_in_", "O", (width,))
            if not all(isinstance(name, str) for name in self.feature_names_in_):
                raise ValueError("feature_names_in_ is not text")
        for sums in self._feature_sums:
            require_array(sums, "the record of a stream", "f", (None,))
        if not 0 <= self._weight_seen < math.inf:
            raise ValueError("its count of samples is not a number")
        if hasattr(self, "_table") and not _is_table_layout(self._table):
            raise ValueError("its record of a table's columns makes no sense")


def _is_table_layout(layout: object) -> bool:
    """As `longgrain sgd fit` records it."""
    match layout:
        case {"width": int(width), "features": list(used), "label": label, "heading": None | str()}:
            return all(type(column) is int and 0 <= column < width for column in (*used, label))
    return False
