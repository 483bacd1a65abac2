from dataclasses import dataclass, field
from typing import Any

from longgrain._arrays import is_tensor


@dataclass(frozen=True, eq=False)
class OTResult:
    """What `solve` and `solve_sample` return, with the attributes of POT's class of this name."""

    value: Any
    value_linear: Any
    plan: Any = field(repr=False)
    potentials: tuple[Any, Any] = field(repr=False)
    status: str | None = None
    value_quad: None = field(default=None, repr=False)
    lazy_plan: None = field(default=None, repr=False)
    log: None = field(default=None, repr=False)

    @property
    def potential_a(self) -> Any:
        return self.potentials[0]

    @property
    def potential_b(self) -> Any:
        return self.potentials[1]

    @property
    def marginal_a(self) -> Any:
        return self.plan.sum(1)

    @property
    def marginal_b(self) -> Any:
        return self.plan.sum(0)

    @property
    def marginals(self) -> tuple[Any, Any]:
        return self.marginal_a, self.marginal_b

    @property
    def sparse_plan(self) -> Any:
        """A SciPy matrix. As in POT, a tensor stays as it is."""
        from scipy.sparse import csr_matrix

        return self.plan if is_tensor(self.plan) else csr_matrix(self.plan)
