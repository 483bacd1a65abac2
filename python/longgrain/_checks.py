"""The rules for single arguments. Each returns its value in a plain type, or names the fault."""

import numbers
import reprlib
import sys
from typing import NoReturn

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
    if (
        isinstance(value, bool)
        or not isinstance(value, numbers.Real)
        or value < least
        or not value <= sys.float_info.max  # Nor NaN.
    ):
        refuse(value, name, f"a finite number, at least {least}")
    return float(value)


def whole(value: object, name: str, least: int = 0, most: int = LARGEST_INT32) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        refuse(value, name, "a whole number")
    if not least <= int(value) <= most:
        refuse(value, name, f"a whole number from {least:,} to {most:,}")
    return int(value)


def integer(value: object, name: str, largest: int = LARGEST_INT32) -> int:
    """One that C++ can take, and whose range it checks."""
    return whole(value, name, -largest, largest)


def flag(value: object, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        refuse(value, name, "True or False")
    return bool(value)
