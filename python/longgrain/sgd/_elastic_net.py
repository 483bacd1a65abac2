"""Least squares with the L2, L1 or elastic-net penalty."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin

from longgrain._arrays import Floats, float64_array, real_array
from longgrain._controls import ProgressOption
from longgrain.sgd._liblinear_file import LiblinearModel
from longgrain.sgd._linear import LinearEstimator, Task
from longgrain.sgd._linear_core import Model
from longgrain.sgd._linear_inputs import number, sample_weights, training_data
from longgrain.sgd._wide import dense_rows


class ElasticNet(MultiOutputMixin, RegressorMixin, LinearEstimator):  # type: ignore[misc]
    """Least squares with the L2, L1 or elastic-net penalty.

    It minimises mean((X w + b - y)^2) / 2 + alpha ((1 - l1_ratio) |w|^2 / 2 + l1_ratio |w|_1).

    The mean is weighted by `sample_weight`, and each column of a matrix y is fitted alone. The
    other arguments, and the attributes, are those of `LogisticRegression`.

    Args:
        alpha: The weight of the penalty. 0 is ordinary least squares.
        l1_ratio: 0 is ridge regression, and 1 is the lasso.

    Example:
        >>> ElasticNet(alpha=0.5, l1_ratio=1).fit([[-1], [1]], [1, 5]).coef_.round(3).tolist()
        [1.5]
    """

    alpha: float
    l1_ratio: float

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l1_ratio: float = 0.5,
        fit_intercept: bool = True,
        penalize_intercept: bool = False,
        intercept_scaling: float = 1.0,
        solver: str = "auto",
        schedule: str = "lock_free",
        step: float | None = None,
        decay: float = 0.9,
        warm_start: bool = False,
        random_state: Any = None,
        tol: float | None = None,
        max_iter: int | None = None,
        time_limit: float | None = None,
        threads: int | None = None,
        progress: ProgressOption = False,
    ) -> None:
        self._keep_options(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "ElasticNet":
        """Solves to the optimum. X may be dense or sparse."""
        self._fit(X, self._task(X, y, sample_weight, earlier_weight=0))
        self._warn_if_cut_short()
        return self

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> "ElasticNet":
        """Takes one epoch of SGD over a batch."""
        self._fit_batch(X, self._task(X, y, sample_weight, getattr(self, "_weight_seen", 0)))
        self._warn_if_cut_short(one_epoch=True)
        return self

    def predict(self, X: Any) -> Floats:
        """A number for each sample, or a row of them if y had several columns."""
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def _task(self, X: Any, y: Any, sample_weight: Any, earlier_weight: float) -> Task:
        samples, y = training_data(self, X, y, multi_output=True)
        targets = real_array(y, "y").reshape(samples.shape[0], -1).T
        weights = sample_weights(sample_weight, samples.shape[0])
        total = float(samples.shape[0] if weights is None else weights.sum())
        strength = number(self.alpha, "alpha") * (earlier_weight + total)
        share = number(self.l1_ratio, "l1_ratio", most=1)
        return Task(
            samples,
            ((float64_array(target), weights) for target in targets),
            outputs=len(targets),
            objective=self._objective("squared", strength, share),
            scale=1 / total,
            weight=total,
        )

    def _set_model(self, models: Sequence[Model]) -> None:
        super()._set_model(models)
        if len(models) == 1:
            self.coef_, self.intercept_ = self.coef_[0], float(self.intercept_[0])

    def _as_liblinear(self) -> LiblinearModel:
        coef = dense_rows(self.coef_)
        if len(coef) > 1:
            raise ValueError(f"the model has {len(coef)} targets, but LIBLINEAR's have one")
        return LiblinearModel("L2R_L2LOSS_SVR", None, coef, np.atleast_1d(self.intercept_))
