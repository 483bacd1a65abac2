"""Entropy plus a group lasso, by a sequence of entropic solves.

A norm is the largest <Z_g, X_g> over directions Z_g in the unit ball. So for any such Z, the
entropic problem with costs M + eta Z gives a lower bound, and its plan X is above that bound by

    eta sum_g (|X_g| - <Z_g, X_g>).

Each round moves Z toward X_g / |X_g|. A step of reg / (reg + eta) is mirror descent, and is safe
since the norm's Hessian is below the entropy's. Nesterov's momentum, dropped whenever it points
downhill, takes the square root of the number of rounds.
"""

import warnings
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from longgrain import ot
from longgrain._arrays import Floats
from longgrain._summary import ConvergenceWarning
from longgrain.pot._options import TIGHTEST_GAP
from longgrain.pot._problem import Problem

_SMALLEST_NORM = 1e-150  # Below this the squares underflow.


def solve_group_lasso(
    problem: Problem, labels: NDArray[np.int64], reg: float, eta: float, tol: float, rounds: int
) -> tuple[Floats, list[float]]:
    """The plan that minimises <M, X> + reg sum X log X + eta sum_g |X_g|, and each round's loss.

    As in POT's log, the loss leaves out the entropy.
    """
    members = (labels == np.arange(labels.max() + 1)[:, None]).astype(float)

    def group_norms(matrix: Floats) -> Floats:
        norms: Floats = np.sqrt(members @ matrix**2)[labels]
        return norms

    step = reg / (reg + eta)
    most_momentum = (1 - step**0.5) / (1 + step**0.5)
    directions = previous = np.zeros(problem.M.shape)
    result, streak, losses = None, 0, []
    for _ in range(rounds):
        linearised = replace(problem, M=problem.M + eta * directions)
        result = linearised.solve(reg=ot.Entropic(reg), tol=TIGHTEST_GAP, warm_start=result)
        plan, norms = result.plan, group_norms(result.plan)
        move = np.divide(plan, norms, out=directions.copy(), where=norms > _SMALLEST_NORM)
        move -= directions
        gap = eta * float(np.vdot(plan, move))
        losses.append(result.cost + gap)
        if gap <= tol * (reg + eta) * problem.totals[0]:
            return plan, losses
        stepped = directions + step * move
        drift = stepped - previous
        streak = streak + 1 if np.vdot(plan * move, drift) > 0 else 0
        directions, previous = stepped + min(streak / (streak + 3), most_momentum) * drift, stepped
        directions /= np.maximum(group_norms(directions), 1)
    warnings.warn(
        f"stopped at max_iter after {rounds} rounds; the plan is feasible, and at most "
        f"{gap:.3g} above the optimum",
        ConvergenceWarning,
        stacklevel=3,
    )
    return plan, losses
