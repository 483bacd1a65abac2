"""CONCORD at given penalties."""

import numbers
from typing import Any

import numpy as np

from longgrain._checks import real
from longgrain._comm import TIMEOUT
from longgrain._controls import ProgressOption
from longgrain._sparse import csr_arrays
from longgrain._summary import is_cut_short
from longgrain.concord._inputs import count, penalty_list, penalty_matrix
from longgrain.concord._model import Given, GraphModel
from longgrain.concord._ranks import ranks_of


class Concord(GraphModel):
    """The sparse graph of direct dependencies among the columns of a table.

    With S the correlation matrix, it finds the symmetric W that minimises

        F(W) = - sum_i log w_ii + tr(W S W) / 2 + l1 sum_{i != j} |w_ij| + l2 sum_ij w_ij^2

    Args:
        l1: A larger one gives fewer edges. It may be a symmetric matrix, with a penalty for each
            pair, where infinity forbids an edge.
        standardize: If false, S is the covariance matrix.
        covariance: "precomputed" if X is a covariance or correlation matrix.
        constant: "raise", or "isolate" to give a constant column no edges.
        weights: A symmetric matrix that multiplies `l1`.
        form: "cov" makes S once, and "obs" never holds it.
        warm_start: Whether to begin at the last fit.
        tol: The largest subgradient to accept; 1e-8 by default.

    Attributes:
        omega_: W. It need not be positive definite.
        precision_: W in the data's units. It has the inverse covariance's pattern, not its scale.
        partial_correlation_: -w_ij / sqrt(w_ii w_jj), with 1 on the diagonal.
        edges_: A list of `Edge`, the strongest first.
        objective_: F.
        residual_: The largest entry of the smallest subgradient, in units of deviations. If the
            solve was cut short, it covers only the pairs that were being worked on.
        location_, scale_: The model describes (x - location_) / scale_.
        isolated_: The positions of the constant columns.
        summary_: How the solve ended.
    """

    def __init__(
        self,
        l1: Any = 0.3,
        l2: float = 0.0,
        standardize: bool = True,
        covariance: str | None = None,
        constant: str = "raise",
        *,
        weights: Any = None,
        form: str = "auto",
        warm_start: bool = False,
        threads: int | None = None,
        tol: float | None = None,
        max_iter: int | None = None,
        time_limit: float | None = None,
        progress: ProgressOption = False,
    ) -> None:
        self.l1, self.l2, self.weights = l1, l2, weights
        self.standardize, self.covariance, self.constant = standardize, covariance, constant
        self.form, self.warm_start = form, warm_start
        self.threads, self.progress = threads, progress
        self.tol, self.max_iter, self.time_limit = tol, max_iter, time_limit

    def fit(
        self,
        X: Any,
        y: object = None,
        *,
        comm: Any = None,
        sharded: bool = False,
        timeout: float = TIMEOUT,
    ) -> "Concord":
        """Finds the graph.

        Args:
            comm: An mpi4py communicator. Each rank passes all of X and gets the whole model.
            sharded: Each rank passes only its own consecutive rows of X.
            timeout: The seconds that a rank may wait for another.
        """

        def prepare(given: Given) -> Any:
            if np.ndim(self.l1) == 0:
                l1, weights = real(self.l1, "l1"), self._weights(given.labels)
            elif self.weights is None:
                l1, weights = 1.0, penalty_matrix(self.l1, "l1", given.labels)
            else:
                raise ValueError("l1 is a matrix, so weights must be None")
            last = getattr(self, "omega_", None) if self.warm_start else None
            fits = last is not None and last.shape[0] == given.variables
            start = csr_arrays(last) if fits else None
            return weights, None, lambda setting: setting.solve(l1, start)

        with ranks_of(comm, sharded, timeout) as ranks:
            self._adopt(*self._run(X, ranks, prepare))
        self._warn_if_cut_short()
        return self


def path(
    X: Any,
    l1s: Any = 20,
    *,
    last_ratio: float = 0.1,
    comm: Any = None,
    sharded: bool = False,
    timeout: float = TIMEOUT,
    **options: Any,
) -> list[Concord]:
    """A fitted `Concord` for each penalty. Each solve begins at that of the next larger one.

    Args:
        l1s: The penalties, or how many. Those fall evenly on a log scale, from the least that
            leaves the graph empty to `last_ratio` times that.
        comm, sharded, timeout: As in `Concord.fit`.
        options: Those of `Concord`. `time_limit` is for the whole path.
    """
    if "l1" in options:
        raise ValueError("path takes its penalties as l1s, and a matrix as weights")
    template = Concord(**options)

    def prepare(given: Given) -> Any:
        weights = template._weights(given.labels)
        if isinstance(l1s, numbers.Integral):
            ladder = count(l1s, "l1s"), real(last_ratio, "last_ratio")
            return weights, None, lambda setting: setting.ladder(*ladder)
        penalties = penalty_list(l1s)
        return weights, None, lambda setting: setting.path(penalties)

    with ranks_of(comm, sharded, timeout) as ranks:
        results, names = template._run(X, ranks, prepare)
    models = [Concord(result[3], **options) for result in results]
    for model, result in zip(models, results, strict=True):
        model._adopt(result, names)
    max(models, key=lambda model: is_cut_short(model.summary_))._warn_if_cut_short()
    return models
