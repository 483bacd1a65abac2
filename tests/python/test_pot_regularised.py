"""`longgrain.pot` beside POT itself: entropic, quadratic and unbalanced transport."""

import numpy as np
import ot as pot
import pytest
import torch
from scipy.special import kl_div

import longgrain as lg
import longgrain.pot as ours
from pot_comparison import FORMS, assert_alike, gradients, problem

pytestmark = pytest.mark.filterwarnings(
    "ignore:scipy.optimize:DeprecationWarning",
    "ignore:Sinkhorn did not converge",
    "ignore:If reg_type = entropy",
)
ARRAY_FORMS = [form for form in FORMS if form != "list"]
CLOSE = 2e-6


def alike(call, atol=CLOSE):
    assert_alike(call(ours), call(pot), atol)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("seed", "reg"), [(0, 1.0), (1, 0.1), (2, 0.03)])
def test_sinkhorn(form, seed, reg):
    a, b, M = problem(seed)
    a, B, b, M = map(FORMS[form], (a, np.c_[b, b[::-1]], b, M))
    for target in (b, B, []) if form != "list" else (b, B):
        alike(lambda ot, target=target: ot.sinkhorn(a, target, M, reg))
        alike(lambda ot, target=target: ot.sinkhorn2(a, target, M, reg))


@pytest.mark.parametrize(
    "method",
    ["sinkhorn", "sinkhorn_log", "sinkhorn_stabilized", "sinkhorn_epsilon_scaling", "greenkhorn"],
)
def test_each_method_has_its_own_log(method):
    a, b, M = problem(0)
    a, b = 3 * a, 3 * b
    (plan, log), (expected, expected_log) = (
        ot.sinkhorn(a, b, M, 0.2, method, log=True) for ot in (ours, pot)
    )
    assert_alike(plan, expected, CLOSE)
    assert log.keys() == expected_log.keys()
    if "u" in log:
        assert_alike(log["u"][:, None] * np.exp(-M / 0.2) * log["v"], expected, CLOSE)
    else:
        assert_alike(np.exp((log["alpha"][:, None] + log["beta"] - M) / 0.2), expected, CLOSE)


def test_a_warm_start_from_pots_log_saves_sweeps():
    a, b, M = problem(0, 30, 40)
    start = pot.sinkhorn(a, b, M, 0.01, "sinkhorn_log", 10**5, log=True)[1]
    cold, warm = (
        ours.sinkhorn(a, b, M, 0.01, log=True, warmstart=warmstart)[1]["niter"]
        for warmstart in (None, (start["log_u"], start["log_v"]))
    )
    assert warm < cold / 2


def test_sinkhorn_is_right_where_pots_kernel_underflows():
    assert ours.sinkhorn2([], [], [[1, 2], [2, 1]], 1e-3) == pytest.approx(1)


def test_unequal_totals_warn_and_give_pots_plan():
    a, b, M = problem(0)
    with pytest.warns(UserWarning, match="b is scaled to the total of a"):
        alike(lambda ot: ot.sinkhorn(a, 2 * b, M, 0.5))


def test_warn_decides_whether_a_cap_is_reported():
    a, b, M = problem(0, 30, 40)
    with pytest.warns(lg.ConvergenceWarning):
        ours.sinkhorn(a, b, M, 0.01, numItermax=2)
    assert_alike(ours.sinkhorn(a, b, M, 0.01, numItermax=2, warn=False).sum(1), a)


@pytest.mark.parametrize("form", ARRAY_FORMS)
@pytest.mark.parametrize("reg_type", ["KL", "entropy", "L2"])
@pytest.mark.parametrize("total", [1, 4])
def test_solve(form, reg_type, total):
    a, b, M = problem(5)
    a, b, M = map(FORMS[form], (total * a, total * b, M))
    atol = 3e-4 if reg_type == "L2" else 10 * CLOSE  # POT's L-BFGS stops early.
    alike(lambda ot: ot.solve(M, a, b, reg=0.4, reg_type=reg_type, tol=1e-12), atol * total)


