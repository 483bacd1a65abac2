"""An estimator from a model that LIBLINEAR trained."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from longgrain.sgd._elastic_net import ElasticNet
from longgrain.sgd._liblinear_file import SOLVERS, read_liblinear
from longgrain.sgd._logistic import LogisticRegression
from longgrain.sgd._svc import LinearSVC


def from_liblinear(path: str | os.PathLike[str]) -> Any:
    """A `LogisticRegression`, `LinearSVC` or `ElasticNet` that predicts as LIBLINEAR does.

    Feature j + 1 is column j. The file does not record C, so that keeps its default.
    """
    found = read_liblinear(Path(path))
    loss, l1_ratio = SOLVERS[found.solver]
    has_intercept = bool(found.intercept.any())
    options: Any = {
        "l1_ratio": l1_ratio,
        "fit_intercept": has_intercept,
        "penalize_intercept": True,
    }
    model: Any
    if found.labels is None:
        model = ElasticNet(**options)
        model.coef_, model.intercept_ = found.coef[0], float(found.intercept[0])
    else:
        if loss == "logistic":
            model = LogisticRegression(multi_class="ovr", **options)
        else:
            model = LinearSVC(loss=loss, **options)
        order = np.argsort(found.labels)
        model.classes_, model._tie_order = found.labels[order], np.argsort(order)
        if len(order) == 2:  # The weights favour the first label, and a tie the second.
            sign = 1 if order[0] == 1 else -1
            model.coef_, model.intercept_ = sign * found.coef, sign * found.intercept
            model._tie_order = model._tie_order[::-1]
        else:
            model.coef_, model.intercept_ = found.coef[order], found.intercept[order]
    model.n_features_in_, model.zero_based_ = found.coef.shape[1], False
    model._feature_sums, model._weight_seen = [], 0.0
    return model
