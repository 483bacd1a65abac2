"""Workers of a Hub equal one process on their joined batch."""

import contextlib
import functools

import numpy as np
import pytest
import torch
from torch import nn, optim

import longgrain as lg
from hub_torch_cases import (
    ADAMW,
    BOTH_MODES,
    MOMENTUM,
    RMSPROP,
    assert_alike,
    assert_equals_one_process,
    loss_of,
    make_model,
    run_workers,
    seeded,
    train,
)

SERVED = {
    "sgd": functools.partial(optim.SGD, lr=0.1, weight_decay=0.01),
    "dampened": functools.partial(MOMENTUM, dampening=0.3),
    "nesterov": functools.partial(MOMENTUM, nesterov=True),
    "adam": functools.partial(optim.Adam, lr=0.01, weight_decay=0.1, maximize=True),
    "adamw": ADAMW,
    "accum": functools.partial(lg.train.AccumAdamW, lr=0.01, window=3),
}
OPTIMIZERS = SERVED | {"rmsprop": RMSPROP, "amsgrad": functools.partial(ADAMW, amsgrad=True)}


def without_result(change):
    def hook(*_):
        change()

    return hook


@pytest.mark.parametrize("racks", [(0, 0, 0), (0, 1, 0, 1)], ids=["flat", "two-phase"])
@pytest.mark.parametrize("name", OPTIMIZERS)
def test_each_optimizer_and_its_state(name, racks, tmp_path):
    def work(rank, join):
        model = make_model(seed=rank)
        place = {"rack": racks[rank], "host": f"host{rank}"}
        optimizer = join(model, OPTIMIZERS[name](model.parameters()), **place)
        train(model, optimizer, 5, rank)
        assert (optimizer.steps, optimizer.joined_late) == (5, False)
        assert optimizer.sum_only == (name not in SERVED)
        return model, optimizer.state_dict()

    models, states = zip(*run_workers(work, len(racks), rendezvous=tmp_path), strict=True)
    reference = make_model()
    optimizer = OPTIMIZERS[name](reference.parameters())
    assert_alike(models, train(reference, optimizer, 5, *range(len(racks))))
    for state in states:
        torch.testing.assert_close(state, optimizer.state_dict(), rtol=0, atol=1e-10)


@pytest.mark.parametrize(
    ("dtype", "tolerance"),
    [(torch.float32, 1e-6), (torch.bfloat16, 0.02), (torch.complex128, 1e-10)],
)
@pytest.mark.filterwarnings("ignore:Complex modules")
def test_other_dtypes(dtype, tolerance):
    def script(wrap, *ranks):
        model = make_model(dtype=dtype)
        return train(model, wrap(model, MOMENTUM(model.parameters())), 3, *ranks)

    assert_equals_one_process(script, tolerance=tolerance)


@BOTH_MODES
def test_groups_follow_their_schedule(make):
    def script(wrap, *ranks):
        model = make_model()
        groups = [{"params": model[0].parameters(), "lr": 0.03}, {"params": model[3].parameters()}]
        optimizer = wrap(model, make(groups))
        schedule = optim.lr_scheduler.OneCycleLR(optimizer, [0.03, 0.01], total_steps=8)
        return train(model, optimizer, 7, *ranks, after=schedule.step)

    assert_equals_one_process(script)


@BOTH_MODES
def test_a_rate_that_is_set_between_backward_and_step(make):
    def script(wrap, *ranks):
        model = make_model()
        optimizer = wrap(model, make(model.parameters()))
        for step in range(3):
            optimizer.zero_grad()
            loss_of(model, step, *ranks).backward()
            optimizer.param_groups[0]["lr"] = np.cos(step) ** 2 / 50
            optimizer.step()
        return model

    assert_equals_one_process(script)


@BOTH_MODES
def test_the_eldests_rate_holds(make):
    def script(wrap, *ranks):
        model = make_model()
        optimizer = wrap(model, make(model.parameters()))
        optimizer.param_groups[0]["lr"] = 0.02 + ranks[0]
        return train(model, optimizer, 2, *ranks)

    assert_equals_one_process(script, 3)


