"""Trains three small generators of the two moons, and draws how each moves its noise.

Two are flows, trained on noise and data paired at random or by `lg.ot.pair`. Optimal pairs do not
cross, so that flow is nearly straight, and one Euler step is enough to sample it. The third network
maps noise to data directly, and is trained with `lg.ot.loss`.
"""

import argparse
from collections.abc import Callable

import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import longgrain as lg

BATCH = 256


def moons(count: int) -> torch.Tensor:
    angle, side = torch.pi * torch.rand(count), 2 * torch.randint(2, (count, 1)) - 1
    arc = torch.stack([angle.cos() - 0.5, angle.sin() - 0.25], dim=1)
    return 2 * side * arc + 0.1 * torch.randn(count, 2)


def random_flow_loss(net: torch.nn.Module, noise: torch.Tensor, data: torch.Tensor) -> torch.Tensor:
    time = torch.rand(len(noise), 1)
    return (velocity(net, noise.lerp(data, time), time) - (data - noise)).square().mean()


def paired_flow_loss(net: torch.nn.Module, noise: torch.Tensor, data: torch.Tensor) -> torch.Tensor:
    i, j = lg.ot.pair(noise, data)
    return random_flow_loss(net, noise[i], data[j])


def transport_loss(net: torch.nn.Module, noise: torch.Tensor, data: torch.Tensor) -> torch.Tensor:
    return lg.ot.loss(paths(net, noise, steps=1)[-1], data)


def velocity(net: torch.nn.Module, points: torch.Tensor, time: torch.Tensor) -> torch.Tensor:
    return net(torch.cat([points, time], dim=1))


def paths(net: torch.nn.Module, noise: torch.Tensor, steps: int) -> torch.Tensor:
    """The points before and after each Euler step."""
    points = [noise]
    for step in range(steps):
        time = torch.full((len(noise), 1), step / steps)
        points.append(points[-1] + velocity(net, points[-1], time) / steps)
    return torch.stack(points)


def train(loss: Callable[..., torch.Tensor], steps: int) -> torch.nn.Module:
    torch.manual_seed(0)
    layers = [torch.nn.Linear(3, 96)]
    for width in (96, 96, 2):
        layers += [torch.nn.SiLU(), torch.nn.Linear(96, width)]
    net = torch.nn.Sequential(*layers)
    optimizer = torch.optim.Adam(net.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1e-2, total_steps=steps)
    for _ in range(steps):
        optimizer.zero_grad()
        loss(net, torch.randn(BATCH, 2), moons(BATCH)).backward()
        optimizer.step()
        schedule.step()
    return net.requires_grad_(False)


def draw(axes: Axes, name: str, trail: torch.Tensor, data: torch.Tensor) -> None:
    samples = trail[-1]
    title = f"{name}: squared W2 of {lg.ot.loss(samples, data):.3f}"
    print(title)
    axes.scatter(data[:, 0], data[:, 1], s=3, color="0.8")
    axes.plot(trail[:, :100, 0], trail[:, :100, 1], color="#d95f02", linewidth=0.6)
    axes.scatter(samples[:, 0], samples[:, 1], s=2, color="#1f77b4")
    axes.set(title=title, xlim=(-3.6, 3.6), ylim=(-2.6, 2.6), aspect=1, xticks=[], yticks=[])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", help="the file to draw to")
    parser.add_argument("--steps", type=int, default=3000, help="training steps of each network")
    arguments = parser.parse_args()
    torch.set_num_threads(1)  # The networks are too small to share out.

    random_flow, paired_flow, generator = (
        train(loss, arguments.steps)
        for loss in (random_flow_loss, paired_flow_loss, transport_loss)
    )
    noise, data = torch.randn(2000, 2), moons(2000)
    figure = Figure(figsize=(14, 7.4), dpi=120, layout="constrained")
    panels = figure.subplots(2, 3)
    for row, steps in zip(panels, (32, 1), strict=True):
        draw(row[0], f"{steps}-step flow, random pairs", paths(random_flow, noise, steps), data)
        draw(row[1], f"{steps}-step flow, lg.ot.pair", paths(paired_flow, noise, steps), data)
    draw(panels[0, 2], "more of the data", moons(2000)[None], data)
    draw(panels[1, 2], "generator, lg.ot.loss", paths(generator, noise, 1), data)
    figure.suptitle("Samples (blue), some of their paths from noise (orange), and the data (grey)")
    figure.savefig(arguments.picture)


if __name__ == "__main__":
    main()
