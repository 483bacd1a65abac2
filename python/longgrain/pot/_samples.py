"""The two samples of `solve_sample`, which stand for their matrix of costs until it is needed."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from longgrain import ot
from longgrain._arrays import Floats
from longgrain.ot._device_costs import DevicePoints, gpu_for_points
from longgrain.ot._distances import METRICS
from longgrain.ot._point_costs import point_costs
from longgrain.ot._point_gradients import point_gradients
from longgrain.ot._points import point_sets
from longgrain.pot._distances import dist
from longgrain.pot._kinds import Kind
from longgrain.pot._problem import Problem, read_problem, with_weights

_FEWEST_PAIRS = 2**16  # Below this, even converting the points to ask would show.


@dataclass(frozen=True, eq=False)
class Samples:
    X_a: Any
    X_b: Any
    metric: Any
    lazy: bool

    @cached_property
    def points(self) -> tuple[Floats, Floats]:
        """Copies, so that a plan that is read later cannot change with the caller's arrays."""
        x, y = point_sets(self.X_a, self.X_b, self.metric)
        return x.copy(), y.copy()

    @property
    def like_costs(self) -> Any:
        """An array of the type that `dist` would give."""
        return Kind.widest(self.X_a, self.X_b).array(np.zeros((1, 1)))

    def problem(self, a: Any, b: Any, tracked: bool, reg: Any, needs_matrix: bool) -> Problem:
        source = None if needs_matrix else self._without_matrix(reg)
        if source is None:
            costs = dist(self.X_a, self.X_b, self.metric)
            return read_problem(a, b, costs, tracked, keep_on_gpu=reg is None)
        costs = source.costs()[0] if isinstance(source, DevicePoints) else source
        problem = with_weights(a, b, costs, (len(self.X_a), len(self.X_b)), tracked)
        return replace(problem, dependencies=partial(self._dependencies, source))

    def _without_matrix(self, reg: ot.Regulariser | None) -> Any:
        """The costs as points, or None if a solve is better served by their matrix."""
        shapes = np.shape(self.X_a), np.shape(self.X_b)
        if self.metric not in METRICS or any(len(shape) != 2 or 0 in shape for shape in shapes):
            return None
        if shapes[0][1] != shapes[1][1] or shapes[0][0] * shapes[1][0] < _FEWEST_PAIRS:
            return None
        if gpu := gpu_for_points([self.X_a, self.X_b], [], {"reg": reg}):
            return DevicePoints(self.X_a, self.X_b, self.metric, gpu)
        return point_costs(*self.points, self.metric, {"reg": reg})

    def _dependencies(self, source: Any, result: ot.Result) -> list[Any]:
        """The gradients of the value in the points."""
        if isinstance(source, DevicePoints):
            from longgrain.ot._device_gradients import device_gradients

            gradient = device_gradients(result, source)
        else:
            gradient = point_gradients(result, *self.points, self.metric, source, None)
        return [(self.X_a, lambda: gradient(0)), (self.X_b, lambda: gradient(1))]
