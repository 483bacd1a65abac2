"""Optimization that works with the grain of the hardware."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from longgrain._core import __version__
from longgrain._summary import ConvergenceWarning, Progress, Status, Summary

if TYPE_CHECKING:
    from longgrain import concord, hub, io, machine, ot, plan, pot, sgd, spmm, train

__all__ = [
    "ConvergenceWarning",
    "Progress",
    "Status",
    "Summary",
    "__version__",
    "concord",
    "hub",
    "io",
    "machine",
    "ot",
    "plan",
    "pot",
    "sgd",
    "spmm",
    "train",
]


def __getattr__(name: str) -> ModuleType:
    # Submodules load on first use, so that importing the package stays quick.
    if name in __all__:
        return importlib.import_module(f"longgrain.{name}")
    raise AttributeError(f"module 'longgrain' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
