"""Matrix factorization as a scikit-learn estimator."""

import warnings
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_is_fitted

from longgrain import _core
from longgrain._arrays import Floats
from longgrain._checks import LARGEST_INT32, LARGEST_INT64, integer, real, whole
from longgrain._controls import ProgressOption, controls
from longgrain._summary import ConvergenceWarning, Status, is_cut_short
from longgrain.sgd._ids import UNKNOWN, Ids, encode_ids, find_ids
from longgrain.sgd._rating_inputs import as_pairs, as_ratings
from longgrain.sgd._report import engine_options, make_report
from longgrain.sgd._store import Storable, require_array

if TYPE_CHECKING:
    from longgrain._core import _FactorArrays


class Recommendations(NamedTuple):
    """One user's best items, best first."""

    items: NDArray[Any]
    ratings: Floats  # As `predict` gives them.
    known: bool  # If the user is not, these are the items with the highest biases.


class MatrixFactorization(Storable, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Predicts a rating as mean + user's bias + item's bias + user's factors . item's factors.

    X may be what `longgrain.io.read_ratings` returns, a DataFrame, rows of (user, item, rating), or
    a sparse matrix of users x items whose stored entries are the ratings. Or X is rows of (user,
    item), and y is the ratings. Ids are text or whole numbers. No option depends on the scale.

    Args:
        rank: The factors of each user and item. 0 fits the biases alone.
        penalty: Multiplies the penalty on the factors, which follows the measured noise.
        bias_penalty: A bias shrinks as if by this many more ratings at the mean.
        validation_fraction: The share held out to measure the noise and to stop on, and learnt at
            the end. By default 5%, but at most 100,000 ratings, and none if there are under 1,000.
        patience: Stop after this many epochs that gain less than `tol` of the held-out error.
        schedule: "lock_free", or "repeatable" for the same bits from the same seed and `threads`.
        step, decay: The first epoch's step, and what each epoch multiplies it by.

    Attributes:
        user_ids_, item_ids_: Sorted. Row k of the biases and factors is that of id k.
        mean_, user_biases_, item_biases_, user_factors_, item_factors_: The model.
        rating_range_: The lowest and highest rating, to which predictions are clipped.
        validation_rmse_: Of the `n_validation_` held-out ratings before they were learnt, or None.
        training_rmse_: Of all ratings.
        objective_, history_: The held-out RMSE, or else the training objective, and its course.
        summary_, n_iter_, step_, conflicts_, staleness_: As for the linear models.
    """

    _stored = (
        *("user_ids_", "item_ids_", "mean_", "rating_range_", "_rated_start", "_rated_item"),
        *("user_biases_", "item_biases_", "user_factors_", "item_factors_"),
        *("validation_rmse_", "n_validation_", "training_rmse_", "summary_", "n_iter_"),
        *("objective_", "step_", "history_", "conflicts_", "staleness_"),
    )

    def __init__(
        self,
        rank: int = 32,
        *,
        penalty: float = 1.0,
        bias_penalty: float = 4.0,
        validation_fraction: float | None = None,
        patience: int = 5,
        schedule: str = "lock_free",
        step: float | None = None,
        decay: float = 0.9,
        random_state: Any = None,
        threads: int | None = None,
        tol: float | None = None,
        max_iter: int | None = None,
        time_limit: float | None = None,
        progress: ProgressOption = False,
    ) -> None:
        self.rank = rank
        self.penalty = penalty
        self.bias_penalty = bias_penalty
        self.validation_fraction = validation_fraction
        self.patience = patience
        self.schedule = schedule
        self.step = step
        self.decay = decay
        self.random_state = random_state
        self.threads = threads
        self.tol = tol
        self.max_iter = max_iter
        self.time_limit = time_limit
        self.progress = progress

    def fit(self, X: Any, y: Any = None) -> "MatrixFactorization":
        """Learns the biases and factors. y is needed only if X holds no ratings."""
        fraction = self.validation_fraction
        settings = (
            integer(self.rank, "rank"),
            real(self.penalty, "penalty"),
            real(self.bias_penalty, "bias_penalty"),
            None if fraction is None else real(fraction, "validation_fraction"),
            min(whole(self.patience, "patience", 1, LARGEST_INT64), LARGEST_INT32),
        )
        engine = engine_options(self.schedule, self.random_state, self.step, self.decay)
        users, items, values = as_ratings(X, y)
        problem = (len(users.distinct), len(items.distinct), users.places, items.places, values)
        with controls(self.threads, self.tol, self.max_iter, self.time_limit, self.progress) as run:
            fitted = _core.factorize(*problem, settings, engine, run)
        model, self._rated_start, self._rated_item, held_out, self.training_rmse_, fields = fitted
        report = make_report(fields)
        rank, self.mean_, lowest, highest, self.user_biases_, self.item_biases_, *factors = model
        self.user_ids_, self.item_ids_ = users.distinct, items.distinct
        self.user_factors_ = factors[0].reshape(len(users.distinct), rank)
        self.item_factors_ = factors[1].reshape(len(items.distinct), rank)
        self.rating_range_ = (lowest, highest)
        self.summary_, self.n_iter_ = report.summary, report.summary.iterations
        self.objective_, self.step_, self.history_ = report.objective, report.step, report.history
        self.conflicts_, self.staleness_ = report.conflicts, report.staleness
        self.n_validation_ = held_out
        self.validation_rmse_ = report.objective if held_out else None
        if is_cut_short(self.summary_):
            limit = "max_iter" if self.summary_.status == Status.ITERATION_LIMIT else "time_limit"
            message = f"stopped at {limit} after {self.n_iter_} epochs, with the best model so far"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def predict(self, X: Any, *, return_known: bool = False) -> Any:
        """The rating of each pair. A user or item that `fit` did not see has no bias or factors.

        With `return_known`, also whether the model knows both the user and the item of each pair.
        """
        check_is_fitted(self)
        ratings, known = self._predict(*as_pairs(X)[:2])
        return (ratings, known) if return_known else ratings

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The share of the ratings' variance that the model explains, R^2."""
        return float(r2_score(*self._beside_predictions(X, y), sample_weight=sample_weight))

    def rmse(self, X: Any, y: Any = None) -> float:
        """The root of the mean squared error."""
        return float(np.sqrt(np.mean(np.subtract(*self._beside_predictions(X, y)) ** 2)))

    def recommend(self, user: Any, n: int = 10, *, include_rated: bool = False) -> Any:
        """The `n` best items that the user did not rate in `fit`, or as many as there are.

        Returns `Recommendations`, or a list of them for a list of users.
        """
        check_is_fitted(self)
        count = min(whole(n, "n", 1, LARGEST_INT64), LARGEST_INT32)
        asked = user if hasattr(user, "__array__") else np.array(user, dtype=object)
        if np.ndim(asked) > 1:
            raise ValueError(f"user has shape {np.shape(asked)}, but must be an id or a list")
        users = find_ids(self.user_ids_, encode_ids(np.reshape(asked, -1), "user"))
        rated = (self._rated_start[: 0 if include_rated else None], self._rated_item)
        with controls(self.threads, None, None, None, False) as run:
            width, items, ratings = _core.factor_recommend(
                self._arrays(), *rated, users, count, run
            )
        items, ratings = items.reshape(-1, width), ratings.reshape(-1, width)
        ids, lengths = self.item_ids_[items], np.count_nonzero(items != UNKNOWN, axis=1)
        found = [
            Recommendations(ids[row, :length], ratings[row, :length], bool(users[row] != UNKNOWN))
            for row, length in enumerate(lengths)
        ]
        return found if np.ndim(asked) else found[0]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        tags.input_tags.sparse = tags.input_tags.string = tags.input_tags.categorical = True
        tags.non_deterministic = self.schedule != "repeatable"
        return tags

    def _predict(self, user_ids: Ids, item_ids: Ids) -> tuple[Floats, NDArray[np.bool_]]:
        users, items = find_ids(self.user_ids_, user_ids), find_ids(self.item_ids_, item_ids)
        with controls(self.threads, None, None, None, False) as run:
            ratings = _core.factor_predict(self._arrays(), users, items, run)
        return ratings, (users != UNKNOWN) & (items != UNKNOWN)

    def _beside_predictions(self, X: Any, y: Any) -> tuple[Floats, Floats]:
        check_is_fitted(self)
        users, items, values = as_ratings(X, y)
        return values, self._predict(users, items)[0]

    def _arrays(self) -> "_FactorArrays":
        return (
            self.user_factors_.shape[1],
            self.mean_,
            *self.rating_range_,
            self.user_biases_,
            self.item_biases_,
            self.user_factors_.reshape(-1),
            self.item_factors_.reshape(-1),
        )

    def _check_loaded(self) -> None:
        rank = None
        for side in ("user", "item"):
            ids, factors = getattr(self, f"{side}_ids_"), getattr(self, f"{side}_factors_")
            require_array(ids, f"{side}_ids_", "iO", (None,))
            if len(ids) == 0 or not (ids[:-1] < ids[1:]).all():
                raise ValueError(f"{side}_ids_ is empty or out of order")
            require_array(getattr(self, f"{side}_biases_"), f"{side}_biases_", "f", (len(ids),))
            require_array(factors, f"{side}_factors_", "f", (len(ids), rank))
            rank = factors.shape[1]
        require_array(np.array([self.mean_, *self.rating_range_]), "the mean or range", "f", (3,))
        require_array(self._rated_start, "the rated items", "i", (len(self.user_ids_) + 1,))
        require_array(self._rated_item, "the rated items", "i", (self._rated_start[-1],))
