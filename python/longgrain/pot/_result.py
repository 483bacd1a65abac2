from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from longgrain._arrays import is_tensor
from longgrain.pot._deferred import DeferredPlan


@dataclass(frozen=True, eq=False)
class OTResult:
    """What `solve` and `solve_sample` return, with the attributes of POT's class of this name."""

    value: Any
    value_linear: Any
    _plan: Any = field(repr=False)  # An array, or a DeferredPlan.
    potentials: tuple[Any, Any] = field(repr=False)
    status: str | None = None
    value_quad: None = field(default=None, repr=False)
    lazy_plan: Any = field(default=None, repr=False)
    log: None = field(default=None, repr=False)
    _lazy: bool = field(default=False, repr=False)

    @cached_property
    def plan(self) -> Any:
        """As in POT, it is None if there is a `lazy_plan`."""
        if self.lazy_plan is not None:
            return None
        return self._plan.dense() if isinstance(self._plan, DeferredPlan) else self._plan

    @property
    def potential_a(self) -> Any:
        return self.potentials[0]

    @property
    def potential_b(self) -> Any:
        return self.potentials[1]

    @property
    def marginal_a(self) -> Any:
        return self._marginal(0)

    @property
    def marginal_b(self) -> Any:
        return self._marginal(1)

    @property
    def marginals(self) -> tuple[Any, Any]:
        return self.marginal_a, self.marginal_b

    @property
    def sparse_plan(self) -> Any:
        """A SciPy matrix: COO after `lazy=True`, and else CSR. A dense tensor stays as it is."""
        from scipy.sparse import coo_array, csr_matrix

        plan = self._plan.sparse() if isinstance(self._plan, DeferredPlan) else None
        plan = self.plan if plan is None else plan
        if plan is None or is_tensor(plan):
            return plan
        return coo_array(plan) if self._lazy else csr_matrix(plan)

    def _marginal(self, side: int) -> Any:
        if isinstance(self._plan, DeferredPlan):
            return self._plan.marginal(side)
        return self._plan.sum(1 - side)
