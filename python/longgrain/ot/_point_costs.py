"""Costs that are given by points, and whether a solve should form their matrix."""

from dataclasses import dataclass
from typing import Any

from longgrain import _core
from longgrain._arrays import Floats
from longgrain._blas import blas_for
from longgrain.ot._distances import METRICS
from longgrain.ot._regularisers import Capacity, Entropic, Regulariser, WeightedL1

_FEWEST_PAIRS = 2**26
_FEWEST_PAIRS_WHERE_TREES_EXCEL = 2**22


@dataclass(frozen=True, eq=False)
class PointCosts:
    """Takes the place of the cost matrix in `solve`."""

    x: Floats
    y: Floats
    metric: str

    def solve(self, *arguments: Any) -> "_core._Solved":
        with blas_for(self.x.shape[1]):
            return _core.ot_solve_points(self.x, self.y, self.metric, *arguments)


def point_costs(x: Floats, y: Floats, metric: str, options: dict[str, Any]) -> PointCosts | None:
    """The costs for a solve with those options, or None if it is better served by their matrix."""
    reg = options.get("reg")
    parts = reg._parts() if isinstance(reg, Regulariser) else ()
    needs_matrix = any(isinstance(part, Capacity | WeightedL1) for part in parts)
    if needs_matrix or options.get("method") == "drot-dense":
        return None
    entropic = any(isinstance(part, Entropic) for part in parts)
    excels = metric in ("sqeuclidean", "cosine") and x.shape[1] <= 3 and not entropic
    fewest = _FEWEST_PAIRS_WHERE_TREES_EXCEL if excels else _FEWEST_PAIRS
    suits = metric in METRICS and len(x) * len(y) >= fewest
    return PointCosts(x, y, metric) if suits else None
