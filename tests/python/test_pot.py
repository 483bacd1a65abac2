"""`longgrain.pot` beside POT itself: names, exact and partial transport, and distances."""

import inspect
import subprocess
import sys
from operator import attrgetter

import numpy as np
import ot as pot
import pytest
import torch
from scipy import sparse

import longgrain as lg
import longgrain.pot as ours
from pot_comparison import FORMS, assert_alike, gradients, problem

COVERED = [
    *("emd", "emd2", "solve", "solve_sample", "dist", "unif"),
    *("sinkhorn", "sinkhorn2", "sinkhorn_unbalanced"),
    *("smooth.smooth_ot_dual", "smooth.smooth_ot_semi_dual"),
    *("partial.partial_wasserstein", "partial.partial_wasserstein2"),
    *("da.EMDTransport", "da.SinkhornL1l2Transport"),
    *("lp.emd", "lp.emd2", "bregman.sinkhorn", "bregman.sinkhorn2", "utils.dist", "utils.unif"),
    "unbalanced.sinkhorn_unbalanced",
]
METHODS = [
    f"da.{estimator}.{method}"
    for estimator in ("EMDTransport", "SinkhornL1l2Transport")
    for method in ("transform", "inverse_transform", "fit_transform", "transform_labels")
]
H, S = [0.5, 0.5], np.array([[0.0, 1.0], [1.0, 0.0]])


@pytest.mark.parametrize("name", [*COVERED, *METHODS, "da.EMDTransport.fit"])
def test_signatures(name):
    def parameters(module):
        found = inspect.signature(attrgetter(name)(module)).parameters.values()
        return [(p.name, p.kind, getattr(p.default, "__name__", p.default)) for p in found]

    assert parameters(ours) == parameters(pot)


