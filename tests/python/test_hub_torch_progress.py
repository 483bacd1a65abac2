"""A Hub's checkpoints, and workers that join a running job."""

import datetime
import itertools
import math
import threading
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.optim.lr_scheduler import ExponentialLR, LambdaLR

import longgrain as lg
from hub_torch_cases import (
    ADAMW,
    MOMENTUM,
    RMSPROP,
    assert_alike,
    loss_of,
    make_model,
    run_workers,
    train,
)
from longgrain.train._hub import checkpoint

FIXTURE = Path(__file__).parent / "fixtures" / "train_hub_v1"


def scheduled(make, wrap=lambda _, optimizer: optimizer, seed=0, norm=False, **options):
    model = make_model(seed, norm=norm)
    optimizer = wrap(model, make(model.parameters()), **options)
    return model, optimizer, ExponentialLR(optimizer, 0.8)


def save_two_steps(folder, make=ADAMW, norm=False, **options):
    def work(rank, join):
        model, optimizer, schedule = scheduled(make, join, norm=norm, **options)
        optimizer.keep(schedule=schedule)
        for step in range(2):
            train(model, optimizer, [step], rank, after=schedule.step)
            optimizer.save(folder, extra={"place": 10 * step + rank})
        return model

    return run_workers(work)


def assert_resumes(folder, make=ADAMW, count=2, **options):
    def work(rank, join):
        model, optimizer, schedule = scheduled(make, join, seed=9, **options)
        if rank % 2:  # Either order must do.
            optimizer.keep(schedule=schedule)
        assert optimizer.load(folder) == {"place": 10 + rank % 2}
        optimizer.keep(schedule=schedule)
        assert (optimizer.steps, schedule.last_epoch) == (2, 2)
        train(model, optimizer, range(2, 5), rank, after=schedule.step)
        assert optimizer.steps == 5
        return model

    reference, optimizer, schedule = scheduled(make)
    train(reference, optimizer, 2, 0, 1, after=schedule.step)
    train(reference, optimizer, range(2, 5), *range(count), after=schedule.step)
    assert_alike(run_workers(work, count), reference)


@pytest.mark.parametrize("make", [ADAMW, MOMENTUM])
@pytest.mark.parametrize(("saved", "loaded"), list(itertools.product([False, True], repeat=2)))
def test_a_checkpoint_resumes_in_either_mode(make, saved, loaded, tmp_path):
    save_two_steps(tmp_path / "new" / "run", make, sum_only=saved)
    assert [path.name for path in (tmp_path / "new").rglob("*")] == ["run", "hub.checkpoint"]
    assert_resumes(tmp_path / "new" / "run", make, count=2 + loaded, sum_only=loaded)


def test_the_first_format_still_loads():
    assert_resumes(FIXTURE)


def test_each_worker_gets_its_own_buffers_back(tmp_path):
    def work(rank, join):
        model, optimizer, _ = scheduled(RMSPROP, join, seed=9, norm=True)
        optimizer.load(tmp_path)
        return model.state_dict()

    saved = [model.state_dict() for model in save_two_steps(tmp_path, RMSPROP, norm=True)]
    assert not torch.equal(saved[0]["1.running_mean"], saved[1]["1.running_mean"])
    torch.testing.assert_close(run_workers(work), saved, rtol=0, atol=0)


def test_a_save_that_fails_on_one_raises_on_all_and_keeps_the_last(tmp_path):
    def work(rank, join):
        model, optimizer, _ = scheduled(ADAMW, join)
        with pytest.raises(ValueError, match="only tensors, numbers"):
            optimizer.save(tmp_path / "run", extra=datetime.date.min if rank else 0)
        with pytest.raises(ValueError, match="is a file"):
            optimizer.save(tmp_path / "run" / "hub.checkpoint")
        with pytest.raises(OSError, match="Not a directory"):
            optimizer.save(tmp_path / "run" / "hub.checkpoint" / "below")
        train(model, optimizer, 1, rank)

    save_two_steps(tmp_path / "run")
    run_workers(work)
    assert_resumes(tmp_path / "run")


