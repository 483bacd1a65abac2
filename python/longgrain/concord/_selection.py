"""CONCORD at a penalty that the data choose."""

from typing import Any

import numpy as np
from sklearn.model_selection import check_cv

from longgrain._checks import choice, real
from longgrain._comm import TIMEOUT
from longgrain._controls import ProgressOption
from longgrain.concord._inputs import count, penalty_list
from longgrain.concord._model import Given, GraphModel
from longgrain.concord._ranks import ranks_of


class ConcordCV(GraphModel):
    """`Concord`, with `l1` chosen by cross-validation, extended BIC or a wanted number of edges.

    Args:
        l1s: The penalties to try. By default they fall by 15% at a time, from the least that leaves
            the graph empty, until three larger graphs have done no better.
        criterion: "cv" predicts best, and keeps many weak edges. "ebic" aims at the true graph.
        cv: A number of folds, or anything else that scikit-learn takes as `cv`.
        gamma: Of extended BIC. A larger one gives fewer edges, and 0 is plain BIC.
        edges: A wanted number of edges, which takes the place of `criterion`.
        n_samples: How many a precomputed covariance was made from, for extended BIC.
        time_limit: With "cv" and "ebic", the last quarter of it is kept for the final fit.

    Attributes:
        l1_: The penalty that was chosen.
        cv_results_: Arrays "l1", "edges" and "loss", from the largest penalty down.

    The other arguments and attributes are those of `Concord`.
    """

    def __init__(
        self,
        l1s: Any = None,
        *,
        l2: float = 0.0,
        standardize: bool = True,
        covariance: str | None = None,
        constant: str = "raise",
        criterion: str = "cv",
        cv: Any = 5,
        gamma: float = 0.5,
        edges: int | None = None,
        n_samples: int | None = None,
        weights: Any = None,
        form: str = "auto",
        threads: int | None = None,
        tol: float | None = None,
        max_iter: int | None = None,
        time_limit: float | None = None,
        progress: ProgressOption = False,
    ) -> None:
        self.l1s, self.l2, self.weights = l1s, l2, weights
        self.standardize, self.covariance, self.constant = standardize, covariance, constant
        self.criterion, self.cv, self.gamma, self.edges = criterion, cv, gamma, edges
        self.n_samples, self.form, self.threads, self.progress = n_samples, form, threads, progress
        self.tol, self.max_iter, self.time_limit = tol, max_iter, time_limit

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        groups: Any = None,
        comm: Any = None,
        sharded: bool = False,
        timeout: float = TIMEOUT,
    ) -> "ConcordCV":
        """Chooses the penalty, and finds its graph.

        `y` and `groups` go only to the splitter, and are sharded as X is. The other arguments are
        those of `Concord.fit`.
        """

        def prepare(given: Given) -> Any:
            samples = None if self.n_samples is None else count(self.n_samples, "n_samples")
            return self._weights(given.labels), samples, self._search(*given.to_split)

        with ranks_of(comm, sharded, timeout) as ranks:
            (result, trials), names = self._run(X, ranks, prepare, (y, groups))
        self._adopt(result, names)
        self.l1_: float = result[3]
        self.cv_results_ = dict(zip(("l1", "edges", "loss"), np.array(trials).T, strict=True))
        self._warn_if_cut_short()
        return self

    def _search(self, matrix: Any, y: Any, groups: Any) -> Any:
        criterion = choice(self.criterion, "criterion", ("cv", "ebic"))
        penalties = [] if self.l1s is None else penalty_list(self.l1s)
        if self.edges is not None:
            if penalties:
                raise ValueError("edges is given, so l1s must be None")
            edges = count(self.edges, "edges")
            return lambda setting: setting.by_edges(edges)
        if criterion == "ebic":
            gamma = real(self.gamma, "gamma")
            return lambda setting: setting.by_bic(gamma, penalties)
        if self._takes_covariance():
            raise ValueError(
                'cross-validation needs samples; for a covariance matrix, pass criterion="ebic" '
                "and n_samples, or edges"
            )
        rows = np.arange(matrix.shape[0], dtype=np.int64)
        try:
            parts = check_cv(self.cv).split(matrix, y, groups)
            splits = [(rows[np.asarray(train)], rows[np.asarray(test)]) for train, test in parts]
        except IndexError as error:
            raise ValueError(f"cv must give rows of X ({error})") from None
        return lambda setting: setting.by_splits(splits, penalties)
