"""POT's one interface to exact, regularised and unbalanced transport."""

from dataclasses import replace
from typing import Any

import numpy as np

from longgrain import ot
from longgrain._arrays import real_array
from longgrain._summary import is_cut_short
from longgrain.ot._tensors import untraced
from longgrain.pot._deferred import DeferredPlan, LazyPlan
from longgrain.pot._emd import CUT_SHORT, centred_potentials, plan_like, solve_exact
from longgrain.pot._entropic import (
    balanced_value,
    read_penalties,
    read_reference,
    solve_entropic,
    unbalanced_value,
)
from longgrain.pot._kinds import Kind
from longgrain.pot._options import (
    choice,
    gap_tolerance,
    number,
    refuse_given,
    thread_count,
    unsupported,
)
from longgrain.pot._problem import Problem, any_gradient, read_problem
from longgrain.pot._result import OTResult
from longgrain.pot._samples import Samples

# These choose an algorithm. POT's other methods, such as "sliced", change the problem.
_METHODS = ("sinkhorn", "sinkhorn_log", "mm", "lbfgsb")


@untraced
def solve(
    M: Any,
    a: Any = None,
    b: Any = None,
    reg: float | None = None,
    c: Any = None,
    reg_type: str = "KL",
    unbalanced: float | tuple[float, float] | None = None,
    unbalanced_type: str = "KL",
    method: str | None = None,
    n_threads: int = 1,
    max_iter: int | None = None,
    plan_init: Any = None,
    potentials_init: tuple[Any, Any] | None = None,
    tol: float | None = None,
    verbose: bool = False,
    grad: str = "autodiff",
) -> OTResult:
    """Minimises <M, X>, plus `reg` times a term and `unbalanced` times the marginals' KL.

    The term is "KL" from a b', "entropy", or "L2". The last is (reg / 2) sum X^2, though as in POT
    `value` reports reg sum X^2.

    Example:
        >>> solve([[0, 2], [1, 0]], [0.25, 0.75]).value
        0.25
    """
    if method is not None:
        choice(method, "method", _METHODS)
    grad = choice(grad, "grad", ("autodiff", "envelope", "last_step", "detach"))
    reg = 0.0 if reg is None else number(reg, "reg")
    reg_type = choice(reg_type, "reg_type", ("kl", "entropy", "l2")) if reg else "none"
    is_entropic = reg_type in ("kl", "entropy")
    penalties = None if unbalanced is None else read_penalties(unbalanced, "unbalanced")
    if penalties == (np.inf, np.inf):
        penalties = None
    if penalties is not None:
        choice(unbalanced_type, "unbalanced_type", ("kl",))
        if not is_entropic:
            raise unsupported("unbalanced without an entropic term", 'add reg, with reg_type="KL"')
    elif reg and c is not None:
        raise unsupported("the option c without unbalanced")

    samples = M if isinstance(M, Samples) else None
    inputs = (M,) if samples is None else (samples.X_a, samples.X_b)
    tracked = any_gradient(*inputs, a, b, c) and not (is_entropic and grad == "detach")
    # A reference of its own takes the whole matrix.
    needs_matrix = penalties is not None and (c is not None or reg_type == "entropy")
    if samples is None:
        keep_sparse = not (needs_matrix or is_entropic)
        problem = read_problem(
            a, b, M, tracked, keep_sparse=keep_sparse, keep_on_gpu=not is_entropic
        )
    else:
        term = ot.Entropic(reg) if is_entropic else None
        problem, M = samples.problem(a, b, tracked, term, needs_matrix), samples.like_costs
    lazy = samples is not None and samples.lazy
    deferred = lazy or problem.dependencies is not None

    if reg_type == "none":
        problem, kind = problem.balanced(), Kind.first(a, b, M)
        result = solve_exact(problem, max_iter, n_threads, potentials_init)
        if samples and deferred:
            return _exact(problem, result, DeferredPlan(result, kind, lazy=lazy), kind)
        return _exact(problem, result, plan_like(M, result, kind), kind)
    if reg_type == "l2":
        kind = Kind.first(M, a, b)
        return _quadratic(problem.balanced(), reg, tol, n_threads, kind, lazy)

    if penalties is None:
        problem.warn_if_unbalanced()
    reference = None if penalties is None else read_reference(c, reg_type, problem)
    solution = solve_entropic(
        problem,
        reg,
        penalties=penalties,
        reference=reference,
        sweeps=max_iter,
        threshold=tol,
        start=potentials_init,
        threads=thread_count(n_threads),
    )
    kind = Kind.widest(a, b, M)
    if penalties is None:
        value = balanced_value(solution, reg_type)
    else:
        value = unbalanced_value(solution, reg_type, reference)
    value, linear = kind.array(value), kind.array(solution.linear_cost())
    log_u, log_v = map(kind.array, solution.log_scalings())
    if samples is not None and (problem.dependencies or (lazy and not (tracked or needs_matrix))):
        entries = LazyPlan(*samples.points, samples.metric, reg, solution.log_factors(), kind)
        if tracked and grad != "envelope":
            from longgrain.pot._tracked_plan import TrackedPlan

            entries = replace(entries, tracked=TrackedPlan(samples, solution))
            linear = kind.array(entries.tracked.linear_cost())
        scale = float(real_array(solution.scale, "a"))
        plan: Any = entries if lazy else DeferredPlan(solution.result, kind, scale, entries)
    else:
        plan = kind.array(solution.plan)
        plan = plan.detach() if tracked and grad == "envelope" else plan
    if tracked and grad == "envelope":
        linear = linear.detach()
    if lazy:
        return OTResult(value, linear, None, (log_u, log_v), lazy_plan=plan)
    return OTResult(value, linear, plan, (log_u, log_v))


