"""What Gossip offers beside its steps: averaged(), stats(), closures, hooks and process groups."""

import time
from dataclasses import replace
from datetime import timedelta

import pytest
import torch
import torch.distributed as dist
from torch import nn

import longgrain as lg
from gossip_cases import (
    ROUNDED,
    Case,
    flat,
    frozen_at_first,
    loss_of,
    optimizer_named,
    plain_step,
    sgd,
    wide,
)
from worker_pool import run_ranks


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
        optimizer = lg.train.Gossip(model, inner, topology=topology, wire_dtype="bfloat16")
        for _ in range(8):
            model.weight.grad = torch.full_like(model.weight, rank + 1)
            optimizer.step()
        answers.append(flat(model))
    return torch.stack(answers)


def searching(rank):
    case = Case(optimizer=optimizer_named("LBFGS", lr=0.5, max_iter=3), topology="complete")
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


INTERFACE = (
    *(
        averaging,
        averaging_the_rest,
        counting,
        tiny_steps,
        searching,
        hooked,
    ),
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
