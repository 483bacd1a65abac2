"""Tensors in and out, and the gradients of the losses."""

import pickle

import numpy as np
import pytest
import torch
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from torch.autograd import forward_ad, gradcheck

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


@pytest.mark.parametrize("options", [{}, {"reg": lg.ot.Quadratic(3), "tol": 1e-12}, {"mass": 0.5}])
@pytest.mark.parametrize("shape", [(7, 6), (2, 7, 6)])
def test_a_sparse_cost_has_the_gradients_of_the_dense_one(options, shape):
    cost, a, b = generic(shape, 7, 6)
    allowed = torch.arange(cost.numel()).reshape(shape) % 5 > 0
    stored = torch.sparse_coo_tensor(allowed.nonzero().T, cost[allowed], shape)
    gradients = [
        torch.autograd.grad(
            lg.ot.cost_loss(given, shares(a), shares(b), **options).sum(), (cost, a, b)
        )
        for given in (stored, cost.masked_fill(~allowed, torch.inf))
    ]
    torch.testing.assert_close(*gradients, rtol=0, atol=1e-5)


@pytest.mark.parametrize("batch", [(), (1,)])
def test_the_loss_of_a_sparse_cost_too_large_to_fill(batch):
    n = 60_000
    values = torch.ones(n, dtype=torch.float64, requires_grad=True)
    places = torch.cat([torch.zeros(len(batch), n, dtype=int), torch.arange(n).expand(2, n)])
    lg.ot.cost_loss(torch.sparse_coo_tensor(places, values, (*batch, n, n))).sum().backward()
    np.testing.assert_allclose(values.grad, 1 / n)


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


LIMITS = np.linspace(0.15, 0.2, 12).reshape(4, 3)
REGULARISERS = {
    "none": None,
    "quadratic": lg.ot.Quadratic(3),
    "group lasso": lg.ot.GroupLasso(0.4, ["p", "q", "p", "q"]),
    "weighted l1": lg.ot.WeightedL1(COST / 9),
    "capacity": lg.ot.Capacity(LIMITS),
    "quadratic group lasso": lg.ot.Quadratic(2) + lg.ot.GroupLasso(0.2, [0, 0, 1, 1]),
    "quadratic capacity": lg.ot.Quadratic(2) + lg.ot.Capacity(LIMITS),
    "entropic": lg.ot.Entropic(0.3),
}
PENALTIES = [0.7, (2, 0.4), (np.inf, 0.5), (0.5, 0)]
TIGHT = {"eps": 1e-5, "atol": 1e-5, "rtol": 1e-4}


@pytest.mark.parametrize("name", REGULARISERS)
def test_gradients_of_a_regularised_cost(name):
    def value(cost, a, b):
        return lg.ot.cost_loss(cost, shares(a), shares(b), reg=REGULARISERS[name], tol=1e-13)

    assert gradcheck(value, generic((4, 3), 4, 3), **TIGHT)


@pytest.mark.parametrize("name", REGULARISERS)
def test_gradients_of_partial_transport(name):
    def value(cost, a, b, mass):
        return lg.ot.cost_loss(cost, a / 4, b / 3, mass=mass, reg=REGULARISERS[name], tol=1e-13)

    mass = torch.tensor(0.8, dtype=torch.float64, requires_grad=True)
    assert gradcheck(value, [*generic((4, 3), 4, 3), mass], **TIGHT)


@pytest.mark.parametrize("tau", PENALTIES)
def test_gradients_of_unbalanced_transport(tau):
    def value(cost, a, b):
        return lg.ot.cost_loss(cost, a, b, reg=lg.ot.Entropic(0.3), unbalanced=tau, tol=1e-14)

    assert gradcheck(value, generic((4, 3), 4, 3), **TIGHT)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("name", ["quadratic", "entropic"])
def test_gradients_of_regularised_points(metric, name):
    def value(x, y, a):
        return lg.ot.loss(x, y, a / 4, metric=metric, reg=REGULARISERS[name], mass=0.8, tol=1e-13)

    assert gradcheck(value, generic((4, 2), (3, 2), 4), **TIGHT)


