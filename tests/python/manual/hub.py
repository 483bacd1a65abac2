import json
from pathlib import Path

import numpy as np
import torch
from numpy.testing import assert_allclose

from hub_members import DEADLINE, LAUNCHER_VARIABLES, alone, in_thread
from hub_torch_cases import assert_alike, make_model
from manual.torch_loop import LOSS, batch_for, loop_names, one_process
from worker_pool import run_ranks


def follow(page):
    environment = page.fixture("monkeypatch")
    for name in LAUNCHER_VARIABLES:
        environment.delenv(name, raising=False)

    blocks = map(page.code, ("the one new line", "opt.keep", "ddp_hook"))
    first, resumed, hooked = zip(*run_ranks(run_pytorch, 2, Path.cwd(), *blocks), strict=True)
    assert_alike(first, one_process(3))
    assert_alike(resumed, one_process(5, scheduled=True))
    assert_alike(hooked, one_process(1))

    environment.setenv("LONGGRAIN_INTERFACE", "127.0.0.1")
    follow_any_array_library(page)
    follow_the_servers(page)


def run_pytorch(rank, folder, loop, resuming, under_ddp):
    names = loop_names(rank)
    exec(loop, names)
    names["opt"].close()
    first = names["model"]

    names |= {"shared": folder / "store", "folder": folder / "run", "batch_for": batch_for}
    for seed in (0, 9):  # The second run resumes after step 3.
        names |= {"model": make_model(seed), "total_steps": 5, "save_every": 3}
        exec(resuming, names)
    resumed = names["model"]

    names["model"] = hooked = make_model()
    exec(under_ddp, names)
    x, y = batch_for(0, rank)
    LOSS(names["network"](x), y).backward()
    assert names["hub"].status().steps == 1
    names["hub"].close()
    torch.optim.AdamW(hooked.parameters()).step()
    return first, resumed, hooked


def gradients_of(model, x, y):
    return {name: np.full(array.shape, x - y) for name, array in model.items()}


def follow_any_array_library(page):
    loop = page.code("gradients_of").replace("/shared/", "")

    def run_loop(rank):
        names = {"rank": rank, "batches": [(rank, 1)] * 3, "gradients_of": gradients_of}
        exec(loop, names)
        return names["model"]

    for worker in [in_thread(run_loop, rank) for rank in range(4)]:
        assert_allclose(worker.result(DEADLINE)["w"], -3e-3, rtol=1e-4)

    model = {"w": np.ones((64, 10)), "b": np.ones(10)}
    page.python("groups=", model=model, gradients=gradients_of(model, 0.0, 0.0), lr=1)
    names = page.python("hub.save", json=json, progress=("epoch", 7))
    assert (set(model["w"].flat), set(model["b"])) == ({0.99}, {1})
    assert names["progress"] == ["epoch", 7]
    assert page.python("take_snapshot", progress=("epoch", 8))["progress"] == ["epoch", 8]

    gradients = list(gradients_of(model, 3.0, 1.0).values())
    with page.python("all_reduce", np=np, gradients=gradients)["hub"] as client:
        assert (client.status().steps, set(gradients[1])) == (1, {2})


def follow_the_servers(page):
    def work():
        with alone([(2,)], rendezvous="served", servers=1) as client:
            return client.all_reduce([np.ones(2)]).steps

    worker = in_thread(work)
    printed = page.shell("serve --rendezvous /shared/run7", {"/shared/run7": "served"})
    assert (worker.result(DEADLINE), printed.split()[:4]) == (1, ["status", "ended", "steps", "1"])
    for url in ("redis://", "tcp://"):
        page.excuse(url, "it names another host; test_hub_rendezvous.py meets at such a store")
