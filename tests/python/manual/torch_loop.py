"""What the training pages' loops take as given, and the one process that they are held against."""

import torch

from hub_torch_cases import make_model

LOSS = torch.nn.functional.mse_loss


def batch_for(step, *ranks):
    randoms = [torch.Generator().manual_seed(100 * step + rank) for rank in ranks]
    rows = torch.cat([torch.randn(4, 8, generator=random) for random in randoms]).double()
    return rows[:, :6], rows[:, 6:]


def loop_names(rank):
    loader = [batch_for(step, rank) for step in range(3)]
    return {"Net": lambda: make_model(seed=rank), "loss_of": LOSS, "loader": loader}


def one_process(steps, scheduled=False):
    """On the joined batches of two ranks."""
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
