"""Gossip on several processes equals a serial simulation, whatever the user's loop holds."""

import os
import warnings
from unittest import mock

import numpy as np
import pytest
import torch
import torch.distributed as dist
from torch import nn

import longgrain as lg
from gossip_cases import (
    ROUNDED,
    Case,
    adamw,
    frozen_at_first,
    loss_of,
    optimizer_named,
    plain_step,
    wide,
)
from longgrain import _core
from worker_pool import run_ranks


class Odd(nn.Module):
    """Tied, frozen, empty, scalar, strided and sometimes unused parameters."""

    def __init__(self):
        super().__init__()
        self.first, self.tied, self.frozen, self.rare, self.never = (
            nn.Linear(6, 6) for _ in range(5)
        )
        self.tied.weight = self.first.weight
        self.frozen.requires_grad_(False)
        self.empty, self.gain = nn.Parameter(torch.empty(0)), nn.Parameter(torch.tensor(1.5))
        self.uses_rare = False

    def forward(self, x):
        x = self.gain * self.tied(self.frozen(self.first(x).tanh()))
        return self.rare(x) if self.uses_rare else x


class Gapped(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(6, 12, dtype=torch.float64)[:, ::2])

    def forward(self, x):
        return x @ self.weight


class Lookup(nn.Module):
    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(40, 6, sparse=True)

    def forward(self, x):
        return self.table((10 * x[:, 0].abs()).long())


def channels_last():
    layers = nn.Unflatten(1, (3, 2, 1)), nn.Conv2d(3, 3, 3, padding=1), nn.Flatten()
    return nn.Sequential(*layers).to(memory_format=torch.channels_last)


def two_groups(model):
    groups = [{"params": model[0].parameters(), "lr": 0.1}, {"params": model[2].parameters()}]
    return torch.optim.AdamW(groups, lr=0.01, betas=(0.8, 0.9))


def first_layer_only(model):
    model[2].requires_grad_(False)
    return torch.optim.AdamW(model[0].parameters(), lr=0.02)


def sometimes_rare(model, optimizer, rank, step, kept):
    model.uses_rare = step > 0 and (rank + step) % 3 == 0
    plain_step(model, optimizer, rank, step, kept)


def scheduled(inner):
    def body(model, optimizer, rank, step, kept):
        if step == 0:
            target = getattr(optimizer, "optimizer", optimizer) if inner else optimizer
            kept["schedule"] = torch.optim.lr_scheduler.OneCycleLR(target, 0.1, total_steps=9)
        if step == 3:
            optimizer.load_state_dict(optimizer.state_dict())
        plain_step(model, optimizer, rank, step, kept)
        kept["schedule"].step()

    return body


def clipped_and_accumulated(model, optimizer, rank, step, kept):
    optimizer.zero_grad(set_to_none=False)
    for part in range(3):
        loss_of(model, rank, 10 * step + part).backward()
    nn.utils.clip_grad_norm_(model.parameters(), 0.5)
    optimizer.step()


def with_closure(model, optimizer, rank, step, kept):
    def closure():
        optimizer.zero_grad()
        kept["loss"] = loss_of(model, rank, step)
        kept["loss"].backward()
        return kept["loss"]

    if isinstance(optimizer, lg.train.Gossip):
        assert optimizer.step(closure) is kept["loss"]
    else:
        closure()
        optimizer.step()


def scaled(unscale):
    def body(model, optimizer, rank, step, kept):
        device = next(model.parameters()).device.type
        scaler = kept.setdefault("scaler", torch.amp.GradScaler(device, init_scale=1024))
        optimizer.zero_grad()
        overflow = torch.inf if (rank, step) in {(0, 0), (1, 3)} else 1
        scaler.scale(overflow * loss_of(model, rank, step)).backward()
        if unscale:
            scaler.unscale_(optimizer)
            nn.utils.clip_grad_norm_(model.parameters(), 0.5)
        scaler.step(optimizer)
        scaler.update()

    return body


def unfreezing(add):
    def body(model, optimizer, rank, step, kept):
        if step in (0, 3):
            model[2].requires_grad_(step == 3)
        if step == 3 and add:
            optimizer.add_param_group({"params": model[2].parameters(), "lr": 0.05})
        plain_step(model, optimizer, rank, step, kept)

    return body


def with_collectives(model, optimizer, rank, step, kept):
    plain_step(model, optimizer, rank, step, kept)
    if isinstance(optimizer, lg.train.Gossip):
        total = torch.ones(1)
        dist.all_reduce(total)
        assert total == dist.get_world_size()
        dist.barrier()
        if step == 3:
            with optimizer.averaged():
                pass


def past_zero(model, optimizer, rank, step, kept):
    optimizer.param_groups[0]["lr"] = 0.005 * (4 - step)
    plain_step(model, optimizer, rank, step, kept)


def directed(count):
    shift = np.roll(np.eye(count), 1, axis=1)
    return [0.6 * np.eye(count) + 0.4 * shift, 0.5 * np.eye(count) + 0.3 * shift.T + 0.2 * shift]


