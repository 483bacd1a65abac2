"""The linear support vector machine."""

from typing import Any

from longgrain._checks import choice
from longgrain._controls import ProgressOption
from longgrain.sgd._classifier import LinearClassifier


class LinearSVC(LinearClassifier):
    """A linear support vector machine.

    It minimises C sum_i weight_i loss_i + (1 - l1_ratio) |W|^2 / 2 + l1_ratio |W|_1.

    The other arguments, and the attributes, are those of `LogisticRegression`.

    Args:
        loss: "hinge", which is max(0, 1 - y z), or "squared_hinge".
        penalize_intercept: By default the intercept is penalised, as in scikit-learn.
        multi_class: Only "ovr": each class against the rest.

    Example:
        >>> LinearSVC().fit([[0], [1], [3], [4]], list("aabb")).predict([[5]]).tolist()
        ['b']
    """

    loss: str

    def __init__(
        self,
        *,
        C: float = 1.0,
        loss: str = "squared_hinge",
        l1_ratio: float = 0.0,
        penalty: str | None = "elasticnet",
        fit_intercept: bool = True,
        penalize_intercept: bool = True,
        intercept_scaling: float = 1.0,
        multi_class: str = "ovr",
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

    def _loss(self, classes: int) -> Any:
        choice(self.multi_class, "multi_class", ("ovr",))
        return choice(self.loss, "loss", ("squared_hinge", "hinge"))

    def _liblinear_solver(self) -> str:
        if self.loss == "hinge":
            return "L2R_L1LOSS_SVC_DUAL"
        return "L1R_L2LOSS_SVC" if self._l1_share() == 1 else "L2R_L2LOSS_SVC"