@untraced
def solve_sample(
    X_a: Any,
    X_b: Any,
    a: Any = None,
    b: Any = None,
    metric: Any = "sqeuclidean",
    reg: float | None = None,
    c: Any = None,
    reg_type: str = "KL",
    unbalanced: float | tuple[float, float] | None = None,
    unbalanced_type: str = "KL",
    lazy: bool = False,
    batch_size: int | None = None,
    method: str | None = None,
    n_threads: int = 1,
    max_iter: int | None = None,
    plan_init: Any = None,
    rank: int = 100,
    scaling: float = 0.95,
    potentials_init: tuple[Any, Any] | None = None,
    X_init: Any = None,
    tol: float | None = None,
    verbose: bool = False,
    grad: str = "autodiff",
    random_state: Any = None,
    debias: bool | str = False,
    n_projections: int = 50,
    projections: Any = None,
    scaler: Any = None,
) -> OTResult:
    """Transport between two samples: `solve`, on the costs `dist(X_a, X_b, metric)`.

    For large samples it forms no matrix, and `plan` is formed only if it is read. `lazy` gives the
    result POT's lazy form: `sparse_plan` as COO, or for an entropic plan `lazy_plan` and no `plan`.
    """
    refuse_given(debias=debias, scaler=scaler)
    return solve(
        Samples(X_a, X_b, metric, bool(lazy)),
        a,
        b,
        reg=reg,
        c=c,
        reg_type=reg_type,
        unbalanced=unbalanced,
        unbalanced_type=unbalanced_type,
        method=method,
        n_threads=n_threads,
        max_iter=max_iter,
        potentials_init=potentials_init,
        tol=tol,
        grad=grad,
    )


def _exact(problem: Problem, result: ot.Result, plan: Any, kind: Kind) -> OTResult:
    value = kind.number(problem.value(result))
    u, v = map(kind.array, centred_potentials(problem, result))
    status = CUT_SHORT if is_cut_short(result.summary) else "Converged"
    return OTResult(value, value, plan, (u, v), status)


def _quadratic(
    problem: Problem, reg: float, tol: float | None, threads: int, kind: Kind, lazy: bool
) -> OTResult:
    term = ot.Quadratic(reg)
    result = problem.solve(reg=term, tol=gap_tolerance(tol), threads=thread_count(threads))
    masses = result.plan.data
    linear = problem.fixed_plan_cost(result)
    value = linear + reg * np.vdot(masses, masses)  # POT reports twice the term that it minimises.
    plan = DeferredPlan(result, kind, lazy=lazy)
    shown = plan.dense() if problem.dependencies is None and not lazy else plan
    u, v = map(kind.array, (result.u, result.v))
    return OTResult(kind.array(value), kind.array(linear), shown, (u, v))
