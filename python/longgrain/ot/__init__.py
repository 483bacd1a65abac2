"""Optimal transport: minimise <C, X> + h(X) over X >= 0 with row sums a and column sums b."""

from typing import TYPE_CHECKING

from longgrain.ot._batch import solve_batch
from longgrain.ot._geometry import solve_grid, solve_points
from longgrain.ot._loss import cost_loss, loss
from longgrain.ot._pair import pair
from longgrain.ot._regularisers import (
    Capacity,
    Entropic,
    GroupLasso,
    Quadratic,
    Regulariser,
    WeightedL1,
)
from longgrain.ot._result import InfeasibleError, Result
from longgrain.ot._solve import solve

if TYPE_CHECKING:
    from longgrain.ot._adapter import DomainAdapter

__all__ = [
    "Capacity",
    "DomainAdapter",
    "Entropic",
    "GroupLasso",
    "InfeasibleError",
    "Quadratic",
    "Regulariser",
    "Result",
    "WeightedL1",
    "cost_loss",
    "loss",
    "pair",
    "solve",
    "solve_batch",
    "solve_grid",
    "solve_points",
]


def __getattr__(name: str) -> type:
    # scikit-learn takes a second to import, so its estimator loads on first use.
    if name == "DomainAdapter":
        from longgrain.ot._adapter import DomainAdapter

        return DomainAdapter
    raise AttributeError(f"module 'longgrain.ot' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
