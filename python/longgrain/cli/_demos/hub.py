"""Three workers, as threads, train through the hub. One leaves, and then joins again."""

import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy.special import softmax

from longgrain.cli._demos.digits import training_and_held_out
from longgrain.hub import AdamW, Client, MemoryStore

WORKERS, PHASE, BATCH = 3, 100, 16


class _Job:
    def __init__(self) -> None:
        self.training, self.held_out = training_and_held_out()
        self.store = MemoryStore()
        self.time_to_return = threading.Event()
        self.last_step = 200 * PHASE  # Until the third worker is back.
        self.accuracy: list[dict[int, float]] = [{} for _ in range(WORKERS)]

    def work(self, rank: int) -> Any:
        if rank == WORKERS - 1:
            self._train(rank, PHASE)
            self.time_to_return.wait(30)
        return self._train(rank, None)

    def _train(self, rank: int, leave_at: int | None) -> Any:
        (x, y), (x_test, y_test) = self.training, self.held_out
        weights = np.zeros((64, 10))
        with Client([weights], rendezvous=self.store, rank=rank, workers=WORKERS) as hub:
            step = hub.status().steps
            if hub.joined_late:
                self.last_step = step + PHASE
            while step < (leave_at or self.last_step):
                batch = np.random.default_rng([rank, step]).integers(len(y), size=BATCH)
                error = softmax(x[batch] @ weights, axis=1) - np.eye(10)[y[batch]]
                step = hub.step(AdamW(lr=0.002), [x[batch].T @ error / BATCH]).steps
                self.accuracy[rank][step] = np.mean((x_test @ weights).argmax(axis=1) == y_test)
                if step == 2 * PHASE:
                    self.time_to_return.set()
        return weights


def run(figure: Figure) -> dict[str, Any]:
    job = _Job()
    with ThreadPoolExecutor(WORKERS) as threads:
        models = list(threads.map(job.work, range(WORKERS)))
    steps = range(1, job.last_step + 1)
    for rank, axes in enumerate(figure.subplots(1, WORKERS, sharex=True, sharey=True)):
        axes.plot(steps, [job.accuracy[rank].get(step, np.nan) for step in steps], c=f"C{rank}")
        title = f"worker {rank}" + ", which leaves and returns" * (rank == WORKERS - 1)
        axes.set(title=title, xlabel="step", ylabel="" if rank else "held-out accuracy")
    return {
        "steps": job.last_step,
        "steps_missed": job.last_step - len(job.accuracy[-1]),
        "accuracy": float(job.accuracy[0][job.last_step]),
        "largest_difference": float(np.ptp(models, axis=0).max()),
    }
