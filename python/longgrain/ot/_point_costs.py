"""Costs that are given by points, and whether a solve should form their matrix."""

from dataclasses import dataclass
from typing import Any

from longgrain import _core
from longgrain._arrays import Floats
from longgrain._blas import blas_for
from longgrain.ot._distances import METRICS
from longgrain.ot._regularisers import Capacity, WeightedL1, is_entropic, parts_of

# From about these sizes, a solve with no matrix is also the faster one.
_FEWEST_PAIRS = 2**22
_FEWEST_PAIRS_ON_A_LINE = 2**12
_FEWEST_PAIRS_AMONG_TIES = 2**24  # Trees prune little for these metrics.


@dataclass(frozen=True, eq=False)
class PointCosts:
    """Takes the place of the cost matrix in `solve`."""

    x: Floats
    y: Floats
    metric: str

    def solve(self, *arguments: Any) -> "_core._Solved":
        with blas_for(self.x.shape[1], self.metric):
            return _core.ot_solve_points(self.x, self.y, self.metric, *arguments)


@dataclass(frozen=True, eq=False)
class GridCosts:
    """The same for the cells of two grids of these shapes."""

    a_shape: tuple[int, ...]
    b_shape: tuple[int, ...]
    metric: str

    def solve(self, *arguments: Any) -> "_core._Solved":
        return _core.ot_solve_grid(self.a_shape, self.b_shape, self.metric, *arguments)


def point_costs(x: Floats, y: Floats, metric: str, options: dict[str, Any]) -> PointCosts | None:
    """The costs for a solve with those options, or None if it is better served by their matrix."""
    reg = options.get("reg")
    needs_matrix = any(isinstance(part, Capacity | WeightedL1) for part in parts_of(reg))
    if needs_matrix or options.get("method") == "drot-dense":
        return None
    fewest = _FEWEST_PAIRS
    if x.shape[1] == 1 and reg is None and options.get("mass") is None:
        fewest = _FEWEST_PAIRS_ON_A_LINE
    elif metric not in ("sqeuclidean", "cosine") and x.shape[1] <= 4:
        fewest = fewest if is_entropic(reg) else _FEWEST_PAIRS_AMONG_TIES
    suits = metric in METRICS and len(x) * len(y) >= fewest
    return PointCosts(x, y, metric) if suits else None
