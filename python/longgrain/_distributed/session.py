"""Keeps a rank in touch with the others: heartbeats, deadlines, collective calls and leaving.

Ranks take different numbers of steps, but make their collective calls in one order. So a rank that
is further through those calls than a peer, yet has mixed less often, has run out of batches, and
the peer needs it. A background thread then mixes for it. With equal steps this never happens.
"""

import atexit
import collections
import contextlib
import dataclasses
import multiprocessing.util
import os
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, Protocol, TypeVar

import torch.distributed as dist

from longgrain._distributed.blame import blame_call, blame_fault, blame_silence, blame_stall
from longgrain._distributed.board import Board, Status
from longgrain._distributed.errors import PeerError, log
from longgrain._distributed.exit_status import cause_of_failure, watch_exits
from longgrain._distributed.links import LinkError, Links
from longgrain._distributed.streams import finish_queued_work
from longgrain._distributed.waiter import Job, Waiter
from longgrain._distributed.world import World

T = TypeVar("T")

_CALM_TICK, _EAGER_TICK = 0.05, 0.003  # Seconds between looks at the board, for up to 8 ranks.

_open_sessions: list["Session"] = []
_meetings_by_ranks: collections.Counter[tuple[int, ...]] = collections.Counter()


class Attendant(Protocol):
    """What the background thread does for a rank. Neither call may wait for a peer."""

    def mix_idly(self, rounds: int) -> bool:
        """Works towards so many rounds, and tells whether they are made and have arrived."""

    def answer(self) -> None: ...


