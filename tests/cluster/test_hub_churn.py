"""A hub whose members are killed, cut off, slowed and started again."""

import os
import random
import signal
import subprocess
import sys
import time

import pytest

import longgrain as lg
from churn_job import SLACK, TIMEOUT, Churn
from hub_torch_cases import ADAMW, assert_alike, loss_of, make_model, train
from namespace import tool
from testbed import INTERFACE
from worker_pool import run_ranks


def seeds(quick, total):
    slow = (pytest.param(seed, marks=pytest.mark.slow) for seed in range(quick, total))
    return pytest.mark.parametrize("seed", [*range(quick), *slow])


@seeds(2, 15)
def test_kills_cuts_and_returns_leave_the_run_exact(make_cluster, tmp_path, seed):
    chance, cluster = random.Random(seed), make_cluster(4, rate=20e6)
    job, alive = Churn(cluster, tmp_path, fixed_order=seed % 2 == 1), set(range(4))
    job.wait_for_steps(alive)
    for fault in chance.sample(["kill", "kill", "cut"], 3):
        victim = chance.choice(sorted(alive))
        time.sleep(chance.uniform(0, 0.05))  # To anywhere in a step.
        if fault == "kill":
            job.processes[victim].kill()
        else:
            cluster.cut(victim)
        alive.remove(victim)
        job.wait_for_steps(alive)
        if fault == "cut":
            job.wait_for_error(victim)
            cluster.restore(victim)
        assert max(map(job.longest_pause, {victim, *alive})) < TIMEOUT + SLACK, job.report()
        if len(alive) == 2 or chance.random() < 0.5:
            for rank in set(range(4)) - alive:
                job.start(rank)
                alive.add(rank)
            job.wait_for_steps(alive)
    job.assert_exact()


@seeds(1, 9)
def test_a_fault_during_a_recovery_or_a_join_leaves_the_run_exact(make_cluster, tmp_path, seed):
    """With no momentum, since a chunk's owner and its replica may both be lost."""
    chance, cluster, ranks = random.Random(seed), make_cluster(5, rate=10e6), set(range(5))
    job = Churn(cluster, tmp_path, momentum=0, size=1 << 16, probe=seed % 3 == 2)
    job.wait_for_steps(ranks)

    first, second = chance.sample(sorted(ranks), 2)
    job.processes[first].kill()
    time.sleep(chance.uniform(0, 0.03))
    job.processes[second].kill()
    job.wait_for_steps(old := ranks - {first, second})

    job.start(first)
    job.wait_for(lambda: job.said(first, "event"))
    time.sleep(chance.uniform(0, 0.03))
    third = chance.choice([first, min(old), max(old)])
    job.processes[third].kill()
    if job.goes_on(first):
        old.add(first)
    elif third != first:
        assert "lost before it caught up" in job.processes[first].output, job.report()
    job.wait_for_steps(old := old - {third})
    for rank in ranks - old:
        job.start(rank)
    job.wait_for_steps(ranks)
    job.assert_exact()


@seeds(0, 7)
def test_a_silence_that_ends_costs_one_worker_at_most(make_cluster, tmp_path, seed):
    """It ends about when the others give up, so members differ on who is there."""
    chance, cluster, ranks = random.Random(seed), make_cluster(4, rate=20e6), set(range(4))
    job = Churn(cluster, tmp_path)
    for frozen in (False, True):
        job.wait_for_steps(ranks)
        victim = chance.choice([0, 0, 1, 3])
        process = job.processes[victim]
        os.kill(process.pid, signal.SIGSTOP) if frozen else cluster.cut(victim)
        time.sleep(chance.uniform(0.35, 0.65) * TIMEOUT)
        os.kill(process.pid, signal.SIGCONT) if frozen else cluster.restore(victim)
        stopped = {rank for rank in ranks if not job.goes_on(rank)}
        assert len(stopped) <= 1, job.report()
        for rank in stopped:
            job.wait_for_error(rank)
            job.start(rank)
    job.wait_for_steps(ranks)
    job.assert_exact()


@pytest.mark.parametrize("source", ["replica", "checkpoint"])
def test_a_lost_servers_state_is_recovered_and_the_log_says_whence(make_cluster, tmp_path, source):
    cluster = make_cluster(4)
    serve = [sys.executable, "-m", "longgrain", "hub", "serve", "--interface", INTERFACE]
    servers = [cluster.start(host, [*serve, "--rendezvous", tmp_path]) for host in (2, 3)]
    job = Churn(cluster, tmp_path, 2, servers=2, replicate=source == "replica", save_at=2)
    job.wait_for_steps([0, 1], 6)
    servers[0].kill()
    job.wait_for(lambda: any(line["event"] == "recovered" for line in job.said(0, "event")))
    job.wait_for_steps([0, 1])
    (told,) = (line["text"] for line in job.said(0, "event") if line["event"] == "recovered")
    assert f"from {source}" in told.replace("the ", "").replace(" a ", " "), told
    history = job.history()
    exact = job.replay(history)
    if source == "replica":
        assert exact.all()
    else:
        assert 0.25 < exact.mean() < 0.75  # The other server's half.
        forgetful = (job.replay(history, (2, step)) for step in range(7, len(history)))
        assert any((exact | older).all() for older in forgetful)


