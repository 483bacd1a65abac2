"""Four processes each see only some of the digits, and learn the rest from their peers."""

import importlib.util
import multiprocessing
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from longgrain.cli._demos.digits import training_and_held_out

WORKERS, STEPS, BATCH = 4, 300, 32


def run(figure: Figure) -> dict[str, Any]:
    if importlib.util.find_spec("torch") is None:
        raise RuntimeError("this demo needs PyTorch; pip install 'longgrain[torch]'")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as launcher:
        curves = np.array(launcher.submit(_launch).result())
    for way, axes in enumerate(figure.subplots(1, 2, sharey=True)):
        for rank in range(WORKERS):
            digits = ", ".join(map(str, range(rank, 10, WORKERS)))
            axes.plot(curves[rank, way], label=f"the worker with {digits}")
        title = ("Each alone", "With gossip, one peer a step")[way]
        axes.set(title=title, xlabel="step", ylabel="held-out accuracy on all digits", ylim=(0, 1))
    axes.legend()
    alone, together = curves[:, :, -1].mean(axis=0).tolist()
    return {"workers": WORKERS, "accuracy_alone": alone, "accuracy_with_gossip": together}


def _launch() -> list[list[list[float]]]:
    """Importing PyTorch takes longer than the training, so a fresh process does it for all four."""
    importlib.import_module("torch._dynamo")  # As any optimizer would.
    start = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(WORKERS, start) as pool:
        return list(pool.map(_train, range(WORKERS), [Path(folder)] * WORKERS))


def _train(rank: int, folder: Path) -> list[list[float]]:
    import torch
    import torch.distributed as dist

    from longgrain.train import Gossip

    torch.set_num_threads(1)
    os.environ["GLOO_SOCKET_IFNAME"] = "lo" if sys.platform == "linux" else "lo0"
    dist.init_process_group("gloo", (folder / "store").as_uri(), rank=rank, world_size=WORKERS)
    (x, y), (x_test, y_test) = (map(torch.as_tensor, part) for part in training_and_held_out())
    own = torch.nonzero(y % WORKERS == rank)[:, 0]
    curves: list[list[float]] = [[], []]
    for gossips, curve in enumerate(curves):
        torch.manual_seed(rank)
        model = torch.nn.Linear(64, 10)
        optimizer: Any = torch.optim.SGD(model.parameters(), lr=0.3)
        if gossips:
            optimizer = Gossip(model, optimizer, topology="exponential")
        for _ in range(STEPS):
            batch = own[torch.randint(len(own), (BATCH,))]
            optimizer.zero_grad()
            torch.autograd.backward(torch.nn.functional.cross_entropy(model(x[batch]), y[batch]))
            optimizer.step()
            curve.append(float((model(x_test).argmax(dim=1) == y_test).float().mean()))
    dist.barrier()
    dist.destroy_process_group()
    return curves
