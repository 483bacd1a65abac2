"""Workers of a hub with their models on a GPU equal one process on the CPU."""

import numpy as np
import pytest
import torch
import torch.distributed as dist
from torch import nn

import longgrain as lg
from hub_torch_cases import (
    BOTH_MODES,
    MOMENTUM,
    assert_alike,
    loss_of,
    make_model,
    run_workers,
    train,
)
from worker_pool import run_ranks

pytestmark = pytest.mark.usefixtures("gpu")

GPU = "cuda"


def assert_equals_the_cpu(script, tolerance=1e-10):
    """`script(wrap, device, *ranks)` trains a model on these ranks' batches, and returns it."""
    models = run_workers(lambda rank, join: script(join, GPU, rank).cpu())
    assert_alike(models, script(lambda _, optimizer: optimizer, "cpu", 0, 1), tolerance)


@BOTH_MODES
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float64, 1e-10), (torch.float32, 1e-4)])
def test_steps(make, dtype, tolerance):
    def script(wrap, device, *ranks):
        model = make_model(dtype=dtype).to(device)
        return train(model, wrap(model, make(model.parameters())), 5, *ranks)

    assert_equals_the_cpu(script, tolerance)


@BOTH_MODES
def test_a_busy_side_stream_changes_nothing(make):
    def script(wrap, device, *ranks):
        with torch.cuda.stream(stream := torch.cuda.Stream()):
            model, busy = make_model().to(device), torch.zeros(4096, 4096, device=GPU)
            model[0].weight.register_hook(lambda gradient: (busy @ busy, gradient + 0)[1])
            train(model, wrap(model, make(model.parameters())), 5, *ranks)
        stream.synchronize()
        return model

    assert_equals_the_cpu(script)


def test_a_scaler_skips_an_overflow_on_all_workers():
    def script(wrap, device, *ranks):
        model = make_model(dtype=torch.float32).to(device)
        optimizer = wrap(model, MOMENTUM(model.parameters()))
        scaler = torch.amp.GradScaler(device, init_scale=64)
        for step in range(4):
            optimizer.zero_grad()
            overflow = np.inf if (step, ranks[-1]) == (1, 1) else 1
            scaler.scale(overflow * loss_of(model, step, *ranks)).backward()
            scaler.step(optimizer)
            scaler.update()
        assert scaler.get_scale() == 32
        return model

    assert_equals_the_cpu(script, 1e-5)


@BOTH_MODES
def test_an_optimizers_state_passes_through_the_hub_and_back(make):
    def script(wrap, device, *ranks):
        model = make_model().to(device)
        train(model, earlier := make(model.parameters()), 2, 7)
        train(model, wrapped := wrap(model, earlier), range(2, 4), *ranks)
        state = wrapped.state_dict()
        model = make_model().to(device)
        (later := make(model.parameters())).load_state_dict(state)
        return train(model, later, 2, 7)

    assert_equals_the_cpu(script)


def train_with_the_hook(rank):
    dist.init_process_group("gloo")
    model = make_model().to(GPU)
    network = nn.parallel.DistributedDataParallel(model, bucket_cap_mb=1e-4)
    with lg.train.ddp_hook(network, probe=False):
        train(network, MOMENTUM(network.parameters()), 4, rank)
    return model.cpu()


def test_the_ddp_hook():
    reference = make_model()
    train(reference, MOMENTUM(reference.parameters()), 4, 0, 1)
    assert_alike(run_ranks(train_with_the_hook, 2), reference)
