"""Ratings shaped as real ones: a few users and items hold many, and tastes have low rank."""

import numpy as np
from numpy.typing import NDArray


def ratings(
    count: int, users: int, items: int, rank: int = 10, noise: float = 0.7, seed: int = 0
) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.float64]]:
    """Users, items and half stars from 0.5 to 5, for `count` distinct pairs, sorted by user."""
    random = np.random.default_rng(seed)
    activity = random.lognormal(0, 1, users)
    popularity = random.permutation(1 / (np.arange(items) + items / 100))
    pairs = np.empty(0, np.int64)
    while len(pairs) < count:
        draws = 2 * (count - len(pairs)) // 3 + count // 2
        who = np.repeat(np.arange(users), random.multinomial(draws, activity / activity.sum()))
        what = np.repeat(np.arange(items), random.multinomial(draws, popularity / popularity.sum()))
        pairs = np.sort(np.concatenate([pairs, who * items + random.permutation(what)]))
        pairs = pairs[np.diff(pairs, prepend=-1) > 0]
    pairs = np.delete(pairs, random.choice(len(pairs), len(pairs) - count, replace=False))
    user, item = (part.astype(np.int32) for part in np.divmod(pairs, items))

    strengths = 1 / np.sqrt(np.arange(1, rank + 1))
    value = 3.5 + random.normal(0, 0.35, users)[user] + random.normal(0, 0.4, items)[item]
    for strength in 0.6 * strengths / np.linalg.norm(strengths):
        value += random.normal(0, strength, users)[user] * random.normal(0, 1, items)[item]
    value += random.normal(0, noise, count)
    return user, item, np.clip(np.round(2 * value) / 2, 0.5, 5)