def test_a_load_that_fails_raises_on_all_and_changes_nothing(tmp_path, monkeypatch):
    whole = (FIXTURE / "hub.checkpoint").read_bytes()
    for name in ("empty", "cut", "foreign"):
        (tmp_path / name).mkdir()
    (tmp_path / "cut" / "hub.checkpoint").write_bytes(whole[:-9])
    with lg.hub.Client([np.zeros(3)], rendezvous=lg.hub.MemoryStore()) as client:
        client.save(tmp_path / "foreign" / "hub.checkpoint", attachment=b"{}")
    save_two_steps(tmp_path / "sgd", MOMENTUM)
    save_two_steps(tmp_path / "wider", norm=True)
    with monkeypatch.context() as patch:
        patch.setattr(checkpoint, "_VERSION", 2)
        save_two_steps(tmp_path / "later")
    messages = {
        "empty": "not a checkpoint of Hub",
        "cut": "cut/hub.checkpoint",
        "foreign": "foreign/hub.checkpoint does not hold only tensors",
        "sgd": "for the optimizer it has SGD, and this run has AdamW",
        "wider": "does not fit: for 1.weight",
        "later": "format version 2",
    }

    def work(rank, join):
        model, optimizer, _ = scheduled(ADAMW, join)
        with pytest.raises(FileNotFoundError, match="no checkpoint"):
            optimizer.load(tmp_path / "missing")
        for name, message in messages.items():
            with pytest.raises(ValueError, match=message):
                optimizer.load(tmp_path / name)
        return train(model, optimizer, 2, rank)

    assert_alike(run_workers(work), train(*scheduled(ADAMW)[:2], 2, 0, 1))


class Joining:
    """Ranks 0 and 1 train, and rank 2 comes after three steps. All stop four steps after it."""

    def __init__(self):
        self.running, self.end, self.ranks = threading.Event(), math.inf, defaultdict(list)

    def enter(self, rank):
        assert rank < 2 or self.running.wait(60)

    def steps(self, rank, optimizer):
        assert optimizer.joined_late == (rank == 2)
        if rank == 2:
            self.end = optimizer.steps + 4
        while optimizer.steps < min(self.end, 20_000):
            self.ranks[optimizer.steps].append(rank)
            yield optimizer.steps
            if optimizer.steps >= 3:
                self.running.set()


@pytest.mark.parametrize("mode", ["served", "summed", "scaled"])
def test_a_late_worker_catches_up_and_its_start_disturbs_nobody(mode, tmp_path):
    joining, make = Joining(), RMSPROP if mode == "summed" else ADAMW
    save_two_steps(tmp_path / "old", make)

    def start(wrap, seed):
        model = make_model(seed)
        optimizer = wrap(model, make(model.parameters()))
        scaler = torch.amp.GradScaler("cpu", growth_interval=2, enabled=mode == "scaled")
        return model, optimizer, LambdaLR(optimizer, lambda step: 1 / (1 + np.sqrt(step))), scaler

    def take_step(model, optimizer, schedule, scaler, step, *ranks):
        optimizer.zero_grad()
        scaler.scale(loss_of(model, step, *ranks)).backward()
        scaler.step(optimizer)
        scaler.update(2.0 ** (step % 5) if step % 16 == 15 else None)
        schedule.step()

    def work(rank, join):
        joining.enter(rank)
        model, optimizer, schedule, scaler = parts = start(join, rank)
        optimizer.keep(schedule=schedule)
        if rank == 2:
            assert optimizer.load(tmp_path / "old") == {"epoch": 3}
            optimizer.load_state_dict(make(model.parameters()).state_dict())
            assert schedule.last_epoch == optimizer.steps >= 3
        with optimizer.averaged():
            pass
        optimizer.save(tmp_path / "new", extra={"epoch": 3})
        for step in joining.steps(rank, optimizer):
            take_step(*parts, step, rank)
        return model, scaler.get_scale()

    models, scales = zip(*run_workers(work, threads=3), strict=True)
    parts = start(lambda _, optimizer: optimizer, 0)
    for step, ranks in sorted(joining.ranks.items()):
        take_step(*parts, step, *sorted(ranks))
    assert sorted(ranks) == [0, 1, 2]
    assert_alike(models, parts[0], 1e-9)
    assert set(scales) == {parts[3].get_scale()}


def test_a_late_worker_whose_script_sets_the_model_is_refused_alone():
    joining = Joining()

    def work(rank, join):
        joining.enter(rank)
        model = make_model(norm=True)
        optimizer = join(model, ADAMW(model.parameters()))
        for step in joining.steps(rank, optimizer):
            if rank < 2:
                train(model, optimizer, [step], rank)
                continue
            assert model[1].num_batches_tracked >= step
            model.load_state_dict(make_model(norm=True).state_dict())
            with pytest.raises(RuntimeError, match="joined_late"):
                train(model, optimizer, [step], rank)
            break
        return model

    reference = make_model(norm=True)
    models = run_workers(work, threads=3)[:2]
    optimizer = ADAMW(reference.parameters())
    for step in range(joining.end):
        optimizer.zero_grad()
        ((loss_of(reference, step, 0) + loss_of(reference, step, 1)) / 2).backward()
        optimizer.step()
    assert_alike(models, reference, 1e-6)
