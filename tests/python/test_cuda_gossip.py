"""Gossip with its model on a GPU, over NCCL and over Gloo. All the ranks share that one GPU."""

import os
from dataclasses import replace

import pytest
import torch
import torch.distributed as dist
from torch import nn

import longgrain as lg
import test_gossip_checkpoints as checkpoints
from gossip_cases import Case, flat, plain_step
from test_gossip_faults import FAULTS
from test_gossip_recurrence import cases_for
from test_gossip_uneven import BATCHES, epoch
from worker_pool import run_ranks

pytestmark = pytest.mark.usefixtures("gpu")

GPU = "cuda"
NODES = [0, 0, 0, 1]
NAMES = (
    *("complete", "exponential", "aer", "matrices", "rounded nodes", "AccumAdamW"),
    *("bfloat16 in a group", "odd parameters", "gaps", "several buckets in pairs"),
    *("GradScaler", "unfreezing", "the user's collectives"),
)
CASES = {name: cases_for(4)[name] for name in NAMES}


def on_one_gpu(rank, backend, work, *arguments):
    """NCCL refuses two ranks on a GPU, unless it takes them for hosts, which then use loopback."""
    os.environ.update(NCCL_HOSTID=f"rank{rank}", NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1")
    if backend == "gloo":  # Otherwise Gossip starts the group, with NCCL.
        dist.init_process_group(backend)
    return work(rank, *arguments)


def hold_up_the_stream():
    busy = torch.zeros(2048, 2048, device=GPU)
    for _ in range(20):
        torch.matmul(busy, busy)


def late_step(model, optimizer, rank, step, kept):
    """What is not ordered after the caller's stream would read the values too soon."""
    hold_up_the_stream()
    plain_step(model, optimizer, rank, step, kept)


def train_all(rank):
    answers = {name: replace(case, device=GPU).train(rank) for name, case in CASES.items()}
    with torch.cuda.stream(torch.cuda.Stream()):
        for name in ("exponential", "rounded nodes"):
            answers[name, "late"] = replace(CASES[name], device=GPU, step=late_step).train(rank)
    for topology in ("ring", "auto"):
        model, optimizer = Case(topology=topology, device=GPU).start(rank)
        for _ in range(1 if topology == "ring" else 5):
            epoch(model, optimizer, rank)
        with optimizer.averaged():
            answers[topology, "mean"] = flat(model)
        answers[topology, "own"] = flat(model)
        answers[topology, "stats"] = optimizer.stats()
    return answers


@pytest.fixture(scope="module", params=["nccl", "gloo"])
def trained(request):
    return run_ranks(on_one_gpu, 4, request.param, train_all, nodes=NODES, limit=150)


@pytest.mark.parametrize("name", NAMES)
def test_a_run_equals_the_serial_recurrence(trained, name):
    for ranks, expected in zip(trained, CASES[name].simulate(NODES), strict=True):
        torch.testing.assert_close(ranks[name], expected, rtol=0, atol=CASES[name].tolerance)


@pytest.mark.parametrize("name", ["exponential", "rounded nodes"])
def test_a_busy_side_stream_changes_nothing(trained, name):
    for ranks in trained:
        assert torch.equal(ranks[name, "late"], ranks[name])


def test_ranks_with_fewer_batches_mix_for_the_others(trained):
    for ranks, expected in zip(trained, Case().simulate(NODES, BATCHES), strict=True):
        torch.testing.assert_close(ranks["ring", "own"], expected, rtol=0, atol=1e-11)
    assert [ranks["ring", "stats"].idle_steps for ranks in trained] == [7 - n for n in BATCHES]


@pytest.mark.parametrize("topology", ["ring", "auto"])
def test_averaged_gives_the_mean(trained, topology):
    mean = torch.stack([ranks[topology, "own"] for ranks in trained]).mean(0)
    for ranks in trained:
        torch.testing.assert_close(ranks[topology, "mean"], mean, rtol=0, atol=1e-11)


def wait_in_collectives(rank):
    """NCCL leaves the host free, and holds up the stream until the last rank has come."""
    model, optimizer = Case(device=GPU, options={"timeout": 20}).start(rank)
    total = torch.ones(1, device=GPU)
    for batches in ([1, 1, 1], [2, 7, 0], [5, 0, 3]):
        epoch(model, optimizer, rank, batches)
        if rank == 1:
            assert optimizer.stats().distance > 0
        dist.all_reduce(total)
    with optimizer.averaged():
        return total.item(), optimizer.stats().steps, flat(model)


def test_a_rank_mixes_and_answers_while_a_collective_holds_up_its_stream():
    totals, steps, means = zip(*run_ranks(on_one_gpu, 3, "nccl", wait_in_collectives), strict=True)
    assert (totals, steps) == ((27, 27, 27), (8, 8, 4))
    assert all(torch.equal(mean, means[0]) for mean in means)


def train_a_table_on_the_host(rank):
    model = nn.ModuleList([nn.Linear(2, 2).to(GPU), nn.Linear(1, 1, bias=False)])
    optimizer = lg.train.Gossip(model, torch.optim.SGD(model[1].parameters(), lr=1))
    start = model[1].weight.item()
    for _ in range(2):
        model[1].weight.grad = torch.full((1, 1), float(rank))
        optimizer.step()
    return model[1].weight.item() - start


def test_parameters_on_the_host_can_travel_through_the_gpu():
    moves = run_ranks(on_one_gpu, 2, "nccl", train_a_table_on_the_host)
    assert moves == pytest.approx([-0.5, -1.5], abs=1e-6)


def save_and_resume(rank, folder):
    case = replace(checkpoints.CASES["ring"], device=GPU)
    return [checkpoints.run(case, rank, folder, resume)[0].cpu() for resume in (False, True)]


def test_a_resumed_run_equals_an_unbroken_one_bit_for_bit(tmp_path):
    for unbroken, resumed in run_ranks(on_one_gpu, 2, "nccl", save_and_resume, tmp_path):
        assert torch.equal(resumed, unbroken)


def train_until_lost(rank, fault):
    model, optimizer = Case(device=GPU, options={"timeout": 10}).start(rank)
    try:
        for step in range(1000):
            if (rank, step) == (1, 3):
                FAULTS[fault]()
            plain_step(model, optimizer, rank, step, {})
    except lg.train.PeerError as error:
        return tuple(error.ranks)
    return None


@pytest.mark.parametrize("fault", ["killed", "stuck"])
def test_a_lost_rank_is_named(fault):
    blamed = run_ranks(on_one_gpu, 3, "nccl", train_until_lost, fault, may_fail=[1], limit=45)
    assert blamed == [(1,), None, (1,)]


def probe(rank):
    dist.init_process_group("nccl")
    return lg.machine.probe(dist.group.WORLD, device=GPU)


def test_the_probe_times_nccl_and_describes_the_gpu():
    first, second = run_ranks(on_one_gpu, 2, "nccl", probe)
    assert first == second
    assert first.network.within_node.bandwidth > 0
    assert first.host.gpu.name == torch.cuda.get_device_name()
    assert (
        first.host.gpu.multiprocessors == torch.cuda.get_device_properties(0).multi_processor_count
    )
