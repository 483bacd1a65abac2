"""Ranks with fewer batches keep mixing for the others, wherever they wait."""

import time

import pytest
import torch
import torch.distributed as dist

import longgrain as lg
from gossip_cases import Case, flat, plain_step, sgd
from longgrain._distributed.links import Links
from longgrain._distributed.world import join
from worker_pool import run_ranks

BATCHES = [2, 7, 0, 5]
TOPOLOGIES = ["ring", "complete", "aer"]
NODES = [0, 0, 0, 1]


def epoch(model, optimizer, rank, batches=BATCHES):
    for step in range(batches[rank]):
        plain_step(model, optimizer, rank, step, {})


def wait_in_calls(rank, folder):
    answers = {}
    for topology in TOPOLOGIES:
        model, optimizer = Case(topology=topology).start(rank)
        epoch(model, optimizer, rank)
        if topology == "ring":
            optimizer.save(folder)
        with optimizer.averaged():
            mean = flat(model)
        answers[topology] = flat(model), mean, optimizer.stats().idle_steps

    model, optimizer = Case().start(rank)
    for batches in (BATCHES, BATCHES[::-1]):
        epoch(model, optimizer, rank, batches)
        total = torch.ones(1)
        dist.all_reduce(total)
        dist.barrier()
    answers["epochs"] = int(total), optimizer.stats().steps

    pairs = [Case().start(rank), Case(topology="auto").start(rank)]
    for step in range(5 * BATCHES[rank]):
        for model, optimizer in pairs:
            plain_step(model, optimizer, rank, step, {})
    for model, optimizer in pairs:
        with optimizer.averaged():
            answers.setdefault("two models", []).append(flat(model))
    return answers


@pytest.fixture(scope="module")
def waited(tmp_path_factory):
    return run_ranks(wait_in_calls, 4, tmp_path_factory.mktemp("uneven"), nodes=NODES)


@pytest.mark.parametrize("topology", TOPOLOGIES)
def test_a_rank_in_averaged_or_save_mixes_with_no_update(waited, topology):
    expected = torch.stack(Case(topology=topology).simulate(NODES, BATCHES))
    for rank, answers in enumerate(waited):
        own, mean, idle_steps = answers[topology]
        torch.testing.assert_close(own, expected[rank], rtol=0, atol=1e-12)
        torch.testing.assert_close(mean, expected.mean(dim=0), rtol=0, atol=1e-12)
        assert idle_steps == max(BATCHES) - BATCHES[rank]


def test_an_epoch_may_end_in_the_users_own_collectives(waited):
    assert [answers["epochs"] for answers in waited] == [(4, 7)] * 4


def test_a_rank_in_one_optimizers_call_mixes_for_another(waited):
    for answers in waited:
        assert all(map(torch.equal, answers["two models"], waited[0]["two models"]))


def wait_in_each_back_end(rank):
    """A second Gloo stands in for NCCL."""
    dist.Backend.register_backend("second", dist.ProcessGroupGloo, devices=["cuda"])
    dist.init_process_group("cpu:gloo,cuda:second")
    model, optimizer = Case(options={"timeout": 10}).start(rank)
    for device in ("cpu", "cuda"):
        epoch(model, optimizer, rank)
        dist.group.WORLD._get_backend(torch.device(device)).barrier().wait()
    return optimizer.stats().steps


def test_a_collective_of_either_back_end_ends_an_epoch():
    assert run_ranks(wait_in_each_back_end, 2) == [2 * count for count in BATCHES[:2]]


def nest_two_optimizers(rank):
    model, _ = Case().build(0)
    first, second = (lg.train.Gossip(model, sgd(model[at]), topology="ring") for at in (0, 2))
    epoch(model, second, rank)
    with first.averaged(), second.averaged():
        mean = flat(model)
    return mean, flat(model)


def test_idle_mixes_outlive_an_enclosing_averaged():
    means, owns = map(torch.stack, zip(*run_ranks(nest_two_optimizers, 2), strict=True))
    expected = Case(optimizer=lambda model: sgd(model[2])).simulate([0, 0], BATCHES)
    torch.testing.assert_close(owns, torch.stack(expected), rtol=0, atol=1e-12)
    torch.testing.assert_close(means[0], owns.mean(dim=0), rtol=0, atol=1e-12)


KEPT = []


def finish_early(rank):
    model, optimizer = Case().start(rank)
    if rank % 2 == 0:
        KEPT.append(optimizer)  # It leaves at exit, and the others when it is collected.
    epoch(model, optimizer, rank)
    dist.destroy_process_group()
    return flat(model)


def test_a_rank_that_has_finished_mixes_until_all_have():
    longest = BATCHES.index(max(BATCHES))
    expected = Case().simulate(NODES, BATCHES)[longest]
    torch.testing.assert_close(run_ranks(finish_early, 4)[longest], expected, rtol=0, atol=1e-12)


def is_recorded(rank):
    links = Links(join(None, torch.device("cpu"), {}))
    links.connect()
    hooks = getattr(dist.distributed_c10d._world, "pg_flight_recorder_hooks", {})
    return links._group in hooks


def test_our_group_has_no_hook_for_the_user_to_destroy_under_our_thread():
    assert run_ranks(is_recorded, 1) == [False]


def evaluate_at_length(rank):
    model, optimizer = Case(options={"timeout": 3}).start(rank)
    with optimizer.averaged():
        time.sleep(3.2 if rank == 0 else 0)
    epoch(model, optimizer, rank)
    if rank == 1:
        with pytest.raises(lg.train.PeerError, match=r"averaged.*rank 0 has finished"):
            optimizer.averaged().__enter__()
    return True


def test_evaluation_may_outlast_the_timeout_but_every_rank_must_join_in():
    assert run_ranks(evaluate_at_length, 2) == [True, True]
