"""Which messages Gossip posts, and when."""

import threading
from dataclasses import replace
from unittest import mock

import pytest
import torch
import torch.distributed as dist

from gossip_cases import ROUNDED, Case, plain_step, wide
from longgrain._distributed.links import Links
from worker_pool import run_ranks

NODES = [0, 1, 0, 2]  # "aer" joins the first two nodes, whose ranks are not adjacent.


def post_as_for_nccl(rank):
    _, optimizer = Case().start(rank)
    ours = optimizer._session.links
    links = Links(replace(ours.world, device=torch.device("cuda")))
    links._group = ours._group
    received = torch.zeros(1)
    with mock.patch.object(dist, "batch_isend_irecv", wraps=dist.batch_isend_irecv) as post:
        ours.wait(links.post([(received, rank ^ 1)], [(torch.tensor([1.0 * rank]), rank ^ 1)], 0))
    return [[op.op.__name__ for op in call.args[0]] for call in post.call_args_list], int(received)


def sum_within_nodes(rank):
    answers = []
    for case in (Case(topology="aer"), Case(topology="aer", **ROUNDED)):
        model, optimizer = case.start(rank)
        links = optimizer._session.links
        with mock.patch.object(links, "post_sum", wraps=links.post_sum) as post_sum:
            for step in range(9):
                plain_step(model, optimizer, rank, step, {})
        answers.append({tuple(call.args[1]) for call in post_sum.call_args_list})
    return answers


def post_behind_the_step(rank):
    model, optimizer = Case(wide).start(rank)
    links, events = optimizer._session.links, []

    def post(*arguments):
        own = threading.current_thread() is threading.main_thread()
        events.append("post in the step" if own else "post")
        return Links.post(links, *arguments)

    def wait(requests):
        Links.wait(links, requests)
        events.append("arrival")

    with mock.patch.object(links, "post", post), mock.patch.object(links, "wait", wait):
        for step in range(2):
            plain_step(model, optimizer, rank, step, {})
        with optimizer.averaged():
            return events, len(optimizer._rounds.buckets)


def watch_messages(rank):
    checks = post_as_for_nccl, sum_within_nodes, post_behind_the_step
    return {check.__name__: check(rank) for check in checks}


@pytest.fixture(scope="module")
def ranks():
    return run_ranks(watch_messages, 4, nodes=NODES)


def test_for_nccl_receives_and_sends_are_one_batch_in_that_order(ranks):
    for rank, answers in enumerate(ranks):
        assert answers["post_as_for_nccl"] == ([["irecv", "isend"]], rank ^ 1)


def test_a_group_sums_around_a_ring_that_enters_each_node_once_unless_it_rounds(ranks):
    exact, rounded = ranks[0]["sum_within_nodes"]
    assert (0, 2, 1) in exact
    assert not rounded


def test_a_round_is_posted_behind_the_step_and_never_beside_the_last(ranks):
    events, buckets = ranks[0]["post_behind_the_step"]
    assert buckets > 1
    assert events[: 4 * buckets] == 2 * (["post"] * buckets + ["arrival"] * buckets)
