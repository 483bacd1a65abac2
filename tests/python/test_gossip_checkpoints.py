"""save() and load(): whole or not at all, bit for bit, and at any number of workers."""

import hashlib
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import torch
from torch import nn

import longgrain as lg
from gossip_cases import Case, adamw, flat, plain_step
from longgrain.train import _checkpoint_folder
from worker_pool import run_ranks

STORED = Path(__file__).parent / "fixtures" / "gossip_v1"  # Made by `write_fixture`.


def noisy():
    return nn.Sequential(nn.Linear(6, 9), nn.BatchNorm1d(9), nn.Dropout(), nn.Linear(9, 6))


def accum(model):
    return lg.train.AccumAdamW(model.parameters(), lr=0.02, window=3)


def clamping(model, optimizer, rank, step, kept):
    """What is in flight is then no copy of the parameters."""
    plain_step(model, optimizer, rank, step, kept)
    model[0].weight.data.clamp_(-0.2, 0.2)


CASES = {
    "ring": Case(noisy, accum, dtype=torch.float32),
    "exponential": Case(noisy, topology="exponential", step=clamping),
    "rounded": Case(noisy, adamw, topology="complete", options={"wire_dtype": torch.bfloat16}),
    "bfloat16": Case(noisy, adamw, topology="aer", dtype=torch.bfloat16),
}


def everything(model):
    return torch.cat([value.double().reshape(-1) for value in model.state_dict().values()])


def run(case, rank, folder, resume):
    model, optimizer = case.start(rank)
    schedule = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.9)
    if resume:
        schedule.load_state_dict(optimizer.load(folder))
    for step in range(schedule.last_epoch, 9):
        case.step(model, optimizer, rank, step, {})
        schedule.step()
        if step in (1, 4) and folder and not resume:
            optimizer.save(folder, extra=schedule.state_dict())
            with optimizer.averaged():
                mean = everything(model)
    return everything(model), None if resume or not folder else mean


def first_runs(rank, folder):
    return {
        name: (run(case, rank, None, False)[0], *run(case, rank, folder / name, False))
        for name, case in CASES.items()
    }


def resumed_runs(rank, folder):
    return {name: run(case, rank, folder / name, True)[0] for name, case in CASES.items()}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkpoints")
    return folder, run_ranks(first_runs, 3, folder, nodes=[0, 0, 1])


def test_a_resumed_run_equals_an_unbroken_one_bit_for_bit(saved):
    folder, firsts = saved
    for first, resumed in zip(
        firsts, run_ranks(resumed_runs, 3, folder, nodes=[0, 0, 1]), strict=True
    ):
        for name in CASES:
            unbroken, saving, _ = first[name]
            assert torch.equal(saving, unbroken), name
            assert torch.equal(resumed[name], unbroken), name


def roll_back(rank, folder):
    model, optimizer = Case().start(rank)
    ends = []
    optimizer.save(folder)
    for _ in range(4):
        for step in range(9):
            plain_step(model, optimizer, rank, step, {})
        ends.append(flat(model))
        optimizer.load(folder)
        time.sleep(0.1 * rank)
        torch.distributed.barrier()
    return ends, optimizer.stats().idle_steps


def test_a_run_can_go_back_to_an_earlier_checkpoint(tmp_path):
    for ends, idle_steps in run_ranks(roll_back, 2, tmp_path):
        assert all(torch.equal(end, ends[0]) for end in ends)
        assert idle_steps == 0


def test_a_save_replaces_the_last(saved):
    assert sorted(path.name for path in saved[0].iterdir()) == sorted(CASES)
    assert len(list((saved[0] / "ring").iterdir())) == 3 + 1


def load_and_step(rank, folder):
    model, optimizer = CASES["ring"].start(rank)
    extra = optimizer.load(folder)
    loaded = everything(model)
    for step in range(3):
        plain_step(model, optimizer, rank, step, {})
    return loaded, extra["last_epoch"], int(optimizer.state[model[0].bias]["step"])


