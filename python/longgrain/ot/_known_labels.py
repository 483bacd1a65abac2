"""Weights and forbidden pairs under which a labelled target takes mass only from its own class."""

import numpy as np
from numpy.typing import NDArray

from longgrain._arrays import Floats
from longgrain.ot._labels import FOREIGN, UNKNOWN


def honour_labels(
    cost: Floats, sources: NDArray[np.int64], targets: NDArray[np.int64]
) -> tuple[Floats, Floats]:
    """Forbids in `cost` the pairs that the codes rule out, and gives weights that allow a plan.

    The targets weigh the same, but for those of a class that the source lacks, which weigh nothing.
    """
    usable = targets != FOREIGN
    sizes = np.bincount(sources)
    needs = np.bincount(targets[targets >= 0], minlength=len(sizes))
    masses, has_surplus = _class_masses(sizes, needs, int(usable.sum()))
    for code in range(len(sizes)):
        allowed = (targets == code) | ((targets == UNKNOWN) & has_surplus[code])
        cost[np.ix_(sources == code, ~allowed)] = np.inf
    return (masses / sizes)[sources] / usable.sum(), usable / usable.sum()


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
