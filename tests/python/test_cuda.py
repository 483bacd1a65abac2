"""device="cuda" with arrays on the host, against the CPU."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image
from scipy import sparse
from scipy.spatial.distance import cdist

import longgrain as lg
from cuda_emulator import why_no_gpu
from longgrain.cli import main
from regularised_checks import Terms, check_regularised
from transport_checks import assert_certified, assert_optimal

rng = np.random.default_rng(0)
X, Y = rng.normal(size=(13, 3)), rng.normal(size=(9, 3))
COST = cdist(X, Y, "sqeuclidean")
A, B = rng.dirichlet(np.full(13, 5)), rng.dirichlet(np.full(9, 5))
LABELS = rng.integers(3, size=13)
TERMS = {
    "none": Terms(),
    "quadratic": Terms(quadratic=20),
    "group lasso": Terms(group=0.5, labels=LABELS),
    "both": Terms(quadratic=20, group=0.5, labels=LABELS),
    "weighted l1": Terms(surcharge=rng.random(COST.shape)),
    "capacity": Terms(capacity=3 * np.outer(A, B)),
}


def assert_as_on_the_cpu(result, expected):
    assert (result.summary.device, expected.summary.device) == ("cuda:0", "cpu")
    assert abs(result.value - expected.value) <= result.gap + expected.gap + 1e-12


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.float16, np.int32])
def test_an_exact_solve(cuda, dtype):
    cost = (10 * COST).astype(dtype)[::-1]
    result = lg.ot.solve(cost, A, B, device="cuda")
    assert result.summary.device == "cuda:0"
    assert_optimal(result, cost, A, B)


@pytest.mark.parametrize("mass", [None, 0.6])
@pytest.mark.parametrize("name", TERMS)
def test_every_regulariser(cuda, name, mass):
    options = {"reg": TERMS[name].reg(), "mass": mass}
    result = lg.ot.solve(COST, A, B, device="cuda:0", **options)
    check_regularised(result, COST, A, B, TERMS[name], mass)
    assert_as_on_the_cpu(result, lg.ot.solve(COST, A, B, **options))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", ["none", "both", "capacity"])
def test_dense_splitting(cuda, name, dtype):
    cost, options = COST.astype(dtype), {"reg": TERMS[name].reg(), "tol": 1e-2}
    result = lg.ot.solve(cost, A, B, method="drot-dense", device="cuda", **options)
    assert result.summary.method == "drot-dense"
    check_regularised(result, cost, A, B, TERMS[name], slack=1e-6)
    assert_as_on_the_cpu(result, lg.ot.solve(cost, A, B, **options))


@pytest.mark.parametrize("metric", ["sqeuclidean", "euclidean", "cityblock", "chebyshev", "cosine"])
def test_points(cuda, metric):
    x = X.astype(np.float32)
    for y in (Y, Y.astype(np.float32)):
        result = lg.ot.solve_points(x, y, A, B, metric=metric, device="cuda")
        assert_as_on_the_cpu(result, lg.ot.solve_points(x, y, A, B, metric=metric))


@pytest.mark.parametrize("name", TERMS)
def test_points_with_every_regulariser(cuda, name):
    result = lg.ot.solve_points(X, Y, A, B, reg=TERMS[name].reg(), device="cuda")
    assert result.summary.device == "cuda:0"
    check_regularised(result, COST, A, B, TERMS[name])


def test_grids(cuda):
    a, b = np.r_[A[:11], 0].reshape(3, 4) / A[:11].sum(), B.reshape(3, 3)
    assert_as_on_the_cpu(lg.ot.solve_grid(a, b, device="cuda"), lg.ot.solve_grid(a, b))


def test_a_batch_of_unlike_problems(cuda):
    costs = [COST, COST[:9].astype(np.float32), [[1, 2], [2, 1]]]
    arguments = {"a": [A, None, None], "reg": [lg.ot.Quadratic(20), None, None]}
    results = lg.ot.solve_batch(costs, device="cuda", **arguments)
    for both in zip(results, lg.ot.solve_batch(costs, **arguments), strict=True):
        assert_as_on_the_cpu(*both)
    assert lg.ot.solve_batch([], device="cuda") == []
    assert lg.ot.solve_batch(np.ones((0, 2, 2)), device="cuda") == []


def test_pair_and_loss(cuda):
    x, y = np.random.default_rng(1).normal(size=(2, 3, 11, 2, 2))
    for options in ({"x": x, "y": y + 1e8, "batched": True}, {"x": X, "y": Y, "generator": 0}):
        np.testing.assert_array_equal(lg.ot.pair(device="cuda", **options), lg.ot.pair(**options))
    values = lg.ot.loss(x, y, batched=True, device="cuda")
    np.testing.assert_allclose(values, lg.ot.loss(x, y, batched=True), rtol=1e-12)


def test_a_warm_start_from_the_cpu(cuda):
    cold = lg.ot.solve(COST, A, B, device="cuda")
    warm = lg.ot.solve(COST, A, B, device="cuda", warm_start=lg.ot.solve(COST, A, B))
    assert_optimal(warm, COST, A, B)
    assert warm.summary.iterations < cold.summary.iterations


@pytest.mark.parametrize("method", ["auto", "drot", "drot-dense"])
@pytest.mark.parametrize("limit", [{"max_iter": 1}, {"time_limit": 0}])
def test_limits(cuda, method, limit):
    with pytest.warns(lg.ConvergenceWarning, match=next(iter(limit))):
        result = lg.ot.solve(COST, A, B, method=method, device="cuda", **limit)
    assert_certified(result, COST, A, B)


def test_solves_in_several_threads(cuda):
    with ThreadPoolExecutor(3) as pool:
        results = pool.map(lambda scale: lg.ot.solve(scale * COST, device="cuda"), [1, 2, 3])
    for scale, result in enumerate(results, 1):
        assert_optimal(result, scale * COST)


@pytest.mark.parametrize("yt", [None, [0, 1, 2, *[-1] * 6]])
@pytest.mark.parametrize("fewest_pairs", [0, 10**6])
def test_the_adapter(cuda, monkeypatch, fewest_pairs, yt):
    monkeypatch.setattr("longgrain.ot._point_costs._FEWEST_PAIRS", fewest_pairs)
    ours, theirs = (
        lg.ot.DomainAdapter(device=device, tol=1e-8).fit(X, LABELS, Y, yt)
        for device in ("cuda", None)
    )
    assert (ours.summary_.device, theirs.summary_.device) == ("cuda:0", "cpu")
    np.testing.assert_allclose(ours.transform(X), theirs.transform(X), atol=1e-2)


@pytest.mark.parametrize(
    ("solve", "obstacle"),
    [
        (lambda **on: lg.ot.solve(COST, reg=lg.ot.Entropic(1), **on), "Entropic"),
        (lambda **on: lg.ot.loss(X, Y, reg=lg.ot.Entropic(1), **on), "Entropic"),
        (lambda **on: lg.ot.solve_batch([COST], reg=[lg.ot.Entropic(1)], **on), "Entropic"),
        (lambda **on: lg.ot.solve(sparse.csr_array(COST), **on), "a sparse cost"),
    ],
)
def test_a_named_gpu_never_gives_way_to_the_cpu(cuda, solve, obstacle):
    with pytest.raises(ValueError, match=f"'cuda', but {obstacle} is solved only on the CPU"):
        solve(device="cuda")


def test_a_missing_gpu_is_explained(cuda):
    with pytest.raises(ValueError, match="device is 'cuda:99', but"):
        lg.ot.solve(COST, device="cuda:99")


def test_a_full_device(emulator):
    emulator.controls.memory_bytes = 100
    with pytest.raises(MemoryError, match="on cuda:0"):
        lg.ot.solve(COST, device="cuda")


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as stopped:
        main([*map(str, arguments)])
    return stopped.value.code, *capsys.readouterr()


def test_the_commands(cuda, tmp_path, capsys):
    np.save(cost := tmp_path / "cost.npy", COST)
    status, out, _ = run(capsys, "ot", "--cost", cost, "--device", "cuda")
    assert (status, "(exact, cuda:0, " in out) == (0, True)
    picture = tmp_path / "picture.png"
    Image.fromarray(np.arange(36, dtype=np.uint8).reshape(3, 4, 3) * 7).save(picture)
    flags = "-o", tmp_path / "out.png", "--device", "cuda:0", "--json"
    report = json.loads(run(capsys, "recolor", picture, picture, *flags)[1])
    assert (report["value"], report["summary"]["device"]) == (0, "cuda:0")


def test_the_command_says_why_it_has_no_gpu(capsys):
    device = "cuda" if why_no_gpu() else "cuda:99"
    status, out, err = run(capsys, "ot", "--cost", "unread.csv", "--device", device)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert err.startswith("longgrain: device is 'cuda")
