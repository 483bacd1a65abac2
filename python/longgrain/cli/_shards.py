"""Commands under `mpirun`: from the one rank that reads and writes to shards, and back."""

import math
import time
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from longgrain import _core
from longgrain._arrays import is_sparse
from longgrain._comm import World
from longgrain._mpi_transport import _DONE, Transport
from longgrain.spmm import Phase
from longgrain.spmm._report import add_phases

Array = NDArray[Any]


class Shards:
    """Every call is collective. The first rank handles one other rank's shard at a time."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._transport = Transport(world.comm.Dup())
        self._moved = Phase()

    def take_account(self) -> Phase:
        """This rank's transfers since the last account."""
        moved, self._moved = self._moved, Phase()
        return moved

    def deal(self, matrix: Any) -> Any:
        """This rank's rows of the first rank's matrix, which is an array or in compressed rows."""
        from scipy.sparse import csr_array

        first = self._world.rank == 0
        kind: Any = (matrix.shape, is_sparse(matrix)) if first else None
        shape, sparse = self._world.broadcast(kind)
        rows = self._cuts(shape[0])
        if not sparse:
            return self._deal(matrix, rows)
        entries: list[int] = self._world.broadcast(matrix.indptr[rows].tolist() if first else [])
        lengths = self._deal(np.diff(matrix.indptr) if first else None, rows)
        columns = self._deal(matrix.indices if first else None, entries)
        values = self._deal(matrix.data if first else None, entries)
        starts = np.insert(np.cumsum(lengths, dtype=lengths.dtype), 0, 0)
        return csr_array((values, columns, starts), (len(lengths), shape[1]))

    def gather(
        self, shard: Array, rows: int, by_columns: bool, use: Callable[[Iterator[Array]], None]
    ) -> None:
        """The first rank passes `use` the whole matrix, or its transpose, in bands of rows.

        Each band overwrites the one before.
        """
        columns, ranks = shard.shape[1], self._world.size
        size = rows * -(-columns // ranks) if by_columns else -(-rows // ranks) * columns
        room: Any = self._world.on_root(lambda: _empty((size,), shard.dtype))
        bands = (self._columns if by_columns else self._rows)(shard, self._cuts(rows), room)

        def use_all() -> None:
            try:
                use(bands)
            except Exception:
                _exhaust(bands)  # The others are still sending, and must be free to hear of this.
                raise

        if self._world.rank > 0:
            _exhaust(bands)
        self._world.on_root(use_all)

    def _cuts(self, count: int) -> list[int]:
        return [count * rank // self._world.size for rank in range(self._world.size + 1)]

    def _deal(self, array: Any, cuts: list[int]) -> Array:
        rank = self._world.rank
        kind: Any = (array.shape[1:], array.dtype) if rank == 0 else None
        tail, dtype = self._world.broadcast(kind)
        own = self._world.together(lambda: _empty((cuts[rank + 1] - cuts[rank], *tail), dtype))
        if rank > 0:
            self._receive(own, 0)
            return own
        for to in range(1, self._world.size):
            self._send(array[cuts[to] : cuts[to + 1]], to)
        own[:] = array[: cuts[1]]
        return own

    def _rows(self, shard: Array, cuts: list[int], room: Array) -> Iterator[Array]:
        if self._world.rank > 0:
            self._send(shard, 0)
            return
        yield shard
        for source in range(1, self._world.size):
            band = np.ndarray((cuts[source + 1] - cuts[source], shard.shape[1]), room.dtype, room)
            self._receive(band, source)
            yield band

    def _columns(self, shard: Array, cuts: list[int], room: Array) -> Iterator[Array]:
        for first, end in pairwise(self._cuts(shard.shape[1])):
            if self._world.rank > 0:
                self._send(shard[:, first:end], 0)
                continue
            strip = np.ndarray((cuts[-1], end - first), room.dtype, room)
            strip[: cuts[1]] = shard[:, first:end]
            for source in range(1, self._world.size):
                self._receive(strip[cuts[source] : cuts[source + 1]], source)
            yield strip.T

    def _send(self, array: Array, to: int) -> None:
        if array.size:
            seconds = _carry(self._transport.send, np.ascontiguousarray(array), to)
            self._moved = add_phases([self._moved, Phase(seconds, 1, array.nbytes)])

    def _receive(self, array: Array, source: int) -> None:
        if array.size:
            seconds = _carry(self._transport.receive, array, source)
            self._moved = add_phases([self._moved, Phase(seconds, 0, 0, 1, array.nbytes)])


def _carry(begin: Callable[[memoryview, int, int], Any], array: Array, peer: int) -> float:
    began = time.perf_counter()
    transfer = begin(array.reshape(-1).view(np.uint8).data, peer, 0)
    if transfer.wait_for(math.inf) != _DONE:
        raise RuntimeError(f"a message to or from rank {peer} was lost")
    return time.perf_counter() - began


def _empty(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    _core.require_memory(math.prod(shape) * dtype.itemsize, "one rank's shard", "use more nodes")
    return np.empty(shape, dtype)


def _exhaust(bands: Iterator[Array]) -> None:
    for _ in bands:
        pass
