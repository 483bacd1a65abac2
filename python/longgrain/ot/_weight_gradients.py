"""The derivatives of the optimal value in the weights, from the potentials.

The value is the maximum of a dual function, so its derivative is that of the dual function at
fixed potentials. Unless the regulariser is Entropic, the weights enter only through a'u + b'v.
"""

import math
from typing import Any

import numpy as np

from longgrain._arrays import Floats
from longgrain.ot._entropic import soft_minima
from longgrain.ot._inputs import cost_matrix, weight_vector
from longgrain.ot._point_costs import PointCosts
from longgrain.ot._result import Result


def weight_gradient(
    result: Result, side: int, cost: Any, other_side: Any, objective: Any
) -> Floats:
    """The gradient in a (side 0) or in b (side 1), given the weights of the other side."""
    terms, mass, penalties = objective
    penalties = penalties or (math.inf, math.inf)
    gradient, other_potential = result._potentials[side], result._potentials[1 - side]
    eps = sum(weight for kind, weight, _, _ in terms if kind == "entropic")
    if eps > 0:
        costs = cost if isinstance(cost, PointCosts) else cost_matrix(cost)
        other_weights = weight_vector(other_side, "ba"[side])[0]
        if other_weights is None:
            other_weights = np.full(len(other_potential), 1 / len(other_potential))
        soft = soft_minima(costs, side, other_potential + result.mass_price, other_weights, eps)
        own = _entropic_slope(soft, eps, penalties[side], partial=mass is not None)
        # The slope is infinite for an empty node that may send nowhere.
        gradient = np.where(own < math.inf, own, gradient) + eps * other_weights.sum()
    if mass is None and min(penalties) == math.inf:
        # The total cannot change, so a constant in the gradient means nothing.
        gradient = gradient - gradient.mean()
    return gradient.copy()


def _entropic_slope(soft: Floats, eps: float, tau: float, partial: bool) -> Floats:
    """The maximum over u of  f(u) - eps exp((u - soft) / eps),  for each node.

    That is all that multiplies a_i in the dual, but for the constant eps sum(b). f(u) is u for a
    fixed marginal, u on u <= 0 for a partial one, and tau (1 - exp(-u / tau)) for a penalised one.
    Nothing is divided by a_i, so this holds at a_i = 0 too, as the derivative from above.
    """
    slope: Floats
    if partial:
        slope = np.minimum(soft, 0) - eps * np.exp(-np.maximum(soft, 0) / eps)
    elif tau == math.inf:
        slope = soft - eps
    else:
        slope = -(tau + eps) * np.expm1(-soft / (tau + eps)) - eps
    return slope
