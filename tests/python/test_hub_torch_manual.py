"""The manual's PyTorch code, run as it stands."""

import re
from pathlib import Path

import torch

from hub_torch_cases import assert_alike, make_model
from worker_pool import run_ranks

MANUAL = (Path(__file__).parents[2] / "docs" / "hub.md").read_text()
SECTION = MANUAL.split("\n## PyTorch\n")[1].split("\n## ")[0]
FIRST, RESUMING, UNDER_DDP = re.findall(r"```python\n(.*?)```", SECTION, re.DOTALL)
LOSS = torch.nn.functional.mse_loss


def batch_for(step, *ranks):
    randoms = [torch.Generator().manual_seed(100 * step + rank) for rank in ranks]
    rows = torch.cat([torch.randn(4, 8, generator=random) for random in randoms]).double()
    return rows[:, :6], rows[:, 6:]


def follow_the_manual(rank, folder):
    names = {"torch": torch, "Net": lambda: make_model(seed=rank), "loss_of": LOSS}
    names["loader"] = [batch_for(step, rank) for step in range(3)]
    exec(FIRST, names)
    names["opt"].close()
    first = names["model"]

    names |= {"shared": folder / "store", "folder": folder / "run", "batch_for": batch_for}
    for seed in (0, 9):  # The second run resumes after step 3.
        names |= {"model": make_model(seed), "total_steps": 5, "save_every": 3}
        exec(RESUMING, names)
    resumed = names["model"]

    names["model"] = hooked = make_model()
    exec(UNDER_DDP, names)
    x, y = batch_for(0, rank)
    LOSS(names["network"](x), y).backward()
    assert names["hub"].status().steps == 1
    names["hub"].close()
    torch.optim.AdamW(hooked.parameters()).step()
    return first, resumed, hooked


def one_process(steps, scheduled=False):
    model = make_model()
    optimizer = torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    for step in range(steps):
        x, y = batch_for(step, 0, 1)
        optimizer.zero_grad()
        LOSS(model(x), y).backward()
        optimizer.step()
        if scheduled:
            schedule.step()
    return model


def test_the_manuals_programs_equal_one_process(tmp_path):
    first, resumed, hooked = zip(*run_ranks(follow_the_manual, 2, tmp_path), strict=True)
    assert_alike(first, one_process(3))
    assert_alike(resumed, one_process(5, scheduled=True))
    assert_alike(hooked, one_process(1))
