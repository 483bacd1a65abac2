"""Collective calls over an mpi4py communicator. Nothing here loads MPI until it is given one.

with World(comm) as world:
    data = world.together(lambda: convert(data))
    world.require_same(data=data, penalty=penalty)
    result = _core.solve(world.core, data)  # C++ takes a comm::Communicator&.
"""

import os
import pickle
import sys
import zlib
from collections.abc import Callable
from types import TracebackType
from typing import Any, TypeVar

import numpy as np

from longgrain import _core
from longgrain._arrays import is_sparse
from longgrain._checks import real_or_none

T = TypeVar("T")
U = TypeVar("U")

TIMEOUT = 600.0
_GRACE = 5.0  # Seconds that a rank with an error waits for the others to have one too.
_LAUNCHER_SIZES = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS")


def launched() -> Any:
    """MPI's world if a launcher started several ranks, and otherwise None, with MPI not loaded."""
    sizes = {name: os.environ[name] for name in _LAUNCHER_SIZES if name in os.environ}
    name, size = next(iter(sizes.items()), ("", "1"))
    if size == "1" and (sizes or "PMIX_RANK" not in os.environ):
        return None
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        cause = str(error).partition("\n")[0]
        raise RuntimeError(
            f"several ranks need mpi4py and an MPI ({cause}); pip install 'longgrain[mpi]'"
        ) from None
    if MPI.COMM_WORLD.size > 1:
        return MPI.COMM_WORLD
    if size != "1":
        raise RuntimeError(
            f"{name} is {size}, but MPI sees 1 rank; use the mpiexec of the MPI that mpi4py loads"
        )
    return None


class _Alone:
    """The transport of a single rank, which has nobody to talk to."""

    def identity(self) -> tuple[int, int, str, bool]:
        return 0, 1, "", True

    def split(self, members: object) -> "_Alone":
        return self


def alone() -> _core.Communicator:
    """A communicator of one rank, which needs no MPI."""
    return _core.Communicator(_Alone(), TIMEOUT)


