"""Commands under `mpirun`, which read, print and write once.

with job() as world:  # None if the command runs alone.
    table = once(world, lambda: read(path))  # None on the ranks after the first.
"""

import math
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from longgrain._comm import World

T = TypeVar("T")

COLLECTIVE_COMMANDS = ("concord", "ot", "probe", "spmm")


def torchrun_rank() -> int | None:
    """This process's, if torchrun or its like started several."""
    if os.environ.get("WORLD_SIZE", "1") == "1" or "MASTER_ADDR" not in os.environ:
        return None
    return int(os.environ["RANK"]) if os.environ.get("RANK", "").isdecimal() else None


def mute_other_ranks(command: str) -> bool:
    """Under a launcher, discards what the ranks after the first print. Says if this is one."""
    from longgrain._comm import launched

    if command == "probe" and torchrun_rank() is not None:
        return False  # Its ranks do not share their errors, so each must tell its own.
    comm = launched()
    if comm is None or comm.rank == 0:
        return False
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return True


@contextmanager
def job() -> Iterator["World | None"]:
    """Its waits have no deadline: a file may take long to read, and any error ends all ranks."""
    from longgrain._comm import World, launched

    if (comm := launched()) is None:
        yield None
    else:
        with World(comm, timeout=math.inf) as world:
            yield world


def once(world: "World | None", work: Callable[[], T]) -> T | None:
    return work() if world is None else world.on_root(work)
