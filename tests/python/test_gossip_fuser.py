"""The core writes by address, so a step must notice any change in the tensors since the last."""

import pytest
import torch
from torch import nn

from longgrain.train import _fused, _shapes
from longgrain.train._fused_gossip import Fuser
from longgrain.train._replica import Replica

CHANGES = {
    "type": torch.Tensor.bfloat16,
    "size": lambda tensor: tensor[:2],
    "order": torch.t,
    "gaps": lambda tensor: tensor.repeat(1, 2)[:, ::2],
    "sign": torch._neg_view,
}


@pytest.fixture
def stepped():
    model = nn.Linear(4, 4)
    for parameter in model.parameters():
        parameter.grad = torch.ones_like(parameter)
    optimizer = torch.optim.AdamW(model.parameters())
    replica = Replica(model, optimizer)
    replica.lay_out()
    fuser = Fuser(optimizer, replica.entries)
    assert all(fuser.begin() for _ in range(3))
    return fuser, model.weight, optimizer.state[model.weight]


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("victim", ["parameter", "gradient", "state"])
def test_a_tensor_that_is_changed_in_place_is_left_to_torch(stepped, victim, change):
    fuser, weight, state = stepped
    tensor = {"parameter": weight, "gradient": weight.grad, "state": state["exp_avg_sq"]}[victim]
    tensor.data = CHANGES[change](tensor.data)
    assert fuser.begin() is None
    assert state["step"] == 3


@pytest.mark.parametrize("change", [torch.Tensor.to_sparse, lambda tensor: tensor.to("meta")])
def test_so_is_one_that_is_replaced(stepped, change):
    fuser, _, state = stepped
    state["exp_avg"] = change(state["exp_avg"])
    assert fuser.begin() is None


def test_new_gradients_of_the_old_shapes_are_not_checked_one_by_one(stepped, monkeypatch):
    fuser, weight, _ = stepped
    weight.grad = torch.zeros_like(weight)
    monkeypatch.setattr(_fused, "fits", lambda *_: False)
    assert fuser.begin()


def test_without_torchs_guards_nothing_matches(monkeypatch):
    monkeypatch.setattr(_shapes, "_Guards", None)
    tensors = [torch.ones(1), None]
    assert not _shapes.Shapes(tensors).match(tensors)