@pytest.mark.parametrize(
    "options",
    [
        *({"reg": reg, "mass": mass} for reg in REGULARISERS.values() for mass in (None, 0.6)),
        *({"reg": lg.ot.Entropic(0.3), "unbalanced": tau} for tau in PENALTIES),
    ],
)
@pytest.mark.parametrize("side", ["a", "b"])
@pytest.mark.parametrize("extra_cost", [-0.5, 0.5])
def test_the_gradient_at_a_zero_weight_is_the_derivative_from_above(options, side, extra_cost):
    def value(weights):
        return lg.ot.cost_loss(cost, **{side: shares(weights)}, **options, tol=1e-11)

    cost = generic((4, 3))[0].detach()
    cost[(0, slice(None)) if side == "a" else (slice(None), 0)] += extra_cost
    weights = torch.tensor([0, 0.29, 0.34, 0.37] if side == "a" else [0, 0.47, 0.53]).double()
    step = 1e-6 * (weights == 0)
    (gradient,) = torch.autograd.grad(value(weights.requires_grad_()), weights)
    slope = (value(weights + step) - value(weights)) / step.sum()
    if "GroupLasso" in repr(options["reg"]):  # Its potential there is only a subgradient.
        assert slope - 0.4 - 1e-4 < gradient[0] < slope + 1e-4
    else:
        assert gradient[0].item() == pytest.approx(slope.item(), abs=1e-4)


def test_a_dense_plan_gives_coincident_and_close_points_their_gradients():
    x, y = generic((3, 2), (3, 2))
    x, y = x.detach().requires_grad_(), torch.cat([y, x[:1], x[1:2] + 1e-14]).detach()
    options = {"metric": "euclidean", "reg": lg.ot.Entropic(0.3)}
    plan = lg.ot.solve_points(x, y, **options).plan
    expected = torch.autograd.grad((plan * (x[:, None] - y).norm(dim=2)).sum(), x)
    torch.testing.assert_close(torch.autograd.grad(lg.ot.loss(x, y, **options), x), expected)


def test_a_gradient_that_the_loss_lacks_is_refused():
    cost, weight = generic((4, 3), ())
    with pytest.raises(ValueError, match="Quadratic's w requires a gradient"):
        lg.ot.cost_loss(cost, reg=lg.ot.Quadratic(weight))
    with pytest.raises(ValueError, match="unbalanced requires a gradient"):
        lg.ot.cost_loss(cost, reg=lg.ot.Entropic(1), unbalanced=weight)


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


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("dimensions", [2, 40])
def test_coincident_points_have_no_loss_and_no_gradient(metric, dimensions):
    (x,) = generic((6, dimensions))
    value = lg.ot.loss(x, x.flip(0), metric=metric)
    value.backward()
    assert value.item() <= (1e-15 if metric == "cosine" else 0)
    assert x.grad.abs().max() <= (1e-15 if metric == "cosine" else 0)


@pytest.mark.parametrize("dimensions", [1, 64])
def test_float32_points_far_from_the_origin_keep_their_digits(dimensions):
    x = torch.tensor([1e4, -1e4, 9e3]).outer(torch.ones(dimensions)).requires_grad_()
    value = lg.ot.loss(x, x.detach() + 1)
    value.backward()
    assert value.item() == dimensions
    torch.testing.assert_close(x.grad, torch.full_like(x, -2 / 3))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_floats_are_upcast_and_a_scaled_loss_keeps_small_gradients(dtype):
    x, y = torch.zeros(1024, 1, dtype=dtype, requires_grad=True), torch.full((1, 1), 2.0**-20)
    with torch.autocast("cpu", dtype):
        value = lg.ot.loss(x, y.to(dtype))
    (value * 2**20).backward()
    assert (value.dtype, value.item()) == (torch.float32, 2.0**-40)
    assert (x.grad.dtype, x.grad.unique().item()) == (dtype, -(2.0**-9))


