"""Places for a graph's nodes, such that distances on the page follow those along its edges."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, shortest_path

from longgrain._arrays import Floats

_SWEEPS = 80
_GAP = 0.9  # Between components, in lengths of an edge.


def lay_out(ends: Any, strengths: Floats, nodes: int, aspect: float) -> Floats:
    """`ends` has two nodes for each edge. A strong edge is drawn shorter than a weak one."""
    lengths = 1.3 - 0.6 * np.sqrt(strengths / strengths.max())
    graph = csr_array((lengths, ends.T.astype(np.int32)), shape=(nodes, nodes))
    count, component = connected_components(graph, directed=False)
    distances = shortest_path(graph, directed=False) ** 0.8  # Long chains curl, to save room.
    groups = [np.flatnonzero(component == each) for each in range(count)]
    parts = [_component(distances[np.ix_(group, group)]) for group in groups]
    places = np.empty((nodes, 2))
    for group, part, corner in zip(groups, parts, _shelve(parts, aspect), strict=True):
        places[group] = part + corner
    return places


def _component(distances: Floats) -> Floats:
    """Stress majorisation from classical scaling, then turned to lie flat."""
    count = len(distances)
    squares = distances**2
    centred = squares - squares.mean(axis=0) - squares.mean(axis=1)[:, None] + squares.mean()
    values, vectors = np.linalg.eigh(-centred / 2)
    places = vectors[:, -2:] * np.sqrt(values[-2:].clip(0))
    places += 0.05 * np.random.default_rng(0).normal(size=places.shape)  # Twins must part.
    weights = np.divide(1, squares, out=np.zeros_like(squares), where=squares > 0)
    solve = np.linalg.inv(np.diag(weights.sum(axis=1)) - weights + 1 / count)
    for _ in range(_SWEEPS if count > 2 else 1):
        apart = np.hypot(*(places.T[:, :, None] - places.T[:, None, :]))
        pulls = weights * distances / apart.clip(1e-9)
        places = solve @ (pulls.sum(axis=1)[:, None] * places - pulls @ places)
    places = places @ np.linalg.eigh(places.T @ places)[1][:, ::-1]
    flat: Floats = places - places.min(axis=0)
    return flat


def _shelve(parts: list[Floats], aspect: float) -> Floats:
    """Each part's corner. The tallest go first, each to the highest place where it fits."""
    cell = _GAP / 3
    sizes = np.ceil(np.array([part.max(axis=0) + _GAP for part in parts]) / cell).astype(int)
    skyline = np.zeros(max(sizes[:, 0].max(), round(np.sqrt(sizes.prod(axis=1).sum() * aspect))))
    corners = np.empty((len(parts), 2))
    for at in np.argsort(-sizes[:, 1], kind="stable"):
        width, height = sizes[at]
        depths = np.lib.stride_tricks.sliding_window_view(skyline, width).max(axis=1)
        left = int(depths.argmin())
        skyline[left : left + width] = depths[left] + height
        corners[at] = left, -depths[left] - height
    return corners * cell
