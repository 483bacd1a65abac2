"""CUDA tensors: real ones on a GPU, and otherwise those of cuda_tensors.py on the emulator."""

import numpy as np
import pytest
import torch

import longgrain as lg
from cuda_tensors import PretendCuda
from longgrain import pot

METRICS = ("sqeuclidean", "euclidean", "cityblock", "chebyshev", "cosine")
GPU = torch.device("cuda", 0)


@pytest.fixture(autouse=True)
def pretence(cuda, request, monkeypatch):
    """None on a real GPU."""
    if cuda is None and torch.cuda.is_available() and "pretended" not in request.fixturenames:
        yield None
    else:
        with PretendCuda(request.getfixturevalue("emulator"), monkeypatch) as mode:
            yield mode


@pytest.fixture
def pretended(pretence):
    """For tests that look inside the emulator, and so use it even beside a GPU."""
    return pretence


@pytest.fixture
def real(pretence):
    if pretence is not None:
        pytest.skip("this needs real CUDA tensors")


def random(*shape, dtype=torch.float64):
    return torch.tensor(np.random.default_rng(shape).random(shape) + 0.1, dtype=dtype)


def weights(count):
    return random(count).softmax(0)


def assert_close(ours, theirs, **tolerance):
    torch.testing.assert_close(ours.detach().cpu().to_dense(), theirs.to_dense(), **tolerance)


def assert_as_on_the_cpu(pretence, function, *tensors, most_crossing=np.inf, **tolerance):
    """In the value and in every gradient."""
    ours, theirs = (
        [tensor.to(device).detach().requires_grad_() for tensor in tensors]
        for device in (GPU, "cpu")
    )
    if pretence:
        pretence.largest_crossing = 0
    value, expected = function(*ours), function(*theirs)
    assert value.device == GPU
    if pretence:
        assert pretence.emulator.counters.launches > 0
        assert pretence.largest_crossing <= most_crossing
    assert_close(value, expected, **tolerance)
    for total in (value, expected):
        total.square().sum().backward()
    for own, other in zip(ours, theirs, strict=True):
        assert_close(own.grad, other.grad, **tolerance)


@pytest.mark.parametrize(
    "view",
    [
        lambda cost: cost.requires_grad_(),
        lambda cost: cost.float().T,
        lambda cost: cost[1::2, 2::3],
        lambda cost: cost[:, :1].expand(11, 4),
        lambda cost: torch.complex(cost, cost).conj().imag,
        lambda cost: cost.half(),
        lambda cost: cost.bfloat16(),
        lambda cost: (100 * cost).long(),
        lambda cost: cost > 0.3,
    ],
)
def test_any_view_and_dtype(view):
    result, expected = (lg.ot.solve(view(random(11, 9).to(device))) for device in (GPU, "cpu"))
    assert result.summary.device == "cuda:0"
    assert result.value == pytest.approx(expected.value, rel=1e-12)
    for array in (result.u, result.v, result.plan, result.apply(random(len(result.v)).cuda())):
        assert array.device == GPU
    assert result.u.dtype == result.plan.dtype == expected.u.dtype


def test_what_stays_on_the_cpu_comes_back():
    cost = random(6, 5).cuda()
    for result in (
        lg.ot.solve(cost, device=torch.device("cpu")),
        lg.ot.solve(cost, reg=lg.ot.Entropic(0.1)),
        lg.ot.solve(cost.to_sparse()),
        lg.ot.solve_grid(cost, cost),
        lg.ot.solve_batch([cost, cost], reg=[None, lg.ot.Entropic(0.1)])[0],
    ):
        assert (result.summary.device, result.u.device) == ("cpu", GPU)
    assert lg.ot.pair(cost, cost, reg=lg.ot.Entropic(0.1))[1].device == GPU
    result = lg.ot.solve(cost.cpu(), device=GPU)
    assert (result.summary.device, result.u.device.type) == ("cuda:0", "cpu")


