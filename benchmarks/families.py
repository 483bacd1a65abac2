"""The six families of transport problems, with costs scaled to [0, 1]."""

from collections.abc import Callable
from functools import cache
from math import isqrt
from typing import Any, TypeAlias

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image
from scipy.spatial.distance import cdist
from sklearn.datasets import load_sample_images

Floats: TypeAlias = NDArray[np.float64]
Problem: TypeAlias = tuple[Floats, Floats, Floats]


@cache
def photographs() -> list[NDArray[np.uint8]]:
    return list(load_sample_images().images)


def _far_gaussians(rng: Generator, n: int) -> Problem:
    x = rng.normal(size=(n, 2))
    y = rng.multivariate_normal([4, 4], [[1, -0.8], [-0.8, 1]], n)
    return cdist(x, y, "sqeuclidean"), np.ones(n), np.ones(n)


def _wide_gaussians(rng: Generator, n: int) -> Problem:
    x, y = rng.normal(size=(n, 128)), rng.normal(0.5, size=(n, 128))
    cost = x @ (-2 * y.T)
    cost += (x**2).sum(axis=1)[:, None]
    cost += (y**2).sum(axis=1)
    return cost, np.ones(n), np.ones(n)


def _pixel_colours(rng: Generator, n: int) -> Problem:
    x, y = (rng.choice(photo.reshape(-1, 3), n, replace=False) / 255 for photo in photographs())
    return cdist(x, y, "sqeuclidean"), np.ones(n), np.ones(n)


def _random_costs(rng: Generator, n: int) -> Problem:
    return rng.random((n, n)), rng.random(n), rng.random(n)


def _photographs_as_masses(rng: Generator, n: int) -> Problem:
    side = isqrt(n)

    def masses(photo: NDArray[Any]) -> Floats:
        height, width = photo.shape[:2]
        left = int(rng.integers(width - height))  # Each seed takes another square of it.
        grey = Image.fromarray(photo[:, left : left + height]).convert("L").resize((side, side))
        return np.asarray(grey, dtype=np.float64).ravel() + 1

    pixels = np.indices((side, side)).reshape(2, -1).T
    a, b = map(masses, photographs())
    return cdist(pixels, pixels, "sqeuclidean"), a, b


def _square_to_gaussian(rng: Generator, n: int) -> Problem:
    return cdist(rng.random((n, 2)), rng.normal(size=(n, 2))), rng.random(n), rng.random(n)


FAMILIES: dict[str, Callable[[Generator, int], Problem]] = {
    "far 2-D Gaussians": _far_gaussians,
    "128-D Gaussians": _wide_gaussians,
    "pixel colours": _pixel_colours,
    "random costs": _random_costs,
    "photographs as masses": _photographs_as_masses,
    "square to Gaussian": _square_to_gaussian,
}


def make_problem(family: str, n: int, seed: int) -> Problem:
    cost, a, b = FAMILIES[family](np.random.default_rng([seed, n]), n)
    cost /= cost.max()
    return cost, a / a.sum(), b / b.sum()


def shifted_classes(
    dimensions: int, classes: int, seed: int, shape: tuple[int, int] = (1500, 1000)
) -> tuple[Problem, NDArray[np.int64]]:
    """Gaussian classes, and the same classes moved and in other proportions."""
    m, n = shape
    rng = np.random.default_rng([seed, dimensions])
    spread = np.sqrt(2 / dimensions)
    centres = 2 * spread * rng.normal(size=(classes, dimensions))
    moved = centres + spread * rng.normal(size=centres.shape) + 1
    labels, hidden = rng.integers(classes, size=m), rng.integers(classes, size=n)
    x = centres[labels] + rng.normal(size=(m, dimensions))
    y = moved[hidden] + rng.normal(size=(n, dimensions))
    cost = cdist(x, y, "sqeuclidean")
    return (cost / cost.max(), np.ones(m) / m, np.ones(n) / n), labels


def made_feasible(plan: Floats, a: Floats, b: Floats) -> Floats:
    """Scaled down to fit, with the rest spread as a product (Altschuler, Weed and Rigollet)."""
    plan = plan.copy()
    plan *= np.minimum(1, a / np.maximum(plan.sum(axis=1), 1e-300))[:, None]
    plan *= np.minimum(1, b / np.maximum(plan.sum(axis=0), 1e-300))
    spare, room = np.maximum(a - plan.sum(axis=1), 0), np.maximum(b - plan.sum(axis=0), 0)
    if room.any():
        plan += np.outer(spare, room / room.sum())
    return plan
