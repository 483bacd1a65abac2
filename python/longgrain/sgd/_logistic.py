"""Logistic regression."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import log_expit, log_softmax

from longgrain._arrays import Floats
from longgrain._checks import choice
from longgrain._controls import ProgressOption
from longgrain.sgd._classifier import LinearClassifier
from longgrain.sgd._report import Report


class LogisticRegression(LinearClassifier):
    """Logistic regression, for two classes or many.

    It minimises C sum_i weight_i loss_i + (1 - l1_ratio) |W|^2 / 2 + l1_ratio |W|_1.

    Args:
        C: The weight of the loss. `inf` leaves no penalty.
        l1_ratio: 0 is the L2 penalty, 1 is L1, and between them lies the elastic net.
        penalty: "l2", "l1" or None, as another way to say `l1_ratio` or `C=inf`.
        penalize_intercept: Treat the intercept as the weight of a feature that is
            `intercept_scaling` in every sample, as LIBLINEAR does.
        multi_class: "multinomial", or "ovr" for each class against the rest.
        class_weight: A dict from class to weight, or "balanced".
        solver: "auto", "dual" and "saga" reach the optimum. "hogwild" is plain SGD.
        schedule: How threads share the model: "lock_free", "locked", "round_robin",
            "synchronous", or "repeatable" for the same bits from the same seed and `threads`.
        step, decay: The first step of "hogwild", and its factor after each epoch.
        warm_start: Start `fit` from `coef_` and `intercept_`.
        random_state: Seeds the order of the samples. None is 0.
        tol: The duality gap, relative to the objective, at which to stop. By default 1e-6.
        max_iter: The most epochs.

    Attributes:
        coef_, intercept_, classes_, n_features_in_, n_iter_: As in scikit-learn.
        objective_, gap_: The objective, and how far at most it is above the optimum.
        summary_, history_: How the solve ended, and the objective on the way.
        conflicts_, staleness_: How much the samples overlap, and how much the threads did.

    Example:
        >>> LogisticRegression().fit([[0], [1], [3], [4]], list("aabb")).predict([[5]]).tolist()
        ['b']
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        l1_ratio: float = 0.0,
        penalty: str | None = "elasticnet",
        fit_intercept: bool = True,
        penalize_intercept: bool = False,
        intercept_scaling: float = 1.0,
        multi_class: str = "multinomial",
        class_weight: Any = None,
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

    def predict_proba(self, X: Any) -> Floats:
        """Samples by `classes_`. Those of "ovr" are scaled to a total of 1."""
        return np.exp(self.predict_log_proba(X))

    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithm of `predict_proba`, which stays finite where that rounds to 0."""
        scores = self._scores(X)
        if scores.shape[1] == 1:
            logarithms: Floats = log_expit(np.hstack([-scores, scores]))
        else:
            logarithms = log_softmax(log_expit(scores) if self.multi_class == "ovr" else scores, 1)
        return logarithms

    def _loss(self, classes: int) -> str:
        form = choice(self.multi_class, "multi_class", ("multinomial", "ovr"))
        return "multinomial" if form == "multinomial" and classes > 2 else "logistic"

    def _liblinear_solver(self) -> str:
        return "L1R_LR" if self._l1_share() == 1 else "L2R_LR"

    def _set_report(self, reports: Sequence[Report], scale: float) -> None:
        super()._set_report(reports, scale)
        self.n_iter_ = np.array([report.summary.iterations for report in reports])
