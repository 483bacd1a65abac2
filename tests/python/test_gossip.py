"""Gossip on several processes equals a serial simulation, whatever the user's loop holds."""

import os
import time
import warnings
from dataclasses import replace
from datetime import timedelta
from unittest import mock

import numpy as np
import pytest
import torch
import torch.distributed as dist
from torch import nn

import longgrain as lg
from gossip_cases import Case, adamw, flat, loss_of, plain_step, sgd
from longgrain import _core
from longgrain.train import _auto
from longgrain.train._overlap import find_overlap
from worker_pool import run_ranks


def optimizer(name, **options):
    kind = lg.train.AccumAdamW if name == "AccumAdamW" else getattr(torch.optim, name)
    return lambda model: kind(model.parameters(), **{"lr": 0.02} | options)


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


def wide():
    """Its middle layer is cut over several buckets."""
    return nn.Sequential(nn.Linear(6, 520), nn.Linear(520, 521), nn.Linear(521, 6))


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
        scaler = kept.setdefault("scaler", torch.amp.GradScaler("cpu", init_scale=1024))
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


def frozen_at_first(model):
    model[2].requires_grad_(False)
    return adamw(model)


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


def directed(count):
    shift = np.roll(np.eye(count), 1, axis=1)
    return [0.6 * np.eye(count) + 0.4 * shift, 0.5 * np.eye(count) + 0.3 * shift.T + 0.2 * shift]


SINGLE = {"dtype": torch.float32, "tolerance": 2e-5}
ROUNDED = {"dtype": torch.float32, "options": {"wire_dtype": torch.bfloat16}, "tolerance": 0.01}