SINGLE = {"dtype": torch.float32, "tolerance": 2e-5}

LOOPS = {
    "plain SGD": Case(optimizer=optimizer_named("SGD")),
    "Nesterov": Case(optimizer=optimizer_named("SGD", momentum=0.8, nesterov=True, maximize=True)),
    "dampening": Case(optimizer=optimizer_named("SGD", momentum=0.8, dampening=0.3)),
    "Adam": Case(optimizer=optimizer_named("Adam", weight_decay=0.1)),
    "torch's fused AdamW": Case(optimizer=optimizer_named("AdamW", fused=True)),
    "AccumAdamW": Case(optimizer=optimizer_named("AccumAdamW", window=3, weight_decay=0.3)),
    "amsgrad": Case(optimizer=optimizer_named("AdamW", amsgrad=True, weight_decay=0.3)),
    "RMSprop": Case(optimizer=optimizer_named("RMSprop", momentum=0.5)),
    "float32": Case(optimizer=adamw, **SINGLE),
    "bfloat16 parameters": Case(dtype=torch.bfloat16, tolerance=0.02),
    "bfloat16 in a group": Case(dtype=torch.bfloat16, topology="complete", tolerance=0.02),
    "bfloat16 wire": Case(**ROUNDED),
    "a schedule past zero": Case(optimizer=adamw, step=past_zero),
    "groups": Case(optimizer=two_groups),
    "odd parameters": Case(Odd, adamw, sometimes_rare),
    "channels last": Case(channels_last, adamw),
    "gaps": Case(Gapped),
    "sparse SGD": Case(Lookup, optimizer_named("SGD")),
    "SparseAdam": Case(Lookup, optimizer_named("SparseAdam")),
    "several buckets": Case(wide, steps=3, topology="aer"),
    "several buckets in pairs": Case(wide, adamw, steps=4),
    "several rounded buckets": Case(wide, steps=3, topology="complete", **ROUNDED),
    "scheduler": Case(step=scheduled(inner=False)),
    "scheduler of the inner": Case(optimizer=adamw, step=scheduled(inner=True)),
    "clipping and accumulation": Case(step=clipped_and_accumulated),
    "closure": Case(step=with_closure),
    "GradScaler": Case(optimizer=adamw, step=scaled(False), **SINGLE),
    "GradScaler with clipping": Case(step=scaled(True), **SINGLE),
    "add_param_group": Case(optimizer=first_layer_only, step=unfreezing(True)),
    "unfreezing": Case(optimizer=frozen_at_first, step=unfreezing(False)),
    "the user's collectives": Case(step=with_collectives),
}


def cases_for(count):
    cases = {name: Case(optimizer=adamw, topology=name) for name in ("complete", "exponential")}
    cases |= {name: Case(topology=name) for name in ("ring", "aer")}
    cases["matrices"] = Case(topology=directed(count))
    cases["rounded group"] = Case(topology="complete", **ROUNDED)
    cases["rounded nodes"] = Case(topology="aer", **ROUNDED)
    return cases | (LOOPS if count == 4 else {})


def train_all(rank, count):
    warnings.simplefilter("error")
    answers = {"fused": set()}
    for name, case in cases_for(count).items():
        with mock.patch.object(_core, "fused_step", wraps=_core.fused_step) as fused_step:
            answers[name] = case.train(rank)
        if any(call.kwargs.get("peers") for call in fused_step.call_args_list):
            answers["fused"].add(name)
    return answers


NODES = {1: [0], 2: [0, 1], 3: [0, 1, 2], 4: [0, 0, 0, 1], 5: [0, 0, 0, 1, 2]}


@pytest.fixture(scope="module")
def trained():
    runs = {}

    def weights(count):
        if count not in runs:
            runs[count] = None  # A run that fails is not repeated for each case.
            runs[count] = run_ranks(train_all, count, count, nodes=NODES[count])
        return runs[count]

    return weights


@pytest.mark.parametrize(("count", "name"), [(n, name) for n in NODES for name in cases_for(n)])
def test_a_run_equals_the_serial_recurrence(trained, count, name):
    case = cases_for(count)[name]
    for ranks, expected in zip(trained(count), case.simulate(NODES[count]), strict=True):
        torch.testing.assert_close(ranks[name], expected, rtol=0, atol=case.tolerance)


def test_only_what_the_fused_pass_cannot_do_is_left_to_torch(trained):
    assert cases_for(4).keys() - trained(4)[0]["fused"] == {
        *("amsgrad", "RMSprop", "gaps", "sparse SGD", "SparseAdam"),
        *("bfloat16 parameters", "bfloat16 in a group"),
    }


def alone(rank):
    del os.environ["RANK"], os.environ["WORLD_SIZE"]
    return Case(topology="auto").train(rank)


def test_it_runs_with_no_launcher():
    torch.testing.assert_close(run_ranks(alone, 1)[0], Case().simulate([0])[0])
