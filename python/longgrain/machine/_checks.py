"""The rules for a profile's figures. Each returns its value in a plain type."""

import numbers
import reprlib
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import NoReturn, TypeVar

T = TypeVar("T")


def refuse(value: object, name: str, rule: str) -> NoReturn:
    raise ValueError(f"{name} is {reprlib.repr(value)}, but must be {rule}")


def whole(value: object, name: str, least: int = 0, most: int = 2**31 - 1) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        refuse(value, name, "a whole number")
    if not least <= int(value) <= most:
        refuse(value, name, f"from {least} to {most:,}")
    return int(value)


def at_least(value: object, name: str, least: float = 0) -> float:
    if (
        isinstance(value, bool)
        or not isinstance(value, numbers.Real)
        or value < least
        or not value <= sys.float_info.max  # Nor NaN.
    ):
        refuse(value, name, f"a finite number, at least {least}")
    return float(value)


def rate(value: object, name: str) -> float | None:
    """Of bytes or operations, so never as little as one. None stands for what is not known."""
    return None if value is None else at_least(value, name, 1)


def text(value: object, name: str) -> str:
    if not isinstance(value, str):
        refuse(value, name, "text")
    return value


def each(values: object, name: str, rule: Callable[[object, str], T]) -> tuple[T, ...]:
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
        refuse(values, name, "a list")
    return tuple(rule(value, f"{name}[{at}]") for at, value in enumerate(values))


def instance(value: object, name: str, kind: type[T]) -> T:
    if not isinstance(value, kind):
        refuse(value, name, f"a longgrain.machine.{kind.__name__}")
    return value
