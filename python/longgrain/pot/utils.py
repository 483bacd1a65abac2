"""Costs and weights, under the longer names that POT also has."""

from typing import Any

from longgrain.pot._distances import dist, unif
from longgrain.pot._options import not_covered

__all__ = ["dist", "unif"]


def __getattr__(name: str) -> Any:
    raise not_covered(__name__, name, __all__)