class World:
    """The ranks of `comm`, apart from the caller's messages. Making one is collective.

    Use it inside `with`, as often as needed. An error that all ranks meet there is raised as usual.
    One that only some meet would leave the others waiting, so it is printed and ends the job.
    """

    def __init__(self, comm: Any, timeout: float = TIMEOUT) -> None:
        mpi = sys.modules.get("mpi4py.MPI")
        if mpi is None or not isinstance(comm, mpi.Intracomm) or comm == mpi.COMM_NULL:
            raise ValueError(f"comm is {comm!r}, but must be an mpi4py intracommunicator or None")
        if mpi.Is_finalized() or not mpi.Is_initialized():
            raise ValueError("comm cannot be used, because MPI is not running")
        if not (real_or_none(timeout, "timeout") or 0) > 0:
            raise ValueError(f"timeout is {timeout!r}, but must be a positive number of seconds")
        from longgrain._mpi_transport import Transport, abort, poll

        self.comm = comm
        self.rank: int = comm.rank
        self.size: int = comm.size
        group, request = comm.Idup()
        if not poll(request.Test, timeout):
            abort(f"rank {self.rank} waited {timeout:g} s for the others to make the same call")
        self._transport = Transport(group)
        self._depth = 0
        self.core = _core.Communicator(self._transport, float(timeout))

    def __enter__(self) -> "World":
        self._depth += 1
        return self

    def __exit__(
        self, kind: object, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        from longgrain._mpi_transport import Transfer, abort, poll

        self._depth -= 1
        if error is None or self.size == 1 or self._depth > 0:
            return
        interrupted = isinstance(error, KeyboardInterrupt)
        grace = 0.5 if interrupted else _GRACE
        # Nothing else uses MPI's own collectives on this group.
        if Transfer.stranded or not poll(self._transport.group.Ibarrier().Test, grace):
            cause = str(error) or type(error).__name__
            abort(f"rank {self.rank} failed: {cause}", 130 if interrupted else 1)

    def broadcast(self, value: T, root: int = 0) -> T:
        """The root's value, which must be one that pickles. Large arrays in it are not copied."""
        arrays: list[pickle.PickleBuffer] = []
        sent = value if self.rank == root else None
        head = pickle.dumps(sent, protocol=5, buffer_callback=arrays.append)
        parts = [
            np.frombuffer(part, np.uint8) for part in (memoryview(head), *(a.raw() for a in arrays))
        ]
        sizes = self.all_gather([part.size for part in parts])[root]
        if self.rank != root:
            parts = [np.empty(size, np.uint8) for size in sizes]
        for part in parts:
            self.core.broadcast(part, root)
        return value if self.rank == root else pickle.loads(parts[0].data, buffers=parts[1:])

    def all_gather(self, value: T) -> list[T]:
        """One small value from each rank."""
        return [pickle.loads(part) for part in self.core.all_gather(pickle.dumps(value))]

    def join_rows(self, rows: int, own: Any, name: str) -> Any:
        """An array for all rows, from each rank's for its own `rows`. None if no rank has one."""
        parts = [part for count, part in self.all_gather((rows, own)) if count]
        if all(part is None for part in parts):
            return None
        if any(part is None for part in parts):
            raise ValueError(f"{name} must be given on all ranks that have rows, or on none")
        return np.concatenate(parts)

    def together(self, work: Callable[[], T]) -> T:
        """Runs `work`, which must not communicate. If it fails on any rank, it raises on all."""
        return self.together_telling(work, lambda _: None)[0]

    def together_telling(self, work: Callable[[], T], tell: Callable[[T], U]) -> tuple[T, list[U]]:
        """The same, and in the same messages something small about each rank's result."""
        own, told = None, None
        try:
            told = tell(result := work())
        except Exception as error:
            own = error
        heard: list[Any] = self.all_gather((told, None if own is None else _portable(own)))
        faults = [fault for _, fault in heard]
        failed = [(rank, fault) for rank, fault in enumerate(faults) if fault is not None]
        if not failed:
            return result, [told for told, _ in heard]
        if own is not None and len(failed) == self.size and len(set(map(repr, faults))) == 1:
            raise own
        rank, fault = failed[0]
        if isinstance(fault, OSError) and fault.filename is not None:
            raise fault from own
        raise type(fault)(f"rank {rank} failed: {fault}") from own

    def on_root(self, work: Callable[[], T]) -> T | None:
        """Runs `work` on rank 0, and gives the others None. Its error is raised on all."""
        result, own = None, None
        try:
            result = work() if self.rank == 0 else None
        except Exception as error:
            own = error
        fault = self.all_gather(None if own is None else _portable(own))[0]
        if fault is not None:
            raise own or fault
        return result

    def require_same(self, **values: Any) -> None:
        """Raises on all ranks unless each value is alike on all. Arrays go by a checksum."""
        require_alike(self.all_gather({name: digest(value) for name, value in values.items()}))


def require_alike(descriptions: list[dict[str, str]]) -> None:
    """Of some named values, by each rank. One that a rank leaves out counts as None."""
    first, *others = descriptions
    for rank, theirs in enumerate(others, 1):
        for name in first | theirs:
            ours, other = first.get(name, "None"), theirs.get(name, "None")
            if ours != other:
                raise ValueError(
                    f"{name} is {ours} on rank 0 and {other} on rank {rank}, "
                    "but must be the same on all ranks"
                )


def _portable(error: Exception) -> Exception:
    """An error of a plain type, which any rank can rebuild."""
    kinds = (ValueError, TypeError, MemoryError, OSError, RuntimeError)
    if isinstance(error, OSError) and error.filename is not None:
        return OSError(error.errno, error.strerror, str(error.filename))
    kind = next((kind for kind in kinds if isinstance(error, kind)), None)
    return kind(str(error)) if kind else RuntimeError(f"{type(error).__name__}: {error}")


def digest(value: Any) -> str:
    if is_sparse(value):
        rows = value.tocsr()
        arrays = [(rows.indptr, np.int64), (rows.indices, np.int64), (rows.data, rows.dtype)]
    elif isinstance(value, np.ndarray) and value.dtype.kind in "fiub":
        arrays = [(value, value.dtype)]
    else:
        return repr(value)
    checksum = 0
    for array, dtype in arrays:
        for piece in np.nditer(
            [array],
            ["external_loop", "buffered", "zerosize_ok"],
            op_dtypes=[dtype],
            order="C",
            buffersize=1 << 16,
        ):
            checksum = zlib.crc32(np.ascontiguousarray(piece).data, checksum)
    return f"{' x '.join(map(str, value.shape))} {value.dtype} with checksum {checksum:08x}"