def test_the_potentials_of_solve_give_its_plan():
    a, b, M = problem(6)
    for ot in (ours, pot):
        result = ot.solve(M, a, b, reg=0.3)
        log_plan = result.potential_a[:, None] + result.potential_b - M / 0.3
        assert_alike(np.exp(log_plan), result.sparse_plan.toarray(), CLOSE)
        result = ot.solve(M, a, b, reg=3, reg_type="L2")
        excess = result.potential_a[:, None] + result.potential_b - M
        assert_alike(excess.clip(0) / 3, result.plan, 1e-5)


@pytest.mark.parametrize("name", ["smooth_ot_dual", "smooth_ot_semi_dual"])
@pytest.mark.parametrize(("reg_type", "reg"), [("l2", 0.5), ("l2", 20), ("kl", 0.3)])
def test_smooth(name, reg_type, reg):
    a, b, M = problem(7)
    (plan, log), (expected, expected_log) = (
        getattr(ot.smooth, name)(a, b, M, reg, reg_type, stopThr=1e-15, log=True)
        for ot in (ours, pot)
    )
    assert_alike(plan, expected, 1e-5)
    assert log.keys() == expected_log.keys()
    assert log["res"].fun == pytest.approx(expected_log["res"].fun, abs=1e-7)
    if "beta" in log:
        assert_alike(*(g["alpha"][:, None] + g["beta"] for g in (log, expected_log)), 1e-4)
    plan = getattr(ours.smooth, name)(*map(FORMS["torch32"], (a, b, M)), reg, reg_type)
    assert_alike(plan, FORMS["torch32"](expected), 1e-5)


@pytest.mark.parametrize("form", ARRAY_FORMS)
@pytest.mark.parametrize("reg_m", [0.7, (2.0, 0.3), (np.inf, 1.0), np.inf])
@pytest.mark.parametrize("reference", ["kl", "entropy", "given"])
def test_sinkhorn_unbalanced(form, reg_m, reference):
    a, b, M = problem(8)
    a, b, c, M = map(FORMS[form], (a, b * (1 if reg_m == np.inf else 1.7), M[::-1] + 0.1, M))
    options = {"c": c} if reference == "given" else {"reg_type": reference}
    alike(lambda ot: ot.sinkhorn_unbalanced(a, b, M, 0.2, reg_m, stopThr=1e-9, **options), 1e-5)


def test_sinkhorn_unbalanced_with_a_log_or_several_histograms():
    a, b, M = problem(9)
    log, expected = (
        ot.sinkhorn_unbalanced(a, 2 * b, M, 0.2, 1, stopThr=1e-12, log=True)[1]
        for ot in (ours, pot)
    )
    assert log.keys() == expected.keys()
    for key in ("logu", "logv", "cost"):
        assert_alike(log[key], expected[key], 1e-4)
    alike(lambda ot: ot.sinkhorn_unbalanced(a, np.c_[b, 2 * b[::-1]], M, 0.2, 1), 1e-5)


def test_the_unbalanced_value_is_the_objective():
    a, b, M = problem(10)
    b, options = 2 * b, {"reg": 0.2, "unbalanced": (1.0, 3.0)}
    for c in (None, M[::-1] + 0.1):
        result, plan = ours.solve(M, a, b, c=c, **options), pot.solve(M, a, b, c=c, **options).plan
        assert_alike(result.plan, plan, 1e-5)
        objective = np.vdot(M, plan) + 0.2 * kl_div(plan, np.outer(a, b) if c is None else c).sum()
        objective += kl_div(plan.sum(1), a).sum() + 3 * kl_div(plan.sum(0), b).sum()
        assert result.value == pytest.approx(objective)
    alike(lambda ot: ot.solve(M, a, b, reg_type="entropy", **options).value, 1e-5)


def probe(plan):
    """A loss that depends on every entry differently."""
    return (plan * torch.arange(plan.numel()).reshape(plan.shape).cos()).sum()