@pytest.mark.parametrize("metric", METRICS)
def test_loss(pretence, metric):
    def loss(x, y, a):
        return lg.ot.loss(x, y, a, weights(5), metric=metric)

    inputs = random(7, 2, 4), random(5, 8), weights(7)
    assert_as_on_the_cpu(pretence, loss, *inputs, most_crossing=12)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_a_batch_of_losses(pretence, dtype):
    x, y = random(3, 6, 4, dtype=dtype), random(3, 6, 2, 2, dtype=dtype)
    assert_as_on_the_cpu(pretence, lambda *both: lg.ot.loss(*both, batched=True), x, y)


def test_a_loss_with_points_on_the_host(pretence):
    y = random(5, 3).numpy()[::-1]
    assert_as_on_the_cpu(pretence, lambda x: lg.ot.loss(x, y, mass=0.7), random(7, 3))
    ours, theirs = (random(7, 3, dtype=torch.float32).requires_grad_() for _ in range(2))
    lg.ot.loss(ours, y, device="cuda").backward()
    lg.ot.loss(theirs, y).backward()
    assert_close(ours.grad, theirs.grad)


@pytest.mark.parametrize(
    "value",
    [
        lambda M, a: lg.ot.cost_loss(M, a),
        lambda M, a: lg.ot.cost_loss(torch.stack([M, M * M]), a),
        lambda M, a: pot.emd2(a, weights(8), M),
        lambda M, a: pot.solve(M, a, weights(8)).value,
        lambda M, a: pot.solve(M, a, reg=0.1, reg_type="L2").value + a[0],
        lambda M, a: pot.partial.partial_wasserstein2(a.detach(), [], M, 0.6) + a[0],
    ],
)
def test_values_of_a_matrix(pretence, value):
    inputs = random(9, 8), weights(9)
    assert_as_on_the_cpu(pretence, value, *inputs, most_crossing=40, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("fewest_pairs", [0, 10**6])
def test_pot_on_samples(pretence, monkeypatch, fewest_pairs):
    monkeypatch.setattr("longgrain.pot._samples._FEWEST_PAIRS", fewest_pairs)
    x, y = random(7, 4), random(5, 4)
    assert_as_on_the_cpu(pretence, lambda *xy: pot.solve_sample(*xy).value, x, y, most_crossing=12)


@pytest.mark.parametrize(
    "plan",
    [
        lambda a, M: pot.emd(a, weights(8), M),
        lambda a, M: pot.solve(M, a, weights(8)).plan,
        lambda a, M: pot.smooth.smooth_ot_dual(a, weights(8), M, 0.1),
    ],
)
def test_dense_plans_are_filled_in_on_the_device(pretence, plan):
    a, M = weights(9), random(9, 8)
    on_gpu = a.cuda(), M.cuda()
    if pretence:
        pretence.largest_crossing = 0
    ours = plan(*on_gpu)
    assert ours.device == GPU
    assert pretence is None or pretence.largest_crossing <= 20
    assert_close(ours, plan(a, M), rtol=0, atol=1e-6)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("batched", [False, True])
def test_pair(batched, dtype):
    x, y = random(4, 9, 3, dtype=dtype), 1000 + random(4, 9, 3, 1, dtype=dtype) ** 2
    ours = lg.ot.pair(x.cuda().requires_grad_(), y.cuda(), batched=batched)
    for own, expected in zip(ours, lg.ot.pair(x, y, batched=batched), strict=True):
        assert own.device == GPU
        assert_close(own, expected)


def test_a_batch_gives_each_problem_its_own_potentials():
    costs = [torch.rand(shape, dtype=torch.float64) for shape in ((3, 3), (2, 5), (4, 4))]
    for result, cost in zip(lg.ot.solve_batch([c.to("cuda:0") for c in costs]), costs, strict=True):
        assert str(result.u.device) == str(result.v.device) == "cuda:0"
        u, v = result.u.cpu(), result.v.cpu()
        assert float(u.mean() + v.mean()) == pytest.approx(float(result.value))
        assert (u[:, None] + v <= cost + 1e-12).all()


def test_the_adapter_follows_its_samples():
    source, target = random(8, 2).cuda(), random(7, 2).cuda()
    adapter = lg.ot.DomainAdapter().fit(source, [0, 1] * 4, target)
    assert (adapter.summary_.device, adapter.transform(source).device) == ("cuda:0", GPU)


def test_the_current_device_and_stream_are_used(pretended):
    counters, cost = pretended.emulator.counters, random(4, 3)
    pretended.current, pretended.streams = 1, [0xA00, 0xB00]
    lg.ot.solve(cost, device="cuda")
    assert (counters.last_device, counters.last_stream) == (1, 0xB00)
    lg.ot.solve(cost.to(GPU), device="cuda")
    assert (counters.last_device, counters.last_stream) == (0, 0xA00)
    foreign = pretended.emulator.array(cost.numpy())
    lg.ot.solve(foreign)
    assert (foreign.streams, counters.last_stream) == ([0xA00], 0xA00)


def test_memory_that_pytorch_has_cached_is_claimed(pretended, monkeypatch):
    emulator, cost = pretended.emulator, random(4, 3).cuda()
    emulator.controls.memory_bytes = 100
    with pytest.raises(MemoryError, match="on cuda:0"):
        lg.ot.solve(cost)
    monkeypatch.setattr(torch.cuda, "empty_cache", emulator.reset)
    assert lg.ot.solve(cost).summary.device == "cuda:0"


def test_a_conversion_that_cannot_fit(pretended, monkeypatch):
    def fail(*_):
        raise torch.cuda.OutOfMemoryError("CUDA out of memory")

    cost = random(4, 3).half().cuda()
    monkeypatch.setattr(torch.Tensor, "to", fail)
    with pytest.raises(MemoryError, match="CUDA out of memory"):
        lg.ot.solve(cost)


class Foreign:
    """A real tensor that is known only through DLPack."""

    def __init__(self, tensor):
        self.tensor = tensor

    def __dlpack_device__(self):
        return self.tensor.__dlpack_device__()

    def __dlpack__(self, **options):
        return self.tensor.__dlpack__(**options)


@pytest.mark.parametrize("wrap", [lambda tensor: tensor, Foreign])
def test_work_that_is_pending_on_a_side_stream(real, wrap):
    expected = lg.ot.solve(random(50, 40))
    cost, busy = random(50, 40).cuda(), torch.zeros(4096, 4096, device=GPU)
    late = torch.full_like(cost, torch.nan)
    lg.ot.solve(cost)  # The first use of a device may wait for all its streams.
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(50):
            torch.matmul(busy, busy)
        result = lg.ot.solve(wrap(late.copy_(cost)))
    assert result.summary.device == "cuda:0"
    assert result.value == pytest.approx(expected.value, rel=1e-12)


def test_a_second_device():
    if torch.cuda.device_count() < 2:
        pytest.skip("there is only one GPU")
    x, y = random(6, 2).to("cuda:1"), random(5, 2)
    result = lg.ot.solve_points(x, y.to("cuda:1"))
    assert result.summary.device == str(result.u.device) == "cuda:1"
    assert torch.cuda.current_device() == 0
    assert lg.ot.solve_points(x, y.to(GPU)).summary.device == "cpu"
    with pytest.raises(ValueError, match="y is on cuda:0, but device is 'cuda:1'"):
        lg.ot.solve_points(x, y.to(GPU), device="cuda")


def test_a_real_device_runs_out_of_memory(real):
    cost = torch.ones(1, 1, dtype=torch.float16, device=GPU).expand(10**6, 10**6)
    with pytest.raises(MemoryError):
        lg.ot.solve(cost)
