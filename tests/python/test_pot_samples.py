"""`solve_sample` with no cost matrix, and sparse costs with no dense copy, beside POT."""

import dataclasses
import pickle

import numpy as np
import ot as pot
import pytest
import torch
from scipy import sparse

import longgrain.pot as ours
from longgrain.ot._point_costs import PointCosts

RNG = np.random.default_rng(0)
X, Y = RNG.random((30, 3)), RNG.random((25, 3))
A, B = RNG.dirichlet(np.ones(30)), RNG.dirichlet(np.ones(25))


def forbid_the_matrix(monkeypatch):
    monkeypatch.setattr("longgrain.pot._samples._FEWEST_PAIRS", 0)
    monkeypatch.setattr("longgrain.pot._samples.point_costs", lambda *given: PointCosts(*given[:3]))
    monkeypatch.setattr("longgrain.pot._samples.dist", None)


@pytest.fixture(params=["small", "large"])
def either_size(request, monkeypatch):
    if request.param == "large":
        forbid_the_matrix(monkeypatch)


@pytest.mark.usefixtures("either_size")
@pytest.mark.parametrize("metric", ["sqeuclidean", "euclidean"])
def test_a_lazy_exact_solve(metric):
    got, expected = (module.solve_sample(X, Y, A, B, metric, lazy=True) for module in (ours, pot))
    assert (got.value, got.status) == (pytest.approx(expected.value), expected.status)
    assert (type(got.sparse_plan), got.lazy_plan) == (type(expected.sparse_plan), None)
    np.testing.assert_allclose(got.sparse_plan.toarray(), expected.plan, atol=1e-12)
    np.testing.assert_allclose(pickle.loads(pickle.dumps(got)).plan, expected.plan, atol=1e-12)
    np.testing.assert_allclose(got.potential_a, expected.potential_a, atol=1e-9)


@pytest.mark.usefixtures("either_size")
def test_a_lazy_entropic_solve():
    got, expected = (module.solve_sample(X, Y, A, B, reg=0.1, lazy=True) for module in (ours, pot))
    assert (got.plan, got.sparse_plan, got.lazy_plan.shape) == (None, None, (30, 25))
    assert got.value_linear == pytest.approx(expected.value_linear, rel=1e-5)
    for key in (np.s_[:], 3, np.s_[2:9, 4], np.s_[:, 5:7]):
        np.testing.assert_allclose(got.lazy_plan[key], expected.lazy_plan[key], rtol=1e-4)
    np.testing.assert_allclose(got.marginal_a, A, rtol=1e-4)
    np.testing.assert_allclose(got.marginal_b, B, rtol=1e-4)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"metric": "cosine"},
        {"reg": 0.1},
        {"reg": 0.1, "reg_type": "entropy"},
        {"reg": 0.1, "unbalanced": 1},
        {"reg": 5, "reg_type": "L2"},
    ],
)
def test_large_samples_give_what_their_matrix_gives(options, monkeypatch):
    arguments = X.astype(np.float32), Y.astype(np.float32), 2 * A, 2 * B
    expected = ours.solve_sample(*arguments, **options)
    forbid_the_matrix(monkeypatch)
    got = ours.solve_sample(*arguments, **options)
    for name in ("value", "value_linear", "plan", "marginal_a", "marginal_b"):
        np.testing.assert_allclose(getattr(got, name), getattr(expected, name), 1e-4, 1e-6)
    assert (got.plan.dtype, got.lazy_plan) == (expected.plan.dtype, None)
    assert type(got.sparse_plan) is type(expected.sparse_plan)


def test_gradients_of_an_exact_solve_need_no_matrix(monkeypatch):
    def gradients():
        inputs = [torch.tensor(array, requires_grad=True) for array in (X, Y, A, B)]
        return torch.autograd.grad(ours.solve_sample(*inputs).value, inputs)

    expected = gradients()
    forbid_the_matrix(monkeypatch)
    torch.testing.assert_close(gradients(), expected)


def test_sparse_costs_too_large_to_fill():
    n = 100_000
    assert ours.emd2([], [], sparse.eye_array(n) * 3) == pytest.approx(3)
    values = torch.ones(n, dtype=torch.float64, requires_grad=True)
    M = torch.sparse_coo_tensor(torch.arange(n).expand(2, n), values)
    result = ours.solve(M)
    result.value.backward()
    assert result.plan.is_sparse
    np.testing.assert_allclose(values.grad, 1 / n)