class Session:
    def __init__(self, world: World, timeout: float) -> None:
        self.world = world
        self.links = Links(world)
        self.board = Board(world)
        self.status = Status()
        self.attendant: Attendant | None = None
        self.failure: PeerError | None = None
        # Time to hear a peer's account of a fault, and to tell the others ours, within `timeout`.
        self._grace = min(1.0, timeout / 8)
        self._patience = timeout - 2 * self._grace
        self._changed = threading.Condition()
        self._wake, self._ended = threading.Event(), threading.Event()
        self._waiter = Waiter(world.device, self._changed)
        # A group's own count is that of just one back end, and it may have Gloo beside NCCL.
        self._user_backends = {
            group._get_backend(device)
            for group in (world.group, dist.group.WORLD)
            for device in group._device_types
        }
        self._calls_before = self._count_calls()
        self._entering = threading.Lock()
        self._farewell: Job | None = None
        self._warned = False
        self._process = os.getpid()
        _open_sessions.append(self)
        watch_exits()
        # Unlike atexit, this also runs in the children of multiprocessing.
        self._at_exit = multiprocessing.util.Finalize(None, _leave_all, exitpriority=100)
        self._watcher = threading.Thread(target=self._watch, name="longgrain watcher", daemon=True)
        self._watcher.start()
        self.run(self.links.connect)

    def submit(self, work: Callable[[], Any]) -> Job:
        return self._waiter.submit(work)

    def run(self, work: Callable[[], T]) -> T:
        """Runs something that blocks on the links, under the deadline."""
        finish_queued_work(self.world.device)
        job = self.submit(work)
        self.wait(lambda: job.done)
        result: T = job.result
        return result

    def gather(self, value: Any) -> list[Any]:
        return self.run(lambda: self.links.gather(value))

    def wait(self, ready: Callable[[], bool], check: Callable[[], Any] = lambda: None) -> None:
        """Raises PeerError if `ready` will never hold, or if `check` returns one."""
        if self.failure:
            raise self.failure
        start = time.monotonic()
        with self.guard():
            try:
                with self._changed:
                    while not ready():
                        self.status.waiting = True
                        if error := self.failure or check() or self._judge(start):
                            raise error
                        self._changed.wait(_CALM_TICK)
            finally:
                self.status.waiting = False

    @contextlib.contextmanager
    def guard(self) -> Iterator[None]:
        """An exception here leaves the ranks out of step for good, so all are told."""
        try:
            yield
        except LinkError as fault:
            self._waiter.fault, self._waiter.finished_at = fault, time.monotonic()
            self.wait(lambda: False)
        except BaseException as error:
            self.fail(error)
            raise

    def meet(self, call: str) -> None:
        """Enters a collective call. On return, all ranks have the same rounds, and none travels."""
        with self._entering:
            _meetings_by_ranks[self.world.ranks] += 1
            self._calls_before = self._count_calls()
            self.status.earlier_call, self.status.call = self.status.call, call
            self.status.meetings += 1
        self._wake.set()
        meetings = self.status.meetings
        self.wait(
            lambda: (
                all(status.meetings >= meetings for status in self.board.statuses)
                and not blame_call(self.world, self.board, meetings, call)
                and self._catch_up(self.board.statuses)
            ),
            lambda: blame_call(self.world, self.board, meetings, call),
        )
        self.run(self.links.barrier)  # Nobody steps on before all have read the rounds.

    @contextlib.contextmanager
    def busy(self) -> Iterator[None]:
        """The others wait for as long as this rank is alive."""
        before, self.status.busy = self.status.busy, True
        try:
            yield
        finally:
            self.status.busy = before

    def wake(self) -> None:
        self._wake.set()

    def leave(self) -> None:
        """This rank will step no more. It goes on mixing in the background until all say so."""
        self.status.leaving = True

    def wait_for_all_to_leave(self) -> None:
        self.leave()
        self.wake()
        self.wait(self._ended.is_set)
        self._watcher.join(self._grace)

    def fail(self, error: BaseException) -> None:
        if self.failure is None:
            rank = self.world.ranks[self.world.rank]
            own = PeerError(f"lost rank {rank}: it raised {error!r}", [rank])
            self.failure = error if isinstance(error, PeerError) else own
        self._wake.set()
        self._watcher.join(self._grace)
        self._end()
        if self._watcher.is_alive():
            atexit.register(self._forget)

    def _forget(self) -> None:
        """A thread stuck on the store keeps us past the exit, and nanobind would report leaks."""
        if self.failure:
            self.failure = PeerError(str(self.failure), self.failure.ranks)  # With no frames.
        self._waiter.forget()

    def _judge(self, start: float) -> Exception | None:
        now, world, board, waiter = time.monotonic(), self.world, self.board, self._waiter
        if isinstance(waiter.fault, LinkError):
            if now - waiter.finished_at < self._grace:
                return None
            return blame_fault(world, board, waiter.fault, self._grace)
        if waiter.fault:
            return waiter.fault
        if now - max(start, board.progressed, waiter.finished_at) > self._patience:
            return blame_stall(world, board, self.links.awaited, self._patience)
        return blame_silence(world, board, self._patience)

    def _count_calls(self) -> int:
        theirs = sum(int(each._get_sequence_number_for_group()) for each in self._user_backends)
        return theirs + _meetings_by_ranks[self.world.ranks]

    def _catch_up(self, peers: list[Status]) -> bool:
        rounds = max((status.rounds for status in peers), default=0)
        return self.attendant is None or self.attendant.mix_idly(rounds)

    def _watch(self) -> None:
        while not self.failure and not (self._farewell and self._farewell.done):
            self._wake.clear()
            own = self._publish()
            try:
                if not self._waiter.fault:
                    self._attend(own)
            except Exception as fault:
                self._waiter.fault, self._waiter.finished_at = fault, time.monotonic()
            with self._changed:
                self._changed.notify_all()
            calm = all(status.position == own.position for status in self.board.statuses)
            tick = _CALM_TICK if calm and not own.leaving else _EAGER_TICK
            if own.leaving and time.monotonic() - self.board.progressed > 1:
                tick = _CALM_TICK
            self._wake.wait(tick * max(1, self.world.size / 8))
        if self.failure:
            self._spread(self.failure)
        else:
            # The store may end with a process, so none may go until all have stopped reading it.
            last = self.submit(self.links.barrier)
            with self._changed:
                self._changed.wait_for(lambda: last.done or self._waiter.fault, self._grace)
        self._end()

    def _publish(self) -> Status:
        with self._entering:
            self.status.beat += 1
            self.status.jobs = self._waiter.finished
            own = dataclasses.replace(self.status)
            # Read after the rounds: too many for the position would make a peer mix needlessly.
            own.other_calls = self._count_calls() - self._calls_before
        if not self.board.broken:
            self.board.refresh(own)
        for status in self.board.statuses:
            if status.failure and not self.failure:
                self.failure = PeerError(*status.failure)
        return own

    def _attend(self, own: Status) -> None:
        statuses = self.board.statuses
        if (attendant := self.attendant) and not self.board.broken:
            attendant.answer()
        if own.leaving and any(status.rounds > own.rounds for status in statuses):
            self._warn_of_leaving()
        if not all(status.leaving for status in statuses):
            self._catch_up([status for status in statuses if status.position < own.position])
        elif not self._farewell and self._catch_up(statuses):
            self._farewell = self.submit(self.links.barrier)

    def _warn_of_leaving(self) -> None:
        """Not every exit's status can be seen, so this may be a failure."""
        if not self._warned:
            self._warned = True
            log.warning(
                "rank %d has stopped training before the others, which go on without its data. It "
                "will mix for them until they finish. To stop them all, raise an exception",
                self.world.ranks[self.world.rank],
            )

    def _spread(self, failure: PeerError) -> None:
        """Stays until the living have read it, since the store may end with this process."""
        self.status.failure = str(failure), list(failure.ranks)
        deadline = time.monotonic() + self._grace / 2
        while time.monotonic() < deadline:
            self._publish()
            peers = zip(self.world.ranks, self.board.statuses, strict=True)
            if all(status.failure or rank in failure.ranks for rank, status in peers):
                return
            time.sleep(_EAGER_TICK)

    def _end(self) -> None:
        self.links.close()
        self._waiter.stop()
        self.attendant = None
        self._at_exit.cancel()
        self._ended.set()
        with contextlib.suppress(ValueError):
            _open_sessions.remove(self)
        with self._changed:
            self._changed.notify_all()


def _leave_all() -> None:
    sessions = [session for session in _open_sessions if session._process == os.getpid()]
    crash = cause_of_failure()
    for session in sessions:
        if crash is None:
            session.leave()
        else:
            session.fail(crash)
    for session in sessions:
        try:
            if session.status.leaving:
                session.wait_for_all_to_leave()
        except PeerError as error:
            session.fail(error)
            peers = zip(session.world.ranks, session.board.statuses, strict=True)
            if not all(status.leaving for rank, status in peers if rank in error.ranks):
                log.error("while waiting for the other ranks to finish: %s", error)
