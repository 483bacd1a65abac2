"""Checking sets of points, and bringing them to one row for each point."""

import math
from typing import Any

import numpy as np

from longgrain._arrays import Floats, entry_name, float64_array, real_array, require_finite


def point_sets(
    x: Any, y: Any, metric: str, *, flatten: bool = False, batched: bool = False
) -> tuple[Floats, Floats]:
    """x and y as m x d and n x d, or as (B, m, d) and (B, n, d) if batched."""
    x, y = real_array(x, "x"), real_array(y, "y")
    require_finite(x, "x")
    require_finite(y, "y")
    x, y = map(float64_array, shaped_sets(x, y, flatten, batched))
    if metric == "cosine":
        reject_origin(x, "x")
        reject_origin(y, "y")
    return x, y


def shaped_sets(x: Any, y: Any, flatten: bool, batched: bool) -> tuple[Any, Any]:
    """The part of `point_sets` that reads no coordinate."""
    for points, name in ((x, "x"), (y, "y")):
        if len(points.shape) > 2 and not flatten:
            raise ValueError(f"{name} has shape {points.shape}, but must have a row for each point")
    return flattened(x, y, batched)


def flattened(x: Any, y: Any, batched: bool) -> tuple[Any, Any]:
    """Two arrays or tensors, with all the axes of a point merged into one."""
    x, y = _flattened(x, "x", batched), _flattened(y, "y", batched)
    if batched and len(x) != len(y):
        raise ValueError(f"x has {len(x)} sets and y has {len(y)}, but they must have the same")
    if x.shape[-1] != y.shape[-1]:
        raise ValueError(
            f"x has {x.shape[-1]} coordinates and y has {y.shape[-1]}, but they must have the same"
        )
    return x, y


def _flattened(points: Any, name: str, batched: bool) -> Any:
    shape, leading = tuple(points.shape), 2 if batched else 1
    if len(shape) < leading or 0 in shape:
        rule = "be (sets, points, ...)" if batched else "have a row for each point"
        raise ValueError(f"{name} has shape {shape}, but must {rule}")
    return points.reshape(*shape[:leading], math.prod(shape[leading:]))


def reject_origin(points: Floats, name: str) -> None:
    has_direction = np.asarray(points.any(axis=-1))
    if not has_direction.all():
        place = np.unravel_index(np.argmin(has_direction), has_direction.shape)
        raise ValueError(
            f"{entry_name(name, place)} is all zeros, but the cosine needs a direction"
        )
