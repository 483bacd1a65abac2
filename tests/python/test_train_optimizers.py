"""AccumAdamW, and the fused pass on the state of torch's own optimizers."""

import copy
import math

import numpy as np
import pytest
import torch

import longgrain as lg
from longgrain import _core
from longgrain.train import _accum_adamw, _fused

SHAPES = [(), (0,), (3,), (5, 7), (2, 3, 4, 5)]


def draw(seed, dtype=torch.float64):
    generator = torch.Generator().manual_seed(seed)
    wide = torch.promote_types(dtype, torch.float64)
    return [torch.randn(shape, generator=generator, dtype=wide).to(dtype) for shape in SHAPES]


def make_parameters(dtype=torch.float64):
    return [torch.nn.Parameter(tensor) for tensor in draw(0, dtype)]


def set_gradients(parameters, step):
    """The third parameter misses some steps, and so has a count of its own."""
    for parameter, gradient in zip(parameters, draw(step, parameters[0].dtype), strict=True):
        parameter.grad = torch.empty_like(parameter).copy_(gradient)
    if step % 3 == 1:
        parameters[2].grad = None


def train(optimizer, parameters, steps):
    for step in steps:
        set_gradients(parameters, step)
        optimizer.step()
    return parameters


def recurrence(x, gradients, lr, betas, eps, weight_decay, window):
    (b1, b2), first, second, mean = betas, 0.0, 0.0, 0.0
    for t, g in enumerate(gradients, 1):
        k = math.ceil(t / window)
        m, v = b1 * first + (1 - b1) * g, b2 * second + (1 - b2) * g**2
        x = x * (1 - lr * weight_decay) - lr * m / (1 - b1**k) / (np.sqrt(v / (1 - b2**k)) + eps)
        mean = mean + g / window
        if t % window == 0:
            first, second, mean = b1 * first + (1 - b1) * mean, b2 * second + (1 - b2) * mean**2, 0
    return x


@pytest.fixture(params=["fused", "torch"])
def path(request, monkeypatch):
    if request.param == "torch":
        monkeypatch.setattr(_fused, "fits", lambda *_: False)
        monkeypatch.setattr(_accum_adamw, "_BATCH_ELEMENTS", 40)
    else:
        monkeypatch.delattr(_accum_adamw, "_update")


@pytest.mark.parametrize("window", [1, 3, 4])
@pytest.mark.parametrize(("dtype", "tol"), [(torch.float64, 1e-13), (torch.float32, 2e-6)])
def test_accum_adamw_follows_the_recurrence(path, window, dtype, tol):
    options = {"lr": 0.05, "betas": (0.8, 0.95), "eps": 1e-3, "weight_decay": 0.1, "window": window}
    parameters = make_parameters(dtype)
    steps = range(1, 15)
    train(lg.train.AccumAdamW(parameters, **options), parameters, steps)
    for index, parameter in enumerate(parameters):
        gradients = [draw(t)[index].numpy() for t in steps if index != 2 or t % 3 != 1]
        expected = recurrence(draw(0)[index].numpy(), gradients, **options)
        np.testing.assert_allclose(parameter.detach(), expected, rtol=tol, atol=tol)


@pytest.mark.parametrize("maximize", [False, True])
def test_a_window_of_one_is_adamw_and_takes_over_its_checkpoint(path, maximize):
    ours, theirs = make_parameters(), make_parameters()
    optimizer = lg.train.AccumAdamW(ours, 0.1, window=1, maximize=maximize)
    adamw = torch.optim.AdamW(theirs, 0.1, maximize=maximize)
    train(optimizer, ours, range(1, 6))
    train(adamw, theirs, range(1, 6))
    optimizer = lg.train.AccumAdamW(ours)
    optimizer.load_state_dict(copy.deepcopy(adamw.state_dict()))
    train(optimizer, ours, range(6, 9))
    torch.testing.assert_close(ours, train(adamw, theirs, range(6, 9)), rtol=1e-12, atol=1e-12)


