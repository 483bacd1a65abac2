"""The dense plan of an entropic solve, which is kept as vectors and what gives the costs."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from longgrain import _core
from longgrain._arrays import Floats
from longgrain._blas import blas_for
from longgrain._controls import controls
from longgrain.ot._point_costs import PointCosts

Costs: TypeAlias = NDArray[np.floating[Any]] | PointCosts
# The weights, the potentials, the penalty on the marginal, and its coefficients in a function.
_Side: TypeAlias = tuple[Floats, Floats, float, Floats]


class EntropicPlan:
    def __init__(self, plan: _core.EntropicPlan, cost: Costs) -> None:
        if isinstance(cost, PointCosts):  # Copies are cheap, and a training step moves the points.
            cost = PointCosts(cost.x.copy(), cost.y.copy(), cost.metric)
        self._plan, self._cost = plan, cost

    def dense(self) -> Floats:
        with _reading(self._cost) as (cost, limits):
            return _core.ot_entropic_dense(self._plan, cost, limits)

    @property
    def is_between_points(self) -> bool:
        return isinstance(self._cost, PointCosts)

    def rows(self, first: int, end: int) -> Floats:
        """Some rows of a plan between points, formed without the rest."""
        with _reading(self._cost) as (points, limits):
            return _core.ot_entropic_rows(self._plan, points, (first, end), limits)

    def apply(self, targets: Floats) -> Floats:
        """The barycentric map of an n x d array, as m x d."""
        with _reading(self._cost) as (cost, limits):
            return _core.ot_entropic_map(self._plan, cost, targets, limits)

    def point_gradients(self, threads: int | None) -> tuple[Floats, Floats]:
        """Of the cost in x and y, if it came from points. For the cosine, in their directions."""
        with _reading(self._cost, threads) as (cost, limits):
            return _core.ot_entropic_gradients(self._plan, cost, limits)

    def plan_gradients(
        self, cost_weight: float, rows: _Side, columns: _Side
    ) -> tuple[tuple[Floats, Floats], Floats, Floats, bool]:
        """Of a weighted sum of the cost and the marginals, through the plan of two point sets.

        They are in the points, in log a and in log b. The flag says whether they are converged.
        """
        with _reading(self._cost) as (points, limits):
            return _core.ot_entropic_plan_gradients(
                self._plan, points, cost_weight, rows, columns, limits
            )


def soft_minima(cost: Costs, side: int, potential: Floats, weights: Floats, eps: float) -> Floats:
    """-eps log sum_j weights_j exp((potential_j - cost_ij) / eps) for each row (side 0).

    For side 1, the same for each column.
    """
    if side:
        cost = PointCosts(cost.y, cost.x, cost.metric) if isinstance(cost, PointCosts) else cost.T
    with _reading(cost) as (rows, limits):
        return _core.ot_soft_minima(rows, potential, weights, eps, limits)


@contextmanager
def _reading(cost: Costs, threads: int | None = None) -> Iterator[tuple[Any, _core.Controls]]:
    """The costs as C++ takes them, and controls that notice Ctrl-C."""
    with controls(threads, None, None, None, False) as limits:
        if isinstance(cost, PointCosts):
            with blas_for(cost.x.shape[1], cost.metric):
                yield (cost.x, cost.y, cost.metric), limits
        else:
            yield cost, limits
