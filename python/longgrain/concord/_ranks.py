"""How the ranks of a collective call bring X together."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from longgrain._arrays import is_sparse
from longgrain._checks import choice
from longgrain._comm import World

T = TypeVar("T")


@dataclass(frozen=True)
class Ranks:
    """Those that make a call. With no `world` there is only this one."""

    world: World | None = None
    sharded: bool = False

    @property
    def is_first(self) -> bool:
        return self.world is None or self.world.rank == 0

    def together(self, work: Callable[[], T]) -> T:
        return work() if self.world is None else self.world.together(work)

    def require_same(self, **values: Any) -> None:
        if self.world is not None:
            self.world.require_same(**values)

    def require_one_table(self, matrix: Any, labels: list[Any] | None) -> None:
        if not self.sharded:
            return self.require_same(X=matrix)
        kind = "sparse" if is_sparse(matrix) else "dense"
        names = "no names"
        if labels is not None:
            names = f"names of checksum {zlib.crc32(ascii(list(map(str, labels))).encode()):08x}"
        return self.require_same(X=_Words(f"{matrix.shape[1]} {kind} columns with {names}"))

    def whole_rows(self, matrix: Any, *per_row: Any) -> tuple[Any, ...]:
        """For a splitter: something with as many rows as all of X, and the others in full."""
        if self.world is None or not self.sharded:
            return matrix, *per_row
        rows = matrix.shape[0]
        joined = [self.world.join_rows(rows, own, "each of y and groups") for own in per_row]
        return np.empty((sum(self.world.all_gather(rows)), 0)), *joined


class _Words(str):
    __repr__ = str.__str__


@contextmanager
def ranks_of(comm: Any, sharded: bool, timeout: float) -> Iterator[Ranks]:
    if comm is None:
        choice(sharded, "sharded", (True, False))
        yield Ranks()
        return
    with comm if isinstance(comm, World) else World(comm, timeout) as world:
        sharded = world.together(lambda: bool(choice(sharded, "sharded", (True, False))))
        world.require_same(sharded=sharded)
        yield Ranks(world, sharded)
