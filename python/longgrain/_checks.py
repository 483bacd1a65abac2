"""The rules for single arguments. Each returns its value in a plain type, or names the fault."""

import math
import numbers
import reprlib
from collections.abc import Collection
from contextlib import suppress
from typing import Any, NoReturn

import numpy as np

LARGEST_INT32, LARGEST_INT64 = 2**31 - 1, 2**63 - 1


def refuse(value: object, name: str, rule: str) -> NoReturn:
    raise ValueError(f"{name} is {reprlib.repr(value)}, but must be {rule}")


def real(value: object, name: str) -> float:
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        refuse(value, name, "a number")
    return float(value)


def at_least(value: object, name: str, least: float = 0) -> float:
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        with suppress(OverflowError):
            if least <= float(value) < math.inf:
                return float(value)
    refuse(value, name, f"a finite number, at least {least}")


def whole(value: object, name: str, least: int = 0, most: int = LARGEST_INT32) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        refuse(value, name, "a whole number")
    if not least <= int(value) <= most:
        refuse(value, name, f"a whole number from {least:,} to {most:,}")
    return int(value)


def integer(value: object, name: str, largest: int = LARGEST_INT32) -> int:
    """One that C++ can take, and whose range it checks."""
    return whole(value, name, -largest, largest)


def real_or_none(value: object, name: str) -> float | None:
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        refuse(value, name, "a number or None")
    return float(value)


def whole_or_none(value: object, name: str, largest: int = LARGEST_INT32) -> int | None:
    """A limit. It may be written as 1e6, and one past `largest` is as good as that."""
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or float(value) % 1 != 0:
        refuse(value, name, "a whole number or None")
    return max(-largest, min(int(float(value)), largest))


def flag(value: object, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        refuse(value, name, "True or False")
    return bool(value)


def choice(value: Any, name: str, allowed: Collection[object]) -> Any:
    if not isinstance(value, str | numbers.Real | np.bool_ | None) or value not in allowed:
        refuse(value, name, " or ".join(map(repr, allowed)))
    return value