LOOPS = {
    "plain SGD": Case(optimizer=optimizer("SGD")),
    "Nesterov": Case(optimizer=optimizer("SGD", momentum=0.8, nesterov=True, maximize=True)),
    "dampening": Case(optimizer=optimizer("SGD", momentum=0.8, dampening=0.3)),
    "Adam": Case(optimizer=optimizer("Adam", weight_decay=0.1)),
    "torch's fused AdamW": Case(optimizer=optimizer("AdamW", fused=True)),
    "AccumAdamW": Case(optimizer=optimizer("AccumAdamW", window=3, weight_decay=0.3)),
    "amsgrad": Case(optimizer=optimizer("AdamW", amsgrad=True, weight_decay=0.3)),
    "RMSprop": Case(optimizer=optimizer("RMSprop", momentum=0.5)),
    "float32": Case(optimizer=adamw, **SINGLE),
    "bfloat16 parameters": Case(dtype=torch.bfloat16, tolerance=0.02),
    "bfloat16 in a group": Case(dtype=torch.bfloat16, topology="complete", tolerance=0.02),
    "bfloat16 wire": Case(**ROUNDED),
    "groups": Case(optimizer=two_groups),
    "odd parameters": Case(Odd, adamw, sometimes_rare),
    "channels last": Case(channels_last, adamw),
    "gaps": Case(Gapped),
    "sparse SGD": Case(Lookup, optimizer("SGD")),
    "SparseAdam": Case(Lookup, optimizer("SparseAdam")),
    "several buckets": Case(wide, steps=3, topology="aer"),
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
    return cases | (LOOPS if count == 4 else {})


def train_all(rank, count):
    warnings.simplefilter("error")
    answers = {"fused": set(), "posted": set()}
    post = dist.batch_isend_irecv

    def note_and_post(batch):
        answers["posted"].add(" ".join(dict.fromkeys(call.op.__name__ for call in batch)))
        return post(batch)

    for name, case in cases_for(count).items():
        with (
            mock.patch.object(_core, "fused_step", wraps=_core.fused_step) as fused_step,
            mock.patch.object(dist, "batch_isend_irecv", note_and_post),
        ):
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


def test_receives_and_sends_are_one_batch_in_that_order(trained):
    """Separate calls would deadlock NCCL."""
    assert all(answers["posted"] == {"irecv isend"} for answers in trained(4))


def use_the_interface(rank):
    return {check.__name__: check(rank) for check in INTERFACE}


def averaging(rank):
    case = Case(lambda: nn.Sequential(nn.Linear(6, 6), nn.BatchNorm1d(6)))
    model, optimizer = case.start(rank)
    for step in range(3):
        plain_step(model, optimizer, rank, step, {})

    def everything():
        return torch.cat([flat(model), model[1].running_mean, model[1].running_var])

    before = everything()
    with optimizer.averaged():
        inside = everything()
        loss_of(model, rank, 9)  # Moves the running statistics.
        with pytest.raises(RuntimeError, match="inside averaged"):
            optimizer.step()
    model.register_buffer("cache", torch.zeros(rank))
    with pytest.raises(KeyError), torch.inference_mode(), optimizer.averaged():
        raise KeyError
    assert model[1].num_batches_tracked == 3
    return before, inside, everything()


def averaging_the_rest(rank):
    """Layer 0 is trained here, 1 by a second Gossip and 2 by hand. Layer 3 is frozen."""
    model = nn.Sequential(*(nn.Linear(6, 6) for _ in range(4))).double()
    model[2:].requires_grad_(False)
    first, second = (lg.train.Gossip(model, sgd(model[at]), topology="ring") for at in (0, 1))
    for step in range(3):
        plain_step(model, first, rank, step, {})
        second.step()
        model[2].weight.lerp_(model[0].weight.detach(), 0.5)
    before, version = flat(model), model[3].weight._version
    with first.averaged():
        inside = flat(model)
        with second.averaged():
            torch.testing.assert_close(flat(model), inside)
        torch.testing.assert_close(flat(model), inside)
        with pytest.raises(RuntimeError, match="inside averaged"):
            second.step()
    assert model[3].weight._version == version
    return before, inside, flat(model)


def counting(rank):
    answers = {}
    for name, case in {
        "ring": Case(),
        "complete": Case(topology="complete"),
        "rounded": Case(**ROUNDED),
        "frozen": Case(optimizer=frozen_at_first),
        "wide": Case(wide, steps=2),
    }.items():
        model, optimizer = case.start(rank)
        time.sleep(0.5 if (rank, name) == (0, "ring") else 0)
        for step in range(case.steps):
            plain_step(model, optimizer, rank, step, {})
        dist.barrier()
        answers[name] = optimizer.stats() if rank == 1 else None, flat(model)
    return answers


def tiny_steps(rank):
    """Each is a thousandth of what bfloat16 resolves."""
    answers = []
    for topology in ("ring", "complete"):
        model = nn.Linear(50, 1, bias=False)
        nn.init.constant_(model.weight, 1 + 2**-12)
        inner = torch.optim.SGD(model.parameters(), lr=2**-18)
        optimizer = lg.train.Gossip(model, inner, topology=topology, wire_dtype=torch.bfloat16)
        for _ in range(8):
            model.weight.grad = torch.full_like(model.weight, rank + 1)
            optimizer.step()
        answers.append(flat(model))
    return torch.stack(answers)


def searching(rank):
    case = Case(optimizer=optimizer("LBFGS", lr=0.5, max_iter=3), topology="complete")
    model, gossip = case.start(rank)
    alone, inner = case.build(0)
    states = []
    for step in range(2):
        for net, stepper in ((model, gossip), (alone, inner)):

            def closure(net=net, stepper=stepper, step=step):
                stepper.zero_grad()
                loss = loss_of(net, rank, step)
                loss.backward()
                return loss

            stepper.step(closure)
        states.append((flat(model), flat(alone)))
    return states


def in_halves(rank):
    halves = [dist.new_group([0, 2]), dist.new_group([1, 3])]
    return replace(Case(), options={"group": halves[rank % 2]}).train(rank // 2)


def beside_a_bystander(rank):
    """The ranks of a group make two optimizers that the last rank never hears of."""
    three = dist.new_group([0, 1, 2])
    if rank < 3:
        for _, optimizer in [Case(options={"group": three}).start(rank) for _ in range(2)]:
            optimizer.step()
    total = torch.ones(1)
    dist.all_reduce(total, group=dist.new_group(timeout=timedelta(seconds=20)))
    return int(total)


def hooked(rank):
    model, optimizer = Case().start(rank)
    calls = []
    optimizer.register_step_pre_hook(lambda *_: calls.append("before"))
    optimizer.register_step_post_hook(lambda *_: calls.append("after"))
    optimizer.register_state_dict_pre_hook(lambda *_: calls.append("state"))
    stale = loss_of(model, rank, 0)
    plain_step(model, optimizer, rank, 0, {})
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        stale.backward()
    optimizer.optimizer.register_step_post_hook(lambda *_: calls.append("inner"))
    plain_step(model, optimizer, rank, 1, {})
    assert optimizer.state_dict()["state"].keys() == {0, 1, 2, 3}
    return calls


def refusals(rank):
    def message(model, **options):
        with pytest.raises(ValueError) as caught:  # noqa: PT011
            lg.train.Gossip(model, sgd(model), **options)
        return str(caught.value)

    return {
        "shape": message(nn.Linear(3, 5 if rank == 2 else 4)),
        "count": message(nn.Linear(3, 4, bias=rank != 1)),
        "frozen": message(nn.Linear(3, 4).requires_grad_(rank != 3)),
        "topology": message(nn.Linear(3, 4), topology="ring" if rank else "aer"),
        "size": message(nn.Linear(3, 4), topology=[np.eye(3)]),
        "sums": message(nn.Linear(3, 4), topology=[np.ones((4, 4))]),
        "DDP": message(nn.parallel.DistributedDataParallel(nn.Linear(3, 4))),
    }


INTERFACE = (
    *(averaging, averaging_the_rest, counting, tiny_steps, searching, hooked, refusals),
    *(in_halves, beside_a_bystander),
)


@pytest.fixture(scope="module")
def used():
    ranks = run_ranks(use_the_interface, 4)
    return {name: [answers[name] for answers in ranks] for name in ranks[0]}


def test_averaged_lends_the_mean_of_parameters_and_buffers(used):
    before, inside, after = map(torch.stack, zip(*used["averaging"], strict=True))
    assert before.std(dim=0)[-12:].min() > 1e-4
    torch.testing.assert_close(inside, before.mean(dim=0).expand_as(inside))
    assert torch.equal(after, before)


def test_averaged_includes_what_this_optimizer_does_not_train(used):
    before, inside, after = map(torch.stack, zip(*used["averaging_the_rest"], strict=True))
    assert before.view(4, 4, -1).std(dim=0)[:3].amax(dim=1).min() > 1e-4
    torch.testing.assert_close(inside, before.mean(dim=0).expand_as(inside))
    assert torch.equal(inside[:, -42:], before[:, -42:])
    assert torch.equal(after, before)


def test_a_group_leaves_later_groups_of_all_ranks_working(used):
    assert used["beside_a_bystander"] == [4] * 4


def test_one_rank_can_ask_for_stats(used):
    stats = {name: answer[0] for name, answer in used["counting"][1].items()}
    values, first_layer = 6 * 9 + 9 + 9 * 6 + 6, 6 * 9 + 9
    assert (stats["ring"].steps, stats["ring"].idle_steps) == (7, 0)
    assert stats["ring"].topology == "ring"
    assert stats["ring"].wait_seconds > 0.05
    assert stats["ring"].bytes_sent == 7 * 8 * values
    assert stats["complete"].bytes_sent == 7 * 8 * values * 3 // 2
    assert stats["rounded"].bytes_sent == 7 * 2 * values
    assert stats["frozen"].bytes_sent == 7 * 8 * first_layer
    for name, error in {"ring": 1e-9, "wide": 0.1}.items():
        models = torch.stack([answers[name][1] for answers in used["counting"]])
        distance = float((models[1] - models.mean(dim=0)).norm())
        assert stats[name].distance == pytest.approx(distance, rel=error)


def test_a_rounded_wire_keeps_steps_below_its_precision(used):
    mean = torch.stack(used["tiny_steps"]).mean(dim=0)
    assert torch.equal(mean, torch.full_like(mean, 1 + 2**-12 - 8 * 2.5 * 2**-18))


def test_a_line_search_sees_only_unmixed_parameters(used):
    firsts = torch.stack([states[0][1] for states in used["searching"]])
    for first, (_, (mixed, alone)) in zip(firsts, used["searching"], strict=True):
        torch.testing.assert_close(mixed, alone + firsts.mean(dim=0) - first)


def test_hooks_and_version_counters_see_each_step(used):
    assert used["hooked"][0] == ["before", "after", "before", "inner", "after", "state"]


def test_groups_train_apart(used):
    expected = Case().simulate([0, 0])
    for rank, weights in enumerate(used["in_halves"]):
        torch.testing.assert_close(weights, expected[rank // 2])


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("shape", "rank 2 has parameter weight (float32 of shape (5, 3)"),
        ("count", "rank 1 has nothing more, where rank 0 has parameter bias"),
        ("frozen", "rank 3 has parameter weight (float32 of shape (4, 3), not trained)"),
        ("topology", "rank 1 has topology ring, where rank 0 has topology aer"),
        ("size", "topology[0] has shape (3, 3), but there are 4 workers"),
        ("sums", "sum"),
        ("DDP", "DistributedDataParallel"),
    ],
)
def test_every_rank_is_told_of_a_mismatch_at_the_start(used, name, words):
    assert all(words in messages[name] for messages in used["refusals"])


@pytest.mark.parametrize(
    "options",
    [
        {"topology": "star"},
        {"topology": np.eye(2)},
        {"topology": []},
        {"topology": 3},
        {"timeout": 0},
        {"timeout": float("nan")},
        {"wire_dtype": torch.float16},
    ],
)
def test_a_bad_option_is_named(options):
    with pytest.raises(ValueError, match=f"^{next(iter(options))} must"):
        lg.train.Gossip(*Case().build(0), **options)


def test_the_optimizer_must_be_the_models():
    with pytest.raises(ValueError, match="none of model's parameters"):
        lg.train.Gossip(Case().build(0)[0], Case().build(0)[1])


@pytest.mark.parametrize("view", [torch.t, torch.detach, lambda weight: weight[2, 1:]])
def test_parameters_that_share_memory_are_refused(view):
    model = nn.Linear(3, 3)
    model.alias = nn.Parameter(view(model.weight))
    with pytest.raises(ValueError, match="weight and alias share memory"):
        lg.train.Gossip(model, sgd(model))


def test_disjoint_views_of_one_buffer_share_no_memory():
    whole = torch.zeros(4, 6)
    assert find_overlap([whole[0], whole[1:, ::2], whole[1:, 1::2], whole[:0]]) is None


def test_auto_counts_a_straggler_but_not_a_pause_of_all_ranks():
    samples = [[1.0] * 7 + [50.0] for _ in range(4)]
    assert _auto.without_pauses(samples) == [[1.0] * 7] * 4
    for rank, own in enumerate(samples):
        own[rank] = 4.5
    assert _auto.without_pauses(samples) == [own[:7] for own in samples]
    assert _auto.slowest_compute(_auto.without_pauses(samples)) == 3


def alone(rank):
    del os.environ["RANK"], os.environ["WORLD_SIZE"]
    return Case(topology="auto").train(rank)


def test_it_runs_with_no_launcher():
    torch.testing.assert_close(run_ranks(alone, 1)[0], Case().simulate([0])[0])
