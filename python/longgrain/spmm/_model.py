"""The cost model: seconds = flops x gamma + messages x alpha + bytes x beta."""

import functools
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from longgrain import _core
from longgrain._comm import World, alone
from longgrain._controls import _whole_number
from longgrain.spmm._factors import blas_if, count, product_dtype

_LAYOUTS = ("whole", "rows", "blocks")


@dataclass(frozen=True)
class Machine:
    """The model's constants, for one rank while all the others are as busy."""

    seconds_per_flop: float
    seconds_per_dense_flop: float
    seconds_per_message: float
    seconds_per_byte: float
    seconds_per_memory_byte: float
    crowding: float = 1.0  # How many times faster a rank computes while the others idle.

    @classmethod
    def measure(cls, comm: Any = None, *, threads: int | None = None) -> "Machine":
        """Times the kernels and the links, briefly. With `comm` it is collective."""
        threads = _whole_number(threads, "threads", 2**31 - 1)
        with blas_if(dense=True):
            if comm is None:
                return cls(*_core.spmm_measure(alone(), threads))
            with World(comm) as world:
                return cls(*_core.spmm_measure(world.core, threads))


@dataclass(frozen=True)
class Prediction:
    """One product, on the busiest rank. It receives `messages` and `bytes`, and needs `memory`."""

    algorithm: str
    replication: int
    seconds: float
    flops: float
    messages: float
    bytes: float
    memory: float


def predict(
    shape: tuple[int, int],
    nonzeros: int | None,
    columns: int,
    *,
    ranks: int,
    machine: Machine,
    layout: str = "blocks",
    dtype: DTypeLike = np.float64,
    products: int = 1,
) -> list[Prediction]:
    """Every algorithm at every replication that it can use, fastest first.

    Args:
        shape: A's.
        nonzeros: A's, which are taken to lie at random. None means that it is dense.
        columns: B's.
        layout: Where B and C lie: "whole" on every rank, in "rows", or in a plan's "blocks".
        products: How many share the cost of placing A.
    """
    if layout not in _LAYOUTS:
        raise ValueError(f"layout is {layout!r}, but must be 'whole', 'rows' or 'blocks'")
    if np.shape(shape) != (2,):
        raise ValueError(f"shape is {shape!r}, but must be A's rows and columns")
    size = functools.partial(count, least=0, most=2**62)
    found = _core.spmm_predict(
        (size(shape[0], "shape[0]"), size(shape[1], "shape[1]"), size(columns, "columns")),
        None if nonzeros is None else size(nonzeros, "nonzeros"),
        product_dtype(np.dtype(dtype)).itemsize,
        _LAYOUTS.index(layout),
        count(products, "products"),
        count(ranks, "ranks"),
        constants(machine),
    )
    return [Prediction(*fields) for fields in found]


def constants(machine: object) -> tuple[float, ...]:
    if not isinstance(machine, Machine):
        raise ValueError(f"machine is {machine!r}, but must be a longgrain.spmm.Machine")
    return tuple(map(float, astuple(machine)))


@functools.cache
def _attribute_key(kind: Any) -> int:
    return int(kind.Create_keyval())


def remembered_constants(world: World, threads: int | None, dense: bool) -> tuple[float, ...]:
    """Measured once, and kept for as long as the caller's communicator lives."""
    from mpi4py import MPI

    key = _attribute_key(MPI.Comm)
    if (known := world.comm.Get_attr(key)) is None:
        world.comm.Set_attr(key, known := {})
    if not all(world.all_gather((threads, dense) in known)):
        known[threads, dense] = tuple(_core.spmm_measure(world.core, threads))
    measured: tuple[float, ...] = known[threads, dense]
    return measured
