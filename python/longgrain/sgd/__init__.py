"""Lock-free stochastic gradient descent on sparse problems."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from longgrain.sgd._cut import Cut as Cut
    from longgrain.sgd._cut import graph_cut as graph_cut
    from longgrain.sgd._elastic_net import ElasticNet as ElasticNet
    from longgrain.sgd._factorization import MatrixFactorization as MatrixFactorization
    from longgrain.sgd._factorization import Recommendations as Recommendations
    from longgrain.sgd._from_liblinear import from_liblinear as from_liblinear
    from longgrain.sgd._logistic import LogisticRegression as LogisticRegression
    from longgrain.sgd._report import Checkpoint as Checkpoint
    from longgrain.sgd._report import Conflicts as Conflicts
    from longgrain.sgd._report import Diverged as Diverged
    from longgrain.sgd._report import Staleness as Staleness
    from longgrain.sgd._store import load as load
    from longgrain.sgd._svc import LinearSVC as LinearSVC

# Each name loads on first use, since scikit-learn takes a second to import. A model file may name
# only the estimators and records that are listed here.
_MODULES = {
    "Cut": "_cut",
    "graph_cut": "_cut",
    "Checkpoint": "_report",
    "Conflicts": "_report",
    "Diverged": "_report",
    "ElasticNet": "_elastic_net",
    "LinearSVC": "_svc",
    "LogisticRegression": "_logistic",
    "Staleness": "_report",
    "from_liblinear": "_from_liblinear",
    "MatrixFactorization": "_factorization",
    "Recommendations": "_factorization",
    "load": "_store",
}

__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
