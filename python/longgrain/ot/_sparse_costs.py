"""Costs that are given as the stored entries of a sparse matrix or tensor."""

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from longgrain import _core
from longgrain._arrays import Floats, float64_array, is_sparse, is_sparse_tensor, real_array
from longgrain.ot._inputs import cost_matrix
from longgrain.ot._regularisers import GroupLasso, Quadratic, parts_of
from longgrain.ot._result import Result, shipments
from longgrain.ot._tensors import dense_cost, wants_gradient


@dataclass(frozen=True, eq=False)
class SparseCosts:
    """Takes the place of the cost matrix in `solve`."""

    entries: tuple[NDArray[np.int64], NDArray[np.int64], Floats]  # Compressed sparse rows.
    shape: tuple[int, int]

    def solve(self, *arguments: Any) -> "_core._Solved":
        return _core.ot_solve_sparse(self.entries, self.shape, *arguments)


def stays_sparse(cost: Any, reg: object = None, method: object = "auto") -> bool:
    """Whether the cost is a sparse matrix, and a solve with these options needs no dense copy."""
    if not (is_sparse(cost) or is_sparse_tensor(cost)) or cost.ndim != 2:
        return False
    if is_sparse_tensor(cost) and cost.dense_dim() > 0:  # It stores whole rows.
        return False
    parts = parts_of(reg)
    return method != "drot-dense" and all(isinstance(p, Quadratic | GroupLasso) for p in parts)


def sparse_costs(cost: Any) -> SparseCosts:
    stored = cost.nnz if is_sparse(cost) else cost._nnz()
    size = 40.0 * stored + 16.0 * cost.shape[0]
    _core.require_memory(size, "a copy of the sparse cost", "allow fewer pairs")
    if is_sparse(cost):
        rows = cost.tocsr()
        row_start, column, values = rows.indptr, rows.indices, rows.data
    else:
        entries = cost.detach().cpu().to_sparse_coo().coalesce()
        (row, column), values = entries.indices().numpy(), entries.values()
        row_start = np.searchsorted(row, np.arange(cost.shape[0] + 1))
    row_start, column = (np.ascontiguousarray(side, np.int64) for side in (row_start, column))
    costs = float64_array(real_array(values, "cost"))
    return SparseCosts((row_start, column, costs), tuple(cost.shape))


def filled_costs(cost: Any, reg: object, method: object) -> NDArray[np.floating[Any]]:
    """`cost_matrix`. If a sparse cost is too large for that, the error names the cause."""
    try:
        return cost_matrix(cost)
    except MemoryError as error:
        if not stays_sparse(cost) or stays_sparse(cost, reg, method):
            raise
        cause = 'method="drot-dense"' if stays_sparse(cost, reg) else "the regulariser"
        raise MemoryError(
            f"{cause} forces a dense copy of the sparse cost, which stays sparse only with no "
            f"regulariser, Quadratic or GroupLasso: {error}"
        ) from None


def sparse_layers(costs: Any) -> Any:
    """A sparse (B, m, n) tensor as B sparse matrices. Gradients pass through."""
    if costs.dense_dim() > 0 or costs.shape[0] == 0:
        return dense_cost(costs)
    torch = sys.modules["torch"]
    entries = costs.to_sparse_coo().coalesce()
    counts = entries.indices()[0].bincount(minlength=costs.shape[0]).tolist()
    layers = zip(
        entries.indices()[1:].split(counts, 1), entries.values().split(counts), strict=True
    )
    return [
        torch.sparse_coo_tensor(*layer, costs.shape[1:], check_invariants=False) for layer in layers
    ]


def entry_dependencies(cost: Any, result: Result) -> list[Any]:
    """The gradient of the value in a sparse tensor's stored entries, which is the plan there."""
    if not wants_gradient(cost):
        return []
    entries = cost.to_sparse_coo().coalesce()

    def gradient() -> Floats:
        (row, column), width = entries.indices().cpu().numpy(), cost.shape[1]
        rows, columns, masses = shipments(result)
        at_entries = np.zeros(len(row))
        at_entries[np.searchsorted(row * width + column, rows * width + columns)] = masses
        return at_entries

    return [(entries.values(), gradient)]
