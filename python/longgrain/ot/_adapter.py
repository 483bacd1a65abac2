"""Domain adaptation as a scikit-learn estimator. This module imports scikit-learn."""

import functools
import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from longgrain._arrays import Floats, real_array, require_finite
from longgrain._checks import at_least
from longgrain._controls import ProgressOption, countdown
from longgrain._device import choose_device
from longgrain._summary import Summary
from longgrain.ot._adapter_scales import cost_unit, normalise, weakening
from longgrain.ot._device_costs import DevicePoints
from longgrain.ot._distances import fast_distances
from longgrain.ot._known_labels import honour_labels
from longgrain.ot._labels import FOREIGN, label_codes, target_codes
from longgrain.ot._mapping import map_new_points
from longgrain.ot._point_costs import point_costs
from longgrain.ot._points import reject_origin
from longgrain.ot._regularisers import GroupLasso, Quadratic
from longgrain.ot._solve import solve
from longgrain.ot._tensors import tensor_format


class _Default(float):
    """A weight that the caller did not choose. The type survives `clone` and `pickle`."""


_GROUP_LASSO, _QUADRATIC = _Default(3.0), _Default(0.1)


class DomainAdapter(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Moves labelled source points onto a target domain, so that a model trained on them fits it.

    The transport has a group lasso, which leads each target point to draw on one source class.
    A source point then goes to the mean of the target points that it sends to.

    Args:
        group_lasso: The weight of that term. The cost is normalised first, so the weight does not
            depend on the data's units.
        quadratic: The weight of (m n / 2) sum X^2, which spreads each point over more targets and
            so averages out noise. With both weights 0 the transport is exact.
        metric: As for `solve_points`.
        max_entries: If neither weight is given and the plan would have many more entries than
            this, both are lowered by one factor, with a warning. None keeps them as they are.
        device, tol, max_iter, time_limit, threads, progress: As for `solve`.

    Attributes:
        plan_: The sparse plan from the source points to the target points, with total mass 1.
        group_lasso_, quadratic_: The weights that were used.
        summary_: How the solve ended.

    Example:
        >>> Xs, ys, Xt = [[0], [1], [8], [9]], ["a", "a", "b", "b"], [[20], [20], [30], [30]]
        >>> DomainAdapter().fit(Xs, ys, Xt).transform([[0], [10]]).round(3).tolist()
        [[20.0], [31.0]]
    """

    plan_: Any
    group_lasso_: float
    quadratic_: float
    summary_: Summary
    _source: Floats
    _target: Floats

    def __init__(
        self,
        *,
        group_lasso: float = _GROUP_LASSO,
        quadratic: float = _QUADRATIC,
        metric: str = "sqeuclidean",
        max_entries: int | None = 5_000_000,
        device: object = None,
        tol: float | None = None,
        max_iter: int | None = None,
        time_limit: float | None = None,
        threads: int | None = None,
        progress: ProgressOption = False,
    ) -> None:
        self.group_lasso = group_lasso
        self.quadratic = quadratic
        self.metric = metric
        self.max_entries = max_entries
        self.device = device
        self.tol = tol
        self.max_iter = max_iter
        self.time_limit = time_limit
        self.threads = threads
        self.progress = progress

    def fit(self, Xs: Any, ys: Any, Xt: Any, yt: Any = None) -> "DomainAdapter":
        """Solves the transport from the source `Xs`, with labels `ys`, to the target `Xt`.

        Args:
            yt: The target's labels, with -1, None or NaN where they are unknown. A labelled target
                takes mass from its own class alone. A source class that is too small for its
                labelled targets is given more weight, at the expense of the others.
        """
        time_left = countdown(self.time_limit)
        grouping = _weight(self.group_lasso, "group_lasso")
        spreading = _weight(self.quadratic, "quadratic")
        most = math.inf if self.max_entries is None else at_least(self.max_entries, "max_entries")
        if not all(isinstance(weight, _Default) for weight in (self.group_lasso, self.quadratic)):
            most = math.inf
        gpu = choose_device(self.device, [Xs, Xt])
        source, target = _samples(Xs, "Xs"), _samples(Xt, "Xt")
        _require_same_features(Xs, Xt)
        classes = _one_each(label_codes(ys, "ys"), "ys", source, "Xs")
        if self.metric == "cosine":
            reject_origin(source, "Xs")
            reject_origin(target, "Xt")
        known = None if yt is None else _known(ys, yt, target)

        x, y = source, target
        if self.metric == "sqeuclidean":
            # This keeps the plan. Otherwise the offset between the domains, or the larger one's
            # own squares, would round away the products that decide it.
            x, y = _standardised(x), _standardised(y)
        factor = weakening(
            x, y, self.metric, classes, (grouping, spreading), most, self.threads, time_left
        )
        grouping, spreading = factor * grouping, factor * spreading
        if factor < 1:
            warnings.warn(
                f"the default weights are lowered to group_lasso={grouping:.3g} and "
                f"quadratic={spreading:.3g}, for a plan of about max_entries={self.max_entries}; "
                "give a weight, or max_entries=None, to prevent that",
                stacklevel=2,
            )
        cost: Any = point_costs(x, y, self.metric, {})
        if cost is not None and known is not None and gpu is not None:
            # A GPU needs a matrix to forbid pairs, and the CPU does not.
            cost, gpu = (cost, None) if self.device is None else (None, gpu)
        if cost is None:
            cost, unit = fast_distances(x, y, self.metric), 1.0
            normalise(cost)
        else:
            unit = cost_unit(x, y, self.metric)
            cost = cost if gpu is None else DevicePoints(x, y, self.metric, gpu).costs()[0]
        problem = (cost,) if known is None else honour_labels(cost, classes, known)
        result = solve(
            *problem,
            reg=GroupLasso(unit * grouping, classes)
            + Quadratic(unit * spreading * len(x) * len(y)),
            device=None if gpu is None else f"cuda:{gpu.index}",
            tol=self.tol,
            max_iter=self.max_iter,
            time_limit=time_left(),
            threads=self.threads,
            progress=self.progress,
        )
        validate_data(self, Xs, skip_check_array=True)
        self.plan_, self.summary_ = result.plan, result.summary
        self.group_lasso_, self.quadratic_ = grouping, spreading
        self._source, self._target = source, target
        return self

    def transform(self, X: Any) -> Any:
        """Moves source points to the target domain. A new one moves as its nearest fitted one.

        As in POT, they may also be passed as `Xs`.
        """
        check_is_fitted(self)
        validate_data(self, X, reset=False, skip_check_array=True)
        return _move(X, self._source, self.plan_, self._target)

    def inverse_transform(self, X: Any) -> Any:
        """Moves target points to the source domain, by the same plan read the other way."""
        check_is_fitted(self)
        _require_same_names(getattr(self, "feature_names_in_", ()), X, "X")
        return _move(X, self._target, self.plan_.T, self._source)

    def fit_transform(self, Xs: Any, /, ys: Any, Xt: Any, yt: Any = None) -> Any:
        """Fits, and gives the source points as they are moved."""
        return self.fit(Xs, ys, Xt, yt).transform(Xs)


def _also_named(alias: str, method: Callable[..., Any]) -> Callable[..., Any]:
    """Lets the first argument go by POT's name for it."""

    @functools.wraps(method)
    def call(self: Any, *arguments: Any, **options: Any) -> Any:
        if alias in options:
            if arguments or "X" in options:
                raise TypeError(f"{method.__name__}() got the points twice, as X and as {alias}")
            arguments = (options.pop(alias),)
        return method(self, *arguments, **options)

    return call


# After the class is made, since scikit-learn then wraps methods in one that needs the name X.
for _name, _alias in (("transform", "Xs"), ("fit_transform", "Xs"), ("inverse_transform", "Xt")):
    setattr(DomainAdapter, _name, _also_named(_alias, getattr(DomainAdapter, _name)))


def _move(X: Any, fitted: Floats, plan: Any, destinations: Floats) -> Any:
    points = _samples(X, "X")
    if points.shape[1] != fitted.shape[1]:
        raise ValueError(f"X has {points.shape[1]} features, but the fit had {fitted.shape[1]}")
    with np.errstate(invalid="ignore"):
        mapped = plan @ destinations / plan.sum(axis=1)[:, None]
    if np.array_equal(points, fitted):
        # By position, so that equal points with different labels keep their own images.
        massless = np.isnan(mapped[:, 0])
        mapped[massless] = map_new_points(points[massless], fitted, mapped)
    else:
        mapped = map_new_points(points, fitted, mapped)
    output = tensor_format(X)
    return mapped if output is None else output.dense(mapped)


def _standardised(points: Floats) -> Floats:
    moved: Floats = points - points[0]  # Equal points become exact zeros, which a mean may miss.
    moved -= moved.mean(axis=0)
    moved /= np.abs(moved).max() or 1
    return moved


def _samples(X: Any, name: str) -> Floats:
    """A float64 copy, so that a later change to the caller's array cannot change the fit."""
    array = real_array(X, name)
    if array.ndim != 2 or array.size == 0:
        raise ValueError(f"{name} has shape {array.shape}, but must be samples by features")
    require_finite(array, name)
    return array.astype(np.float64, order="C")


def _require_same_features(Xs: Any, Xt: Any) -> None:
    ours, theirs = np.shape(Xs)[1], np.shape(Xt)[1]
    if ours != theirs:
        raise ValueError(f"Xs has {ours} features and Xt has {theirs}, but they must have the same")
    _require_same_names(getattr(Xs, "columns", ()), Xt, "Xt")


def _require_same_names(source_names: Any, X: Any, name: str) -> None:
    names = zip(source_names, getattr(X, "columns", ()), strict=False)
    for column, (ours, theirs) in enumerate(names):
        if isinstance(ours, str) and isinstance(theirs, str) and ours != theirs:
            raise ValueError(
                f"column {column} is {ours!r} in Xs and {theirs!r} in {name}, but they must be "
                "the same"
            )


def _one_each(
    codes: NDArray[np.int64], name: str, samples: Floats, samples_name: str
) -> NDArray[np.int64]:
    if len(codes) != len(samples):
        raise ValueError(
            f"{name} has {len(codes)} labels, but {samples_name} has {len(samples)} samples"
        )
    return codes


def _known(ys: Any, yt: Any, target: Floats) -> NDArray[np.int64]:
    codes = _one_each(target_codes(ys, yt), "yt", target, "Xt")
    foreign = np.flatnonzero(codes == FOREIGN)
    if len(foreign) == len(codes):
        raise ValueError("yt has only labels that ys lacks, but they must share a class")
    if len(foreign) > 0:
        warnings.warn(
            f"{len(foreign)} labels of yt, the first at yt[{foreign[0]}], are no class of ys; "
            "those samples are left out of the transport",
            stacklevel=3,
        )
    return codes


def _weight(value: object, name: str) -> float:
    return at_least(int(value) if isinstance(value, bool) else value, name)