@pytest.mark.parametrize("count", [2, 4])
def test_another_number_of_workers_starts_from_the_mean(saved, count):
    for loaded, epoch, steps in run_ranks(load_and_step, count, saved[0] / "ring"):
        torch.testing.assert_close(loaded, saved[1][0]["ring"][2])
        assert (epoch, steps) == (5, 8)


FIXED = Case(optimizer=adamw)


def write_fixture(rank, folder):
    model, optimizer = FIXED.start(rank)
    for step in range(3):
        plain_step(model, optimizer, rank, step, {})
    optimizer.save(folder, extra={"weights": flat(model), "rank": rank})


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def spoil(folder):
    """Copies of the stored checkpoint, each wrong in one way."""

    def copy(name, **fields):
        place = Path(shutil.copytree(STORED, folder / name))
        manifest = json.loads((place / "gossip.json").read_text())
        (place / "gossip.json").write_text(json.dumps(manifest | fields))
        return next(place.glob("rank1-*"))

    copy("missing").unlink()
    os.truncate(copy("short"), 999)
    copy("newer", version=2)
    copy("foreign", format="other")
    copy("escaping", token="/../x")
    (copy("torn").parent / "gossip.json").write_text('{"format": "longg')
    (folder / "empty").mkdir()
    torch.save(Trap(folder / "sprung"), folder / "trap")
    digests = json.loads((STORED / "gossip.json").read_text())["sha256"]
    digests[1] = hashlib.sha256((folder / "trap").read_bytes()).hexdigest()
    (folder / "trap").replace(copy("code", sha256=digests))


COMPLAINTS = {
    "absent": "FileNotFoundError: there is no checkpoint",
    "empty": "it has no gossip.json",
    "missing": "is incomplete: rank1-",
    "short": "is damaged: rank1-",
    "newer": "format version 2",
    "foreign": "is not a manifest",
    "escaping": "is not a manifest",
    "torn": "is damaged",
    "code": "holds more than tensors",
    "other model": "does not fit: for 2.weight",
    "other optimizer": "it has AdamW, and this run has SGD",
    "bad extra": "ValueError",
    "unwritable": "gossip.json is a file, but a checkpoint is a folder",
}


def meet_bad_folders(rank, folder):
    def complaint(call, *arguments, **options):
        with pytest.raises((OSError, ValueError)) as caught:
            call(*arguments, **options)
        return f"{caught.typename}: {caught.value}"

    model, optimizer = FIXED.start(rank)
    before = flat(model)
    answers = {name: complaint(optimizer.load, folder / name) for name in list(COMPLAINTS)[:9]}
    answers["other model"] = complaint(replace(FIXED, model=noisy).start(rank)[1].load, STORED)
    answers["other optimizer"] = complaint(Case().start(rank)[1].load, STORED)
    assert torch.equal(flat(model), before)
    optimizer.param_groups[0]["lr"] = np.float64(0.02)  # As a schedule that calls np.cos leaves it.
    optimizer.save(folder / "good", extra="kept")
    answers["bad extra"] = complaint(optimizer.save, folder / "good", extra=rank and Trap(folder))
    answers["unwritable"] = complaint(optimizer.save, folder / "good" / "gossip.json")
    assert optimizer.load(folder / "good") == "kept"
    extra = optimizer.load(STORED)
    answers["stored"] = torch.equal(extra["weights"], flat(model)), extra["rank"]
    for step in range(3, FIXED.steps):
        plain_step(model, optimizer, rank, step, {})
    return answers | {"steps": optimizer.stats().steps}