def test_the_graph_holds_only_the_gradient_and_survives_a_change_in_place():
    x, y = generic((300, 2), (200, 2))
    moved, saved = x + 0, []
    with torch.autograd.graph.saved_tensors_hooks(lambda t: saved.append(t) or t, lambda t: t):
        value = lg.ot.loss(moved, y.detach())
    assert [tensor.shape for tensor in saved if tensor.ndim] == [x.shape]
    moved *= 3
    value.backward()
    torch.testing.assert_close(x.grad, (x - lg.ot.solve_points(x, y).apply(y)) / 150)


def test_a_second_derivative_is_refused():
    x, y = generic((4, 2), (4, 2))
    (slope,) = torch.autograd.grad(lg.ot.loss(x, y) + x.pow(3).sum(), x, create_graph=True)
    with pytest.raises(RuntimeError, match="differentiated only once"):
        torch.autograd.grad(slope.sum(), x)


@pytest.mark.filterwarnings("ignore:.*torch.jit.script")
def test_a_forward_derivative_is_refused():
    x, y = torch.rand(2, 4, 2)
    with forward_ad.dual_level(), pytest.raises(RuntimeError, match="no forward-mode"):
        lg.ot.loss(forward_ad.make_dual(x, y), y)


def test_a_compiled_training_step_gives_the_same_gradient():
    def step(x, y):
        result = lg.ot.solve_points(x, y)
        constants = y[lg.ot.pair(x, y)[1]] + result.apply(y) + result.plan.to_dense() @ y
        return lg.ot.loss(2 * x, y) + lg.ot.cost_loss(x @ y.T) + (x * constants).sum()

    x, y = generic((5, 2), (5, 2))
    compiled = torch.compile(step, backend="eager")
    torch.testing.assert_close(*(torch.autograd.grad(f(x, y), x) for f in (compiled, step)))
    with pytest.warns(lg.ConvergenceWarning) as warned:
        lg.ot.loss(x, y, max_iter=0)
    assert warned[0].filename == __file__


def optimal_partners(x, y):
    x, y = (torch.as_tensor(points).flatten(1).double() for points in (x, y))
    return linear_sum_assignment(cdist(x - x.mean(0), y - y.mean(0), "sqeuclidean"))[1].tolist()


@pytest.mark.parametrize("shape", [(2,), (3, 8, 8)])
@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.float16, torch.bfloat16])
def test_pair_is_the_optimal_matching(shape, dtype):
    x, y = (points.to(dtype) for points in generic((50, *shape), (50, *shape)))
    state, copies = torch.get_rng_state(), (x.clone(), y.clone())
    with torch.autocast("cpu", torch.bfloat16):
        i, j = lg.ot.pair(x, y)
    assert (i.dtype, j.dtype) == (torch.int64, torch.int64)
    x, y = x.detach(), y.detach()
    assert (i.tolist(), j.tolist()) == (list(range(50)), optimal_partners(x, y))
    assert torch.equal(state, torch.get_rng_state())
    assert all(map(torch.equal, (x, y), copies))


@pytest.mark.parametrize("convert", [np.asarray, torch.tensor])
@pytest.mark.parametrize(
    "place",
    [
        lambda points, _: points + 1e4,
        lambda points, side: points + 1e4 * side,
        lambda points, _: points + 1e4 * (-1) ** np.arange(40)[:, None],
        lambda points, _: points * 1e25,
        lambda points, _: points * 1e-25,
    ],
    ids=["far", "far apart", "far clusters", "huge", "tiny"],
)
def test_pair_is_right_where_a_float32_product_is_not(convert, place):
    clouds = np.random.default_rng(0).normal(size=(2, 40, 64))
    x, y = (place(points, side).astype("f4") for side, points in enumerate(clouds))
    j = lg.ot.pair(convert(x), convert(y))[1]
    assert type(j) is type(convert(x))
    assert j.tolist() == optimal_partners(x, y)


def assert_pairs_follow_the_plan(x, y, **options):
    repeats = 2000
    i, j = lg.ot.pair(
        *(np.tile(z, (repeats, 1)) for z in (x, y)), batched=True, generator=0, **options
    )
    frequencies = np.zeros((len(x), len(y)))
    np.add.at(frequencies, (i, j), 1 / i.size)
    plan = lg.ot.solve_points(torch.tensor(x), y, **options).plan.to_dense().numpy()
    np.testing.assert_allclose(frequencies, plan, atol=0.015)
    assert not frequencies[plan == 0].any()


