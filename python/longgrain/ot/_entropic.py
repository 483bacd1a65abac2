"""The dense plan of an entropic solve, which is kept as vectors and a reference to the costs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from longgrain import _core
from longgrain._arrays import Floats
from longgrain._controls import controls


class EntropicPlan:
    def __init__(self, plan: _core.EntropicPlan, cost: NDArray[np.floating[Any]]) -> None:
        self._plan, self._cost = plan, cost

    def dense(self) -> Floats:
        with controls(None, None, None, None, False) as limits:
            return _core.ot_entropic_dense(self._plan, self._cost, limits)

    def apply(self, targets: Floats) -> Floats:
        """The barycentric map of an n x d array, as m x d."""
        with controls(None, None, None, None, False) as limits:
            return _core.ot_entropic_map(self._plan, self._cost, targets, limits)
