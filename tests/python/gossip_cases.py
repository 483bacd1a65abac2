"""Small training runs, and the serial simulation of the recurrence that they must match."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import nn

import longgrain as lg
from longgrain import _core

ROUNDED = {"dtype": torch.float32, "options": {"wire_dtype": torch.bfloat16}, "tolerance": 0.01}


def mlp():
    return nn.Sequential(nn.Linear(6, 9), nn.Tanh(), nn.Linear(9, 6))


def sgd(model):
    return torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9, weight_decay=0.1)


def adamw(model):
    return torch.optim.AdamW(model.parameters(), lr=0.02, weight_decay=0.3)


def optimizer_named(name, **options):
    kind = lg.train.AccumAdamW if name == "AccumAdamW" else getattr(torch.optim, name)
    return lambda model: kind(model.parameters(), **{"lr": 0.02} | options)


def wide():
    """Its middle layer is cut over several buckets."""
    return nn.Sequential(nn.Linear(6, 520), nn.Linear(520, 521), nn.Linear(521, 6))


def frozen_at_first(model):
    model[2].requires_grad_(False)
    return adamw(model)


def loss_of(model, rank, step):
    like = next(model.parameters())
    random = torch.Generator().manual_seed(1000 * rank + step)
    x, y = torch.randn(2, 5, 6, generator=random).to(like)
    return (model(x) - y).square().mean()


def plain_step(model, optimizer, rank, step, kept):
    optimizer.zero_grad()
    loss_of(model, rank, step).backward()
    optimizer.step()


@dataclass
class Case:
    """`step` is the body of the user's loop. It may keep a scheduler or the like in `kept`."""

    model: Callable = mlp
    optimizer: Callable = sgd
    step: Callable = plain_step
    topology: object = "ring"
    dtype: torch.dtype = torch.float64
    steps: int = 7
    options: dict = field(default_factory=dict)
    tolerance: float = 1e-11
    device: str = "cpu"

    def build(self, seed):
        torch.manual_seed(seed)
        model = self.model().to(self.device, self.dtype)
        return model, self.optimizer(model)

    def start(self, rank):
        """Each rank has other weights, until Gossip gives it those of rank 0."""
        model, optimizer = self.build(rank)
        return model, lg.train.Gossip(model, optimizer, topology=self.topology, **self.options)

    def train(self, rank):
        model, optimizer = self.start(rank)
        kept = {}
        for step in range(self.steps):
            self.step(model, optimizer, rank, step, kept)
        return flat(model)

    def simulate(self, nodes, batches=None):
        """x_i <- sum_j W_ij x_j, then torch's own update from the gradient at the unmixed x_i."""
        first, _ = self.build(0)
        models = [copy.deepcopy(first) for _ in nodes]
        optimizers = [self.optimizer(model) for model in models]
        kept = [{} for _ in nodes]
        shifts = {}
        for model, optimizer in zip(models, optimizers, strict=True):
            optimizer.register_step_pre_hook(lambda *_, model=model: _add(model, shifts))
        for step in range(self.steps):
            stacked = torch.stack([flat(model) for model in models])
            mixed = torch.from_numpy(self.matrix(step, nodes)) @ stacked
            shifts.update(zip(models, mixed - stacked, strict=True))
            for rank, model in enumerate(models):
                if batches is None or step < batches[rank]:
                    self.step(model, optimizers[rank], rank, step, kept[rank])
                _add(model, shifts)  # If the update was skipped.
        return [flat(model) for model in models]

    def matrix(self, step, nodes):
        if isinstance(self.topology, str):
            return _core.Topology(self.topology, nodes).matrix(step)
        return np.asarray(self.topology[step % len(self.topology)])


def flat(model):
    return torch.cat([p.detach().double().reshape(-1) for p in model.parameters()]).cpu()


def _add(model, shifts):
    if (shift := shifts.pop(model, None)) is not None:
        sizes = [p.numel() for p in model.parameters()]
        for parameter, part in zip(model.parameters(), shift.split(sizes), strict=True):
            parameter.data.add_(part.view(parameter.shape))
