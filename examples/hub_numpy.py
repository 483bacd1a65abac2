"""Trains a small network on scikit-learn's digits through a parameter hub, with NumPy alone.

    python examples/hub_numpy.py                  # three workers, as threads of this process
    RANK=0 WORLD_SIZE=2 python examples/hub_numpy.py --rendezvous /shared/run7   # one of two
    torchrun --nproc-per-node 3 examples/hub_numpy.py

With a process for each worker, kill one and the rest go on. Start it again, and it catches up.
"""

import argparse
import hashlib
import math
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_digits

import longgrain as lg

Model = dict[str, NDArray[Any]]

BATCH, HIDDEN, HELD_OUT = 32, 64, 300


def new_model(random: np.random.Generator) -> Model:
    return {
        "w1": random.normal(0, 64**-0.5, (64, HIDDEN)),
        "b1": np.zeros(HIDDEN),
        "w2": random.normal(0, HIDDEN**-0.5, (HIDDEN, 10)),
        "b2": np.zeros(10),
    }


def forward(model: Model, x: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    hidden = np.maximum(x @ model["w1"] + model["b1"], 0)
    return hidden, hidden @ model["w2"] + model["b2"]


def backward(model: Model, x: NDArray[Any], y: NDArray[Any], hub: lg.hub.Client) -> None:
    """The last layer's gradients travel while the first layer's are computed."""
    hidden, scores = forward(model, x)
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    error = (odds / odds.sum(axis=1, keepdims=True) - np.eye(10)[y]) / len(y)
    hub.push("w2", hidden.T @ error)
    hub.push("b2", error.sum(axis=0))
    error = (error @ model["w2"].T) * (hidden > 0)
    hub.push("w1", x.T @ error)
    hub.push("b1", error.sum(axis=0))


def train(steps: int, **place: Any) -> None:
    pixels, labels = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(labels))
    pixels, labels = pixels[order] / 16, labels[order]
    model = new_model(np.random.default_rng(0))

    with lg.hub.Client(model, **place) as hub:
        step = hub.status().steps  # Not 0 for a worker that joins late.
        while step < steps:
            rule = lg.hub.AdamW(lr=0.01 * (1 + math.cos(math.pi * step / steps)))
            batch = np.random.default_rng([hub.rank, step]).integers(HELD_OUT, len(labels), BATCH)
            hub.begin(rule)
            backward(model, pixels[batch], labels[batch], hub)
            step = hub.step(rule).steps

    accuracy = np.mean(forward(model, pixels[:HELD_OUT])[1].argmax(axis=1) == labels[:HELD_OUT])
    digest = hashlib.sha256(b"".join(array.tobytes() for array in model.values())).hexdigest()
    sys.stdout.write(f"rank {hub.rank}: {accuracy:.1%} right, parameters {digest[:12]}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--steps", type=int, default=300)
    parser.add_argument("--rendezvous", help="a folder or a URL, where RANK is set")
    arguments = parser.parse_args()
    if "RANK" in os.environ or arguments.rendezvous:
        train(arguments.steps, rendezvous=arguments.rendezvous)
        return
    store = lg.hub.MemoryStore()
    with ThreadPoolExecutor(3) as threads:
        workers = [
            threads.submit(train, arguments.steps, rendezvous=store, rank=rank, workers=3)
            for rank in range(3)
        ]
        for worker in workers:
            worker.result()


if __name__ == "__main__":
    main()
