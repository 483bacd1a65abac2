"""POT's names, signatures and objectives, on longgrain's solvers: `import longgrain.pot as ot`."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from longgrain.pot import bregman, lp, partial, smooth, unbalanced, utils
from longgrain.pot._distances import dist, unif
from longgrain.pot._emd import emd, emd2
from longgrain.pot._options import not_covered
from longgrain.pot._sinkhorn import sinkhorn, sinkhorn2, sinkhorn_unbalanced
from longgrain.pot._solve import solve, solve_sample

if TYPE_CHECKING:
    from longgrain.pot import da

__all__ = [
    "bregman",
    "da",
    "dist",
    "emd",
    "emd2",
    "lp",
    "partial",
    "sinkhorn",
    "sinkhorn2",
    "sinkhorn_unbalanced",
    "smooth",
    "solve",
    "solve_sample",
    "unbalanced",
    "unif",
    "utils",
]


def __getattr__(name: str) -> ModuleType:
    if name == "da":  # It needs scikit-learn, which is slow to import.
        return importlib.import_module("longgrain.pot.da")
    raise not_covered(__name__, name, __all__)


def __dir__() -> list[str]:
    return __all__
