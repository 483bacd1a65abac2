"""CONCORD on samples of variables that depend only on their neighbours in a lattice."""

from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from longgrain.concord import Concord

SIDE, SAMPLES = 14, 2000


def run(figure: Figure) -> dict[str, Any]:
    places = np.indices((SIDE, SIDE)).reshape(2, -1).T
    planted = abs(places[:, None] - places).sum(axis=2) == 1
    covariance = np.linalg.inv(np.eye(SIDE**2) - 0.255 * planted)
    x = np.random.default_rng(0).multivariate_normal(np.zeros(SIDE**2), covariance, SAMPLES)

    model = Concord(l1=0.22, progress=True).fit(x)
    found = np.triu(model.omega_.toarray() != 0, 1)
    strength = np.triu(np.abs(np.atleast_2d(np.corrcoef(x.T))), 1)
    strongest = strength >= np.sort(strength, axis=None)[-found.sum()]
    panels = {"the true graph": np.triu(planted), "as many strongest correlations": strongest}
    panels["CONCORD"] = found
    for axes, (title, edges) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        colours = np.where(planted[edges], "0.2", "#d6604d").tolist()
        axes.add_collection(LineCollection(list(places[np.argwhere(edges)]), colors=colours))
        axes.scatter(places[:, 0], places[:, 1], s=8, c="0.2")
        axes.set(title=title, aspect="equal")
        axes.set_axis_off()
    return {
        "true_edges": int(np.triu(planted).sum()),
        "found": int((found & planted).sum()),
        "false": int((found & ~planted).sum()),
        "false_by_correlation": int((strongest & ~planted).sum()),
        "status": model.summary_.status,
        "solve_seconds": model.summary_.seconds,
    }
