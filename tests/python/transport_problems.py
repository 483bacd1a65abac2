"""Seeded random problems of many kinds."""

import numpy as np
from scipy.spatial.distance import cdist


def _clouds(rng, m, n, dimensions, metric, shift):
    x, y = rng.normal(size=(m, dimensions)), rng.normal(size=(n, dimensions))
    return cdist(x, y + shift, metric)


def _clusters(rng, m, n):
    centres = 30 * rng.normal(size=(5, 2))
    x, y = (centres[rng.integers(5, size=k)] + rng.normal(size=(k, 2)) for k in (m, n))
    return cdist(x, y, "sqeuclidean") / 1000


def _same_points(rng, m, n):
    x = rng.random((max(m, n), 2))
    return cdist(x[:m], x[:n], "sqeuclidean")


COSTS = {
    "uniform": lambda rng, m, n: rng.random((m, n)),
    "signed": lambda rng, m, n: rng.normal(size=(m, n)),
    "few values": lambda rng, m, n: rng.integers(3, size=(m, n)).astype(float),
    "constant": lambda rng, m, n: np.full((m, n), 0.7),
    "row plus column": lambda rng, m, n: rng.random((m, 1)) + rng.random(n),
    "product": lambda rng, m, n: np.outer(np.linspace(0, 1, m), np.linspace(0, 1, n)),
    "line": lambda rng, m, n: _clouds(rng, m, n, 1, "cityblock", 1),
    "plane": lambda rng, m, n: _clouds(rng, m, n, 2, "sqeuclidean", 3),
    "plane distance": lambda rng, m, n: _clouds(rng, m, n, 2, "euclidean", 0),
    "many dimensions": lambda rng, m, n: _clouds(rng, m, n, 40, "euclidean", 0),
    "duplicates": lambda rng, m, n: cdist(*(rng.integers(4, size=(k, 2)) for k in (m, n))),
    "clusters": _clusters,
    "same points": _same_points,
}


def _with_zeros(rng, size):
    weights = rng.random(size) * (rng.random(size) < 0.6)
    weights[rng.integers(size)] = 1
    return weights


WEIGHTS = {
    "uniform": lambda rng, size: np.ones(size),
    "random": lambda rng, size: rng.random(size) + 1e-3,
    "counts": lambda rng, size: rng.integers(1, 4, size).astype(float),
    "zeros": _with_zeros,
    "skewed": lambda rng, size: rng.lognormal(0, 3, size),
}


def random_problem(seed, m, n, costs, weights):
    rng = np.random.default_rng(seed)
    a, b = WEIGHTS[weights](rng, m), WEIGHTS[weights](rng, n)
    return COSTS[costs](rng, m, n), a / a.sum(), b / b.sum()


def feasible_mask(seed, a, b, density):
    """Random allowed pairs, among which are those of one feasible plan."""
    rng = np.random.default_rng(seed)
    rows, columns = rng.permutation(len(a)), rng.permutation(len(b))
    row_end, column_end = np.cumsum(a[rows]), np.cumsum(b[columns])
    overlap = np.minimum.outer(row_end, column_end) - np.maximum.outer(
        row_end - a[rows], column_end - b[columns]
    )
    allowed = rng.random((len(a), len(b))) < density
    allowed[np.ix_(rows, columns)] |= overlap > -1e-12
    return allowed