@pytest.fixture(scope="module")
def complaints(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spoilt")
    spoil(folder)
    answers = run_ranks(meet_bad_folders, 2, folder)
    assert not (folder / "sprung").exists()
    return answers


@pytest.mark.parametrize("name", COMPLAINTS)
def test_a_bad_checkpoint_is_a_clear_error_on_every_rank(complaints, name):
    assert all(COMPLAINTS[name] in answers[name] for answers in complaints)


def test_format_version_1_loads(complaints):
    assert [answers["stored"] for answers in complaints] == [(True, 0), (True, 1)]
    assert [answers["steps"] for answers in complaints] == [FIXED.steps] * 2


class Fatal:
    def __reduce__(self):
        os.kill(os.getpid(), signal.SIGKILL)


def die_in_a_save(rank, folder):
    _, optimizer = Case(options={"timeout": 8}).start(rank)
    optimizer.save(folder / "old", extra="whole")
    with pytest.raises(lg.train.PeerError, match="rank 1"):
        optimizer.save(folder / "old", extra=rank and Fatal())


def load_extra(rank, folder):
    return Case().start(rank)[1].load(folder)


def test_a_death_during_a_save_leaves_the_last_checkpoint(tmp_path):
    run_ranks(die_in_a_save, 2, tmp_path, may_fail=[1])
    assert run_ranks(load_extra, 1, tmp_path / "old") == ["whole"]


def save_on_two_hosts(rank, folder):
    """Each save stops on one host at one stage, which leaves the disks as a death there would."""
    model, optimizer = Case().start(rank)
    own, loaded = folder / f"host{rank}", []
    for step, (host, stage) in enumerate(STOPS):
        plain_step(model, optimizer, rank, step, {})
        stop = mock.patch.object(_checkpoint_folder, stage, side_effect=OSError("stopped"))
        with stop if rank == host else nullcontext(), pytest.raises(OSError, match="stopped"):
            optimizer.save(own, extra=step)
        loaded.append(optimizer.load(own))
    optimizer.save(own)
    with pytest.raises(ValueError, match="rank 1 has no such folder"):
        optimizer.load(folder / "absent" if rank else own)
    return loaded, len(list(own.iterdir()))


STOPS = [
    (1, "move_into_place"),
    (0, "switch_manifest"),
    (1, "switch_manifest"),
    (0, "stage_manifest"),
    (0, "switch_manifest"),
    (0, "move_into_place"),
    (1, "switch_manifest"),
]


def test_hosts_with_their_own_folders_agree_wherever_a_save_stops(tmp_path):
    answers = run_ranks(save_on_two_hosts, 2, tmp_path, nodes=[0, 1])
    assert answers == [([0, 1, 2, 2, 4, 5, 6], 2)] * 2


ELASTIC = """
import os, pathlib, signal, sys
import torch
from gossip_cases import Case, flat, plain_step

folder, rank = pathlib.Path(sys.argv[1]), int(os.environ["RANK"])
model, optimizer = Case().start(rank)
first = optimizer.load(folder / "checkpoint") if (folder / "checkpoint").exists() else 0
for step in range(first, 7):
    if (first, rank, step) == (0, 1, 5):
        os.kill(os.getpid(), signal.SIGKILL)
    plain_step(model, optimizer, rank, step, {})
    if step == 2:
        optimizer.save(folder / "checkpoint", extra=step + 1)
torch.save((first, flat(model)), folder / f"end{rank}")
"""


def test_torchrun_restarts_from_the_checkpoint(tmp_path):
    (tmp_path / "train.py").write_text(ELASTIC)
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    launcher += ["--max-restarts=1", "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"]
    launcher += ["--local-addr=127.0.0.1"]
    paths = os.pathsep.join([str(Path(__file__).parent), os.environ.get("PYTHONPATH", "")])
    subprocess.run(
        ["timeout", "150", *launcher, tmp_path / "train.py", tmp_path],
        env=os.environ | {"PYTHONPATH": paths, "GLOO_SOCKET_IFNAME": "lo"},
        check=True,
    )
    for rank, expected in enumerate(Case().simulate([0, 0])):
        first, weights = torch.load(tmp_path / f"end{rank}")
        assert first == 3
        torch.testing.assert_close(weights, expected, rtol=0, atol=1e-12)
