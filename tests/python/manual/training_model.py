import inspect

import pytest
import torch


def follow(page):
    x = torch.ones(1, requires_grad=True)
    optimizer = page.python("AccumAdamW", params=[x])["opt"]
    defaults = inspect.signature(type(optimizer)).parameters
    assert optimizer.defaults == {name: defaults[name].default for name in optimizer.defaults}

    x.grad = torch.full((1,), 5.0)
    optimizer.step()
    assert x.item() == pytest.approx(1 * (1 - 1e-3 * 0.01) - 1e-3, abs=1e-7)
