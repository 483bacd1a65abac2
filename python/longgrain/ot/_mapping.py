"""Extending a map that is known only at the points of a fit."""

import numpy as np
from numpy.typing import NDArray

from longgrain._arrays import Floats
from longgrain.ot._distances import blocks, fast_distances, require_fit

_TREE_DIMENSIONS = 10  # With more, a tree visits most of the points.
_TREE_POINTS = 256  # With fewer to look up, it does not pay for its building.


def map_new_points(points: Floats, fitted: Floats, mapped: Floats) -> Floats:
    """Moves each point as its nearest fitted point moved (Ferradans et al., 2014).

    All three hold one point a row, and `fitted[k]` went to `mapped[k]`. A fitted point that went
    nowhere, because it had no mass, has NaN in `mapped` and is passed over.
    """
    points, fitted, mapped = (np.asarray(array, np.float64) for array in (points, fitted, mapped))
    moved = ~np.isnan(mapped).any(axis=1)
    if not moved.all():
        fitted, mapped = fitted[moved], mapped[moved]
    nearest = _nearest(points, fitted)
    # In this order a fitted point lands exactly where it was mapped.
    shifted: Floats = mapped[nearest] + (points - fitted[nearest])
    return shifted


def _nearest(points: Floats, fitted: Floats) -> NDArray[np.intp]:
    nearest = np.empty(len(points), np.intp)
    if fitted.shape[1] > _TREE_DIMENSIONS or min(len(points), len(fitted)) < _TREE_POINTS:
        for rows in blocks(len(points), 2**22 // len(fitted)):
            nearest[rows] = fast_distances(points[rows], fitted, "sqeuclidean").argmin(axis=1)
        return nearest
    from scipy.spatial import KDTree

    distinct, first = np.unique(fitted, axis=0, return_index=True)  # The first of equals wins.
    tree = KDTree(distinct)
    for rows in blocks(len(points), 2**12):
        distances, found = tree.query(points[rows])
        require_fit(distances)
        nearest[rows] = first[found]
    return nearest
