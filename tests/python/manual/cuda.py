from contextlib import nullcontext

import numpy as np
import torch

from cuda_tensors import PretendCuda


def follow(page):
    pretence = nullcontext()
    if page.fixture("cuda") is not None or not torch.cuda.is_available():
        pretence = PretendCuda(page.fixture("emulator"), page.fixture("monkeypatch"))
    points = np.random.default_rng(0).random((12, 2))
    with pretence:
        x, y = (torch.tensor(side).cuda() for side in (points, points[::-1].copy()))
        given = {"cost": points, "torch": torch, "x": x, "y": y, "noise": x, "images": y}
        partners = page.python("lg.ot.pair", **given)["j"]
        assert partners.is_cuda
        assert partners.cpu().tolist() == list(range(11, -1, -1))

    np.save("before.npy", points)
    np.save("after.npy", points + np.array([3, 4]))
    report = page.shell("longgrain ot")
    assert "value   25\n" in report
    assert "cuda:0" in report
