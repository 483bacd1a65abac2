"""Matrix factorization of generated ratings, of which one in twenty is known."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from longgrain.sgd import MatrixFactorization

USERS, ITEMS, TASTES, KNOWN, NOISE, SHOWN = 3000, 2000, 4, 0.05, 0.3, 60


def run(figure: Figure) -> dict[str, Any]:
    random = np.random.default_rng(0)
    # Tastes drift from one user or item to the next, so that the eye can check the result.
    users, items = (
        np.sin(np.arange(count)[:, None] * random.uniform(0.05, 0.3, TASTES) + np.arange(TASTES))
        for count in (USERS, ITEMS)
    )
    truth = 3 + 0.6 * users @ items.T
    known = random.random(truth.shape) < KNOWN
    ratings = np.where(known, truth + random.normal(0, NOISE, truth.shape), np.nan)

    model = MatrixFactorization(progress=True).fit(np.argwhere(known), ratings[known])
    corner = np.s_[:SHOWN, :SHOWN]
    predicted = model.predict(np.indices((SHOWN, SHOWN)).reshape(2, -1).T).reshape(SHOWN, SHOWN)
    panels = {"known ratings": ratings[corner], "predicted": predicted, "truth": truth[corner]}
    for axes, (title, values) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        axes.imshow(values, vmin=1, vmax=5, cmap="viridis")
        axes.set(title=title, xlabel="item", ylabel="user")
    return {
        "ratings": int(known.sum()),
        "noise": NOISE,
        "error_from_truth": float(np.sqrt(np.mean((predicted - truth[corner]) ** 2))),
        "status": model.summary_.status,
        "solve_seconds": model.summary_.seconds,
    }