@BOTH_MODES
def test_accumulation(make):
    def script(wrap, *ranks):
        model = make_model()
        optimizer = wrap(model, make(model.parameters()))
        for step in range(3):
            optimizer.zero_grad(set_to_none=step == 1)
            with getattr(optimizer, "no_sync", contextlib.nullcontext)():
                loss_of(model, step, *ranks).backward()
                loss_of(model, step + 10, *ranks).backward()
            model[3].bias.square().sum().backward()  # The others get nothing from the last pass.
            optimizer.step()
        return model

    assert_equals_one_process(script)


@BOTH_MODES
def test_unused_frozen_shared_and_strided_parameters(make):
    def script(wrap, *ranks):
        model = nn.ModuleDict({name: nn.Linear(3, 3) for name in ("a", "tied", "rare", "never")})
        model["frozen"], model["image"] = nn.Linear(3, 3), nn.Conv2d(2, 3, 2)
        model["tied"].weight = model["a"].weight
        model = seeded(model, ranks[0]).to(memory_format=torch.channels_last)
        model["frozen"].requires_grad_(False)
        model["a"].empty = nn.Parameter(torch.zeros(0))
        optimizer = wrap(model, make(model.parameters(), weight_decay=0.1))
        for step in range(5):
            model["frozen"].requires_grad_(step >= 3)
            optimizer.zero_grad()
            loss = 0
            for rank in ranks:
                image = torch.arange(8.0).double().add(rank).sin().view(1, 2, 2, 2)
                features = model["tied"](model["frozen"](model["a"](model["image"](image).view(3))))
                loss += (model["rare"](features) if rank == step - 1 else features).square().sum()
            (loss / len(ranks)).backward()
            optimizer.step()
        assert model["never"].weight.grad is None
        assert not model["image"].weight.is_contiguous()
        return model

    assert_equals_one_process(script)


@pytest.mark.parametrize("make", [MOMENTUM, optim.SparseAdam])
def test_sparse_gradients(make):
    def script(wrap, *ranks):
        model = seeded(nn.Embedding(9, 4, sparse=True))
        optimizer = wrap(model, make(model.parameters()))
        for step in range(3):
            optimizer.zero_grad()
            model(torch.tensor([step + 2 * rank for rank in ranks])).square().mean().backward()
            optimizer.step()
        return model

    assert_equals_one_process(script)


@pytest.mark.parametrize(
    "make",
    [
        ADAMW,
        functools.partial(RMSPROP, lr=1e-3),
        functools.partial(optim.LBFGS, max_iter=3, line_search_fn="strong_wolfe"),
    ],
)
def test_closures(make):
    def script(wrap, *ranks):
        model = make_model()
        optimizer = wrap(model, make(model.parameters()))

        def closure():
            optimizer.zero_grad()
            (loss := loss_of(model, 0, *ranks)).backward()
            return loss

        assert optimizer.step(closure) > optimizer.step(closure)
        assert getattr(optimizer, "steps", 2) == 2
        return model

    assert_equals_one_process(script, tolerance=1e-8)


def test_max_grad_norm_clips_the_mean_gradient():
    def script(wrap, *ranks):
        def clip(*_):
            assert nn.utils.clip_grad_norm_(model.parameters(), 0.1) > 0.1

        model = make_model()
        optimizer = wrap(model, MOMENTUM(model.parameters()), max_grad_norm=0.1)
        if len(ranks) > 1:
            optimizer.register_step_pre_hook(clip)
        return train(model, optimizer, 4, *ranks)

    assert_equals_one_process(script)


@pytest.mark.parametrize("zeroed", ["optimizer", "model"])
def test_gradients_that_are_thrown_away_do_not_count(zeroed):
    def script(wrap, *ranks):
        model = make_model()
        optimizer = wrap(model, ADAMW(model.parameters()))
        for step in range(3):
            for batch in (step + 10, step):
                (model if zeroed == "model" else optimizer).zero_grad()
                loss_of(model, batch, *ranks).backward()
            optimizer.step()
        return model

    assert_equals_one_process(script)


def test_without_overlap_gradients_may_be_changed():
    def script(wrap, *ranks):
        model = make_model()
        optimizer = wrap(model, MOMENTUM(model.parameters()), overlap=False)
        optimizer.register_step_pre_hook(without_result(lambda: model[0].bias.grad.mul_(3)))
        return train(model, optimizer, 3, *ranks)

    assert_equals_one_process(script)


