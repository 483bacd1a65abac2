from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from longgrain import _core
from longgrain._arrays import Floats, float64_array, real_array
from longgrain._summary import Status, Summary
from longgrain.ot._entropic import EntropicPlan

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False)
class Result:
    """A feasible plan, and potentials that prove how near to the optimum it is.

    Attributes:
        value: The objective, in the caller's units and masses.
        cost: <C, X>.
        gap: `value` less the lower bound a'u + b'v.
        u, v: Dual potentials, with u[i] + v[j] <= C[i, j] for every pair.
        summary: The status, and what the solve used.
    """

    value: float
    cost: float
    gap: float
    u: Floats = field(repr=False)
    v: Floats = field(repr=False)
    summary: Summary
    mass_price: float = field(repr=False)
    _compressed: tuple[NDArray[np.int64], NDArray[np.int64], Floats] = field(repr=False)
    _entropic: EntropicPlan | None = field(repr=False)

    @cached_property
    def plan(self) -> "csr_array":
        """The mass that each row sends to each column. For Entropic it is a dense array."""
        if self._entropic is not None:
            return self._entropic.dense()
        from scipy.sparse import csr_array

        row_start, column, mass = self._compressed
        # A copy, so that a caller who edits the plan cannot break `apply` or a warm start.
        return csr_array((mass, column, row_start), shape=(len(self.u), len(self.v)), copy=True)

    def apply(self, Y: Any) -> Floats:
        """The barycentric map: for each row, the mean of Y over the columns that it sends to.

        Y has one entry, of any shape, for each column. A row with no mass maps to NaN.
        """
        targets = real_array(Y, "Y")
        if targets.ndim == 0 or len(targets) != len(self.v):
            raise ValueError(
                f"Y has shape {targets.shape}, but needs one entry for each of the plan's "
                f"{len(self.v)} columns"
            )
        flat = float64_array(targets).reshape(len(targets), targets[0].size)
        if self._entropic is not None:
            mapped = self._entropic.apply(flat)
        else:
            mapped = _core.ot_barycentric_map(self._compressed, len(self.v), flat)
        return mapped.reshape(len(self.u), *targets.shape[1:])


def make_result(solved: "_core._Solved", costs: NDArray[np.floating[Any]]) -> Result:
    value, cost, gap, u, v, plan, used, mass_price, entropic = solved
    summary = Summary(Status(used[0]), *used[1:])
    dense = None if entropic is None else EntropicPlan(entropic, costs)
    return Result(value, cost, gap, u, v, summary, mass_price, plan, dense)


class InfeasibleError(ValueError):
    """The forbidden pairs allow no plan.

    Attributes:
        rows: Rows that hold more mass than they can send.
        columns: The only columns with mass that are open to those rows.
    """

    def __init__(self, message: str, rows: Sequence[int] = (), columns: Sequence[int] = ()) -> None:
        super().__init__(message)
        self.rows = list(rows)
        self.columns = list(columns)
