"""Workers of a Hub as threads, and the one process that they must equal."""

import contextlib
import copy
import functools
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch import nn

import longgrain as lg

ADAMW = functools.partial(torch.optim.AdamW, lr=0.01)
MOMENTUM = functools.partial(torch.optim.SGD, lr=0.05, momentum=0.9)
RMSPROP = functools.partial(torch.optim.RMSprop, lr=0.01)
BOTH_MODES = pytest.mark.parametrize("make", [ADAMW, RMSPROP], ids=["served", "summed"])


def make_model(seed=0, dtype=torch.float64, norm=False):
    middle = nn.BatchNorm1d(24) if norm else nn.Identity()
    return seeded(nn.Sequential(nn.Linear(6, 24), middle, nn.Tanh(), nn.Linear(24, 2)), seed, dtype)


def seeded(model, seed=0, dtype=torch.float64):
    """Threads share torch's own generator."""
    random = torch.Generator().manual_seed(seed)
    for parameter in model.parameters():
        parameter.detach().copy_(0.3 * torch.randn(parameter.shape, generator=random))
    return model.to(dtype)


def loss_of(model, step, *ranks):
    """On the joined batches of these ranks."""
    randoms = [torch.Generator().manual_seed(100 * step + rank) for rank in ranks]
    rows = torch.cat([torch.randn(4, 8, generator=random) for random in randoms])
    rows = rows.to(next(model.parameters()))
    return (model(rows[:, :6]) - rows[:, 6:]).abs().square().mean()


def train(model, optimizer, steps, *ranks, after=lambda: None):
    for step in range(steps) if isinstance(steps, int) else steps:
        optimizer.zero_grad()
        loss_of(model, step, *ranks).backward()
        optimizer.step()
        after()
    return model


def values(model):
    return copy.deepcopy(dict(model.named_parameters()))


def assert_alike(models, reference, tolerance=1e-10):
    """Identical among themselves, and the reference's but for the order of sums."""
    for model in models:
        torch.testing.assert_close(values(model), values(models[0]), rtol=0, atol=0)
    torch.testing.assert_close(values(models[0]), values(reference), rtol=0, atol=tolerance)


def run_workers(work, count=2, *, threads=None, **shared):
    """What `work(rank, join)` returns on each. `join(model, optimizer, **options)` gives a Hub.

    The job starts with `count` workers. Any further `threads` may join it later.
    """
    shared = {"rendezvous": lg.hub.MemoryStore(), "job": "test", "workers": count} | shared
    shared = {"chunk_bytes": 256, "probe": False, "patience": 60, "timeout": 60} | shared

    def run(rank):
        with contextlib.ExitStack() as hubs:

            def join(model, optimizer, **options):
                options = shared | {"rank": rank} | options
                return hubs.enter_context(lg.train.Hub(model, optimizer, **options))

            return work(rank, join)

    with ThreadPoolExecutor(threads or count) as pool:
        return list(pool.map(run, range(threads or count)))


def assert_equals_one_process(script, count=2, tolerance=1e-10, **options):
    """`script(wrap, *ranks)` trains a model on these ranks' batches, and returns it."""
    models = run_workers(lambda rank, join: script(join, rank), count, **options)
    assert_alike(models, script(lambda _, optimizer, **__: optimizer, *range(count)), tolerance)
