from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from longgrain import _core
from longgrain._arrays import Floats, float64_array, real_array
from longgrain._summary import Summary, make_summary
from longgrain.ot._entropic import EntropicPlan
from longgrain.ot._tensors import TensorFormat, tensor_format, untraced


@dataclass(frozen=True, eq=False)
class Result:
    """A feasible plan, and potentials that prove how near to the optimum it is.

    Its arrays are NumPy's and SciPy's, or tensors if tensors went in. They carry no gradients.

    Attributes:
        value: The objective, in the caller's units and masses.
        cost: <C, X>.
        gap: `value` less a proven lower bound, which with no regulariser is a'u + b'v.
        u, v: Dual potentials. With no regulariser, u[i] + v[j] + mass_price <= C[i, j].
        summary: The status, and what the solve used.
        mass_price: The derivative of `value` in the option `mass`, and 0 without it.
    """

    value: float
    cost: float
    gap: float
    u: Any = field(repr=False)
    v: Any = field(repr=False)
    summary: Summary
    mass_price: float = field(repr=False)
    _compressed: tuple[NDArray[np.int64], NDArray[np.int64], Floats] = field(repr=False)
    _entropic: EntropicPlan | None = field(repr=False)
    _potentials: tuple[Floats, Floats] = field(repr=False)  # Unrounded, whatever u and v are.
    _format: TensorFormat | None = field(repr=False, default=None)

    @cached_property
    @untraced
    def plan(self) -> Any:
        """The mass that each row sends to each column.

        It is a `scipy.sparse.csr_array` or a sparse COO tensor, but dense for Entropic.
        """
        if self._entropic is not None:
            dense = self._entropic.dense()
            return dense if self._format is None else self._format.dense(dense)
        shape = len(self.u), len(self.v)
        if self._format is not None:
            return self._format.sparse(*shipments(self), shape)
        from scipy.sparse import csr_array

        row_start, column, mass = self._compressed
        # A copy, so that a caller who edits the plan cannot break `apply` or a warm start.
        return csr_array((mass, column, row_start), shape=shape, copy=True)

    @untraced
    def apply(self, Y: Any) -> Any:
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
        mapped = mapped.reshape(len(self.u), *targets.shape[1:])
        output = tensor_format(Y) or self._format
        return mapped if output is None else output.dense(mapped)


def make_result(solved: "_core._Solved", costs: Any) -> Result:
    value, cost, gap, u, v, plan, used, mass_price, entropic = solved
    summary = make_summary(used)
    dense = None if entropic is None or costs is None else EntropicPlan(entropic, costs)
    return Result(value, cost, gap, u, v, summary, mass_price, plan, dense, (u, v))


def in_format(result: Result, output: TensorFormat | None) -> Result:
    """The same result with tensors of that format, or with NumPy arrays for None."""
    if output == result._format:
        return result
    u, v = (side if output is None else output.dense(side.copy()) for side in result._potentials)
    return replace(result, u=u, v=v, _format=output)


def all_in_format(results: list[Result], output: TensorFormat | None) -> list[Result]:
    """As `in_format`, with one copy to a GPU for them all."""
    if not results or output is None or str(output.device) == "cpu":
        return [in_format(result, output) for result in results]
    sides = [side for result in results for side in result._potentials]
    tensors = output.dense(np.concatenate(sides)).split([len(side) for side in sides])
    return [
        replace(result, u=u, v=v, _format=output)
        for result, u, v in zip(results, tensors[::2], tensors[1::2], strict=True)
    ]


def shipments(result: Result) -> tuple[NDArray[np.int64], NDArray[np.int64], Floats]:
    """The row, column and mass of each entry of a sparse plan, row by row."""
    row_start, column, mass = result._compressed
    return np.repeat(np.arange(len(row_start) - 1), np.diff(row_start)), column, mass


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
