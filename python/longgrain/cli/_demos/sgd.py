"""Logistic regression with an L1 penalty, on sparse rows with a few planted weights."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy.sparse import csr_array

from longgrain.sgd import LogisticRegression

ROWS, HELD_OUT, FEATURES, IN_A_ROW, PLANTED = 220_000, 20_000, 20_000, 40, 1000


def run(figure: Figure) -> dict[str, Any]:
    random = np.random.default_rng(0)
    places = np.arange(ROWS).repeat(IN_A_ROW), random.integers(FEATURES, size=ROWS * IN_A_ROW)
    x = csr_array((random.normal(size=ROWS * IN_A_ROW), places), shape=(ROWS, FEATURES))
    truth = np.zeros(FEATURES)
    truth[:PLANTED] = random.uniform(1, 4, PLANTED) * random.choice([-1, 1], PLANTED)
    y = x @ truth > random.logistic(size=ROWS)

    model = LogisticRegression(C=0.05, l1_ratio=1.0, progress=True)
    model.fit(x[HELD_OUT:], y[HELD_OUT:])
    weights = model.coef_[0]
    left, right = figure.subplots(1, 2)
    left.scatter(truth, weights, s=4, linewidths=0)
    left.set(title="Each feature's weight", xlabel="planted", ylabel="fitted")
    _, seconds, objectives = np.array(model.history_).T
    right.semilogy(seconds, objectives - (model.objective_ - model.gap_), marker=".")
    right.set(title="Objective above the proven bound", xlabel="seconds")
    return {
        "rows": ROWS - HELD_OUT,
        "planted_weights_found": np.count_nonzero(weights[:PLANTED]) / PLANTED,
        "others_kept": np.count_nonzero(weights[PLANTED:]) / (FEATURES - PLANTED),
        "held_out_accuracy": float(model.score(x[:HELD_OUT], y[:HELD_OUT])),
        "status": model.summary_.status,
        "solve_seconds": model.summary_.seconds,
    }
