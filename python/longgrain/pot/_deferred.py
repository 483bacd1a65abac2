"""Plans that are formed only when they are read, since a solve with no matrix must not make one."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from longgrain import _core, ot
from longgrain._arrays import Floats, is_sparse
from longgrain.ot._distances import blocks
from longgrain.pot._distances import dist
from longgrain.pot._kinds import Kind


@dataclass(frozen=True, eq=False, repr=False)
class LazyPlan:
    """An entropic plan that is indexed like an array, as POT's `LazyTensor` is."""

    x: Any
    y: Any
    metric: Any
    reg: float
    log_scalings: tuple[Floats, Floats]
    kind: Kind
    ndim = 2

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.x), len(self.y)

    def __repr__(self) -> str:
        return f"LazyPlan(shape={self.shape})"

    def __getitem__(self, key: Any) -> Any:
        """As in POT, a single index keeps its axis."""
        keys = key if isinstance(key, tuple) else (key,)
        if len(keys) > 2:
            raise IndexError(f"{len(keys)} indices are given, but a plan has 2 axes")
        return self.kind.array(self._block(*keys))

    def marginal(self, side: int) -> Any:
        runs = blocks(len(self.x), 2**22 // len(self.y))
        sums = (self._block(rows).sum(axis=1 - side) for rows in runs)
        return self.kind.array(np.concatenate([*sums]) if side == 0 else sum(sums))

    def _block(self, rows: Any = slice(None), columns: Any = slice(None)) -> Floats:
        rows, columns = (
            np.atleast_1d(np.arange(count)[key])
            for count, key in zip(self.shape, (rows, columns), strict=True)
        )
        block: Floats = dist(self.x[rows], self.y[columns], self.metric)
        block /= -self.reg
        block += self.log_scalings[0][rows, None]
        block += self.log_scalings[1][columns]
        return np.exp(block, out=block)


@dataclass(frozen=True, eq=False)
class DeferredPlan:
    result: ot.Result
    kind: Kind
    scale: float = 1.0  # Of an entropic plan, which was solved for with a total of 1.
    entries: LazyPlan | None = None  # The same entropic plan, for its marginals.
    lazy: bool = False  # Whether the caller asked for POT's lazy form.

    def dense(self) -> Any:
        plan = self.result.plan
        if not is_sparse(plan):
            return self.kind.array(plan if self.scale == 1 else plan * self.scale)
        size = 8.0 * plan.shape[0] * plan.shape[1]
        _core.require_memory(size, "a dense plan", "sparse_plan holds the same")
        return self.kind.array(plan.toarray())

    def sparse(self) -> Any:
        """As COO, or None for an entropic plan."""
        return None if self.entries is not None else self.kind.sparse(self.result.plan)

    def marginal(self, side: int) -> Any:
        if self.entries is not None:
            return self.entries.marginal(side)
        return self.kind.array(self.result.plan.sum(axis=1 - side))
