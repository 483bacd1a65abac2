"""Pairing two minibatches of tensors, beside SciPy and POT on the costs from `torch.cdist`."""

from functools import partial
from statistics import median

import numpy as np
import ot
import torch
from scipy.optimize import linear_sum_assignment

import longgrain as lg
from harness import print_heading, print_row, settle, timed

ROUNDS = 7


def _scipy(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    return torch.from_numpy(linear_sum_assignment(torch.cdist(x, y).square().numpy())[1])


def _pot(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    uniform = ot.unif(len(x))
    plan = ot.emd(uniform, uniform, torch.cdist(x, y).square().numpy(), numItermax=2**40)
    return torch.from_numpy(plan.argmax(axis=1))


def _ours(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    return torch.as_tensor(lg.ot.pair(x, y)[1])


def _loss_and_gradient(x: torch.Tensor, y: torch.Tensor) -> float:
    loss = lg.ot.loss(x.detach().requires_grad_(), y)
    loss.backward()
    return float(loss.detach())


def _round(points: int, dimensions: int, seed: int) -> tuple[float, ...]:
    generator = torch.Generator().manual_seed(seed)
    x = torch.randn(points, dimensions, generator=generator)
    y = torch.rand(points, dimensions, generator=generator)
    times, values = [], []
    for match in _scipy, _pot, _ours:
        settle()
        seconds, partners = timed(partial(match, x, y))
        times.append(1e3 * seconds)
        values.append(float((x.double() - y[partners]).square().sum(dim=1).mean()))
    settle()
    seconds, value = timed(partial(_loss_and_gradient, x, y))
    np.testing.assert_allclose(values, value, rtol=1e-5)
    scipy, pot, ours = times
    return *times, min(scipy, pot) / ours, 1e3 * seconds


def speed() -> None:
    print(f"Times are in ms. They and the ratios are medians over {ROUNDS} problems.\n")
    print_heading(
        "points", "dimensions", "SciPy", "POT", "`pair`", "times faster", "`loss` and `backward`"
    )
    for points in 128, 256, 1024:
        for dimensions in 2, 3072:
            rounds = [_round(points, dimensions, seed) for seed in range(ROUNDS)]
            print_row(f"{points:,}", f"{dimensions:,}", *map(median, zip(*rounds, strict=True)))
