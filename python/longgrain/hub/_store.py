"""What a rendezvous must do, and the deadline on every call of one."""

import queue
import threading
import time
import weakref
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, Protocol, TypeAlias, runtime_checkable

CALL_SECONDS = 5.0
_STUCK_SECONDS = 30.0
_MOST_THREADS = 16


@runtime_checkable
class Store(Protocol):
    """A map of short values that every member can reach. No gradient passes through it.

    Keys are made of letters, digits, '-', '_' and '/'. A call may raise or block while the store is
    out of reach. If the store has a `host`, members listen on the interface that leads there.
    """

    def get(self, key: str) -> bytes | None:
        """The value, or None if there is none. It does not wait for one."""

    def set(self, key: str, value: bytes) -> None:
        """Sets the key, in place of any value that it has."""

    def claim(self, key: str, value: bytes) -> bytes:
        """Sets the key unless it is set, in one atomic step, and returns what it then holds."""


class MemoryStore:
    """A `Store` for members that are threads of one process. They talk over loopback."""

    host = "127.0.0.1"

    def __init__(self) -> None:
        self._values: dict[str, bytes] = {}

    def get(self, key: str) -> bytes | None:
        """The value, or None if there is none."""
        return self._values.get(key)

    def set(self, key: str, value: bytes) -> None:
        """Sets the key."""
        self._values[key] = value

    def claim(self, key: str, value: bytes) -> bytes:
        """Sets the key unless it is set, and returns what it then holds."""
        return self._values.setdefault(key, value)


_Call: TypeAlias = tuple[Future[Any], Callable[[Store], Any]]


class BoundedStore:
    """Makes a store's calls on a daemon thread, since those to a cut-off host may never return.

    It connects again after any failure, so a store that comes back is found.
    """

    def __init__(
        self, connect: Callable[[], Store], name: str, seconds: float = CALL_SECONDS
    ) -> None:
        self._connect, self._name, self._seconds = connect, name, seconds
        self._lock = threading.Lock()
        self._callers: list[_Caller] = []
        weakref.finalize(self, _stop, self._callers).atexit = False

    def get(self, key: str) -> bytes | None:
        value = self._call(lambda store: store.get(key))
        return None if value is None else self._bytes(value, "get")

    def set(self, key: str, value: bytes) -> None:
        self._call(lambda store: store.set(key, value))

    def claim(self, key: str, value: bytes) -> bytes:
        return self._bytes(self._call(lambda store: store.claim(key, value)), "claim")

    def _bytes(self, value: object, method: str) -> bytes:
        if not isinstance(value, bytes | bytearray):
            raise ValueError(
                f"{self._name}: {method} returned {type(value).__name__}, but must return bytes"
            )
        return bytes(value)

    def _call(self, call: Callable[[Store], Any]) -> Any:
        answer: Future[Any] = Future()
        self._caller().calls.put((answer, call))
        try:
            if not wait([answer], self._seconds).done:
                raise ConnectionError(f"{self._name} did not answer in {self._seconds:g} s")
        finally:
            answer.cancel()
        error = answer.exception()
        if error is None:
            return answer.result()
        kind = ValueError if isinstance(error, ValueError) else ConnectionError
        cause = str(error).partition("\n")[0] or type(error).__name__
        raise kind(f"{self._name}: {cause}")

    def _caller(self) -> "_Caller":
        # One thread keeps writes in order. It is replaced only when it seems lost for good.
        with self._lock:
            self._callers[:] = [caller for caller in self._callers if caller.is_alive()]
            stuck = self._callers and time.monotonic() > self._callers[-1].stuck_after
            if not self._callers or (stuck and len(self._callers) < _MOST_THREADS):
                _stop(self._callers)
                self._callers.append(_Caller(self._connect))
                self._callers[-1].start()
            return self._callers[-1]


class _Caller(threading.Thread):
    def __init__(self, connect: Callable[[], Store]) -> None:
        super().__init__(name="longgrain-store", daemon=True)
        self._connect = connect
        self.calls: queue.SimpleQueue[_Call | None] = queue.SimpleQueue()
        self.stuck_after = float("inf")

    def run(self) -> None:
        store = None
        for answer, call in iter(self.calls.get, None):
            if not answer.set_running_or_notify_cancel():
                continue
            self.stuck_after = time.monotonic() + _STUCK_SECONDS
            try:
                store = self._connect() if store is None else store
                answer.set_result(call(store))
            except Exception as error:
                store = None
                answer.set_exception(error)
            self.stuck_after = float("inf")


def _stop(callers: list[_Caller]) -> None:
    for caller in callers:
        caller.calls.put(None)
