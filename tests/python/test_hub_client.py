"""What a client computes, on which arrays, and what it refuses."""

import logging
import threading

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

from hub_members import DEADLINE, QUICK, alone, in_thread, no_launcher, on_ranks  # noqa: F401
from longgrain import hub

SHAPES = {"w": (13, 11), "b": (11,), "scale": (), "none": (0, 3)}
SGD_OPTIONS = {"momentum": 0.9, "nesterov": True, "weight_decay": 0.1}
ADAM_OPTIONS = {"betas": (0.8, 0.9), "eps": 1e-3, "weight_decay": 0.1, "maximize": True}


def draw(*seed, dtype=np.float64):
    random = np.random.default_rng(seed)
    return {name: random.normal(size=shape).astype(dtype) for name, shape in SHAPES.items()}


class OnlyDlpack:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


@pytest.mark.parametrize(
    ("name", "options", "dtype"),
    [
        ("SGD", SGD_OPTIONS, np.float32),
        ("SGD", {"momentum": 0.5, "dampening": 0.3, "maximize": True}, np.float64),
        ("Adam", ADAM_OPTIONS, np.float64),
        ("AdamW", {}, np.float64),
    ],
)
def test_three_workers_follow_pytorch_on_their_mean_gradient(name, options, dtype):
    rates = [0.1, 0.05, 0.2]

    def work(rank, join):
        model = draw(rank, dtype=dtype)
        with join(model, groups={"b": 1}) as client:
            for step, lr in enumerate(rates):
                rules = [getattr(hub, name)(rate, **options) for rate in (lr, 2 * lr)]
                report = client.step(rules, draw(rank, step, 1))
        assert report == hub.StepReport(3, (0, 1, 2), True, 0, (True, True, True, False))
        return model

    expected = {key: torch.tensor(array) for key, array in draw(0).items()}
    optimizer = getattr(torch.optim, name)([{"params": p} for p in expected.values()], **options)
    for step, lr in enumerate(rates):
        for (key, parameter), group in zip(expected.items(), optimizer.param_groups, strict=True):
            group["lr"] = 2 * lr if key == "b" else lr
            parameter.grad = torch.tensor(sum(draw(rank, step, 1)[key] for rank in range(3)) / 3)
        optimizer.step()
    models = on_ranks(3, work)
    for key, parameter in expected.items():
        assert_allclose(models[0][key], parameter, rtol=0, atol=100 * np.finfo(dtype).eps)
        assert all(model[key].tobytes() == models[0][key].tobytes() for model in models)


def test_gradients_may_be_pushed_one_by_one_left_out_or_taken_back():
    def work(rank, join):
        model = {name: np.zeros(200) for name in "abc"}
        with join(model) as client:
            client.begin(hub.SGD(1))
            client.push("c", np.ones(200))
            client.discard()
            client.push("a", np.full(200, rank + 1))
            if rank == 1:
                client.push(1, [8] * 200)
            assert client.step(hub.SGD(1)).touched == (True, True, False)
        return [set(array) for array in model.values()]

    assert on_ranks(2, work) == [[{-1.5}, {-4}, {0}]] * 2


def test_shapes_alone_give_sums_means_and_gathered_bytes():
    def work(rank, join):
        both, out = [np.full((3, 50), rank + 1.0), None], [np.zeros((50, 3)).T, np.full(7, 9.0)]
        with join([(3, 50), 7], dtype=np.float64) as client:
            client.begin("sum")
            client.push(0, both[0])
            client.reduce(out, reduction="sum")
            client.all_reduce(both)
            gathered = client.gather(bytearray([rank]) * (100_000 * rank))
            status = client.status()
            client.gather(b"")
        assert gathered == {0: b"", 1: b"\1" * 100_000}
        assert (status.steps, status.ranks) == (2, (0, 1))
        assert sum(member.share for member in status.members) == pytest.approx(1)
        return set(out[0].flat), set(out[1]), set(both[0].flat)

    assert on_ranks(2, work) == [({3}, {9}, {1.5})] * 2


def test_arrays_of_every_kind_are_updated():
    grid = np.ones((4, 6), np.float32)
    given = [
        grid[:, ::2],
        np.ones((4, 3), np.float32, order="F"),
        np.ones((4, 3), np.float16),
        np.ones((4, 3), ">f4"),
        torch.nn.Parameter(torch.ones(4, 3)),
        torch.ones(3, 4).T,
        torch.ones(4, 3, dtype=torch.bfloat16),
        OnlyDlpack(np.ones((4, 3), np.float32)),
    ]
    slope = np.arange(12).reshape(4, 3)
    gradients = [slope, slope.tolist(), torch.tensor(slope).half(), slope.ravel()]
    gradients += [OnlyDlpack(slope * 1.0), np.asfortranarray(slope), slope, slope]
    with alone(iter(given)) as client:
        assert client.dtype == np.float32
        client.step(hub.SGD(0.5), gradients)
    for array in given:
        assert getattr(array, "array", array).tolist() == (1 - slope / 2).tolist()
    assert (grid[:, 1::2] == 1).all()


def test_half_floats_keep_updates_too_small_for_them():
    weights = np.ones(3, np.float16)
    with alone([weights]) as client:
        for _ in range(8):
            client.step(hub.SGD(2**-13), [np.ones(3)])
    assert set(weights) == {1 - 2**-10}


ONES = np.ones(4)


