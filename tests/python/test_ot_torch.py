"""Tensors in and out, and the gradients of the losses."""

import pickle

import numpy as np
import pytest
import torch
from torch.autograd import gradcheck

import longgrain as lg

METRICS = ["sqeuclidean", "euclidean", "cityblock", "chebyshev", "cosine"]
COST = np.array([[4.0, 1, 3], [2, 0, 5], [3, 2, 2], [1, 7, 6]])


def generic(*shapes, seed=0):
    """Float64 leaves with entries from 0.5 to 1.5."""
    rng = np.random.default_rng(seed)
    return [torch.tensor(rng.random(shape) + 0.5, requires_grad=True) for shape in shapes]


def shares(weights):
    return weights / weights.sum(-1, keepdim=True)


@pytest.mark.parametrize(
    ("dtype", "expected"),
    [
        (torch.float64, torch.float64),
        (torch.int32, torch.float64),
        (torch.float32, torch.float32),
        (torch.float16, torch.float32),
        (torch.bfloat16, torch.float32),
    ],
)
def test_tensors_in_give_tensors_out(dtype, expected):
    plain = lg.ot.solve(COST)
    result = pickle.loads(pickle.dumps(lg.ot.solve(torch.tensor(COST).to(dtype))))
    assert type(result.value) is float
    assert result.value == plain.value
    assert result.plan.layout == torch.sparse_coo
    assert result.plan.is_coalesced()
    for got, wanted in [
        (result.u, plain.u),
        (result.v, plain.v),
        (result.plan.to_dense(), plain.plan.toarray()),
        (result.apply(COST.T), plain.apply(COST.T)),
    ]:
        torch.testing.assert_close(got, torch.tensor(wanted, dtype=expected))


def test_every_solver_answers_in_tensors_if_any_argument_is_one():
    points, grid = torch.tensor(COST, dtype=torch.float32), torch.eye(3).bfloat16()
    for result in [
        lg.ot.solve(COST, b=torch.full((3,), 1 / 3)),
        lg.ot.solve_points(points.requires_grad_(), COST),
        lg.ot.solve_grid(grid, grid.flip(0).to_sparse()),
        *lg.ot.solve_batch(points.expand(2, 4, 3)),
        *lg.ot.solve_batch([COST, points.T]),
    ]:
        assert (result.u.dtype, result.plan.dtype) == (torch.float32, torch.float32)
        assert not result.u.requires_grad
    assert lg.ot.solve(COST).apply(points.T).dtype == torch.float32


def test_a_tensor_result_is_as_good_a_warm_start():
    cost = torch.rand(60, 70, generator=torch.Generator().manual_seed(0))
    first = lg.ot.solve(cost)
    expected = lg.ot.solve(cost, warm_start=lg.ot.solve(cost.numpy())).summary.iterations
    assert lg.ot.solve(cost, warm_start=first).summary.iterations == expected
    assert lg.ot.solve(cost, warm_start=(first.u, first.v)).value == pytest.approx(first.value)


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr, torch.sparse_csc])
def test_a_sparse_tensor_forbids_absent_pairs_and_takes_gradients(layout):
    values = torch.tensor([9.0, 0, 5], requires_grad=True)
    cost = torch.sparse_coo_tensor([[0, 0, 1], [0, 1, 0]], values).coalesce()
    cost = cost.to_sparse(layout=layout)
    assert lg.ot.solve(cost).value == 2.5
    lg.ot.cost_loss(cost).backward()
    assert values.grad.tolist() == [0, 0.5, 0.5]


def test_a_sparse_batch_forbids_absent_pairs():
    costs = torch.tensor([[[9.0, 1], [5, 0]], [[0, 2], [4, 0]]]).to_sparse()
    assert [result.value for result in lg.ot.solve_batch(costs)] == [3, 3]


def test_bfloat16_weights_may_miss_their_total_by_rounding_only():
    rounded = torch.full((15,), 1 / 15, dtype=torch.bfloat16)
    assert abs(rounded.double().sum() - 1) > 2e-3
    assert lg.ot.solve(np.ones((15, 2)), rounded).value == pytest.approx(1)
    assert lg.ot.solve_batch(np.ones((1, 2, 15)), None, rounded)[0].value == pytest.approx(1)
    with pytest.raises(ValueError, match="totals must be equal"):
        lg.ot.solve(np.ones((15, 2)), rounded * 1.02)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("shape", [(3,), (2, 13)])
def test_the_loss_is_the_value_with_true_gradients(metric, shape):
    def value(x, y, a, b):
        return lg.ot.loss(x, y, shares(a), shares(b), metric=metric)

    x, y, a, b = generic((4, *shape), (3, *shape), 4, 3)
    expected = lg.ot.solve_points(x.flatten(1), y.flatten(1), shares(a), shares(b), metric=metric)
    assert value(x, y, a, b).item() == pytest.approx(expected.value, rel=1e-12)
    assert gradcheck(value, (x, y, a, b), atol=1e-7, rtol=1e-5)


def test_the_gradients_are_the_plan_and_the_centred_potentials():
    cost, a, b = generic((5, 4), 5, 4)
    a, b = shares(a), shares(b)
    result = lg.ot.solve(cost, a, b)
    torch.testing.assert_close(
        torch.autograd.grad(lg.ot.cost_loss(cost, a, b), (cost, a, b)),
        (result.plan.to_dense(), result.u - result.u.mean(), result.v - result.v.mean()),
    )


def test_batches_have_a_value_and_gradients_for_each_problem():
    def points(x, y, a, b):
        return lg.ot.loss(x, y, shares(a), shares(b), batched=True)

    def stacked(costs, a, b):
        return lg.ot.cost_loss(costs, shares(a), shares(b))

    def ragged(first, second, a):
        return lg.ot.cost_loss([first, second], [None, shares(a)])

    x, y, a, b = generic((2, 4, 2, 1), (2, 3, 2, 1), (2, 4), 3)
    singles = [lg.ot.loss(x[k], y[k], shares(a[k]), shares(b)) for k in range(2)]
    torch.testing.assert_close(points(x, y, a, b), torch.stack(singles))
    assert gradcheck(points, (x, y, a, b))
    assert gradcheck(stacked, generic((2, 4, 3), 4, (2, 3)))
    assert gradcheck(ragged, generic((2, 3), (4, 3), 4))
