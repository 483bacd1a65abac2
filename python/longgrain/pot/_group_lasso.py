"""Entropy plus a group lasso, by a sequence of entropic solves.

A norm is the largest <Z_g, X_g> over directions Z_g in the unit ball. So for any such Z, the
entropic problem with costs M + eta Z gives a lower bound, and its plan X is above that bound by

    eta sum_g (|X_g| - <Z_g, X_g>).

Each round moves Z toward X_g / |X_g|. A step of reg / (reg + eta) is mirror descent, and is always
safe, since the norm's Hessian is below the entropy's.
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
    total = problem.totals[0]
    directions, move = np.zeros((2, *problem.M.shape))
    safe_step = step = reg / (reg + eta)
    result, slope, losses = None, 0.0, []
    for _ in range(rounds):
        linearised = replace(problem, M=problem.M + eta * directions)
        result = linearised.solve(reg=ot.Entropic(reg), tol=TIGHTEST_GAP, warm_start=result)
        plan = result.plan
        # The secant of the last move tells the curvature, as in Barzilai and Borwein's method.
        if (fall := slope - np.vdot(plan, move)) > 0:
            step = min(max(step * slope / fall, safe_step), 1.0)
        norms = np.sqrt(members @ plan**2)[labels]
        move = np.divide(plan, norms, out=directions.copy(), where=norms > _SMALLEST_NORM)
        move -= directions
        slope = float(np.vdot(plan, move))
        losses.append(float(result.cost + eta * slope))
        if eta * slope <= tol * (reg + eta) * total:
            return plan, losses
        directions += step * move
    warnings.warn(
        f"stopped at max_iter after {rounds} rounds; the plan is feasible, and at most "
        f"{eta * slope:.3g} above the optimum",
        ConvergenceWarning,
        stacklevel=3,
    )
    return plan, losses
