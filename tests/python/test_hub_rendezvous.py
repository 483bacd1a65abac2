import signal
import socket
import threading
import traceback
from datetime import timedelta
from urllib.parse import quote

import numpy as np
import pytest
import redis
import torch.distributed as dist

from hub_members import (
    DEADLINE,
    alone,
    free_port,
    in_thread,
    listens,
    no_launcher,  # noqa: F401
    on_ranks,
    redis_server,
    summed_ranks,
    wait_until,
)
from longgrain import hub
from longgrain.hub import _redis_store, _torch_store
from longgrain.hub._job_names import JobName
from longgrain.hub._rendezvous import Place
from longgrain.hub._store import BoundedStore

PASSWORD = "open/sesame@7"


@pytest.fixture(scope="module")
def redis_process(tmp_path_factory):
    with redis_server(tmp_path_factory.mktemp("redis"), PASSWORD) as started:
        yield started


@pytest.fixture
def redis_url(redis_process):
    return f"redis://:{quote(PASSWORD, safe='')}@127.0.0.1:{redis_process[1]}"


def test_a_folder_is_made_and_used_again_in_any_spelling(tmp_path):
    folder = tmp_path / "new run"
    for spelling in (folder, str(folder), folder.as_uri()):
        assert summed_ranks(2, rendezvous=spelling) == [3, 3]


def test_stores_of_pytorch(tmp_path):
    for store in (dist.HashStore(), dist.PrefixStore("p", dist.FileStore(str(tmp_path / "f")))):
        assert summed_ranks(2, rendezvous=store) == [3, 3]