def test_neither_pot_nor_pytorch_is_imported():
    code = """
import sys, longgrain as lg
ot, M = lg.pot, [[0., 1.], [1., 0.]]
assert "sklearn" not in sys.modules
ot.emd([], [], M), ot.sinkhorn2([], [], M, 1), ot.solve_sample(M, M, reg=1, reg_type="L2")
ot.partial.partial_wasserstein([], [], M, .5), ot.da.SinkhornL1l2Transport().fit(M, [0, 1], M)
assert not {"ot", "torch"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    "name",
    ["gromov", "bregman.barycenter", "da.SinkhornTransport", "partial.partial_gromov_wasserstein"],
)
def test_a_name_that_is_not_covered_says_so(name):
    with pytest.raises(AttributeError, match=f"does not cover '{name.split('.')[-1]}'"):
        attrgetter(name)(ours)


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda: ours.solve(S, unbalanced=1), "unbalanced"),
        (lambda: ours.solve(S, reg=1, unbalanced=1, unbalanced_type="TV"), "unbalanced_type"),
        (lambda: ours.solve(S, reg=1, reg_type="L2", unbalanced=1), "unbalanced"),
        (lambda: ours.solve(S, reg=1, reg_type=(np.sum, np.ones_like)), "reg_type"),
        (lambda: ours.solve(S, reg=1, c=S), "option c"),
        (lambda: ours.solve(S, reg=torch.ones((), requires_grad=True)), "gradient in reg"),
        (lambda: ours.solve_sample(S, S, method="sliced"), "method='sliced'"),
        (lambda: ours.solve_sample(S, S, debias=True), "debias"),
        (lambda: ours.sinkhorn(H, H, S, 1, momentum=2), "momentum"),
        (lambda: ours.smooth.smooth_ot_dual(H, H, S, 1, "sparsity_constrained"), "reg_type"),
        (lambda: ours.dist(torch.ones(2, 2, requires_grad=True), metric="chebyshev"), "x1"),
    ],
)
def test_an_option_that_is_lacking_is_named(call, named):
    with pytest.raises(NotImplementedError, match=named):
        call()


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("seed", range(4))
def test_exact_transport(form, seed):
    a, b, M = map(FORMS[form], problem(seed))
    assert_alike(ours.emd(a, b, M, log=True), pot.emd(a, b, M, log=True))
    assert_alike(ours.emd2(a, b, M), pot.emd2(a, b, M))
    assert_alike(ours.emd2([], [], M), pot.emd2([], [], M))
    assert_alike(*(ot.emd2(a, b, M, return_matrix=True) for ot in (ours, pot)))
    if form != "list":
        assert_alike(ours.solve(M, a, b), pot.solve(M, a, b))


@pytest.mark.parametrize("form", ["float64", "torch64"])
def test_several_histograms(form):
    a, b, M = problem(0)
    a, B, M = map(FORMS[form], (a, np.c_[b, b[::-1]], M))
    for log in (False, True):
        assert_alike(ours.emd2(a, B, M, log=log), pot.emd2(a, B, M, log=log))


def test_the_plan_has_the_dtype_of_the_first_weights_given():
    a, b, M = problem(0)
    for inputs in ((np.float32(a), b, M), (a, b, np.float32(M)), ([], np.float32(b), M)):
        assert_alike(ours.emd(*inputs), pot.emd(*inputs))


def test_whole_numbers_give_a_float_plan():
    assert ours.emd([], [], np.array([[2, 1], [1, 1]])).tolist() == [[0, 0.5], [0.5, 0]]
    a, b, M = np.array([3, 3]), np.array([2, 2, 2]), np.array([[1, 5, 2], [4, 1, 9]])
    with pytest.warns(UserWarning, match="integer"):
        expected = pot.emd(a, b, M)
    assert_alike(ours.emd(a, b, M), expected.astype(float))


def test_negative_costs():
    assert ours.emd2([1], [1], [[-9600]]) == -9600
    assert ours.partial.partial_wasserstein2([1], H, [[-1, -2]], 0.4) == pytest.approx(-0.8)


def test_half_floats():
    a, b, M = problem(0)
    inputs = M, M.T @ M, a, b
    halves = [torch.tensor(array, dtype=torch.bfloat16) for array in inputs]
    value = ours.solve_sample(*halves, metric="cityblock").value
    expected = pot.solve_sample(*inputs, metric="cityblock").value
    assert (value.dtype, value.item()) == (torch.bfloat16, pytest.approx(expected, rel=0.02))


def test_sparse_costs_forbid_the_absent_pairs_and_give_a_sparse_plan():
    a, b, M = problem(1)
    M[pot.emd(a, b, M) == pot.emd(a, b, M).max()] = 0
    expected = pot.emd(a, b, sparse.coo_matrix(M)).toarray()
    assert_alike(ours.emd(a, b, sparse.coo_matrix(M)).toarray(), expected)
    plan = ours.emd(torch.tensor(a), torch.tensor(b), torch.tensor(M).to_sparse())
    assert plan.is_sparse
    assert_alike(plan.to_dense(), torch.tensor(expected))


@pytest.mark.parametrize(
    ("a", "b"), [(H, [0.5, 0.6]), (H, [0.5, 0.500002]), ([1.0], H), (H, [0.2, 0.3, 0.5])]
)
def test_bad_shapes_and_sums_fail_as_in_pot(a, b):
    for ot in (ours, pot):
        for function in (ot.emd, ot.emd2):
            with pytest.raises(AssertionError):
                function(a, b, S)


def test_totals_that_pot_accepts():
    a, b, M = problem(0)
    assert_alike(ours.emd(a, b * (1 + 1.4e-6), M), pot.emd(a, b * (1 + 1.4e-6), M))
    assert_alike(*(ot.emd(a, 2 * b, M, check_marginals=False) for ot in (ours, pot)))
    with pytest.raises(AssertionError, match="a sums to 1e-07 and b sums to 5e-07"):
        ours.emd(a * 1e-7, b * 5e-7, M)


@pytest.mark.parametrize(("a", "message"), [([1.5, -0.5], r"a\[1\] is -0.5"), ([0, 0], "zeros")])
def test_bad_weights_are_named(a, message):
    with pytest.raises(ValueError, match=message):
        ours.sinkhorn(a, H, S, 1)


def test_only_a_cap_below_the_default_cuts_a_solve_short(monkeypatch):
    a, b, M = problem(0, 60, 70)
    with pytest.warns(lg.ConvergenceWarning):
        plan, log = ours.emd(a, b, M, numItermax=1, log=True)
    with pytest.warns(UserWarning, match="numItermax"):
        expected = pot.emd(a, b, M, numItermax=1, log=True)[1]
    assert (log["result_code"], log["warning"]) == (expected["result_code"], expected["warning"])
    assert_alike(plan.sum(1), a)

    caps, solve = [], lg.ot.solve
    monkeypatch.setattr(
        lg.ot, "solve", lambda *x, **o: caps.append(o["max_iter"]) or solve(*x, **o)
    )
    ours.emd(a, b, M), ours.emd2(a, b, M, numItermax=1e7), ours.sinkhorn(a, b, M, 1)
    assert caps == [None] * 3


@pytest.mark.parametrize("form", [form for form in FORMS if form != "list"])
@pytest.mark.parametrize("m", [None, 0, 0.37])
def test_partial_transport(form, m):
    a, b, M = problem(2)
    a, b, M = map(FORMS[form], (a, b if m is None else 1.5 * b, M))
    if m is None:
        m = float(min(a.sum(), b.sum())) * 0.999
    for name in ("partial_wasserstein", "partial_wasserstein2"):
        (got, log), (expected, expected_log) = (
            getattr(ot.partial, name)(a, b, M, m, log=True) for ot in (ours, pot)
        )
        assert_alike(got, expected)
        assert log.keys() == expected_log.keys()
        assert_alike(log["partial_w_dist"], expected_log["partial_w_dist"])


def test_partial_transport_moves_the_lesser_total_by_default():
    a, b, M = problem(3)
    plan, log = ours.partial.partial_wasserstein(a, 2 * b, M, log=True)
    assert_alike(plan, pot.partial.partial_wasserstein(a, 2 * b, M, a.sum() * (1 - 1e-12)))
    slack = M - log["u"][:, None] - log["v"]
    assert (slack.min(), np.vdot(slack, plan)) == pytest.approx((0, 0), abs=1e-12)
    for m in (-1, 1.1):
        with pytest.raises(ValueError, match="Problem infeasible"):
            ours.partial.partial_wasserstein(a, 2 * b, M, m)


@pytest.mark.parametrize(
    "loss",
    [
        lambda ot, a, b, M: ot.emd2(a, b, M),
        lambda ot, a, b, M: ot.emd2(a, b, M, log=True)[1]["cost"],
        lambda ot, a, b, M: ot.emd2(a, torch.stack([b, b.flip(0)], 1).detach(), M)[1],
        lambda ot, a, b, M: ot.solve(M, a, b).value,
        lambda ot, a, b, M: ot.solve(M, a, b).value_linear,
        lambda ot, a, b, M: ot.partial.partial_wasserstein2(a, b, M, 0.6),
    ],
)
@pytest.mark.parametrize("dtype", [torch.float64, torch.float32])
def test_gradients(loss, dtype):
    assert_alike(*(gradients(loss, ot, problem(4), dtype) for ot in (ours, pot)))


@pytest.mark.parametrize(
    "metric", ["sqeuclidean", "euclidean", "cityblock", "minkowski", "cosine", "correlation"]
)
@pytest.mark.parametrize("width", [3, 40])
def test_distances(metric, width):
    rng = np.random.default_rng(0)
    x, y, w = rng.normal(size=(5, width)), rng.normal(size=(7, width)), rng.random(width)
    for form in ("float64", "float32", "torch64", "torch32"):
        x1, x2, weights = map(FORMS[form], (x, y, w))
        assert_alike(*(ot.dist(x1, x2, metric, p=3, w=weights) for ot in (ours, pot)))
        assert_alike(ours.dist(x1, metric=metric), pot.dist(x1, metric=metric))

    def loss(ot, x, y):
        return ot.solve_sample(x, y, metric=metric).value + (ot.dist(x, y, metric) ** 2).mean()

    assert_alike(*(gradients(loss, ot, (x, y)) for ot in (ours, pot)))


@pytest.mark.parametrize(
    "options",
    [{"metric": "chebyshev"}, {"metric": np.dot}, {"backend": "scipy", "w": np.arange(3.0)}],
)
def test_distances_by_scipy(options):
    x = np.random.default_rng(0).random((6, 3))
    assert_alike(ours.dist(x, x[:4], **options), pot.dist(x, x[:4], **options))


@pytest.mark.parametrize("form", ["float32", "torch32"])
def test_distances_keep_their_digits_far_from_the_origin(form):
    x = FORMS[form](np.array([[1e4] * 30, [1e4 + 1] + [1e4] * 29]))
    assert ours.dist(x).tolist() == S.tolist()


def test_coinciding_points_have_a_finite_gradient():
    x = torch.tensor([[0.0, 0.0], [3.0, 4.0]], requires_grad=True)
    ours.dist(x, x.detach(), "euclidean").sum().backward()
    assert_alike(x.grad, torch.tensor([[-0.6, -0.8], [0.6, 0.8]]))


def test_uniform_weights():
    for like in (None, np.ones(1, np.float32), np.ones(1, int), torch.ones(1)):
        assert_alike(ours.unif(3, like), pot.unif(3, like))


def test_a_cap_of_zero_is_no_cap_for_an_exact_solve():
    M = np.random.default_rng(0).random((12, 9))
    assert_alike(ours.emd2([], [], M, numItermax=0), pot.emd2([], [], M, numItermax=0))


@pytest.mark.parametrize("metric", ["cosine", "canberra"])
def test_distances_that_cannot_fit_are_refused(metric):
    with pytest.raises(MemoryError, match="a 1,000,000 x 1,000,000 cost matrix needs"):
        ours.dist(np.ones((10**6, 1)), metric=metric)
