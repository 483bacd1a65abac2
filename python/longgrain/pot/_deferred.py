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
    tracked: Any = None  # A TrackedPlan, if gradients pass through the plan.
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
        if self.tracked is None:
            return self.kind.array(self._block(*keys))
        rows, columns = self._places(*keys)
        return self.kind.array(self.tracked.dense[rows][:, columns])

    def marginal(self, side: int) -> Any:
        runs = blocks(len(self.x), 2**22 // len(self.y))
        sums = (self._block(rows).sum(axis=1 - side) for rows in runs)
        total = np.concatenate([*sums]) if side == 0 else sum(sums)
        return self.kind.array(self.tracked.marginal(side, total) if self.tracked else total)

    def _places(self, rows: Any = slice(None), columns: Any = slice(None)) -> list[Any]:
        keys = zip(self.shape, (rows, columns), strict=True)
        return [np.atleast_1d(np.arange(count)[key]).copy() for count, key in keys]

    def _block(self, *keys: Any) -> Floats:
        rows, columns = self._places(*keys)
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
        if self.entries is not None and self.entries.tracked:
            return self.kind.array(self.entries.tracked.dense)
        plan = self.result.plan
        if not is_sparse(plan):
            return self.kind.array(plan if self.scale == 1 else plan * self.scale)
        size = 8.0 * plan.shape[0] * plan.shape[1]
        _core.require_memory(size, "a dense plan", "sparse_plan holds the same")
        return self.kind.dense(plan)

    def sparse(self) -> Any:
        """As COO, or None for an entropic plan."""
        return None if self.entries is not None else self.kind.sparse(self.result.plan)

    def marginal(self, side: int) -> Any:
        if self.entries is not None:
            return self.entries.marginal(side)
        return self.kind.array(self.result.plan.sum(axis=1 - side))
