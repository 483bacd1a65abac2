"""Entropic transport, under the longer names that POT also has."""

from typing import Any

from longgrain.pot._options import not_covered
from longgrain.pot._sinkhorn import sinkhorn, sinkhorn2

__all__ = ["sinkhorn", "sinkhorn2"]


def __getattr__(name: str) -> Any:
    raise not_covered(__name__, name, __all__)
