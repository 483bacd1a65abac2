"""Partial transport: the cheapest way to move only some of the mass."""

from typing import Any

from longgrain._arrays import is_tensor
from longgrain.ot._tensors import untraced, wants_gradient
from longgrain.pot._emd import exact_log, solve_exact
from longgrain.pot._kinds import Kind, is_empty
from longgrain.pot._options import not_covered, number, refuse_unknown
from longgrain.pot._problem import Problem, read_problem

__all__ = ["partial_wasserstein", "partial_wasserstein2"]

_EMD_OPTIONS = ("numItermax", "numThreads", "center_dual", "check_marginals", "potentials_init")


@untraced
def partial_wasserstein(
    a: Any,
    b: Any,
    M: Any,
    m: float | None = None,
    nb_dummies: int = 1,
    log: bool = False,
    **kwargs: Any,
) -> Any:
    """The cheapest plan of mass `m`, by default the lesser total, with marginals under `a` and `b`.

    Example:
        >>> partial_wasserstein([0.25, 0.5], [0.25, 0.25], [[0, 1], [2, 3]], m=0.25).tolist()
        [[0.25, 0.0], [0.0, 0.0]]
    """
    plan, record = _solve(a, b, M, m, kwargs)
    return (plan, record) if log else plan


@untraced
def partial_wasserstein2(
    a: Any,
    b: Any,
    M: Any,
    m: float | None = None,
    nb_dummies: int = 1,
    log: bool = False,
    **kwargs: Any,
) -> Any:
    """The cost of `partial_wasserstein`'s plan. As in POT, it has a gradient in M alone."""
    plan, record = _solve(a, b, M, m, kwargs)
    value = record["partial_w_dist"]
    return (value, record | {"T": plan}) if log else value


def _solve(a: Any, b: Any, M: Any, m: Any, options: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    refuse_unknown(options, _EMD_OPTIONS)
    problem = read_problem(a, b, M, wants_gradient(M), keep_on_gpu=True)
    mass = _mass(m, problem)
    weights_tell = not is_empty(a) and is_tensor(a) >= is_tensor(M)
    kind = Kind.widest(a, b) if weights_tell else Kind.widest(a, b, M)
    # No mass needs no solve, but the costs are still checked and the potentials still wanted.
    result = solve_exact(
        problem,
        options.get("numItermax"),
        options.get("numThreads", 1),
        None,
        mass=mass or 1e-9 * min(problem.totals),
    )
    plan = result.plan if mass else 0 * result.plan
    value = problem.fixed_plan_cost(result) * (mass > 0)
    record = exact_log(problem, result, kind) | {"cost": result.cost * (mass > 0)}
    return kind.dense(plan), record | {"partial_w_dist": Kind.widest(a, b, M).array(value)}


def _mass(m: Any, problem: Problem) -> float:
    most = min(problem.totals)
    mass = most if m is None else number(m, "m")
    if not 0 <= mass <= most * (1 + max(1e-12, 8 * problem.precision)):
        raise ValueError(
            f"Problem infeasible: m is {mass:.9g}, but must be from 0 to the lesser total of a and "
            f"b, {most:.9g}"
        )
    return min(mass, most)


def __getattr__(name: str) -> Any:
    raise not_covered(__name__, name, __all__)