@pytest.mark.parametrize("options", [{}, {"max_grad_norm": 1e9}], ids=["served", "summed"])
@pytest.mark.parametrize("unscales", [False, True])
def test_an_overflow_on_one_worker_skips_the_step_on_all(unscales, options):
    def script(wrap, *ranks):
        model = make_model(dtype=torch.float32)
        optimizer = MOMENTUM(model.parameters())
        train(model, optimizer, 1, 7)  # The scaler finds this momentum on the servers.
        optimizer = wrap(model, optimizer, **options)
        train(model, optimizer, 1, *ranks)
        scaler, scales = torch.amp.GradScaler("cpu", init_scale=64, growth_interval=2), []
        for step in range(6):
            optimizer.zero_grad()
            overflows = (step, ranks[-1]) in [(0, 1), (3, 1)]
            scaler.scale(loss_of(model, step, *ranks) * (np.inf if overflows else 1)).backward()
            if unscales:
                scaler.unscale_(optimizer)
            scaler.step(optimizer)
            scaler.update()
            scales.append(scaler.get_scale())
        assert scales == [32, 32, 64, 32, 32, 64]
        return model

    assert_equals_one_process(script, tolerance=1e-6)


@BOTH_MODES
@pytest.mark.parametrize("how", ["before wrapping", "into the hub", "into the wrapped", "emptied"])
def test_an_optimizers_state_is_taken_over(how, make):
    def script(wrap, *ranks):
        model = make_model()
        earlier = make(model.parameters())
        train(model, earlier, 2, 7)
        inner = earlier if how == "before wrapping" else make(model.parameters())
        optimizer = wrap(model, inner)
        if how != "before wrapping":
            train(model, optimizer, 1, *ranks)
            state = (make(model.parameters()) if how == "emptied" else earlier).state_dict()
            (inner if how == "into the wrapped" else optimizer).load_state_dict(state)
        return train(model, optimizer, 3, *ranks)

    assert_equals_one_process(script)


@pytest.mark.parametrize("how", ["loaded", "moved", "clamped", "lent on one"])
def test_parameters_that_the_user_sets_are_kept(how):
    def script(wrap, *ranks):
        def clamp():
            if how == "clamped":
                model[0].weight.detach().clamp_(-0.2, 0.2)

        model = make_model()
        optimizer = wrap(model, ADAMW(model.parameters()))
        train(model, optimizer, 2, *ranks)
        if how == "loaded":
            model.load_state_dict(make_model(seed=5).state_dict())
        elif how == "moved":
            model[0].weight.data = 2 * model[0].weight.data
        elif how == "lent on one" and ranks[0] == 0:
            model[0].weight.detach().neg_().neg_()
        train(model, optimizer, 4, *ranks, after=clamp)
        assert getattr(optimizer, "sum_only", how == "clamped") == (how == "clamped")
        return model

    assert_equals_one_process(script)


def test_a_hook_on_the_wrapped_optimizer_runs():
    def script(wrap, *ranks):
        model = make_model()
        optimizer = wrap(model, inner := ADAMW(model.parameters()))
        train(model, optimizer, 2, *ranks)
        inner.register_step_pre_hook(without_result(lambda: model[0].bias.grad.clamp_(min=0)))
        return train(model, optimizer, 2, *ranks)

    assert_equals_one_process(script)


@BOTH_MODES
def test_clearing_the_state_resets_the_optimizer(make):
    def script(wrap, *ranks):
        model = make_model()
        optimizer = wrap(model, make(model.parameters()))
        assert optimizer.state_dict()["state"] == {}
        train(model, optimizer, 2, *ranks)
        optimizer.state.clear()
        return train(model, optimizer, 2, *ranks)

    assert_equals_one_process(script)


def test_a_schedule_may_run_past_zero_as_in_torch():
    def script(wrap, *ranks):
        model = make_model()
        optimizer = wrap(model, ADAMW(model.parameters()))
        schedule = optim.lr_scheduler.LambdaLR(optimizer, lambda step: 1 - step / 3)
        return train(model, optimizer, 6, *ranks, after=schedule.step)

    assert_equals_one_process(script)


def test_a_buffer_may_be_broadcast(tmp_path):
    def script(wrap, *ranks):
        model = make_model()
        model.register_buffer("mask", torch.ones(3).expand(4, 3))
        optimizer = wrap(model, ADAMW(model.parameters()))
        if isinstance(optimizer, lg.train.Hub):
            optimizer.save(tmp_path)
            optimizer.load(tmp_path)
        return train(model, optimizer, 2, *ranks)

    assert_equals_one_process(script)