def test_complex_parameters_are_pairs_of_reals_as_in_adamw():
    ours, theirs = make_parameters(torch.complex128), make_parameters(torch.complex128)
    train(lg.train.AccumAdamW(ours, 0.1, window=1), ours, range(1, 6))
    torch.testing.assert_close(ours, train(torch.optim.AdamW(theirs, 0.1), theirs, range(1, 6)))


@pytest.mark.parametrize(("dtype", "tol"), [(torch.bfloat16, 0.05), (torch.float16, 0.01)])
def test_half_floats_stay_close_to_float64(dtype, tol):
    half, full = make_parameters(dtype), make_parameters()
    for parameters in (half, full):
        train(lg.train.AccumAdamW(parameters, 0.1), parameters, range(1, 10))
    torch.testing.assert_close(half, full, rtol=tol, atol=tol, check_dtype=False)


def test_a_zero_gradient_in_float16_does_not_lose_eps():
    parameter = torch.nn.Parameter(torch.ones(3, dtype=torch.float16))
    parameter.grad = torch.zeros_like(parameter)
    lg.train.AccumAdamW([parameter], weight_decay=0).step()
    assert parameter.tolist() == [1, 1, 1]


@pytest.mark.parametrize("layout", ["channels last", "gaps", "gradient in another order"])
def test_the_layout_in_memory_changes_nothing(layout):
    plain, odd = make_parameters(), make_parameters()
    values = odd[-1].detach()
    if layout == "gaps":
        odd[-1].data = torch.zeros(2, 3, 4, 10, dtype=values.dtype)[..., ::2].copy_(values)
    else:
        odd[-1].data = values.contiguous(memory_format=torch.channels_last)
    optimizer = lg.train.AccumAdamW(odd, 0.1)
    for step in range(1, 7):
        set_gradients(odd, step)
        if layout == "gradient in another order":
            odd[-1].grad = odd[-1].grad.contiguous()
        assert _fused.fits(odd[-1], optimizer.state[odd[-1]]) == (layout == "channels last")
        optimizer.step()
    torch.testing.assert_close(odd, train(lg.train.AccumAdamW(plain, 0.1), plain, range(1, 7)))


def test_a_run_resumes_inside_a_window_bit_for_bit(path):
    whole, resumed = make_parameters(torch.float32), make_parameters(torch.float32)
    train(lg.train.AccumAdamW(whole), whole, range(1, 12))
    before, after = lg.train.AccumAdamW(resumed), lg.train.AccumAdamW(resumed, lr=1, window=7)
    train(before, resumed, range(1, 7))
    after.load_state_dict(copy.deepcopy(before.state_dict()))
    torch.testing.assert_close(train(after, resumed, range(7, 12)), whole, rtol=0, atol=0)


def test_groups_schedulers_and_closures():
    slow, fast = (torch.nn.Parameter(torch.zeros(2)) for _ in range(2))
    groups = [{"params": [slow]}, {"params": [fast], "lr": 1.0, "window": 1}]
    optimizer = lg.train.AccumAdamW(groups, lr=0.25, weight_decay=0)
    scheduler = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.5)

    def closure():
        optimizer.zero_grad()
        (loss := (slow + fast).sum()).backward()
        return loss

    losses = []
    for _ in range(2):
        losses.append(optimizer.step(closure).item())
        scheduler.step()
    assert losses == pytest.approx([0, -2.5])
    assert [*slow.tolist(), *fast.tolist()] == pytest.approx([-0.375, -0.375, -1.5, -1.5])


