from dataclasses import dataclass, field
from typing import Any

from longgrain._arrays import is_tensor
from longgrain.pot._deferred import DeferredPlan, LazyPlan


@dataclass(frozen=True, eq=False)
class OTResult:
    """What `solve` and `solve_sample` return, with the attributes of POT's class of this name."""

    value: Any
    value_linear: Any
    plan: Any = field(repr=False)  # As in POT, it is None if there is a `lazy_plan`.
    potentials: tuple[Any, Any] = field(repr=False)
    status: str | None = None
    value_quad: None = field(default=None, repr=False)
    lazy_plan: Any = field(default=None, repr=False)
    log: None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if isinstance(self.plan, DeferredPlan):  # `__getattr__` forms it when it is first read.
            vars(self)["_deferred"] = vars(self).pop("plan")

    def __getattr__(self, name: str) -> Any:
        if name != "plan" or "_deferred" not in vars(self):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return vars(self).setdefault("plan", self._deferred.dense())

    @property
    def potential_a(self) -> Any:
        """The dual potential of the rows."""
        return self.potentials[0]

    @property
    def potential_b(self) -> Any:
        """The dual potential of the columns."""
        return self.potentials[1]

    @property
    def marginal_a(self) -> Any:
        """The plan's row sums."""
        return self._marginal(0)

    @property
    def marginal_b(self) -> Any:
        """The plan's column sums."""
        return self._marginal(1)

    @property
    def marginals(self) -> tuple[Any, Any]:
        """The plan's row sums and column sums."""
        return self.marginal_a, self.marginal_b

    @property
    def sparse_plan(self) -> Any:
        """The plan as COO after `lazy=True`, and else as SciPy's CSR. A tensor stays as it is."""
        from scipy.sparse import coo_array, csr_matrix

        deferred = vars(self).get("_deferred")
        lazy = deferred is not None and deferred.lazy
        stays_dense = deferred is None or (is_tensor(self.potential_a) and not lazy)
        plan = None if stays_dense else self._deferred.sparse()
        plan = self.plan if plan is None else plan
        if plan is None or is_tensor(plan):
            return plan
        return coo_array(plan) if lazy else csr_matrix(plan)

    def _marginal(self, side: int) -> Any:
        plan = vars(self).get("_deferred") or self.plan
        plan = self.lazy_plan if plan is None else plan
        if isinstance(plan, DeferredPlan | LazyPlan):
            return plan.marginal(side)
        return plan.sum(1 - side)
