"""Optimal transport: minimise <C, X> + h(X) over X >= 0 with row sums a and column sums b."""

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

__all__ = [
    "Capacity",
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
