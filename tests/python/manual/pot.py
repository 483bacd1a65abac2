import numpy as np
import torch


def follow(page):
    xs = torch.tensor([[0.0], [9.0]], requires_grad=True)
    weights = torch.full((2,), 0.5)
    names = page.python("ot.emd", xs=xs, xt=torch.tensor([[10.0], [2.0]]), a=weights, b=weights)
    assert names["plan"].tolist() == [[0, 0.5], [0.5, 0]]
    np.testing.assert_allclose(xs.grad.ravel(), [-2, -1], rtol=1e-5)
