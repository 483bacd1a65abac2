"""POT's arguments a, b and M, checked as POT checks them."""

import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from longgrain import ot
from longgrain._arrays import (
    Floats,
    cuda_index,
    float64_array,
    is_sparse_tensor,
    is_tensor,
    real_array,
)
from longgrain.ot._inputs import cost_matrix, weight_vector
from longgrain.ot._result import in_format, shipments
from longgrain.ot._sparse_costs import entry_dependencies, sparse_costs, stays_sparse
from longgrain.ot._tensors import TensorFormat, dense_cost, wants_gradient
from longgrain.pot._kinds import Kind, is_empty

_SUM_TOLERANCE = 1.5e-6  # POT compares the totals to six decimals.


@dataclass(frozen=True)
class Problem:
    """Weights in float64, and costs. If a gradient is wanted all are tensors on the CPU.

    Costs that have no matrix are never a tensor, and `dependencies` gives their gradients.
    Costs that are kept on a GPU are the caller's own array.
    """

    a: Any
    b: Any
    M: Any
    precision: float  # The relative rounding error of the weights as they were given.
    dependencies: Callable[[ot.Result], list[Any]] | None = None

    @property
    def tracks_gradient(self) -> bool:
        return is_tensor(self.a)

    @property
    def weights(self) -> tuple[Floats, Floats]:
        return real_array(self.a, "a"), real_array(self.b, "b")

    @property
    def totals(self) -> tuple[float, float]:
        a, b = self.weights
        return float(a.sum()), float(b.sum())

    def balanced(self, check: bool = True) -> "Problem":
        """With b scaled to the total of a."""
        if check and (mismatch := self._mismatch()):
            raise AssertionError(f"{mismatch}, but a and b vector must have the same sum")
        total_a, total_b = self.totals
        return replace(self, b=self.b * (total_a / total_b))

    def warn_if_unbalanced(self) -> None:
        if mismatch := self._mismatch():
            warnings.warn(f"{mismatch}, so b is scaled to the total of a", stacklevel=3)

    def solve(self, **options: Any) -> ot.Result:
        if cuda_index(self.M) is not None:
            return in_format(ot.solve(self.M, *self.weights, **options), None)
        costs = real_array(self.M, "M") if is_tensor(self.M) else self.M
        return ot.solve(costs, *self.weights, **options)

    def value(self, result: ot.Result, reg: Any = None, unbalanced: Any = None) -> Any:
        """`result.value`, with its gradient if one is wanted."""
        if not self.tracks_gradient:
            return result.value
        from longgrain.ot._autograd import attach_gradients, differentiable, weight_dependencies

        terms = {"reg": reg, "mass": None, "unbalanced": unbalanced}
        if self.dependencies is None:
            return attach_gradients(result, self.M, self.a, self.b, **terms)
        weights = weight_dependencies(result, self.M, self.a, self.b, **terms)
        output = TensorFormat("cpu", self.a.dtype)
        return differentiable(result.value, [*self.dependencies(result), *weights], output)

    def linear_cost(self, result: ot.Result, plan: Any) -> Any:
        """<M, plan>, with the gradient of M and any that the plan has."""
        if not self.tracks_gradient:
            return result.cost
        plan = sys.modules["torch"].as_tensor(plan)
        return (plan * self.M.masked_fill(self.M.isinf(), 0)).sum()

    def fixed_plan_cost(self, result: ot.Result) -> Any:
        """The cost of a sparse plan, with the gradient of M alone."""
        if self.dependencies is None and wants_gradient(self.M):
            rows, columns, masses = shipments(result)
            double = TensorFormat(self.M.device, self.a.dtype)
            return (
                double.dense(masses)
                @ self.M[double.indices(rows), double.indices(columns)].double()
            )
        if self.dependencies is None or not self.tracks_gradient:
            return result.cost
        from longgrain.ot._autograd import differentiable

        output = TensorFormat("cpu", self.a.dtype)
        return differentiable(result.cost, self.dependencies(result), output)

    def _mismatch(self) -> str | None:
        total_a, total_b = self.totals
        larger = max(total_a, total_b)
        # Six decimals say nothing about totals as small as 1e-7.
        rounding = min(max(1e-6, 8 * self.precision), 1e-2) * larger
        allowed = max(min(_SUM_TOLERANCE, 1e-3 * larger), rounding)
        if abs(total_a - total_b) <= allowed:
            return None
        return f"a sums to {total_a:.9g} and b sums to {total_b:.9g}"


def read_problem(
    a: Any,
    b: Any,
    M: Any,
    track_gradient: bool = False,
    *,
    keep_sparse: bool = False,
    keep_on_gpu: bool = False,
) -> Problem:
    """`track_gradient` makes tensors of all three, for a caller that has found a gradient."""
    if np.ndim(M) != 2 or is_empty(M):
        raise AssertionError(f"M has shape {tuple(np.shape(M))}, but must be a matrix of costs")
    shape = tuple(np.shape(M))
    if keep_sparse and stays_sparse(M):
        problem = with_weights(a, b, sparse_costs(M), shape, track_gradient)
        return replace(problem, dependencies=partial(entry_dependencies, M))
    if keep_on_gpu and cuda_index(M) is not None and not is_sparse_tensor(M):
        return with_weights(a, b, M, shape, track_gradient)
    problem = with_weights(a, b, cost_matrix(M), shape, track_gradient)
    if not track_gradient:
        return problem
    costs = dense_cost(M).cpu() if wants_gradient(M) else Kind.widest(problem.a).array(problem.M)
    return replace(problem, M=costs)


def with_weights(a: Any, b: Any, costs: Any, shape: tuple[int, ...], as_tensors: bool) -> Problem:
    (own_a, a_precision), (own_b, b_precision) = (
        _weights(weights, name, count, shape)
        for weights, name, count in zip((a, b), "ab", shape, strict=True)
    )
    if as_tensors:
        double = Kind(sys.modules["torch"].float64, "cpu")
        own_a = double.array(a).reshape(-1) if wants_gradient(a) else double.array(own_a)
        own_b = double.array(b).reshape(-1) if wants_gradient(b) else double.array(own_b)
    return Problem(own_a, own_b, costs, max(a_precision, b_precision))


def any_gradient(*inputs: Any) -> bool:
    return any(map(wants_gradient, inputs))


def histograms(b: Any) -> list[Any] | None:
    """The columns of b, if it is a matrix."""
    if is_empty(b) or np.ndim(b) != 2:
        return None
    return list((b if is_tensor(b) else real_array(b, "b")).T)


def _weights(weights: Any, name: str, count: int, shape: tuple[int, ...]) -> tuple[Any, float]:
    if is_empty(weights):
        return np.full(count, 1 / count), 0.0
    array = real_array(weights, name)
    if array.shape not in ((count,), (count, 1)):
        raise AssertionError(
            f"Dimension mismatch: {name} has shape {array.shape} and M has shape {shape}"
        )
    # Checked here, since the weights are scaled before the solver sees them.
    valid = np.isfinite(array) & (array >= 0)
    if not valid.all():
        at = np.argmin(valid)
        raise ValueError(f"{name}[{at}] is {array.flat[at]}, but must be finite and at least 0")
    if not array.any():
        raise ValueError(f"{name} is all zeros, but must have some mass")
    return float64_array(array).reshape(-1), weight_vector(weights, name)[1]