@pytest.mark.parametrize(
    "loss",
    [
        lambda ot, a, b, M: ot.sinkhorn2(a, b, M, 0.1),
        lambda ot, a, b, M: ot.sinkhorn2(3 * a, 3 * b, M, 0.3, "sinkhorn_log"),
        lambda ot, a, b, M: probe(ot.sinkhorn2(a, torch.stack([b, b.flip(0)], 1), M, 0.2)),
        lambda ot, a, b, M: probe(ot.sinkhorn(a, b, M, 0.1)),
        lambda ot, a, b, M: ot.solve(M, a, b, reg=0.1).value,
        lambda ot, a, b, M: ot.solve(M, 2 * a, 2 * b, reg=0.1, reg_type="entropy").value,
        lambda ot, a, b, M: ot.solve(M, a, b, reg=0.1).value_linear,
        lambda ot, a, b, M: probe(ot.solve(M, a, b, reg=0.1).plan),
        lambda ot, a, b, M: ot.solve(M, a.detach(), b.detach(), reg=0.1, grad="envelope").value,
        lambda ot, a, b, M: ot.solve_sample(M, M[:3] ** 2, a, reg=0.5).value,
        lambda ot, a, b, M: probe(ot.sinkhorn_unbalanced(a, b, M, 0.2, (1, 2), stopThr=1e-12)),
        lambda ot, a, b, M: probe(ot.sinkhorn_unbalanced(a, b, M, 0.2, 1, c=M**2, stopThr=1e-12)),
        lambda ot, a, b, M: ot.solve(M, a, 2 * b, reg=0.2, unbalanced=1.0).value_linear,
    ],
)
@pytest.mark.parametrize("shape", [(5, 8), (8, 5)])
def test_entropic_gradients_equal_those_of_pots_unrolled_sweeps(loss, shape):
    alike(lambda ot: gradients(loss, ot, problem(11, *shape)), 3e-5)


def test_the_quadratic_value_has_pots_gradient():
    def loss(ot, a, b, M):
        return ot.solve(M, a, b, reg=2, reg_type="L2", tol=1e-15).value

    alike(lambda ot: gradients(loss, ot, problem(12)), 1e-5)


@pytest.mark.parametrize("reg_type", ["KL", "entropy"])
def test_the_gradient_of_the_unbalanced_value(reg_type):
    def value(a, b, M):
        return ours.solve(M, a, b, reg=0.3, reg_type=reg_type, unbalanced=(1, 2)).value

    tensors = [torch.tensor(array, requires_grad=True) for array in problem(13, 3, 4)]
    assert torch.autograd.gradcheck(value, tensors, eps=1e-4, atol=1e-5)


def test_gradients_with_a_forbidden_pair_an_empty_row_and_a_small_reg():
    a, b, M = problem(14)
    a[0], M[1, 1] = 0, np.inf
    a /= a.sum()
    _, gradient = gradients(lambda ot, M: ot.sinkhorn2(a, b, M, 1e-4), ours, [M])
    assert_alike(gradient.numpy(), ours.emd(a, b, M), 1e-4)
    with pytest.raises(NotImplementedError, match="where a is 0"):
        gradients(lambda ot, a: ot.sinkhorn2(a, b, M, 0.1), ours, [a])


def test_what_has_no_gradient_has_none_or_says_so():
    M = torch.tensor(problem(15)[2], requires_grad=True)
    envelope, detached = (ours.solve(M, reg=1, grad=grad) for grad in ("envelope", "detach"))
    assert (envelope.plan.requires_grad, detached.value.requires_grad) == (False, False)
    with pytest.raises(NotImplementedError, match="second derivatives"):
        torch.autograd.grad(ours.sinkhorn2([], [], M, 1), M, create_graph=True)


@pytest.mark.parametrize(
    "value",
    [
        lambda M: ours.sinkhorn2([], [], M, 0.5),
        lambda M: ours.sinkhorn_unbalanced([], [], M, 0.5, 1).sum(),
        lambda M: ours.solve(M, reg=0.5).value_linear,
    ],
)
def test_a_compiled_training_step_has_the_same_gradient(value):
    def step(M):
        value(2 * M).backward()

    plain, compiled = (torch.eye(3, 4, requires_grad=True) for _ in range(2))
    step(plain)
    torch.compiler.reset()
    torch.compile(step, backend="eager")(compiled)
    assert torch.allclose(compiled.grad, plain.grad)
