"""Python values as JSON. What JSON lacks is an object with one key, which names the type."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from longgrain import sgd
from longgrain._arrays import is_sparse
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
    if _is_record(type(value)):
        fields = value._asdict() if isinstance(value, tuple) else vars(value)  # type: ignore[attr-defined]
        return {"record": [type(value).__name__, {k: encode(v, arrays) for k, v in fields.items()}]}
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
    if is_sparse(value):
        rows = value.tocsr()
        return {"csr": encode([rows.data, rows.indices, rows.indptr, rows.shape], arrays)}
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
        case {
            "csr": [{"array": int(data)}, {"array": int(columns)}, {"array": int(starts)}, shape]
        }:
            matrix = csr_array((take(data), take(columns), take(starts)), decode(shape, take))
            matrix.check_format(full_check=True)  # SciPy's own loops trust the indices.
            return matrix
        case {"record": [str(name), dict(fields)]} if _is_record(public_class(name)):
            return public_class(name)(**{key: decode(entry, take) for key, entry in fields.items()})
        case dict():
            raise ValueError("it holds a value of an unknown type")
    return value


def _is_record(kind: type) -> bool:
    """A public dataclass or named tuple."""
    has_fields = dataclasses.is_dataclass(kind) or hasattr(kind, "_fields")
    return has_fields and (kind is Summary or kind.__name__ in sgd.__all__)