def test_the_store_of_the_default_process_group_serves_with_no_environment(monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    store = dist.HashStore()
    dist.init_process_group("gloo", store=store, rank=0, world_size=1)
    try:
        keys = store.num_keys()
        assert summed_ranks(2, rendezvous=None) == [3, 3]
        assert store.num_keys() > keys
    finally:
        dist.destroy_process_group()


def test_rank_0_hosts_a_store_that_a_process_group_can_share(monkeypatch):
    port = free_port()
    monkeypatch.setenv("MASTER_ADDR", "127.0.0.1")
    monkeypatch.setenv("MASTER_PORT", str(port))
    assert summed_ranks(2, rendezvous=None) == [3, 3]
    assert summed_ranks(2, 1, rendezvous=f"tcp://127.0.0.1:{port}") == [5, 5]
    shared, _, _ = next(dist.rendezvous("env://", 0, 1, timeout=timedelta(seconds=DEADLINE)))
    assert shared.num_keys() > 1


def test_rank_0_uses_a_store_that_is_there_and_never_hosts_the_launchers(monkeypatch):
    listener = socket.create_server(("127.0.0.1", 0))
    address = listener.getsockname()
    there = dist.TCPStore(
        *address, is_master=True, wait_for_workers=False, master_listen_fd=listener.detach()
    )
    assert summed_ranks(2, rendezvous=f"tcp://127.0.0.1:{there.port}") == [3, 3]
    assert there.num_keys() > 0

    port = free_port()
    monkeypatch.setenv("MASTER_ADDR", "127.0.0.1")
    monkeypatch.setenv("MASTER_PORT", str(port))
    monkeypatch.setenv("TORCHELASTIC_USE_AGENT_STORE", "True")
    with pytest.raises(hub.PeerError, match=f"127.0.0.1:{port}.*rank 0 or its launcher is missing"):
        alone([(3,)], start_timeout=0.1)
    assert not listens(port)


def test_a_server_finds_launched_workers_at_their_store(monkeypatch):
    port = free_port()
    monkeypatch.setenv("MASTER_ADDR", "127.0.0.1")
    monkeypatch.setenv("MASTER_PORT", str(port))
    monkeypatch.setenv("TORCHELASTIC_RUN_ID", "run7")
    workers = in_thread(lambda: summed_ranks(2, rendezvous=None, servers=1))
    with hub.Server(rendezvous=f"tcp://127.0.0.1:{port}", threads=1, pin=False) as server:
        assert server.wait(DEADLINE)
    assert workers.result(DEADLINE) == [3, 3]


def test_two_models_of_one_job_need_no_names():
    def work(rank, join):
        small, large = np.full(3, rank + 1.0), np.full(300, 10.0 * rank)
        with join([small.shape]) as first, join([large.shape]) as second:
            second.all_reduce([large])
            first.all_reduce([small])
        return small[0], large[0]

    assert on_ranks(2, work) == [(1.5, 5)] * 2


def test_names_under_a_launcher(monkeypatch):
    place = Place(None, object(), from_launcher=True)

    def name(job=None, servers=0, failed=True):
        taken = JobName(place, job, b"", 0, servers)
        taken.release(failed)
        return taken.text

    monkeypatch.setenv("TORCHELASTIC_RUN_ID", "run7")
    monkeypatch.setenv("TORCHELASTIC_RESTART_COUNT", "2")
    assert (name(), name(job="mine"), name(servers=1)) == ("run7-restart2", "mine", "")
    monkeypatch.setenv("GROUP_WORLD_SIZE", "4")
    assert [name(failed=False), name(), name()] == ["run7", "run7-client1", "run7-client1"]


def test_jobs_share_one_redis_by_name_or_by_secret_and_their_keys_expire(redis_url):
    owners = [
        {"job": "../é a"},
        {"job": "../é_a"},
        {"secret": "first key"},
        {"secret": "second key"},
    ]
    jobs = [
        in_thread(lambda n=n, owner=owner: summed_ranks(2, 10 * n, rendezvous=redis_url, **owner))
        for n, owner in enumerate(owners)
    ]
    assert [job.result(DEADLINE) for job in jobs] == [[3, 3], [23, 23], [43, 43], [63, 63]]
    with redis.Redis.from_url(redis_url) as raw:
        keys = raw.keys()
        assert len(keys) >= 4
        for key in keys:
            assert key.startswith(b"longgrain-hub:")
            assert 0 < raw.ttl(key) <= _redis_store.KEY_SECONDS
            assert b"first key" not in key + raw.get(key)
        raw.expire(keys[0], 100)
        _redis_store.RedisStore(redis_url).get(keys[0].decode().partition(":")[2])
        assert raw.ttl(keys[0]) > 100


@pytest.mark.parametrize("kind", ["memory", "torch", "redis"])
def test_the_first_claim_stands(kind, request):
    store = {
        "memory": hub.MemoryStore,
        "torch": lambda: _torch_store.TorchStore(dist.HashStore()),
        "redis": lambda: _redis_store.RedisStore(request.getfixturevalue("redis_url")),
    }[kind]()
    assert store.get("claimed") is None
    assert [store.claim("claimed", value) for value in (b"\0\xff", b"late")] == [b"\0\xff"] * 2
    store.set("claimed", b"new")
    assert store.get("claimed") == b"new"


def test_no_error_holds_the_password(redis_url, redis_process):
    address = f"127.0.0.1:{redis_process[1]}"
    for url, options, message in [
        (redis_url, {}, "needs job= or a secret"),
        (f"redis://:sesame@{address}", {"job": "a"}, f"Redis at {address}: .*password"),
        (f"redis://:{PASSWORD}@{address}", {"job": "a"}, "percent-encoded"),
        (f"redis://:sesame@{address}0000", {"job": "a"}, "port"),
        (f"redis://:sesame@{address}?db=x", {"job": "a"}, "db"),
        (f"reddis://:sesame@{address}", {"job": "a"}, "starts with reddis://"),
        (f"redis:/:sesame@{address}", {"job": "a"}, "redis://"),
    ]:
        with pytest.raises(ValueError, match=message) as raised:
            alone([(3,)], rendezvous=url, **options)
        assert "sesame" not in "".join(traceback.format_exception(raised.value))


def test_calls_end_while_redis_is_frozen_and_work_again_after(redis_url, redis_process):
    store = BoundedStore(lambda: _redis_store.RedisStore(redis_url), "Redis", seconds=0.1)

    def answers():
        try:
            return store.claim("thawed", b"yes") == b"yes"
        except ConnectionError:
            return False

    wait_until(answers)
    redis_process[0].send_signal(signal.SIGSTOP)
    try:
        wait_until(lambda: not answers())
        with pytest.raises(ConnectionError, match=r"Redis did not answer in 0\.1 s"):
            store.get("thawed")
    finally:
        redis_process[0].send_signal(signal.SIGCONT)
    wait_until(answers)


def test_a_call_that_never_returns_is_left_behind(monkeypatch):
    monkeypatch.setattr("longgrain.hub._store._STUCK_SECONDS", 0)
    freed = threading.Event()

    class Hanging(hub.MemoryStore):
        def get(self, key):
            return freed.wait() if key == "stuck" else b"fine"

    store = BoundedStore(Hanging, "the store", seconds=0.1)
    with pytest.raises(ConnectionError):
        store.get("stuck")
    store._seconds = DEADLINE
    assert store.get("other") == b"fine"
    freed.set()


def test_training_goes_on_when_the_store_dies():
    class Mortal(hub.MemoryStore):
        def die(self):
            self._values = None

    store = Mortal()

    def work(rank, join):
        with join([(3,)]) as client:
            client.gather(b"")
            store.die()
            return [client.all_reduce([np.ones(3)]).ranks for _ in range(3)]

    assert on_ranks(2, work, rendezvous=store) == [[(0, 1)] * 3] * 2


def test_a_store_that_lost_its_keys_lets_workers_join_again(redis_url):
    redis_url += "/1"
    place = {"rendezvous": redis_url, "job": "emptied", "workers": 2}
    joining = in_thread(lambda: alone([(3,)], rank=1, **place))
    with alone([(3,)], rank=0, **place) as first, redis.Redis.from_url(redis_url) as raw:
        with joining.result(DEADLINE):
            wait_until(lambda: raw.keys("*view"))
            raw.flushdb()
        first.all_reduce([np.ones(3)])
        wait_until(lambda: raw.keys("*view"))
        joining = in_thread(lambda: alone([(3,)], rank=1, **place).all_reduce([np.ones(3)]))
        while first.all_reduce([np.ones(3)]).ranks == (0,) and not joining.done():
            pass
        assert joining.result(DEADLINE).ranks == (0, 1)


def test_interfaces_come_from_the_environment(monkeypatch):
    for variable in ("GLOO_SOCKET_IFNAME", "LONGGRAIN_INTERFACE"):
        monkeypatch.setenv(variable, f"lo,{variable[:4]}0")
        with pytest.raises(ValueError, match=f"{variable[:4]}0"):
            alone([(3,)], interfaces=None)


@pytest.mark.parametrize(
    ("rendezvous", "message"),
    [
        (7, "of type int"),
        ("", "is empty"),
        ("127.0.0.1:29500", "must start with tcp://"),
        ("tcp://127.0.0.1", "tcp://host:port"),
        ("file://shared/run", "three slashes"),
        (__file__, "must be a folder"),
        (type("Wordy", (hub.MemoryStore,), {"get": lambda *_: "text"})(), "must return bytes"),
    ],
)
def test_a_bad_rendezvous_is_refused(rendezvous, message):
    with pytest.raises(ValueError, match=message):
        alone([(3,)], rendezvous=rendezvous)
