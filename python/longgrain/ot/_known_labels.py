"""Weights and forbidden pairs under which a labelled target takes mass only from its own class."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from longgrain import _core
from longgrain._arrays import Floats
from longgrain._blas import blas_for
from longgrain.ot._labels import FOREIGN, UNKNOWN
from longgrain.ot._point_costs import PointCosts


@dataclass(frozen=True, eq=False)
class _LabelledCosts(PointCosts):
    # The sources' classes, the targets', and how many of the first are open to an UNKNOWN target.
    labels: tuple[NDArray[np.int64], NDArray[np.int64], int]

    def solve(self, *arguments: Any) -> "_core._Solved":
        with blas_for(self.x.shape[1], self.metric):
            return _core.ot_solve_labelled(self.x, self.y, self.metric, self.labels, *arguments)


def honour_labels(
    cost: Floats | PointCosts, sources: NDArray[np.int64], targets: NDArray[np.int64]
) -> tuple[Floats | PointCosts, Floats, Floats]:
    """`cost` with the pairs that the codes rule out forbidden, and weights that allow a plan.

    A matrix is changed in place. The targets weigh the same, but for those of a class that the
    source lacks, which weigh nothing.
    """
    usable = targets != FOREIGN
    sizes = np.bincount(sources)
    needs = np.bincount(targets[targets >= 0], minlength=len(sizes))
    masses, has_surplus = _class_masses(sizes, needs, int(usable.sum()))
    if isinstance(cost, PointCosts):
        count = len(sizes)  # The classes with no surplus are renumbered to follow the others.
        codes = np.arange(count) + count * ~has_surplus
        own = np.where(targets >= 0, codes[targets.clip(0)], np.where(usable, UNKNOWN, 2 * count))
        cost = _LabelledCosts(cost.x, cost.y, cost.metric, (codes[sources], own, count))
    else:
        for code in range(len(sizes)):
            allowed = (targets == code) | ((targets == UNKNOWN) & has_surplus[code])
            cost[np.ix_(sources == code, ~allowed)] = np.inf
    return cost, (masses / sizes)[sources] / usable.sum(), usable / usable.sum()


def _class_masses(
    sizes: NDArray[np.int64], needs: NDArray[np.int64], total: int
) -> tuple[Floats, NDArray[np.bool_]]:
    """max(needs, t sizes) for the t that makes it sum to `total`, and where that is above `needs`.

    Of all the masses that cover the needs, these are the nearest to the sizes in KL divergence.
    """
    has_surplus = np.ones(len(sizes), bool)
    while has_surplus.any():
        left, sharers = total - needs[~has_surplus].sum(), sizes[has_surplus].sum()
        short = has_surplus & (sizes * left <= needs * sharers)
        if not short.any():
            return np.where(has_surplus, sizes * (left / sharers), needs), has_surplus
        has_surplus &= ~short
    return needs.astype(np.float64), has_surplus
