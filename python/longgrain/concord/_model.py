"""What the two estimators share: a call to C++, and the fitted graph."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
from scipy.sparse import csr_array, triu
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from longgrain import _core
from longgrain._arrays import is_sparse
from longgrain._blas import blas_for
from longgrain._checks import choice, real
from longgrain._controls import ProgressOption, _frames_in_package, controls
from longgrain._sparse import csr_arrays
from longgrain._summary import ConvergenceWarning, Status, is_cut_short, make_summary
from longgrain.concord._inputs import as_matrix, column_labels, penalty_matrix
from longgrain.concord._ranks import Ranks

if TYPE_CHECKING:
    from longgrain._core import _ConcordResult

T = TypeVar("T")


class Edge(NamedTuple):
    """Two variables, by name or else by position, that depend directly on each other."""

    source: Any
    target: Any
    partial_correlation: float


class Given(NamedTuple):
    variables: int
    labels: list[Any] | None
    to_split: tuple[Any, ...]  # X, and what has a value for each of its rows.


class GraphModel(BaseEstimator):  # type: ignore[misc]
    l2: float
    weights: Any
    standardize: bool
    covariance: str | None
    constant: str
    form: str
    threads: int | None
    tol: float | None
    max_iter: int | None
    time_limit: float | None
    progress: ProgressOption

    @cached_property
    def edges_(self) -> list[Edge]:
        """Each edge once, the strongest first."""
        check_is_fitted(self)
        upper = triu(self.partial_correlation_, k=1, format="coo")
        # Rounded, so that the last bits never decide the order.
        order = np.lexsort((upper.col, upper.row, -np.abs(upper.data).round(7)))
        labels = self._labels or range(self.n_features_in_)
        ends = ([labels[at] for at in end[order].tolist()] for end in (upper.row, upper.col))
        return list(map(Edge, *ends, upper.data[order].tolist()))

    def score(self, X: Any, y: object = None) -> float:
        """The mean log pseudo-likelihood of X, which is of the kind that `fit` took."""
        check_is_fitted(self)
        matrix = as_matrix(X, self._takes_covariance())
        validate_data(self, _for_names(X, matrix), reset=False, skip_check_array=True)
        with self._setting(matrix, column_labels(X), Ranks()) as setting:
            return setting.score(
                csr_arrays(self.omega_), self.location_, self.scale_, self.isolated_
            )

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "omega_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.covariance == "precomputed"
        return tags

    def _takes_covariance(self) -> bool:
        return choice(self.covariance, "covariance", (None, "precomputed")) is not None

    def _weights(self, labels: list[Any] | None) -> Any:
        return None if self.weights is None else penalty_matrix(self.weights, "weights", labels)

    def _run(
        self,
        X: Any,
        ranks: Ranks,
        prepare: Callable[[Given], tuple[Any, Any, Callable[[Any], T]]],
        per_row: tuple[Any, ...] = (),
    ) -> tuple[T, Any]:
        """`prepare` gives the weights, the number of samples, and the call to make on a setting.

        Returns what that call does, and a stand-in for X to pass to `_adopt`.
        """
        labels = column_labels(X)

        def convert() -> Any:
            matrix = as_matrix(X, self._takes_covariance(), may_be_empty=ranks.sharded)
            validate_data(type(self)(), _for_names(X, matrix), skip_check_array=True)
            return matrix

        matrix = ranks.together(convert)
        ranks.require_one_table(matrix, labels)
        ranks.require_same(estimator=type(self).__name__)
        given = Given(matrix.shape[1], labels, ranks.whole_rows(matrix, *per_row))
        weights, samples, call = ranks.together(lambda: prepare(given))
        ranks.require_same(weights=weights)
        with self._setting(matrix, labels, ranks, weights, samples) as setting:
            return call(setting), _for_names(X, matrix)

    @contextmanager
    def _setting(
        self,
        matrix: Any,
        labels: list[Any] | None,
        ranks: Ranks,
        weights: Any = None,
        samples: int | None = None,
    ) -> Iterator[_core.ConcordSetting]:
        progress = self.progress if ranks.is_first else False
        with ExitStack() as stack:

            def make() -> _core.ConcordSetting:
                limits = controls(self.threads, self.tol, self.max_iter, self.time_limit, progress)
                stack.enter_context(blas_for(_core.FEWEST_BLAS_DIMENSIONS))
                return _core.ConcordSetting(
                    csr_arrays(matrix, "X") if is_sparse(matrix) else matrix,
                    self._takes_covariance(),
                    samples,
                    real(self.l2, "l2"),
                    weights,
                    bool(choice(self.standardize, "standardize", (True, False))),
                    choice(self.constant, "constant", ("raise", "isolate")) == "isolate",
                    _core.ConcordForm[choice(self.form, "form", ("auto", "cov", "obs"))],
                    [str(label).encode(errors="replace").decode() for label in labels or ()],
                    stack.enter_context(limits),
                    None if ranks.world is None else ranks.world.core,
                    ranks.sharded,
                )

            yield ranks.together(make)

    def _adopt(self, result: "_ConcordResult", X: Any) -> None:
        pattern, values, units, _, self.objective_, self.residual_, summary = result
        validate_data(self, X, skip_check_array=True)
        self._labels = column_labels(X)
        self.omega_, self.precision_, self.partial_correlation_ = (
            csr_array((data, *map(np.copy, pattern)), shape=(self.n_features_in_,) * 2)
            for data in values
        )
        self.location_, self.scale_, self.isolated_ = units
        self.summary_ = make_summary(summary)
        self.n_iter_ = self.summary_.iterations
        self.__dict__.pop("edges_", None)

    def _warn_if_cut_short(self) -> None:
        if is_cut_short(self.summary_):
            limit = "max_iter" if self.summary_.status == Status.ITERATION_LIMIT else "time_limit"
            warnings.warn(
                f"stopped at {limit} after {self.n_iter_} iterations, so the graph may have wrong "
                "or missing edges; a larger l1, or some l2, converges sooner",
                ConvergenceWarning,
                stacklevel=_frames_in_package(),
            )


def _for_names(table: Any, matrix: Any) -> Any:
    return matrix if column_labels(table) is None else table
