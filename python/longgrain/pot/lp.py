"""Exact transport, under the longer names that POT also has."""

from typing import Any

from longgrain.pot._emd import emd, emd2
from longgrain.pot._options import not_covered

__all__ = ["emd", "emd2"]


def __getattr__(name: str) -> Any:
    raise not_covered(__name__, name, __all__)
