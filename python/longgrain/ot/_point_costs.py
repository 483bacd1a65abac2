"""Costs that are given by points, and whether a solve should form their matrix."""

from dataclasses import dataclass
from typing import Any

from longgrain._arrays import Floats
from longgrain.ot._distances import METRICS
from longgrain.ot._regularisers import Capacity, Entropic, Regulariser, WeightedL1

_MOST_DIMENSIONS = 8  # In more, a tree prunes too little.
_FEWEST_PAIRS = 2**26
_FEWEST_PAIRS_WHERE_TREES_EXCEL = 2**22


@dataclass(frozen=True, eq=False)
class PointCosts:
    """Takes the place of the cost matrix in `solve`."""

    x: Floats
    y: Floats
    metric: str


def tree_costs(x: Floats, y: Floats, metric: str, options: dict[str, Any]) -> PointCosts | None:
    """The costs for a solve with those options, or None if it is better served by their matrix."""
    reg = options.get("reg")
    parts = reg._parts() if isinstance(reg, Regulariser) else ()
    needs_matrix = any(isinstance(part, Capacity | Entropic | WeightedL1) for part in parts)
    if needs_matrix or options.get("method") == "drot-dense":
        return None
    dimensions = x.shape[1]
    excels = metric in ("sqeuclidean", "cosine") and dimensions <= 3
    fewest = _FEWEST_PAIRS_WHERE_TREES_EXCEL if excels else _FEWEST_PAIRS
    suits = metric in METRICS and dimensions <= _MOST_DIMENSIONS and len(x) * len(y) >= fewest
    return PointCosts(x, y, metric) if suits else None
