"""Gossip when a link is cut, and topology="auto" when links and steps change in speed."""

import logging
import subprocess
import time

import pytest
import torch

import longgrain as lg
from gossip_cases import Case, flat, plain_step
from longgrain import _core
from longgrain.machine._group_probe import probe_network
from longgrain.train import _auto
from namespace import tool
from worker_pool import run_ranks

TIMEOUT = 3
SLACK = 2  # For a busy machine.


def train_until_cut(rank, victim, cut):
    model, optimizer = Case(options={"timeout": TIMEOUT}).start(rank)
    with pytest.raises(lg.train.PeerError) as caught:  # noqa: PT012
        for step in range(99):
            if (rank, step) == (victim, 3):
                subprocess.run(cut, check=True)
            start = time.monotonic()
            plain_step(model, optimizer, rank, step, {})
    return caught.value.ranks, str(caught.value), time.monotonic() - start


@pytest.mark.parametrize("victim", [2, 0])
def test_a_cut_link_names_the_rank_even_if_it_has_the_store(make_cluster, victim):
    cluster = make_cluster(4)
    cut = cluster.switches.command(tool("ip"), "link", "set", f"port{victim}", "nomaster")
    answers = run_ranks(train_until_cut, 4, victim, cut, cluster=cluster)
    for rank, (ranks, message, seconds) in enumerate(answers):
        assert ranks == (victim,) or rank == victim, message
        assert f"rank {victim}" in message
        assert "cut off" in message
        assert seconds < TIMEOUT + SLACK


def drift(rank, log):
    logging.basicConfig(filename=log, level=logging.INFO)
    bandwidths = iter([1e9])

    def probe_without_noise(links):
        assert len({place.node for place in probe_network(links).places}) == 4
        places = [_core.Place(node) for node in range(4)]
        return _core.Network(places, between_nodes=_core.Link(0, next(bandwidths, 15e6)))

    _auto.probe_network = probe_without_noise
    model = torch.nn.Linear(500, 500)
    optimizer = lg.train.Gossip(model, torch.optim.SGD(model.parameters(), lr=1))
    mean = flat(model)

    def train(compute, is_right):
        for _ in range(20):
            if is_right(optimizer.stats().topology):
                break
            for _ in range(8):
                time.sleep(compute)
                model.bias.grad = torch.full_like(model.bias, rank - 1.5)
                optimizer.step()
        return optimizer.stats().topology, optimizer.stats().steps

    names = [train(0.03, lambda name: name == "complete")]
    shape = "qdisc add dev eth0 root tbf rate 120mbit burst 32kb latency 50ms"
    subprocess.run([tool("tc"), *shape.split()], check=True)
    names.append(train(0.03, lambda name: name != "complete"))
    names.append(train(0.11, lambda name: name == "complete"))
    with optimizer.averaged():
        return names, float((flat(model) - mean).abs().max())


def test_auto_follows_the_links_and_the_steps_alike_on_all_ranks(make_cluster, tmp_path):
    """A pair swaps the model in 67 ms on the slow links, and a sum over all takes 100 ms."""
    answers = run_ranks(drift, 4, tmp_path / "log", cluster=make_cluster(4))
    said = (tmp_path / "log").read_text()
    for names, shift in answers:
        assert names == answers[0][0]
        assert [name == "complete" for name, _ in names] == [True, False, True], said
        assert shift < 1e-4  # The gradients cancel, so mixing must not move the mean.
    assert "from the first steps: complete should take" in said
    assert "links have changed" in said
    assert "steps have changed" in said
