import numpy as np
import pytest
from scipy.special import kl_div


def follow(page):
    cost, a, b = np.random.default_rng(0).random((6, 5)), np.full(6, 1 / 6), np.full(5, 1 / 5)
    result = page.python("unbalanced=1.0", cost=cost, a=a, b=b)["r"]
    plan = result.plan
    entropy = 0.01 * kl_div(plan, np.outer(a, b)).sum()
    penalties = kl_div(plan.sum(axis=1), a).sum() + kl_div(plan.sum(axis=0), b).sum()
    assert result.value == pytest.approx((cost * plan).sum() + entropy + penalties)
