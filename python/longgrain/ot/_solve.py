from functools import partial
from typing import Any

import numpy as np

from longgrain import _core
from longgrain._controls import ProgressOption, controls, warn_if_cut_short
from longgrain.ot._device_costs import device_matrix, gpu_for_costs
from longgrain.ot._inputs import warm_start_arrays, weight_vectors
from longgrain.ot._point_costs import GridCosts, PointCosts
from longgrain.ot._ranks import OwnRows, refuse_shards, solve_over_ranks
from longgrain.ot._regularisers import Regulariser, capacity_precision, objective
from longgrain.ot._result import Result, in_format, make_result
from longgrain.ot._sparse_costs import SparseCosts, filled_costs, sparse_costs, stays_sparse
from longgrain.ot._tensors import tensor_format, untraced


@untraced
def solve(
    cost: Any,
    a: Any = None,
    b: Any = None,
    *,
    reg: Regulariser | None = None,
    mass: float | None = None,
    unbalanced: float | tuple[float, float] | None = None,
    method: str = "auto",
    warm_start: Result | tuple[Any, Any] | None = None,
    device: object = None,
    comm: Any = None,
    sharded: bool = False,
    threads: int | None = None,
    tol: float | None = None,
    max_iter: int | None = None,
    time_limit: float | None = None,
    progress: ProgressOption = False,
) -> Result:
    """Finds the cheapest way to move the masses `a` to the masses `b`.

    Args:
        cost: An m x n matrix. `inf` forbids a pair, as does an absent entry of a sparse matrix.
        a, b: The m and n weights, with equal totals. Each defaults to uniform with total 1.
        reg: Quadratic, GroupLasso, WeightedL1, Capacity, a sum of those, or Entropic.
        mass: Moves only this much. The totals of a and b may then differ.
        unbalanced: tau or (tau_a, tau_b). With Entropic, replaces the constraints by the penalties
            tau_a KL(X 1 | a) + tau_b KL(X' 1 | b). The totals may then differ.
        method: "auto" is exact with no regulariser, and otherwise the fastest method for it.
            "drot", "drot-dense" and "sinkhorn" stop at `tol`.
        warm_start: The result of a similar problem of the same shape, or its potentials (u, v).
        device: "cpu", "cuda", "cuda:N" or a `torch.device`. By default a cost on a GPU is solved
            there if it can be, and anything else on the CPU.
        comm: An mpi4py communicator, whose ranks all make this call and share the rows out.
        sharded: Each rank gives only its own rows of `cost` and `a`, and gets its rows of the plan.
        threads: The most threads to use. By default, all cores that this process may use.
        tol: The relative gap at which to stop. By default none for an exact solve, 1e-6 for
            Entropic, and 1e-4 otherwise.
        max_iter, time_limit: Limits, in iterations and seconds. A solve that reaches one warns,
            and still returns a feasible plan with its true gap.
        progress: True shows a progress bar on a terminal. A function gets `Progress` reports.

    Raises:
        InfeasibleError: The forbidden pairs allow no plan.
        ValueError: Any other bad input, or a device that cannot be used.
        MemoryError: The solve cannot fit.

    Example:
        >>> solve([[0, 2], [1, 0]], [0.25, 0.75], [0.5, 0.5]).value
        0.25
    """
    if comm is not None:
        given: dict[str, Any] = {"reg": reg, "mass": mass, "unbalanced": unbalanced}
        given |= {"method": method, "warm_start": warm_start, "device": device}
        given |= {"threads": threads, "tol": tol, "max_iter": max_iter, "time_limit": time_limit}
        return solve_over_ranks(solve, comm, sharded, cost, a, b, given | {"progress": progress})
    refuse_shards(sharded, "comm")
    gpu = None if isinstance(cost, OwnRows) else gpu_for_costs(device, [cost], [a, b], reg)
    costs = _read_costs(cost, reg, method) if gpu is None else device_matrix(cost, gpu)
    solver = partial(_core.ot_solve, costs) if isinstance(costs, np.ndarray) else costs.solve
    output = tensor_format(cost, a, b)
    a, b, precision = weight_vectors(a, b, balanced=mass is None and unbalanced is None)
    terms = objective(reg, mass, unbalanced)
    precision = max(precision, capacity_precision(reg))
    start = warm_start_arrays(warm_start)
    exact = reg is None and method == "auto"
    with controls(threads, tol, max_iter, time_limit, progress, exact) as limits:
        solved = solver(a, b, terms, precision, str(method), start, limits)
    result = make_result(solved, costs)
    warn_if_cut_short(result.summary, result.gap)
    return in_format(result, output)


def _read_costs(cost: Any, reg: object, method: object) -> Any:
    if isinstance(cost, GridCosts | OwnRows | PointCosts | SparseCosts):
        return cost
    return (
        sparse_costs(cost) if stays_sparse(cost, reg, method) else filled_costs(cost, reg, method)
    )
