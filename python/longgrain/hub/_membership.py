"""A member's life: how it enters a job, who may use it, and how it leaves."""

import contextlib
import functools
import math
import os
import threading
import time
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NoReturn, Protocol, TypeVar, cast

from longgrain import _core
from longgrain._checks import flag, integer, real
from longgrain._errors import PeerError
from longgrain.hub._checks import text
from longgrain.hub._job_names import JobName
from longgrain.hub._rendezvous import Rendezvous, open_place
from longgrain.hub._reports import log_event
from longgrain.machine._jobs import own_rack

_DEFAULT_START, _SHORTEST_DEFAULT_START = 300.0, 10.0
_SECONDS_TO_UNWIND = 10.0


class _Closable(Protocol):
    def close(self) -> None: ...


_Core = TypeVar("_Core", bound=_Closable)
_Method = TypeVar("_Method", bound=Callable[..., Any])


def start_seconds(start_timeout: float | None, timeout: float | None) -> float:
    if start_timeout is None:
        if timeout is None:
            return _DEFAULT_START
        # Processes that are launched together still come up some seconds apart.
        return max(_SHORTEST_DEFAULT_START, real(timeout, "timeout"))
    if not 0 < real(start_timeout, "start_timeout") < math.inf:
        raise ValueError(f"start_timeout is {start_timeout}, but must be positive and finite")
    return float(start_timeout)


@dataclass(frozen=True)
class Ticket:
    member: "_core.HubMember"
    name: JobName


@dataclass(frozen=True, repr=False)
class MemberOptions:
    job: str | None
    secret: str | bytes | None
    interfaces: str | Sequence[str] | None
    host: str | None
    rack: int | None
    threads: int | None
    pin: bool | None
    start_timeout: float

    def meet(
        self, rendezvous: Rendezvous, rank: int | None = None, workers: int = 0, servers: int = 1
    ) -> Ticket:
        """Waits for the rendezvous to answer. A dedicated server has no `rank`."""
        job = None if self.job is None else text(self.job, "job")
        secret = self._secret()
        local = (
            self._interfaces(),
            "" if self.host is None else text(self.host, "host"),
            own_rack() if self.rack is None else integer(self.rack, "rack"),
            None if self.threads is None else integer(self.threads, "threads"),
            None if self.pin is None else flag(self.pin, "pin"),
        )
        began = time.monotonic()
        alone = workers == 1 and servers == 0
        place = open_place(rendezvous, rank, alone, bool(job or secret), self.start_timeout)
        waited = math.floor(time.monotonic() - began)
        left = max(self.start_timeout - waited, min(self.start_timeout, 1.0))
        name = JobName(place, job, secret, rank, servers)
        return Ticket(
            _core.HubMember(place.store, name.text, secret, *local, left, log_event), name
        )

    def _secret(self) -> bytes:
        if self.secret is None:
            return os.fsencode(os.environ.get("LONGGRAIN_SECRET", ""))
        if not isinstance(self.secret, str | bytes) or not self.secret:
            raise ValueError("secret must be a string or bytes, and not empty")
        return os.fsencode(self.secret)

    def _interfaces(self) -> list[str]:
        given = self.interfaces
        if given is None:
            given = os.environ.get("LONGGRAIN_INTERFACE") or os.environ.get(
                "GLOO_SOCKET_IFNAME", ""
            )
        if isinstance(given, str):
            given = [name.strip() for name in given.split(",") if name.strip()]
        if not isinstance(given, Sequence):
            raise ValueError(f"interfaces is {given!r}, but must be a list of names or addresses")
        return [text(name, f"interfaces[{index}]") for index, name in enumerate(given)]


class Membership(Generic[_Core]):
    """Holds the C++ member, which its owner uses from methods that are `exclusive`.

    The member leaves when its owner is closed or collected, or when Python exits.
    """

    def __init__(self, owner: object, noun: str) -> None:
        self._noun = noun
        self._process = os.getpid()
        self._busy = threading.Lock()
        self._ticket: Ticket | None = None
        self._core: _Core | None = None
        self._finalizer = weakref.finalize(owner, self._finalize)

    @property
    def closed(self) -> bool:
        return self._core is None

    def enter(self, ticket: Ticket, make: "Callable[[_core.HubMember], _Core]") -> None:
        with self._busy:
            self._ticket = ticket
            try:
                self._core = make(ticket.member)
            except BaseException:
                self._ticket = None
                ticket.name.release(failed=True)
                raise

    @property
    def core(self) -> _Core:
        if self._core is None:
            raise RuntimeError(f"this hub {self._noun} is closed")
        return self._core

    def call(self, method: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        with self._idle_lock():
            try:
                return method(*arguments, **keywords)
            except PeerError:
                if self._ticket is not None:
                    self._ticket.name.release(failed=True)
                raise

    def close(self) -> None:
        if os.getpid() == self._process:
            with self._idle_lock():
                self._finalizer.detach()
                self._leave()

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"a hub {self._noun} cannot be copied or pickled; save its state() instead")

    def _idle_lock(self) -> "threading.Lock":
        """For `with`. Ctrl-C could strike inside an __exit__ of our own, and leave it held."""
        if os.getpid() != self._process:
            raise RuntimeError(f"a forked child cannot use its parent's hub {self._noun}")
        if self._busy.locked():
            raise RuntimeError(
                f"this hub {self._noun} is in the middle of another call; use it from one thread "
                "at a time, and not from its own callbacks"
            )
        return self._busy

    def _leave(self) -> None:
        core, ticket, self._core, self._ticket = self._core, self._ticket, None, None
        try:
            if core is not None:
                core.close()
        finally:
            if ticket is not None:
                ticket.name.release(failed=False)

    def _finalize(self) -> None:
        if os.getpid() != self._process or self._ticket is None:
            return
        if threading.current_thread() is threading.main_thread():
            self._leave_quietly()
        else:  # The collector may be running on a thread that leaving waits for.
            threading.Thread(target=self._leave_quietly, daemon=False).start()

    def _leave_quietly(self) -> None:
        ticket = self._ticket
        if ticket is not None and self._busy.locked():  # Python exits under a daemon thread's call.
            ticket.member.cancel()
        if self._busy.acquire(timeout=_SECONDS_TO_UNWIND):
            try:
                with contextlib.suppress(PeerError):
                    self._leave()
            finally:
                self._busy.release()


def exclusive(method: _Method) -> _Method:
    """For a method of a membership's owner. It refuses a second thread, and a forked child."""

    @functools.wraps(method)
    def guarded(self: Any, *arguments: Any, **keywords: Any) -> Any:
        return self._membership.call(method, self, *arguments, **keywords)

    return cast(_Method, guarded)