def test_autograd_learns_that_the_parameters_changed(path):
    parameter = torch.nn.Parameter(torch.ones(3))
    loss = parameter.square().sum()
    loss.backward(retain_graph=True)
    lg.train.AccumAdamW([parameter]).step()
    with pytest.raises(RuntimeError, match="inplace operation"):
        loss.backward()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("lr", -1),
        ("lr", "1e-3"),
        ("lr", math.nan),
        ("eps", -1),
        ("weight_decay", math.inf),
        ("betas", (0.9, 1)),
        ("betas", 0.9),
        ("window", 0),
        ("window", 2.5),
    ],
)
def test_bad_options_are_named(name, value):
    with pytest.raises(ValueError, match=f"^{name} is "):
        lg.train.AccumAdamW(make_parameters(), **{name: value})
    with pytest.raises(ValueError, match=f"^{name} is "):
        lg.train.AccumAdamW([{"params": make_parameters(), name: value}])


def test_a_sparse_gradient_is_refused_before_anything_changes():
    dense, sparse = (torch.nn.Parameter(torch.ones(2, 2)) for _ in range(2))
    dense.grad, sparse.grad = torch.ones(2, 2), torch.ones(2, 2).to_sparse()
    optimizer = lg.train.AccumAdamW([{"params": [dense]}, {"params": [sparse]}])
    with pytest.raises(ValueError, match="sparse"):
        optimizer.step()
    assert not optimizer.state
    assert dense.eq(1).all()


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (torch.optim.SGD, {"weight_decay": 0.1}),
        (torch.optim.SGD, {"momentum": 0.9, "dampening": 0.3, "maximize": True}),
        (torch.optim.SGD, {"momentum": 0.9, "nesterov": True, "weight_decay": 0.1}),
        (torch.optim.Adam, {"weight_decay": 0.1, "maximize": True}),
        (torch.optim.AdamW, {"weight_decay": 0.1}),
    ],
)
def test_the_pass_equals_a_mix_and_then_torchs_step_and_leaves_the_same_state(kind, options):
    ours, theirs = make_parameters(), make_parameters()
    optimizer, reference = kind(ours, lr=0.1, **options), kind(theirs, lr=0.1, **options)
    [group] = optimizer.param_groups
    offsets = np.cumsum([0] + [p.numel() for p in ours]).tolist()
    outgoing = torch.empty(offsets[-1], dtype=torch.float64)
    for step in range(1, 6):
        peers = draw(100 + step)
        with torch.no_grad():
            moved = sum(((q - x) / 4).square().sum() for x, q in zip(theirs, peers, strict=True))
            torch._foreach_lerp_(theirs, peers, 0.25)
        train(reference, theirs, [step])

        set_gradients(ours, step)
        active = [p for p in ours if p.grad is not None]
        torch._foreach_mul_([p.grad for p in active], 8)
        operands = dict(zip(active, _fused.begin_step(optimizer, group, active), strict=True))
        flat = torch.cat([peer.ravel() for peer in peers])
        distance = _core.fused_step(
            _core.Stepper(2),
            [
                (p.numel(), offset, *operands.get(p, (p.data_ptr(), 0, 0, 0, 0, 0)))
                for p, offset in zip(ours, offsets, strict=False)
            ],
            _fused.rule_of(optimizer, group),
            float64=True,
            peers=[(flat.data_ptr(), False, 0.25, 1.0)],
            outgoing=(outgoing.data_ptr(), False),
            gradient_scale=8,
        )
        assert distance == pytest.approx(moved.item())
    torch.testing.assert_close(ours, theirs, rtol=1e-12, atol=1e-12)
    torch.testing.assert_close(optimizer.state_dict()["state"], reference.state_dict()["state"])
    assert outgoing.equal(torch.cat([p.ravel() for p in ours]))


def test_the_pass_stands_in_only_for_steps_that_it_knows():
    class Subclass(torch.optim.AdamW):
        pass

    parameters = make_parameters()
    others = Subclass(parameters), torch.optim.Adam(parameters, amsgrad=True)
    for optimizer in (*others, torch.optim.RMSprop(parameters)):
        assert _fused.rule_of(optimizer, optimizer.param_groups[0]) is None
