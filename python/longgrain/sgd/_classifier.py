"""From classes and their weights to the problems that C++ solves, and from scores to classes."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin

from longgrain._arrays import Floats
from longgrain._checks import choice
from longgrain.sgd._liblinear_file import LiblinearModel
from longgrain.sgd._linear import LinearEstimator, Task
from longgrain.sgd._linear_inputs import (
    class_codes,
    distinct_labels,
    number,
    sample_weights,
    training_data,
)
from longgrain.sgd._store import require_array
from longgrain.sgd._wide import dense_rows

_Self = TypeVar("_Self", bound="LinearClassifier")


class LinearClassifier(ClassifierMixin, LinearEstimator):  # type: ignore[misc]
    _stored: ClassVar[tuple[str, ...]] = (*LinearEstimator._stored, "classes_")

    C: float
    l1_ratio: float
    penalty: str | None
    multi_class: str
    class_weight: Any
    classes_: NDArray[Any]

    def fit(self: _Self, X: Any, y: Any, sample_weight: Any = None) -> _Self:
        """Solves to the optimum. X may be dense or sparse, and y numbers or text."""
        samples, labels = training_data(self, X, y, multi_output=False)
        classes = distinct_labels(labels, "y")
        task = self._task(samples, labels, classes, sample_weight, whole=True)
        self._fit(X, task, np.array_equal(classes, getattr(self, "classes_", classes)))
        self.classes_ = classes
        self._warn_if_cut_short()
        return self

    def partial_fit(
        self: _Self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None
    ) -> _Self:
        """Takes one epoch of SGD over a batch. The first call needs all the `classes` to come."""
        samples, labels = training_data(self, X, y, multi_output=False)
        known = getattr(self, "classes_", None)
        if classes is None and known is None:
            raise ValueError("classes must be passed on the first call to partial_fit")
        classes = known if classes is None else distinct_labels(classes, "classes")
        if known is not None and not np.array_equal(classes, known):
            raise ValueError(f"classes is {classes}, but must be as before, {known}")
        self._fit_batch(X, self._task(samples, labels, classes, sample_weight, whole=False))
        self.classes_ = classes
        self._warn_if_cut_short(one_epoch=True)
        return self

    def decision_function(self, X: Any) -> Floats:
        """A score for each sample and class. With two classes, that of `classes_[1]` alone."""
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Any) -> NDArray[Any]:
        """The class with the highest score."""
        scores, order = self._scores(X), self._preference()
        if scores.shape[1] == 1:
            scores = np.hstack([-scores, scores])
        labels: NDArray[Any] = self.classes_[order][scores[:, order].argmax(axis=1)]
        return labels

    def _loss(self, classes: int) -> Any:
        raise NotImplementedError

    def _liblinear_solver(self) -> str:
        raise NotImplementedError

    def _preference(self) -> NDArray[np.intp]:
        """Of classes with equal scores, the first here wins. LIBLINEAR's files set their own."""
        return getattr(self, "_tie_order", np.arange(len(self.classes_)))

    def _l1_share(self) -> float:
        share = number(self.l1_ratio, "l1_ratio", most=1)
        penalty = choice(self.penalty, "penalty", ("elasticnet", "l2", "l1", None))
        named = {"l2": 0.0, "l1": 1.0}.get(penalty, share)
        if share not in (0, named):
            raise ValueError(f"l1_ratio is {share}, but penalty is {penalty!r}; give only one")
        return named

    def _task(
        self, X: Any, y: NDArray[Any], classes: NDArray[Any], sample_weight: Any, whole: bool
    ) -> Task:
        if len(classes) < 2:
            raise ValueError(f"there is only one class, {classes}, but there must be two or more")
        cost, share = number(self.C, "C", zero=False, inf=True), self._l1_share()
        cost = math.inf if self.penalty is None else cost
        loss, codes = self._loss(len(classes)), class_codes(y, classes)
        weights = sample_weights(sample_weight, len(y))
        totals = np.bincount(codes, weights, len(classes))
        factors = _class_weights(self.class_weight, classes, totals if whole else None)
        if whole and np.count_nonzero(totals * factors) < 2:
            raise ValueError("the weights leave only one class, but there must be two or more")
        return Task(
            X,
            _problems(codes, weights, factors, loss == "multinomial"),
            outputs=1 if len(classes) == 2 else len(classes),
            objective=self._objective(loss, 1 / cost, share, len(classes)),
            scale=cost if cost < math.inf else 1.0,
            weight=float(totals @ factors),
        )

    def _as_liblinear(self) -> LiblinearModel:
        for label in self.classes_.tolist():
            if not isinstance(label, int | float) or not -(2**31) <= label < 2**31:
                raise ValueError(f"a class is {label!r}, but LIBLINEAR's are 32-bit whole numbers")
        coef, intercept, order = dense_rows(self.coef_), self.intercept_, self._preference()
        if len(order) == 2:  # The weights favour the first label, and a tie the second.
            order = order[::-1]
            sign = 1 if order[0] == 1 else -1
            coef, intercept = sign * coef, sign * intercept
        else:
            coef, intercept = coef[order], intercept[order]
        labels = self.classes_[order].astype(np.int64)
        return LiblinearModel(self._liblinear_solver(), labels, coef, intercept)

    def _check_loaded(self) -> None:
        super()._check_loaded()
        outputs, _ = self.coef_.shape
        require_array(self.classes_, "classes_", "biufUSOmM", (max(outputs, 2),))
        require_array(self.intercept_, "intercept_", "f", (outputs,))
        require_array(order := self._preference(), "the order of classes", "i", self.classes_.shape)
        if outputs == 2 or not np.array_equal(np.sort(order), np.arange(len(order))):
            raise ValueError("its classes do not match its weights")


def _class_weights(given: object, classes: NDArray[Any], totals: NDArray[Any] | None) -> Floats:
    """`totals` is each class's weight in the whole data, if that is known."""
    if given is None:
        return np.ones(len(classes))
    if isinstance(given, Mapping):
        labels = classes.tolist()
        # As in scikit-learn, a fold of cross-validation may lack a class that has a weight.
        if (odd := set(given) - set(labels)) and not set(labels) <= set(given):
            raise ValueError(f"class_weight names {odd.pop()!r}, but that is not a class")
        return np.array([number(given.get(k, 1), f"class_weight[{k!r}]") for k in labels])
    if not isinstance(given, str) or given != "balanced":
        raise ValueError(f"class_weight is {given!r}, but must be a dict, 'balanced' or None")
    if totals is None:
        raise ValueError("class_weight is 'balanced', but partial_fit needs a dict of weights")
    even_share = totals.sum() / np.count_nonzero(totals)
    factors: Floats = even_share / np.where(totals > 0, totals, even_share)
    return factors


def _problems(
    codes: NDArray[np.intp], weights: Floats | None, factors: Floats, multinomial: bool
) -> Iterator[tuple[Floats, Floats | None]]:
    def weighted(by_class: Floats) -> Floats | None:
        if (by_class == 1).all():
            return weights
        return by_class[codes] if weights is None else weights * by_class[codes]

    if multinomial:
        yield codes.astype(np.float64), weighted(factors)
    elif len(factors) == 2:
        yield 2.0 * codes - 1, weighted(factors)
    else:  # As in LIBLINEAR, a class's weight counts only where it stands against the rest.
        for k in range(len(factors)):
            own = np.where(np.arange(len(factors)) == k, factors, 1.0)
            yield np.where(codes == k, 1.0, -1.0), weighted(own)
