"""PyTorch's stores as a rendezvous."""

import ctypes
import ipaddress
import os
import socket
import sys
import threading
from datetime import timedelta
from typing import Any

from longgrain.hub._store import CALL_SECONDS

_TIMEOUT = timedelta(seconds=CALL_SECONDS)

# They live as long as the process, for other workers need them after this one's client is closed.
_hosted: dict[int, Any] = {}
_hosting = threading.Lock()


class TorchStore:
    def __init__(self, store: Any) -> None:
        self._store = store

    def get(self, key: str) -> bytes | None:
        # Its own `get` would wait for the key.
        return bytes(self._store.get(_own(key))) if self._store.check([_own(key)]) else None

    def set(self, key: str, value: bytes) -> None:
        self._store.set(_own(key), value)

    def claim(self, key: str, value: bytes) -> bytes:
        return bytes(self._store.compare_set(_own(key), b"", value))


def is_torch_store(store: object) -> bool:
    kind = getattr(sys.modules.get("torch.distributed"), "Store", None)
    return kind is not None and isinstance(store, kind)


def host_of(store: Any) -> str:
    while hasattr(store, "underlying_store"):
        store = store.underlying_store
    return "127.0.0.1" if type(store).__name__ == "HashStore" else str(getattr(store, "host", ""))


def default_group_store() -> Any:
    dist = sys.modules.get("torch.distributed")
    if dist is None or not dist.is_available() or not dist.is_initialized():
        return None
    return dist.distributed_c10d._get_default_store()


def require_torch() -> Any:
    try:
        import torch.distributed as dist
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            "a rendezvous at torchrun's store or tcp:// needs PyTorch: install longgrain with its "
            "`torch` extra, or give a folder or redis://",
            name=error.name,
        ) from error
    return dist


def connect(host: str, port: int) -> TorchStore:
    # PyTorch itself would try again and again, and print a stack trace each time.
    socket.create_connection((host, port), CALL_SECONDS).close()
    return TorchStore(require_torch().TCPStore(host, port, is_master=False, timeout=_TIMEOUT))


def host_unless_there(host: str, port: int) -> None:
    with _hosting:
        if port in _hosted or _answers(host, port):
            return
        try:
            listener = _listen(host, port)
        except OSError:  # Another process was quicker, or the address is another machine's.
            return
        # `multi_tenant` lets a process group that starts later share it.
        _hosted[port] = require_torch().TCPStore(
            host,
            port,
            is_master=True,
            timeout=_TIMEOUT,
            wait_for_workers=False,
            multi_tenant=True,
            master_listen_fd=listener.detach(),
        )


def _own(key: str) -> str:
    return f"longgrain-hub/{key}"


def _answers(host: str, port: int) -> bool:
    try:
        socket.create_connection((host, port), CALL_SECONDS).close()
    except OSError:
        return False
    return True


def _listen(host: str, port: int) -> socket.socket:
    """On the one address that the members were given."""
    family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    if ipaddress.ip_address(address[0]).is_loopback and host not in ("localhost", address[0]):
        # A machine's own name often means loopback to itself alone.
        return socket.create_server(("", port), backlog=socket.SOMAXCONN)
    return socket.create_server(address, family=family, backlog=socket.SOMAXCONN)


def _disown() -> None:
    """A forked child must not destroy its parent's stores, whose threads it does not have."""
    global _hosting
    _hosting = threading.Lock()
    for store in _hosted.values():
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(store))


os.register_at_fork(after_in_child=_disown)
