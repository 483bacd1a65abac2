import numpy as np
import pytest


def follow(page):
    cost, weights = np.random.default_rng(0).random((30, 30)), np.full(30, 1 / 30)
    names = page.python("GroupLasso", cost=cost, a=weights, b=weights, labels=np.arange(30) % 3)
    plan = names["result"].plan
    assert plan.sum() == pytest.approx(0.8)
    assert plan.max() == pytest.approx(0.002)
