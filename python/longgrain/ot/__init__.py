"""Optimal transport: minimise <C, X> over plans X >= 0 with row sums a and column sums b."""

from longgrain.ot._batch import solve_batch
from longgrain.ot._geometry import solve_grid, solve_points
from longgrain.ot._result import InfeasibleError, Result
from longgrain.ot._solve import solve

__all__ = ["InfeasibleError", "Result", "solve", "solve_batch", "solve_grid", "solve_points"]