def test_pair_samples_the_plan_of_unequal_sets():
    assert_pairs_follow_the_plan([0.0, 2, 1], [0.0, 3, 1, 2, 5])


@pytest.mark.parametrize("reg", [lg.ot.Quadratic(20), lg.ot.Entropic(1)])
def test_pair_samples_a_regularised_plan(reg):
    assert_pairs_follow_the_plan([0.0, 2, 1], [0.0, 3, 1], reg=reg)


def test_pair_draws_repeat_with_their_seed():
    x, y = generic(50, 77)

    def draw(generator=None):
        return lg.ot.pair(x, y, generator=generator)[1].tolist()

    for seeded in (int, np.random.default_rng, torch.Generator().manual_seed):
        assert draw(seeded(1)) == draw(seeded(1)) != draw(seeded(2))
    with torch.random.fork_rng():
        first, second = (torch.manual_seed(1) and draw() for _ in range(2))
        assert first == second != draw()


@pytest.mark.parametrize("function", [lg.ot.loss, lg.ot.pair])
@pytest.mark.parametrize(
    ("x", "y", "batched", "message"),
    [
        (torch.ones(2, 3), torch.ones(2, 2, 2), False, "x has 3 coordinates and y has 4"),
        (torch.ones(0, 3), torch.ones(2, 3), False, r"x has shape \(0, 3\)"),
        (torch.ones(2), torch.ones(2), True, r"x has shape \(2,\), but must be \(sets"),
        (torch.ones(2, 3), torch.ones(4, 3), True, "x has 2 sets and y has 4"),
        (torch.ones(2, 8, 8), 1 / torch.eye(8).expand(2, 8, 8), False, r"y\[0, 0, 1\] is inf"),
        (torch.ones(2, dtype=torch.cfloat), torch.ones(2), False, "x has dtype complex64"),
        (generic(2, 2), torch.ones(2, 2), False, "x is a list of tensors"),
    ],
)
def test_bad_points_are_named(function, x, y, batched, message):
    with pytest.raises(ValueError, match=message):
        function(x, y, batched=batched)


def test_pair_refuses_a_method_whose_plan_is_no_permutation():
    x, y = generic((20, 2), (20, 2))
    with pytest.raises(ValueError, match="method is 'drot', but must be 'auto' without reg"):
        lg.ot.pair(x, y, method="drot")
    assert len(lg.ot.pair(x, y, method="drot", reg=lg.ot.Quadratic(1))[1]) == 20


@pytest.mark.parametrize("reg", [None, lg.ot.Entropic(0.5)])
def test_a_batch_of_large_sets_needs_no_matrix(reg, monkeypatch):
    x, y = (
        torch.tensor(side, requires_grad=True)
        for side in np.random.default_rng(0).random((2, 3, 20, 2))
    )

    def values_and_gradients():
        values = lg.ot.loss(x, y, batched=True, reg=reg, tol=1e-9)
        return values, torch.autograd.grad(values.sum(), (x, y))

    expected = values_and_gradients()
    monkeypatch.setattr("longgrain.ot._point_costs._FEWEST_PAIRS", 0)
    monkeypatch.setattr("longgrain.ot._loss.fast_distances", None)
    torch.testing.assert_close(values_and_gradients(), expected, rtol=1e-4, atol=1e-5)


def test_a_shard_of_the_weights_has_no_gradient():
    a = torch.ones(1, requires_grad=True)
    with pytest.raises(ValueError, match="sharded is True, but that needs an a that requires no"):
        lg.ot.cost_loss([[1]], a, comm=object(), sharded=True)


def test_pair_takes_only_its_own_metric():
    assert lg.ot.pair([0, 5], [6, 1], metric="sqeuclidean")[1].tolist() == [1, 0]
    with pytest.raises(ValueError, match="pair uses the squared distance"):
        lg.ot.pair([0, 5], [6, 1], metric="cosine")
