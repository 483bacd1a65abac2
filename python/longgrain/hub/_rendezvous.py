"""From the `rendezvous` argument to a store that answers."""

import os
import re
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import SplitResult, unquote, urlsplit

from longgrain import _core
from longgrain._errors import PeerError
from longgrain.hub import _redis_store, _torch_store
from longgrain.hub._checks import FilePath, file_name, from_environment
from longgrain.hub._store import BoundedStore, Store

Rendezvous: TypeAlias = FilePath | Store | Any | None  # Any is for PyTorch's stores.

_FORMS = "a folder, file:///folder, tcp://host:port, redis://host:port, a store, or None"
_REDIS_PORT = 6379
_RETRY_SECONDS = 0.05


@dataclass(frozen=True)
class Place:
    store: "_core.HubStore"
    identity: Hashable  # Equal for two that lead to the same store.
    from_launcher: bool = False


def open_place(
    rendezvous: Rendezvous, rank: int | None, alone: bool, named: bool, seconds: float
) -> Place:
    """`alone` says that the job has no other member, and `named` that it has a name or a secret."""
    if rendezvous is None:
        return _from_environment(rank, alone, seconds)
    if _torch_store.is_torch_store(rendezvous):
        return _from_torch(rendezvous, seconds)
    if isinstance(rendezvous, Store):
        host = getattr(rendezvous, "host", "")
        host = str((host() if callable(host) else host) or "")
        return Place(_reach(lambda: rendezvous, "the store", host, seconds), id(rendezvous))
    if isinstance(rendezvous, str) and re.match(r"[A-Za-z][A-Za-z0-9+]*://", rendezvous):
        return _from_url(rendezvous, rank, named, seconds)
    if isinstance(rendezvous, str | os.PathLike):
        return _in_folder(rendezvous)
    raise ValueError(f"rendezvous is of type {type(rendezvous).__name__}, but must be {_FORMS}")


def _from_environment(rank: int | None, alone: bool, seconds: float) -> Place:
    host, port = os.environ.get("MASTER_ADDR"), from_environment("MASTER_PORT")
    if host and port:
        # Straight to the store, even under a process group: a worker that rejoins has none.
        agent_hosts = os.environ.get("TORCHELASTIC_USE_AGENT_STORE") == "True"
        place = _over_tcp(host, port, rank == 0 and not agent_hosts, seconds)
    elif (store := _torch_store.default_group_store()) is not None:
        place = replace(_from_torch(store, seconds), identity="the default process group")
    elif alone:
        return Place(_core.HubStore.in_memory(), "memory")
    else:
        raise ValueError(
            "rendezvous is None, but MASTER_ADDR and MASTER_PORT are not set; start with torchrun, "
            "or give a folder that all hosts share, tcp://host:port or redis://host:port"
        )
    return replace(place, from_launcher=True)


def _from_url(url: str, rank: int | None, named: bool, seconds: float) -> Place:
    scheme = url.partition(":")[0].lower()
    if scheme == "file":
        folder = url[len("file://") :]
        if not folder.startswith(("/", "localhost/")):
            raise ValueError("rendezvous must have three slashes, as in file:///shared/folder")
        return _in_folder(unquote(folder.removeprefix("localhost")))
    if scheme not in ("tcp", "redis", "rediss"):
        raise ValueError(f"rendezvous starts with {scheme}://, but must be {_FORMS}")
    host, port = _address(url, scheme)
    if scheme == "tcp":
        return _over_tcp(host, port, rank == 0, seconds)
    if not named:
        raise ValueError(
            "a rendezvous at Redis needs job= or a secret (LONGGRAIN_SECRET), to keep this job "
            "apart from others there"
        )
    _redis_store.require_redis()
    store = _reach(lambda: _redis_store.RedisStore(url), f"Redis at {host}:{port}", host, seconds)
    return Place(store, (host, port, urlsplit(url).path))


def _address(url: str, scheme: str) -> tuple[str, int]:
    """No message quotes the URL, which may hold a password."""
    try:
        parts: SplitResult | None = urlsplit(url)
        port = parts and parts.port
    except ValueError:
        parts = port = None
    if port is None and scheme != "tcp":
        port = _REDIS_PORT
    # An @ after the host means that a password with / ? or # in it was taken for the host.
    if parts is None or not parts.hostname or not port or url.count("@") > parts.netloc.count("@"):
        raise ValueError(
            f"rendezvous must look like {scheme}://host:port, with a port from 1 to 65535"
            + ("" if scheme == "tcp" else " and any password percent-encoded")
        )
    return parts.hostname, port


def _in_folder(folder: FilePath) -> Place:
    if not file_name(folder, "rendezvous"):
        raise ValueError(f"rendezvous is empty, but must be {_FORMS}")
    path = Path(folder).resolve()
    if re.match(r"(tcp|rediss?):|[^/]+:\d+$", os.fspath(folder)) and not path.exists():
        raise ValueError(
            "rendezvous looks like an address, so it must start with tcp:// or redis://"
        )
    if path.exists() and not path.is_dir():
        raise ValueError(f"rendezvous is the file {path}, but must be a folder")
    return Place(_core.HubStore.in_folder(os.fsencode(path)), path)


def _from_torch(store: Any, seconds: float) -> Place:
    adapted, host = _torch_store.TorchStore(store), _torch_store.host_of(store)
    return Place(_reach(lambda: adapted, "PyTorch's store", host, seconds), id(store))


def _over_tcp(host: str, port: int, may_host: bool, seconds: float) -> Place:
    if not 0 < port < 2**16:
        raise ValueError(f"MASTER_PORT is {port}, but must be from 1 to 65535")
    _torch_store.require_torch()
    if may_host:
        _torch_store.host_unless_there(host, port)
    name = f"the store at {host}:{port}"
    advice = "; rank 0 or its launcher is missing, or is not on that host"
    store = _reach(lambda: _torch_store.connect(host, port), name, host, seconds, advice)
    return Place(store, (host, port))


def _reach(
    connect: Callable[[], Store], name: str, host: str, seconds: float, advice: str = ""
) -> "_core.HubStore":
    store = BoundedStore(connect, name)
    deadline = time.monotonic() + seconds
    while True:
        try:
            store.get("greeting")
        except ConnectionError as error:
            if time.monotonic() > deadline:
                raise PeerError(f"no rendezvous within {seconds:g} s: {error}{advice}") from None
            time.sleep(_RETRY_SECONDS)
        else:
            return _core.HubStore(store, host)
