"""Costs that are given by points, and whether a solve should form their matrix."""

from dataclasses import dataclass
from typing import Any

from longgrain._arrays import Floats
from longgrain.ot._distances import METRICS
from longgrain.ot._regularisers import terms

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
    kinds = {kind for kind, *_ in terms(options.get("reg"))}
    if options.get("method") == "drot-dense" or not kinds <= {"quadratic", "group_lasso"}:
        return None
    dimensions = x.shape[1]
    excels = metric in ("sqeuclidean", "cosine") and dimensions <= 3
    fewest = _FEWEST_PAIRS_WHERE_TREES_EXCEL if excels else _FEWEST_PAIRS
    suits = metric in METRICS and dimensions <= _MOST_DIMENSIONS and len(x) * len(y) >= fewest
    return PointCosts(x, y, metric) if suits else None
