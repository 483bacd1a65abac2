"""One host of the gossip benchmark. It runs each trial it is given, and prints a line of JSON."""

import gc
import json
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import torch.distributed as dist

import longgrain as lg
from gossip import COMPUTE, LAYERS, MARK, WIDTH

BATCH = 2


class Pacer:
    """Stands in for a GPU: it sleeps for what is left of a layer's time after the arithmetic.

    What happens between layers, such as a peer's hooks, is on top of that time.
    """

    def __init__(self) -> None:
        self.compute = COMPUTE
        self._overrun = 0.0

    def fill(self, start: float, share: float) -> None:
        end = start + share * self.compute / LAYERS - self._overrun
        time.sleep(max(0.0, end - time.perf_counter()))
        self._overrun = time.perf_counter() - end


class PacedLayer(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, x: torch.Tensor, weight: torch.Tensor, pacer: Pacer) -> torch.Tensor:
        start = time.perf_counter()
        context.save_for_backward(x, weight)
        context.pacer = pacer
        y = x + x @ weight
        pacer.fill(start, 1 / 3)
        return y

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, None]:
        start = time.perf_counter()
        x, weight = context.saved_tensors
        gradients = gradient + gradient @ weight.T, x.T @ gradient, None
        context.pacer.fill(start, 2 / 3)
        return gradients


class Model(torch.nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.weights = torch.nn.ParameterList(torch.zeros(WIDTH, WIDTH) for _ in range(LAYERS))
        self.pacer = Pacer()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        for weight in self.weights:
            x = PacedLayer.apply(x, weight, self.pacer)
        return x


def loss_on(model: Callable[[torch.Tensor], torch.Tensor], ranks: list[int]) -> torch.Tensor:
    """Each rank has a few pairs of its own to learn by heart. The untrained loss is about 1."""
    generators = [torch.Generator().manual_seed(rank) for rank in ranks]
    x, shift = torch.cat([torch.randn(2, BATCH, WIDTH, generator=g) for g in generators], dim=1)
    return (model(x) - x - shift).square().mean()


def make_sgd(parameters: Any) -> torch.optim.Optimizer:
    return torch.optim.SGD(parameters, lr=0.02, momentum=0.5, fused=True)


@dataclass
class Trainer:
    forward: Callable[[torch.Tensor], torch.Tensor]
    optimizer: Any  # None if the backward pass updates.


def make_trainer(model: Model, side: str, setting: Any) -> Trainer:
    if side == "DDP":
        wrapped = torch.nn.parallel.DistributedDataParallel(
            model, bucket_cap_mb=setting, gradient_as_bucket_view=True
        )
        return Trainer(wrapped, make_sgd(model.parameters()))
    if side == "decent-dp":
        from decent_dp.ddp import DecentralizedDataParallel

        wrapped = DecentralizedDataParallel(
            model,
            lambda named: make_sgd([parameter for _, parameter in named]),
            topology="one-peer-exp",
            bucket_size_in_mb=setting,
        )
        return Trainer(wrapped, None)
    return Trainer(model, lg.train.Gossip(model, make_sgd(model.parameters()), topology=setting))


def run_trial(side: str, setting: Any, warm_up: int, computes: list[list[float]]) -> dict[str, Any]:
    rank, model = dist.get_rank(), Model()
    trainer = make_trainer(model, side, setting)
    ends, updates = [], []
    for compute in computes[rank]:
        model.pacer.compute = compute
        loss_on(trainer.forward, [rank]).backward()
        start = time.monotonic()  # All the hosts share this clock.
        if trainer.optimizer:
            trainer.optimizer.step()
            trainer.optimizer.zero_grad()
        ends.append(time.monotonic())
        updates.append(ends[-1] - start)

    report: dict[str, Any] = {"start": ends[warm_up - 1], "end": ends[-1]}
    report["update"] = sum(updates) / len(updates)
    if side == "Gossip":
        stats = trainer.optimizer.stats()
        report["topology"] = stats.topology
        report["update"] -= stats.wait_seconds / len(updates)
    dist.barrier()
    # This rank's own weights, on the data that it never saw.
    model.pacer.compute = 0
    with torch.no_grad():
        others = [other for other in range(dist.get_world_size()) if other != rank]
        report["loss"] = loss_on(model, others).item()
    # Nothing may be in flight when the next trial starts.
    if side == "Gossip":
        with trainer.optimizer.averaged():
            pass
    elif side == "decent-dp":
        trainer.forward.global_avg(will_revert=False)  # type: ignore[attr-defined]
    return report


def main() -> None:
    dist.init_process_group("gloo")
    for trial in json.loads(sys.argv[1]):
        print(f"{MARK}{json.dumps(run_trial(**trial))}")
        gc.collect()
    dist.barrier()
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