@pytest.mark.parametrize(
    ("racks", "store", "winners"),
    [
        ((0, 0, 1, 1, 1), "dead", [{2, 3, 4}]),
        ((0, 1, 0, 1), "alive", [{0, 2}, {1, 3}]),
        ((0, 1, 0, 1), "dead", [set()]),
    ],
    ids=["the majority needs no store", "the store breaks a tie", "a tie with no store"],
)
def test_two_sides_of_a_cut_never_both_train_on(make_cluster, tmp_path, racks, store, winners):
    cluster, ranks = make_cluster(len(racks), racks=racks), set(range(len(racks)))
    job = Churn(cluster, tmp_path, momentum=0, mortal_store=True)
    job.wait_for_steps(ranks)
    if store == "dead":
        (tmp_path / "dead").touch()
        job.wait_for_steps(ranks)
    cluster.cut_rack(1)

    def stopped():
        return {rank for rank in ranks if job.said(rank, "error")}

    job.wait_for(lambda: ranks - stopped() in winners)
    if going := ranks - stopped():
        job.wait_for_steps(going)
    assert max(map(job.longest_pause, ranks)) < TIMEOUT + SLACK, job.report()
    job.assert_exact()


def test_a_leader_that_loses_two_others_is_the_one_that_goes(make_cluster, tmp_path):
    """With rank 3 it has half of the members, and could win the tie at the store."""
    cluster = make_cluster(4)
    job = Churn(cluster, tmp_path)
    job.wait_for_steps(range(4))
    cluster.cut_pair(0, 1)
    cluster.cut_pair(0, 2)
    job.wait_for_steps([1, 2, 3])
    job.wait_for_error(0)
    assert job.longest_pause(3) < 2 * TIMEOUT + SLACK, job.report()
    job.assert_exact()


def test_racks_are_found_when_not_told(make_cluster, tmp_path):
    cluster = make_cluster(4, rate=60e6, racks=[0, 1, 0, 1], uplink_rate=10e6)
    job = Churn(cluster, tmp_path, probe=True, size=1 << 17, chunk_bytes=16384, timeout=30)

    def found():
        racks = [rack for rack, _ in members(job)]
        return racks[0] == racks[2] != racks[1] == racks[3]

    job.wait_for_steps(range(4))
    job.wait_for(found)
    job.wait_for_steps(range(4))
    job.assert_exact()


def test_chunks_move_away_from_a_host_that_turns_slow(make_cluster, tmp_path):
    cluster = make_cluster(4, rate=40e6)
    job = Churn(cluster, tmp_path, probe=True, size=1 << 17, chunk_bytes=16384, timeout=30)
    job.wait_for_steps(range(4), 20)
    assert members(job)[2][1] > 0.15, job.report()
    cluster.set_rate(2, 4e6)
    job.wait_for(lambda: members(job)[2][1] < 0.1)
    job.wait_for_steps(range(4))
    job.assert_exact()


def members(job):
    """Each rank's rack and share, as rank 0 last saw them."""
    return [place for _, place in sorted(job.said(0, "members")[-1]["members"].items())]


def train_through_faults(rank, cut):
    model = make_model(seed=rank)
    options = {"timeout": TIMEOUT, "start_timeout": 60, "chunk_bytes": 256, "probe": False}
    optimizer = lg.train.Hub(model, ADAMW(model.parameters()), **options)
    for step in range(7):
        optimizer.zero_grad()
        loss_of(model, step, rank).backward()
        if (rank, step) == (0, 2):
            os.kill(os.getpid(), signal.SIGKILL)
        if (rank, step) == (3, 4):
            subprocess.run(cut, check=True)
            with pytest.raises(lg.train.PeerError):
                optimizer.step()
            break
        optimizer.step()
    optimizer.close()
    return optimizer.steps, model.state_dict()


def test_torch_goes_on_without_the_stores_host_and_a_cut_worker(make_cluster):
    cluster = make_cluster(4)
    cut = cluster.switches.command(tool("ip"), "link", "set", "port3", "nomaster")
    answers = run_ranks(train_through_faults, 4, cut, cluster=cluster, may_fail=[0])[1:]
    assert [steps for steps, _ in answers] == [7, 7, 4]
    models = [make_model() for _ in answers]
    for model, (_, state) in zip(models, answers, strict=True):
        model.load_state_dict(state)
    reference = make_model()
    optimizer = ADAMW(reference.parameters())
    train(reference, optimizer, 2, 0, 1, 2, 3)
    assert_alike(models[2:], train(reference, optimizer, [2, 3], 1, 2, 3))
    assert_alike(models[:2], train(reference, optimizer, [4, 5, 6], 1, 2))
