"""The rules for a profile's figures. Each returns its value in a plain type."""

from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

from longgrain._checks import at_least, refuse

T = TypeVar("T")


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
