"""Extending a map that is known only at the points of a fit."""

import numpy as np

from longgrain._arrays import Floats
from longgrain.ot._distances import blocks, fast_distances


def map_new_points(points: Floats, fitted: Floats, mapped: Floats) -> Floats:
    """Moves each point as its nearest fitted point moved (Ferradans et al., 2014).

    All three hold one point a row, and `fitted[k]` went to `mapped[k]`. A fitted point that went
    nowhere, because it had no mass, has NaN in `mapped` and is passed over.
    """
    points, fitted, mapped = (np.asarray(array, np.float64) for array in (points, fitted, mapped))
    moved = ~np.isnan(mapped).any(axis=1)
    if not moved.all():
        fitted, mapped = fitted[moved], mapped[moved]
    nearest = np.empty(len(points), np.intp)
    for rows in blocks(len(points), 2**22 // len(fitted)):
        nearest[rows] = fast_distances(points[rows], fitted, "sqeuclidean").argmin(axis=1)
    # In this order a fitted point lands exactly where it was mapped.
    shifted: Floats = mapped[nearest] + (points - fitted[nearest])
    return shifted
