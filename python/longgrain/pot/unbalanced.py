"""Unbalanced transport, under the longer names that POT also has."""

from typing import Any

from longgrain.pot._options import not_covered
from longgrain.pot._sinkhorn import sinkhorn_unbalanced

__all__ = ["sinkhorn_unbalanced"]


def __getattr__(name: str) -> Any:
    raise not_covered(__name__, name, __all__)
