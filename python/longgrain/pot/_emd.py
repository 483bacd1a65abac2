"""Exact transport."""

from typing import Any

from longgrain import ot
from longgrain._arrays import Floats, is_sparse, is_sparse_tensor
from longgrain._summary import is_cut_short
from longgrain.ot._tensors import untraced
from longgrain.pot._kinds import Kind
from longgrain.pot._options import iteration_cap, thread_count
from longgrain.pot._problem import Problem, any_gradient, histograms, read_problem

DEFAULT_PIVOTS = 100_000
CUT_SHORT = "numItermax reached before optimality. Try to increase numItermax."
_OPTIMAL_CODE, _CUT_SHORT_CODE = 1, 3


@untraced
def emd(
    a: Any,
    b: Any,
    M: Any,
    numItermax: int = DEFAULT_PIVOTS,
    log: bool = False,
    center_dual: bool = True,
    numThreads: int | str = 1,
    check_marginals: bool = True,
    potentials_init: tuple[Any, Any] | None = None,
) -> Any:
    """The plan that moves `a` to `b` at the least cost, and with `log` its potentials.

    Example:
        >>> emd([0.5, 0.5], [], [[0, 1], [1, 0]]).tolist()
        [[0.5, 0.0], [0.0, 0.5]]
    """
    problem = read_problem(a, b, M, keep_sparse=True, keep_on_gpu=True).balanced(check_marginals)
    result = solve_exact(problem, numItermax, numThreads, potentials_init)
    kind = Kind.first(a, b, M)
    plan = plan_like(M, result, kind)
    return (plan, exact_log(problem, result, kind)) if log else plan


@untraced
def emd2(
    a: Any,
    b: Any,
    M: Any,
    processes: int = 1,
    numItermax: int = DEFAULT_PIVOTS,
    log: bool = False,
    return_matrix: bool = False,
    center_dual: bool = True,
    numThreads: int | str = 1,
    check_marginals: bool = True,
    potentials_init: tuple[Any, Any] | None = None,
) -> Any:
    """The least cost of moving `a` to `b`, or a list of them for the columns of a matrix `b`.

    Example:
        >>> emd2([0.25, 0.75], [0.5, 0.5], [[0, 2], [1, 0]])
        0.25
    """
    kind = Kind.first(a, b, M)

    def answer(target: Any) -> Any:
        problem = read_problem(
            a, target, M, any_gradient(a, b, M), keep_sparse=True, keep_on_gpu=True
        )
        problem = problem.balanced(check_marginals)
        result = solve_exact(problem, numItermax, numThreads, potentials_init)
        value = kind.number(problem.value(result))
        if not (log or return_matrix):
            return value
        plan = {"G": plan_like(M, result, kind)} if return_matrix else {}
        return [value, exact_log(problem, result, kind) | {"cost": value} | plan]

    targets = histograms(b)
    return answer(b) if targets is None else [*map(answer, targets)]


def solve_exact(
    problem: Problem, pivots: int | None, threads: int | str, start: Any, **options: Any
) -> ot.Result:
    return problem.solve(
        max_iter=iteration_cap(pivots or None, DEFAULT_PIVOTS),  # To POT's simplex, 0 is no cap.
        threads=thread_count(threads),
        warm_start=start,
        **options,
    )


def plan_like(M: Any, result: ot.Result, kind: Kind) -> Any:
    """Sparse for sparse costs, and dense otherwise."""
    if is_sparse(M) or is_sparse_tensor(M):
        return kind.sparse(result.plan)
    return kind.dense(result.plan)


def centred_potentials(problem: Problem, result: ot.Result) -> tuple[Floats, Floats]:
    """Shifted so that a'u = b'v, with the price of a partial plan's mass shared between them."""
    a, b = problem.weights
    u, v = result.u + result.mass_price, result.v
    shift = (b @ v - a @ u) / (a.sum() + b.sum())
    return u + shift, v - shift


def exact_log(problem: Problem, result: ot.Result, kind: Kind) -> dict[str, Any]:
    u, v = map(kind.array, centred_potentials(problem, result))
    cut_short = is_cut_short(result.summary)
    return {
        "cost": result.cost,
        "u": u,
        "v": v,
        "warning": CUT_SHORT if cut_short else None,
        "result_code": _CUT_SHORT_CODE if cut_short else _OPTIMAL_CODE,
    }