@pytest.mark.parametrize(
    ("parameters", "options", "message"),
    [
        (ONES, {}, "parameters is of type ndarray, but must be a list or a dict"),
        ([], {}, "parameters is empty"),
        ([[1.0, 2.0]], {}, r"parameters\[0\] is of type list, but must be an array"),
        ([ONES, (3,)], {}, r"parameters\[1\] is of type tuple"),
        ({"n": np.arange(3)}, {}, r"parameters\['n'\] has dtype int64"),
        ([np.frombuffer(bytes(8))], {}, "read-only"),
        ([torch.ones(1).expand(3)], {}, "broadcast"),
        ([torch.ones(3, device="meta")], {}, "dense tensor of floats"),
        ([ONES[:3], ONES[2:]], {}, r"parameters\[0\] and parameters\[1\] share memory"),
        ([(3, -1)], {}, "a shape must hold"),
        ([(3, 1.5)], {}, "whole number"),
        ([(3,)], {"dtype": "float16"}, "must be float32 or float64"),
        ([ONES], {"groups": [0, 1]}, "groups has 2 entries"),
        ([ONES], {"groups": [-1]}, "group"),
        ([ONES], {"workers": 2}, "rank must be given"),
        ([ONES], {"rank": 1}, "workers must be given"),
        ([ONES], {"rank": 0, "workers": 2}, "MASTER_ADDR and MASTER_PORT are not set"),
        ([ONES], {"rank": -1, "workers": 1}, "rank"),
        ([ONES], {"servers": 2**40}, "servers is"),
        ([ONES], {"timeout": "5"}, "timeout is '5'"),
        ([ONES], {"timeout": float("nan")}, "timeout"),
        ([ONES], {"timeout": float("inf")}, "^timeout is inf"),
        ([ONES], {"start_timeout": 0}, "start_timeout is 0"),
        ([ONES], {"chunk_bytes": 1}, "chunk_bytes"),
        ([ONES], {"wire": "half"}, "must be 'exact' or 'bfloat16'"),
        ([ONES], {"replicate": "no"}, "True or False"),
        ([ONES], {"secret": ""}, "not empty"),
        ([ONES], {"snapshot": b""}, "must be a function"),
        ([ONES], {"interfaces": "no-such-card"}, "no-such-card"),
    ],
)
def test_bad_arguments_are_refused(parameters, options, message):
    with pytest.raises(ValueError, match=message):
        alone(parameters, **options)


def test_a_refused_call_changes_nothing():
    model = {"a": np.zeros(4), "b": np.zeros(2)}
    with alone(model) as client:
        for call, message in [
            (lambda: client.push("c", ONES), "parameter names 'c'"),
            (lambda: client.push(-1, ONES), "from 0 to 1"),
            (lambda: client.push("a", ONES * 1j), "real numbers"),
            (lambda: client.step(hub.SGD(), [ONES, ONES]), r"gradients\['b'\] has shape \(4,\)"),
            (lambda: client.step(hub.SGD(), [ONES]), "gradients has 1 entries"),
            (lambda: client.step(hub.SGD, {"a": ONES}), "must be a longgrain.hub.SGD"),
            (lambda: client.step(hub.SGD(-1), {"a": ONES}), "lr"),
            (lambda: client.step([], {"a": ONES}), "rule"),
            (lambda: client.step(hub.Adam(betas=0.9)), "pair"),
            (lambda: client.all_reduce({"a": ONES}, reduction="max"), "'sum' or 'mean'"),
            (lambda: client.gather("text"), "must be bytes"),
            (lambda: client.restore(hub.State(0, [])), "state has 0 tensors, but must have 2"),
        ]:
            with pytest.raises(ValueError, match=message):
                call()
        assert client.step(hub.SGD(1), {"a": ONES}).steps == 1
    assert [array.tolist() for array in model.values()] == [[-1] * 4, [0] * 2]


def test_a_late_worker_gets_the_parameters_and_the_snapshot(caplog):
    caplog.set_level(logging.INFO, "longgrain.hub")
    place = {**QUICK, "rendezvous": hub.MemoryStore(), "workers": 1}
    first, second, joined = np.zeros(100), np.zeros(200)[::2], threading.Event()

    def join_late():
        with hub.Client([second], rank=1, **place) as client:
            joined.set()
            assert client.joined_late
            assert client.take_snapshot() == b"epoch 7"
            assert set(second) == {-client.status().steps}
            client.step(hub.SGD(1), [np.ones(100)])

    with hub.Client([first], rank=0, snapshot=lambda: b"epoch 7", **place) as client:
        assert not client.joined_late
        client.step(hub.SGD(1), [np.ones(100)])
        late = in_thread(join_late)
        while client.step(hub.SGD(1), [np.ones(100)]).ranks == (0,) and not late.done():
            pass
        late.result(DEADLINE)
    assert_array_equal(first, second)
    levels = {record.event: record.levelno for record in caplog.records}
    assert levels["joined"] == levels["started"] == logging.INFO
    assert max(levels.values()) == logging.INFO


def test_a_start_that_lacks_a_worker_names_it():
    with pytest.raises(hub.PeerError, match=r"ranks? 1"):
        alone([ONES], rendezvous=hub.MemoryStore(), rank=0, workers=2, start_timeout=0.3)


def test_dedicated_servers_own_the_model_and_end_with_the_job():
    store = hub.MemoryStore()

    def serve():
        with hub.Server(rendezvous=store, threads=1, pin=False) as server:
            return server.wait(), server.status().steps

    def work(rank, join):
        weights = np.zeros(500)
        with join([weights]) as client:
            shares = [(member.worker, member.share) for member in client.status().members]
            client.step(hub.SGD(1), [np.full(500, rank)])
        return set(weights), shares

    served = in_thread(serve)
    expected = {-0.5}, [(True, 0), (True, 0), (False, 1)]
    assert on_ranks(2, work, rendezvous=store, servers=1) == [expected] * 2
    assert served.result(DEADLINE) == (True, 1)
