"""Gossip refuses what it cannot train at the start, and tells every rank why."""

import numpy as np
import pytest
import torch
from torch import nn

import longgrain as lg
from gossip_cases import Case, sgd
from longgrain.train._overlap import find_overlap
from worker_pool import run_ranks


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


@pytest.fixture(scope="module")
def refused():
    return run_ranks(refusals, 4)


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
def test_every_rank_is_told_of_a_mismatch_at_the_start(refused, name, words):
    assert all(words in messages[name] for messages in refused)


@pytest.mark.parametrize(
    "options",
    [
        {"topology": "star"},
        {"topology": np.eye(2)},
        {"topology": []},
        {"topology": 3},
        {"timeout": 0},
        {"timeout": "60"},
        {"timeout": float("nan")},
        {"wire_dtype": torch.float16},
    ],
)
def test_a_bad_option_is_named(options):
    with pytest.raises(ValueError, match=f"^{next(iter(options))} .*must"):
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