@pytest.mark.usefixtures("either_size")
@pytest.mark.parametrize("lazy", [False, True])
def test_the_sparse_plan_of_tensors_is_coo_only_if_lazy(lazy):
    result = ours.solve_sample(torch.tensor(X), torch.tensor(Y), lazy=lazy)
    assert result.sparse_plan.is_sparse == lazy


def test_a_deferred_plan_is_a_field_that_is_formed_when_read(monkeypatch):
    forbid_the_matrix(monkeypatch)
    result = ours.solve_sample(X, Y, A, B)
    np.testing.assert_allclose(dataclasses.replace(result, plan=np.eye(2)).marginal_a, 1)
    np.testing.assert_allclose(result.marginal_a, A)
    assert "plan" not in vars(result)
    copy = type(result)(**dataclasses.asdict(result))
    np.testing.assert_array_equal(copy.plan, result.plan)


@pytest.mark.parametrize("options", [{}, {"reg_type": "entropy"}, {"unbalanced": 1}])
def test_envelope_gradients_need_no_matrix(options, monkeypatch):
    def outputs():
        inputs = [torch.tensor(array, requires_grad=True) for array in (X, Y, 2 * A, 2 * B)]
        result = ours.solve_sample(*inputs, reg=1.0, grad="envelope", **options)
        assert not result.value_linear.requires_grad
        gradients = torch.autograd.grad(result.value, inputs)
        return result.value, result.value_linear, result.plan, result.marginal_a, *gradients

    expected = outputs()
    forbid_the_matrix(monkeypatch)
    torch.testing.assert_close(outputs(), expected, rtol=1e-4, atol=1e-5)


def weighted_gradients(result, name, inputs):
    output = getattr(result, name)
    slopes = torch.linspace(1, 2, output.numel(), dtype=output.dtype).reshape(output.shape) ** 2
    total = (slopes * output).sum()
    return output, torch.autograd.grad(total, inputs, retain_graph=True, materialize_grads=True)


@pytest.mark.parametrize(
    "options",
    [
        {"reg": 0.2},
        {"reg": 2e-3, "metric": "euclidean"},
        {"reg": 0.1, "metric": "cosine", "reg_type": "entropy"},
        {"reg": 0.1, "metric": "cityblock", "unbalanced": (0.5, 2)},
        {"reg": 0.1, "unbalanced": (np.inf, 1)},
        {"reg": 0.1, "unbalanced": (1, 0)},
        {"reg": 0.1, "unbalanced": (0, np.inf)},
    ],
)
def test_gradients_through_an_entropic_plan_need_no_matrix(options, monkeypatch):
    inputs = [torch.tensor(array, requires_grad=True) for array in (X, Y, 2 * A, 2 * B)]
    expected = ours.solve_sample(*inputs, **options)
    forbid_the_matrix(monkeypatch)
    got = ours.solve_sample(*inputs, **options)
    for name in ("value", "value_linear", "marginal_a", "marginal_b", "plan"):
        assert "dense" not in vars(got._deferred.entries.tracked)
        both = (weighted_gradients(result, name, inputs) for result in (got, expected))
        torch.testing.assert_close(*both, rtol=1e-5, atol=1e-6)


def test_a_lazy_plan_has_gradients_and_empty_points_have_none(monkeypatch):
    def gradients():
        x = torch.tensor(X, dtype=torch.float32, requires_grad=True)
        a, b = (np.r_[0, side[1:]] / side[1:].sum() for side in (A, B))
        result = ours.solve_sample(x, Y, a, b, reg=0.1, lazy=True)
        return torch.autograd.grad(result.value_linear + result.lazy_plan[2:5, 1:3].sum(), x)

    expected = gradients()
    forbid_the_matrix(monkeypatch)
    torch.testing.assert_close(gradients(), expected)
    a = torch.tensor(np.r_[0, A[1:]] / A[1:].sum(), requires_grad=True)
    with pytest.raises(NotImplementedError, match="in a where a is 0"):
        ours.solve_sample(X, Y, a, B, reg=0.1).value_linear.backward()


def test_quadratic_gradients_need_no_matrix(monkeypatch):
    inputs = [torch.tensor(array, requires_grad=True) for array in (X, Y)]
    expected = ours.solve_sample(*inputs, A, B, reg=5, reg_type="L2")
    forbid_the_matrix(monkeypatch)
    got = ours.solve_sample(*inputs, A, B, reg=5, reg_type="L2")
    for name in ("value", "value_linear"):
        both = (weighted_gradients(result, name, inputs) for result in (got, expected))
        torch.testing.assert_close(*both, rtol=1e-5, atol=1e-6)
    assert "plan" not in vars(got)
