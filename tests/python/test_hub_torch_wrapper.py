"""What a Hub refuses, when it sends, and how it lives beside torchrun and DDP."""

import contextlib
import copy
import os
import subprocess
import sys
import threading

import pytest
import torch
import torch.distributed as dist
from torch import nn

import longgrain as lg
from hub_torch_cases import (
    ADAMW,
    MOMENTUM,
    RMSPROP,
    assert_alike,
    loss_of,
    make_model,
    run_workers,
    seeded,
    train,
)
from job import wait_until
from worker_pool import run_ranks


def test_gradients_travel_while_backward_runs():
    def work(rank, join):
        def wait_for_the_last_layer(_):
            assert wait_until(lambda: optimizer.status().bytes_sent > before + 100_000, 60)

        model = seeded(nn.Sequential(nn.Linear(2, 200), nn.Linear(200, 200)))
        optimizer = join(model, ADAMW(model.parameters()), chunk_bytes=4096)
        before = optimizer.status().bytes_sent
        (features := model[0](torch.ones(2).double())).register_hook(wait_for_the_last_layer)
        model[1](features).sum().backward()
        optimizer.step()
        return optimizer.steps

    assert run_workers(work) == [1, 1]


CHANGES = {
    "clipped": lambda model: nn.utils.clip_grad_norm_(model.parameters(), 0.1),
    "accumulated": lambda model: loss_of(model, 1, 0).backward(),
    "replaced": lambda model: setattr(model[0].bias, "grad", model[0].bias.grad / 2),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_gradient_that_changes_after_it_was_sent_is_refused(change):
    def work(rank, join):
        model = make_model()
        optimizer = join(model, ADAMW(model.parameters()))
        loss_of(model, 0, rank).backward()
        CHANGES[change](model)
        with pytest.raises(RuntimeError, match=r"gradient of \d\.\w+ .*max_grad_norm.*no_sync"):
            optimizer.step()
        return train(model, optimizer, 2, rank)

    reference = make_model()
    assert_alike(run_workers(work), train(reference, ADAMW(reference.parameters()), 2, 0, 1))


@pytest.mark.parametrize(
    ("make", "options", "error", "message"),
    [
        (ADAMW, {"max_grad_norm": 0}, ValueError, "max_grad_norm is 0"),
        (ADAMW, {"max_grad_norm": float("nan")}, ValueError, "max_grad_norm is nan"),
        (ADAMW, {"timeout": -1}, ValueError, "timeout"),
        (ADAMW, {"overlap": "no"}, ValueError, "overlap is 'no'"),
        (ADAMW, {"snapshot": bytes}, TypeError, "takes no snapshot"),
        (ADAMW, {"topology": "ring"}, TypeError, "topology"),
        (ADAMW, {"max_grad_norm": 1, "backup_workers": 1}, ValueError, "backup_workers must be 0"),
        (RMSPROP, {"backup_workers": 1}, ValueError, "RMSprop.*backup_workers must be 0"),
        (list, {}, TypeError, "must be a torch optimizer"),
    ],
)
def test_bad_arguments(make, options, error, message):
    model = make_model()
    with pytest.raises(error, match=message):
        lg.train.Hub(model, make(model.parameters()), **options)


@pytest.mark.parametrize("odd", ["optimizer", "max_grad_norm"])
def test_workers_that_differ_all_raise(odd):
    def work(rank, join):
        model = make_model()
        make = MOMENTUM if rank and odd == "optimizer" else ADAMW
        with pytest.raises(ValueError, match=f"rank 1 has .*{odd}"):
            join(model, make(model.parameters()), max_grad_norm=1 + rank * (odd != "optimizer"))

    run_workers(work)


def test_scalers_that_differ_all_raise():
    def work(rank, join):
        model = make_model()
        optimizer = join(model, ADAMW(model.parameters()))
        scaler = torch.amp.GradScaler("cpu", init_scale=2 + 2 * rank)
        scaler.scale(loss_of(model, 0, rank)).backward()
        with pytest.raises(ValueError, match="GradScalers must be alike"):
            scaler.step(optimizer)

    run_workers(work)


def test_it_is_an_optimizer_with_fixed_parameters_until_closed():
    def work(rank, join):
        model = make_model()
        optimizer = join(model, inner := ADAMW(model[0].parameters()))
        assert isinstance(optimizer, torch.optim.Optimizer)
        assert (optimizer.rank, optimizer.ranks) == (rank, (0, 1))
        train(model, optimizer, 1, rank)
        with pytest.raises(TypeError, match="use save"):
            copy.deepcopy(optimizer)
        with pytest.raises(RuntimeError, match="requires_grad=False"):
            optimizer.add_param_group({"params": model[3].parameters()})
        inner.add_param_group({"params": model[3].parameters()})
        with pytest.raises(RuntimeError, match="requires_grad=False"):
            optimizer.step()
        optimizer.close()
        train(model, inner, 1, rank)  # Its hooks are gone.
        with pytest.raises(RuntimeError, match="closed"):
            optimizer.status()

    run_workers(work)


def test_all_begin_from_rank_0_and_averaged_lends_the_mean_buffers():
    def work(rank, join):
        model = make_model(seed=rank, norm=True)
        model[1].running_var.fill_(1 + rank)
        optimizer = join(model, ADAMW(model[3].parameters()))
        torch.testing.assert_close(model.state_dict(), make_model(norm=True).state_dict())
        train(model, optimizer, 2, rank)
        own = model[1].running_mean.clone()
        with torch.inference_mode(), optimizer.averaged():
            mean = model[1].running_mean.clone()
            with pytest.raises(RuntimeError, match="inside averaged"):
                optimizer.step()
        assert torch.equal(model[1].running_mean, own)
        train(model, optimizer, 1, rank)
        return own, mean

    owns, means = zip(*run_workers(work), strict=True)
    assert not torch.equal(*owns)
    assert torch.equal(*means)
    torch.testing.assert_close(means[0], sum(owns) / 2)


def test_a_slow_worker_skips_steps_and_catches_up():
    ahead = threading.Event()

    def work(rank, join):
        model, seen = make_model(), []
        optimizer = join(model, ADAMW(model.parameters()), backup_workers=1)
        while optimizer.steps < 3:
            seen.append(optimizer.steps)
            if rank == 2:
                assert ahead.wait(60)
            train(model, optimizer, [optimizer.steps], rank)
        ahead.set()
        with optimizer.averaged():
            return model, seen

    models, seen = zip(*run_workers(work, 3), strict=True)
    assert seen == ([0, 1, 2], [0, 1, 2], [0])
    reference = make_model()
    assert_alike(models, train(reference, ADAMW(reference.parameters()), 3, 0, 1))


SCRIPT = """
import sys, torch, torch.distributed as dist, longgrain as lg
from hub_torch_cases import ADAMW, make_model, train
model = make_model()
optimizer = lg.train.Hub(model, ADAMW(model.parameters()))
train(model, optimizer, 3, dist.get_rank())
dist.barrier()
torch.save(model.state_dict(), f"{sys.argv[1]}/{optimizer.rank}.pt")
"""


def test_under_torchrun_it_needs_no_options_and_starts_the_group(tmp_path):
    (tmp_path / "train.py").write_text(SCRIPT)
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    launcher += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    done = subprocess.run(
        [*launcher, tmp_path / "train.py", tmp_path],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "GLOO_SOCKET_IFNAME": "lo"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    models = [make_model(), make_model()]
    for rank, model in enumerate(models):
        model.load_state_dict(torch.load(tmp_path / f"{rank}.pt"))
    reference = make_model()
    assert_alike(models, train(reference, ADAMW(reference.parameters()), 3, 0, 1))


class Mixed(nn.Module):
    def __init__(self):
        super().__init__()
        self.body, self.rare = make_model(), nn.Linear(2, 2)
        self.words, self.image = nn.Embedding(5, 2, sparse=True), nn.Conv2d(2, 2, 2)

    def forward(self, rows):
        shift = self.image(rows[:2, :4].reshape(1, 2, 2, 2)).view(2)
        out = self.body(rows) + shift + self.words((rows[:, 0] > 0).long())
        return self.rare(out) if rows[0, 0] > 0 or not self.skips else out


DDP_OPTIONS = {}, {"find_unused_parameters": True}, {"gradient_as_bucket_view": True}


def make_mixed(options):
    model = seeded(Mixed()).to(memory_format=torch.channels_last)
    model.skips = "find_unused_parameters" in options
    return model


def train_mixed(network, *ranks):
    optimizer = MOMENTUM(network.parameters())
    for step in range(4):
        optimizer.zero_grad()
        for rank in ranks:
            if step == 1:
                with getattr(network, "no_sync", contextlib.nullcontext)():
                    (loss_of(network, 9, rank) / len(ranks)).backward()
            (loss_of(network, step, rank) / len(ranks)).backward()
        optimizer.step()
    return network


def train_with_the_hook(rank):
    dist.init_process_group("gloo")
    models = list(map(make_mixed, DDP_OPTIONS))
    for model, options in zip(models, DDP_OPTIONS, strict=True):
        network = nn.parallel.DistributedDataParallel(model, bucket_cap_mb=1e-4, **options)
        with lg.train.ddp_hook(network, probe=False) as client:
            train_mixed(network, rank)
            assert client.status().steps == 4
    with pytest.raises(ValueError, match="which Hub replaces"):
        lg.train.Hub(network, MOMENTUM(network.parameters()))
    with pytest.raises(TypeError, match="must be wrapped"):
        lg.train.ddp_hook(model)
    with pytest.raises(ValueError, match="backup_workers"):
        lg.train.ddp_hook(network, backup_workers=1)
    return models


def test_the_ddp_hook_equals_one_process():
    """Plain DDP is no reference: it divides a sparse gradient in place, where others share it."""
    trained = zip(*run_ranks(train_with_the_hook, 3), strict=True)
    for models, options in zip(trained, DDP_OPTIONS, strict=True):
        assert_alike(models, train_mixed(make_mixed(options), 0, 1, 2))
