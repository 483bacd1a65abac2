"""Python values as JSON. What JSON lacks is an object with one key, which names the type."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from longgrain import sgd
from longgrain._summary import Status, Summary
from longgrain.sgd._archive import PLAIN_KINDS


def public_class(name: str) -> Any:
    """The only way by which a file's text leads to code."""
    found = getattr(sgd, name) if name in sgd.__all__ else {"Summary": Summary}.get(name)
    if not isinstance(found, type):
        raise ValueError(f"it holds a {name!r:.60}, which this release does not know")
    return found


def encode(value: Any, arrays: list[NDArray[Any]]) -> Any:
    """Arrays are appended to `arrays`, and stand in the result as their place there."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, Status):
        return {"status": value.value}
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list | tuple):
        entries = [encode(entry, arrays) for entry in value]
        return entries if isinstance(value, list) else {"tuple": entries}
    if isinstance(value, dict):
        return {"dict": [encode(list(pair), arrays) for pair in value.items()]}
    if isinstance(value, np.ndarray) and value.dtype.kind in PLAIN_KINDS:
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if isinstance(value, np.ndarray) and value.dtype.kind in "OT" and value.ndim == 1:
        return {"objects": encode(value.tolist(), arrays)}
    if dataclasses.is_dataclass(value) and type(value).__module__.startswith("longgrain."):
        fields = {f.name: encode(getattr(value, f.name), arrays) for f in dataclasses.fields(value)}
        return {"record": [type(value).__name__, fields]}
    raise ValueError(f"it holds a {type(value).__name__}, but a model file takes numbers and text")


def decode(value: Any, take: Callable[[int], NDArray[Any]]) -> Any:
    match value:
        case list():
            return [decode(entry, take) for entry in value]
        case {"status": str(name)}:
            return Status(name)
        case {"float": str(text)}:
            return float(text)
        case {"tuple": list(entries)}:
            return tuple(decode(entries, take))
        case {"dict": list(pairs)}:
            return dict(decode(pairs, take))
        case {"array": int(number)}:
            return take(number)
        case {"objects": list(entries)}:
            return np.fromiter(decode(entries, take), dtype=object, count=len(entries))
        case {"record": [str(name), dict(fields)]} if dataclasses.is_dataclass(public_class(name)):
            return public_class(name)(**{key: decode(entry, take) for key, entry in fields.items()})
        case dict():
            raise ValueError("it holds a value of an unknown type")
    return value
