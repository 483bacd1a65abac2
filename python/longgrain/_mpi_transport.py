"""What C++ needs of an mpi4py communicator: see Transport in comm/transport.hpp."""

import os
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from mpi4py import MPI

_PENDING, _DONE, _WRONG_SIZE, _LOST = range(4)  # Transfer::State
_PIECE = 1 << 30  # Before MPI 4 a count is an int, so a longer message goes in pieces.
_BUSY_CALL, _SPIN, _LONGEST_NAP = 50e-6, 500e-6, 1e-3  # Seconds.


def poll(done: Callable[[], object], seconds: float) -> bool:
    """MPI has no wait with a deadline, and moves a message only while it is called.

    So this spins while latency matters or a call finds work to do, and otherwise takes longer and
    longer naps, which leave the core to others.
    """
    start = active = time.monotonic()
    while True:
        before = time.thread_time()
        if done():
            return True
        now = time.monotonic()
        if now - start >= seconds:
            return False
        if time.thread_time() - before > _BUSY_CALL:
            active = now
        if now - active < _SPIN:
            os.sched_yield()
        else:
            time.sleep(min((now - active) / 8, _LONGEST_NAP))


def abort(message: str, status: int = 1) -> NoReturn:
    print(f"longgrain: {message}", file=sys.stderr, flush=True)
    time.sleep(0.1)  # A launcher that is told to abort may drop what it has not yet forwarded.
    MPI.COMM_WORLD.Abort(status)
    os._exit(status)


class Transfer:
    """One message. Its last piece is short, perhaps empty, so a wrong size always shows."""

    stranded = False  # Whether MPI may still touch memory that C++ has given up.

    def __init__(self, begin: Callable[[Any], MPI.Request], memory: Any, receiving: bool) -> None:
        pieces = [memory[at : at + _PIECE] for at in range(0, len(memory) + 1, _PIECE)]
        self._pending = [(begin([piece, MPI.BYTE]), len(piece)) for piece in pieces]
        self._status = MPI.Status() if receiving else None
        self._state = _DONE

    def wait_for(self, seconds: float) -> int:
        return self._state if poll(self._advance, seconds) else _PENDING

    def drop(self) -> None:
        """MPI takes back a receive that has met no message, and nothing else."""
        for request, _ in self._pending:
            if request and self._status is not None:
                request.Cancel()
            if not request.Test():
                Transfer.stranded = True

    def _advance(self) -> bool:
        while self._pending and self._state == _DONE:
            request, size = self._pending[0]
            try:
                if not request.Test(self._status):
                    return False
                if self._status is not None and self._status.Get_count(MPI.BYTE) != size:
                    self._state = _WRONG_SIZE
            except MPI.Exception as error:
                self._state = _WRONG_SIZE if error.Get_error_class() == MPI.ERR_TRUNCATE else _LOST
            del self._pending[0]
        return True


class Transport:
    """Owns `group`, and frees it."""

    def __init__(self, group: Any) -> None:
        self.group = group
        group.Set_errhandler(MPI.ERRORS_RETURN)

    def __del__(self, finalised: Callable[[], bool] = MPI.Is_finalized) -> None:
        if not finalised():
            self.group.Free()

    def identity(self) -> tuple[int, int, str, bool]:
        concurrent = MPI.Query_thread() == MPI.THREAD_MULTIPLE
        return self.group.rank, self.group.size, MPI.Get_processor_name(), concurrent

    def send(self, memory: memoryview, to: int, tag: int) -> Transfer:
        return Transfer(lambda piece: self.group.Isend(piece, to, tag), memory, receiving=False)

    def receive(self, memory: memoryview, source: int, tag: int) -> Transfer:
        return Transfer(lambda piece: self.group.Irecv(piece, source, tag), memory, receiving=True)

    def split(self, members: Sequence[int]) -> "Transport":
        return Transport(self.group.Split(members[0], members.index(self.group.rank)))

    def abort(self, message: str) -> NoReturn:
        abort(message)
