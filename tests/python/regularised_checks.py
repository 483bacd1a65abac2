"""An independent check of a regularised or partial result, from the definitions alone."""

from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

import longgrain as lg


@dataclass
class Terms:
    quadratic: float = 0.0
    group: float = 0.0
    labels: object = None
    surcharge: object = None
    capacity: object = None

    def reg(self):
        terms = [lg.ot.Quadratic(self.quadratic)] if self.quadratic else []
        if self.group:
            terms.append(lg.ot.GroupLasso(self.group, self.labels))
        if self.surcharge is not None:
            terms.append(lg.ot.WeightedL1(self.surcharge))
        if self.capacity is not None:
            terms.append(lg.ot.Capacity(self.capacity))
        return reduce(add, terms) if terms else None

    def group_norms(self, matrix):
        return np.array(
            [np.linalg.norm(matrix[self.labels == k], axis=0) for k in set(self.labels)]
        )

    def value(self, plan):
        value = self.quadratic / 2 * (plan**2).sum()
        if self.group:
            value += self.group * self.group_norms(plan).sum()
        if self.surcharge is not None:
            value += (self.surcharge * plan).sum()
        return value

    def conjugate(self, z, most):
        """An upper bound on <Z, X> - h(X), over plans whose columns hold at most `most`."""
        if self.group:
            excess = np.maximum(self.group_norms(z) - self.group, 0)
            capped = (excess.max(axis=0) * most).sum()
            return (
                min(capped, (excess**2).sum() / (2 * self.quadratic)) if self.quadratic else capped
            )
        x = np.minimum(np.inf if self.capacity is None else self.capacity, most + 0 * z)
        if self.quadratic:
            x = np.minimum(x, z / self.quadratic)
        return (x * z - self.quadratic / 2 * x**2).sum()


def check_regularised(result, cost, a, b, terms, mass=None, slack=1e-11):
    """Checks the plan, the value and the proof of the gap. Returns the lower bound."""
    cost, plan = np.asarray(cost, np.float64), result.plan.toarray()
    total = max(a.sum(), b.sum())
    assert plan.min() >= 0
    assert not plan[np.isinf(cost)].any()
    if terms.capacity is not None:
        assert (plan <= terms.capacity).all()
    if mass is None:
        np.testing.assert_allclose(plan.sum(axis=1), a, rtol=0, atol=1e-13 * total)
        np.testing.assert_allclose(plan.sum(axis=0), b, rtol=0, atol=1e-13 * total)
    else:
        assert (plan.sum(axis=1) <= a + 1e-13 * total).all()
        assert (plan.sum(axis=0) <= b + 1e-13 * total).all()
        assert abs(plan.sum() - mass) <= 1e-13 * total
        assert max(result.u.max(), result.v.max()) <= 0
        a, b = np.minimum(a, 2 * mass), np.minimum(b, 2 * mass)

    paid = plan * np.where(plan > 0, cost, 0)
    size = abs(paid).sum() + terms.value(plan)
    assert abs(result.cost - paid.sum()) <= slack * size
    assert abs(result.value - paid.sum() - terms.value(plan)) <= slack * size

    charged = cost if terms.surcharge is None else cost + terms.surcharge
    z = np.maximum(result.v - (charged - result.mass_price - result.u[:, None]), 0)
    bound = a @ result.u + b @ result.v + (mass or 0) * result.mass_price - terms.conjugate(z, b)
    size += a @ abs(result.u) + b @ abs(result.v) + total * abs(result.mass_price)
    assert result.gap >= 0
    assert result.value - bound <= result.gap + slack * size
    return bound
