import copy
from pathlib import Path

import torch

from hub_torch_cases import assert_alike, make_model
from manual.torch_loop import loop_names
from worker_pool import run_ranks


def follow(page):
    blocks = page.code("the one new line"), page.code("opt.load")
    own, evaluated = zip(*run_ranks(run_blocks, 2, Path.cwd(), *blocks), strict=True)
    assert not torch.equal(own[0][0].bias, own[1][0].bias)
    mean = make_model()
    for parameter, *copies in zip(*(model.parameters() for model in (mean, *own)), strict=True):
        parameter.data = sum(copies).detach() / 2
    assert_alike(evaluated, mean)

    for script in ("train_gpt.py", "train_cnn.py"):
        page.excuse(script, "test_gossip_examples.py runs it, for fewer steps")


def run_blocks(rank, folder, loop, resuming):
    evaluated = []
    names = loop_names(rank) | {"evaluate": lambda model: evaluated.append(copy.deepcopy(model))}
    exec(loop, names)
    own = copy.deepcopy(names["model"])

    for epochs, start in (2, 0), (3, 2):
        schedule = torch.optim.lr_scheduler.StepLR(names["opt"], 1)
        names |= {"folder": folder / "run", "schedule": schedule, "epochs": epochs}
        exec(resuming.replace("...", "schedule.step()"), names)
        assert (names["start"], schedule.last_epoch) == (start, epochs)
    return own, *evaluated
