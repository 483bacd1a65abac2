"""Trains one task with DDP and then with Gossip or Hub, and draws the two, for the examples."""

import argparse
import contextlib
import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
import torch.distributed as dist
from matplotlib.figure import Figure

import longgrain as lg

Batch = tuple[torch.Tensor, torch.Tensor]

METHODS = "DDP", "Gossip"


@dataclass(frozen=True)
class Task:
    make_model: Callable[[], torch.nn.Module]
    draw_batch: Callable[[torch.Generator], Batch]
    validation: Batch


@dataclass
class Curve:
    steps: list[int] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)  # Of training, without the validation.
    losses: list[float] = field(default_factory=list)

    def reach(self, loss: float) -> tuple[float, float]:
        """The steps and seconds at which it first came down to `loss`, between two measurements."""
        end = next(at for at, own in enumerate(self.losses) if own <= loss) + 1
        around = slice(max(end - 2, 0), end)
        rising = [-own for own in self.losses[around]]
        steps, seconds = (np.interp(-loss, rising, x[around]) for x in (self.steps, self.seconds))
        return float(steps), float(seconds)


def train(
    task: Task,
    method: str,
    *,
    steps: int,
    lr: float,
    seed: int = 0,
    topology: str = "auto",
    points: int = 10,
) -> Curve:
    """Both methods start from the same weights, and see the same batches."""
    torch.manual_seed(seed)
    model = network = task.make_model().to(device())
    optimizer = torch.optim.AdamW(model.parameters(), lr=lr)
    if method == "DDP":
        network = torch.nn.parallel.DistributedDataParallel(model)
    elif method == "Hub":
        optimizer = lg.train.Hub(model, optimizer, max_grad_norm=1.0)
    else:
        optimizer = lg.train.Gossip(model, optimizer, topology=topology)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min(10 * (step + 1), (steps - step) / 0.9) / steps
    )
    random = torch.Generator().manual_seed(seed * dist.get_world_size() + dist.get_rank())
    curve, seconds, start = Curve(), 0.0, time.perf_counter()
    for step in range(1, steps + 1):
        optimizer.zero_grad()
        cross_entropy(network, task.draw_batch(random)).backward()
        if method != "Hub":
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        if step * points // steps > (step - 1) * points // steps:
            dist.barrier()
            seconds += time.perf_counter() - start
            with optimizer.averaged() if method != "DDP" else contextlib.nullcontext():
                curve.losses.append(validate(model, task.validation))
            curve.steps.append(step)
            curve.seconds.append(seconds)
            start = time.perf_counter()
    if method == "Hub":
        optimizer.close()
    return curve


def cross_entropy(model: torch.nn.Module, batch: Batch) -> torch.Tensor:
    inputs, targets = (part.to(device()) for part in batch)
    return torch.nn.functional.cross_entropy(model(inputs).flatten(0, -2), targets.flatten())


def validate(model: torch.nn.Module, validation: Batch) -> float:
    """Each rank takes a share."""
    inputs, targets = (part[dist.get_rank() :: dist.get_world_size()] for part in validation)
    total = torch.zeros((), device=device())
    model.eval()
    with torch.no_grad():
        for start in range(0, len(inputs), 256):
            batch = inputs[start : start + 256], targets[start : start + 256]
            total += cross_entropy(model, batch) * len(batch[0])
    model.train()
    dist.all_reduce(total)
    return float(total) / len(validation[0])


def device() -> torch.device:
    return torch.device("cuda" if dist.get_backend() == "nccl" else "cpu")


def make_parser(description: str | None, *, steps: int, lr: float) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("picture", type=Path, help="where to draw the curves")
    parser.add_argument("--steps", type=int, default=steps)
    parser.add_argument("--lr", type=float, default=lr)
    parser.add_argument("--hub", action="store_true", help="use Hub in place of Gossip")
    parser.add_argument("--topology", default="auto", help="for Gossip")
    parser.add_argument("--cuda", action="store_true", help="one GPU for each rank, with NCCL")
    return parser


def compare(task: Task, title: str, options: argparse.Namespace) -> None:
    if "RANK" not in os.environ:
        raise SystemExit("start this with torchrun, as in: torchrun --nproc-per-node 4 SCRIPT ...")
    if options.cuda:
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    dist.init_process_group("nccl" if options.cuda else "gloo")
    curves = {
        method: train(task, method, steps=options.steps, lr=options.lr, topology=options.topology)
        for method in (("DDP", "Hub") if options.hub else METHODS)
    }
    if dist.get_rank() == 0:
        for method, curve in curves.items():
            print(f"{method}: validation loss {curve.losses[-1]:.3f} in {curve.seconds[-1]:.1f} s")
        draw(curves, f"{title}, {dist.get_world_size()} workers").savefig(options.picture, dpi=120)
    dist.destroy_process_group()


def draw(curves: dict[str, Curve], title: str) -> Figure:
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    by_step, by_time = figure.subplots(1, 2, sharey=True)
    for method, curve in curves.items():
        by_step.plot(curve.steps, curve.losses, marker=".", label=method)
        by_time.plot(curve.seconds, curve.losses, marker=".")
    by_step.set(xlabel="steps", ylabel="validation loss", xlim=(0, None))
    by_time.set(xlabel="seconds of training", xlim=(0, None))
    by_step.legend(frameon=False)
    for axes in (by_step, by_time):
        axes.grid(alpha=0.3)
    figure.suptitle(title)
    return figure
