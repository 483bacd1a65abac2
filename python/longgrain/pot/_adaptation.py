"""What POT's domain-adaptation estimators share: the costs, and the maps through a plan."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from longgrain._arrays import is_tensor, real_array, require_finite
from longgrain.ot._mapping import map_new_points
from longgrain.pot._distances import dist, unif
from longgrain.pot._kinds import Kind
from longgrain.pot._options import choice, refuse_gradient

_UNLABELLED = -1
_DIVISORS: dict[str, Callable[[Any], Any]] = {"median": np.median, "max": np.max}


def distribution_estimation_uniform(X: Any) -> Any:
    return unif(len(X), type_as=X)


class BaseTransport(BaseEstimator):  # type: ignore[misc]
    metric: Any
    norm: str | None
    distribution_estimation: Callable[[Any], Any]
    out_of_sample_map: str
    limit_max: float
    coupling_: Any

    def fit_transform(self, Xs: Any = None, ys: Any = None, Xt: Any = None, yt: Any = None) -> Any:
        """Fits, and gives the source points as they are moved."""
        return self.fit(Xs, ys, Xt, yt).transform(Xs)

    def transform(
        self, Xs: Any = None, ys: Any = None, Xt: Any = None, yt: Any = None, batch_size: int = 128
    ) -> Any:
        """Moves source points to the target domain. A new one moves as its nearest neighbour."""
        return _move(Xs, "Xs", self._plan(), self.xs_, self.xt_)

    def inverse_transform(
        self, Xs: Any = None, ys: Any = None, Xt: Any = None, yt: Any = None, batch_size: int = 128
    ) -> Any:
        """Moves target points to the source domain."""
        return _move(Xt, "Xt", self._plan().T, self.xt_, self.xs_)

    def transform_labels(self, ys: Any = None) -> Any:
        """For each target, the share of its mass that comes from each class, in sorted order."""
        return Kind.widest(self.coupling_).array(_class_shares(self._plan().T, ys, "ys"))

    def inverse_transform_labels(self, yt: Any = None) -> Any:
        """For each source, the share of its mass that goes to each class, in sorted order."""
        return Kind.widest(self.coupling_).array(_class_shares(self._plan(), yt, "yt"))

    def _fit_costs(self, Xs: Any, ys: Any, Xt: Any, yt: Any) -> None:
        choice(self.out_of_sample_map, "out_of_sample_map", ("ferradans", "continuous"))
        costs = dist(_points(Xs, "Xs"), _points(Xt, "Xt"), self.metric)
        self.norm_cost_ = None
        if self.norm in _DIVISORS:
            self.norm_cost_ = _DIVISORS[self.norm](costs)
            costs /= self.norm_cost_ or 1
        elif self.norm is not None:
            for _ in range(choice(self.norm, "norm", (*_DIVISORS, "log", "loglog")).count("log")):
                np.log1p(costs, out=costs)
        if ys is not None and yt is not None:
            of_rows = read_labels(ys, "ys", costs.shape[0])[:, None]
            of_columns = read_labels(yt, "yt", costs.shape[1])
            clash = (of_rows != of_columns) & _is_known(of_rows) & _is_known(of_columns)
            costs[clash] = self.limit_max * (costs.max() or 1)
        self.cost_ = Kind.widest(Xs, Xt).array(costs)
        self.xs_, self.xt_ = Xs, Xt
        self.mu_s, self.mu_t = self.distribution_estimation(Xs), self.distribution_estimation(Xt)

    def _plan(self) -> NDArray[Any]:
        if not hasattr(self, "coupling_"):
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet; call fit first")
        return real_array(self.coupling_, "coupling_")


def read_labels(labels: Any, name: str, count: int) -> NDArray[Any]:
    array = np.asarray(labels.detach().cpu() if is_tensor(labels) else labels)
    if array.shape not in ((count,), (count, 1)):
        raise ValueError(f"{name} has shape {array.shape}, but needs a label for each of {count}")
    return array.reshape(-1)


def _is_known(labels: NDArray[Any]) -> Any:
    return labels.astype(object) != _UNLABELLED


def _points(points: Any, name: str) -> NDArray[Any]:
    if points is None:
        raise ValueError(f"{name} is needed")
    refuse_gradient(**{name: points})
    array = real_array(points, name)
    require_finite(array, name)
    return array


def _means(plan: NDArray[Any], values: NDArray[Any]) -> Any:
    """Each row's mean of the values that it sends to. As in POT, 0 for a row with no mass."""
    masses = plan.sum(axis=1, keepdims=True)
    return plan @ values / np.where(masses > 0, masses, 1)


def _move(points: Any, name: str, plan: NDArray[Any], origins: Any, destinations: Any) -> Any:
    given, fitted = _points(points, name), real_array(origins, name)
    if given.shape[1:] != fitted.shape[1:]:
        raise ValueError(f"{name} has shape {given.shape}, but the fit had {fitted.shape}")
    mapped = _means(plan, real_array(destinations, name))
    if not np.array_equal(given, fitted):
        mapped = map_new_points(given, fitted, mapped)
    return Kind.widest(points, origins, destinations).array(mapped)


def _class_shares(plan: NDArray[Any], labels: Any, name: str) -> Any:
    own = read_labels(labels, name, plan.shape[1])
    return _means(plan, own[:, None] == np.unique(own))
