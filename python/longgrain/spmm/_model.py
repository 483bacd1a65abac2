"""The cost model: seconds = flops x gamma + messages x alpha + bytes x beta."""

import functools
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from longgrain import _core
from longgrain._checks import whole, whole_or_none
from longgrain._comm import World, alone
from longgrain.machine._checks import instance
from longgrain.machine._convert import core_profile
from longgrain.machine._jobs import profile_of_job
from longgrain.machine._profile import Profile
from longgrain.spmm._factors import blas_if, product_dtype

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
        threads = whole_or_none(threads, "threads")
        with blas_if(dense=True):
            if comm is None:
                return cls(*_core.spmm_measure(alone(), threads))
            with World(comm) as world:
                return cls(*_core.spmm_measure(world.core, threads))

    @classmethod
    def from_profile(cls, profile: Profile) -> "Machine":
        """The constants for a profile's own ranks, which may be described and not at hand."""
        return cls(*_core.spmm_machine_from(core_profile(instance(profile, "profile", Profile))))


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
    machine: Machine | Profile,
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
    workload = checked_workload(shape, nonzeros, columns, layout, dtype, products)
    found = _core.spmm_predict(*workload, whole(ranks, "ranks", 1), constants(machine))
    return [Prediction(*fields) for fields in found]


def checked_workload(
    shape: tuple[int, int],
    nonzeros: int | None,
    columns: int,
    layout: str,
    dtype: DTypeLike,
    products: int,
) -> tuple[tuple[int, int, int], int | None, int, int, int]:
    if layout not in _LAYOUTS:
        raise ValueError(f"layout is {layout!r}, but must be 'whole', 'rows' or 'blocks'")
    if np.shape(shape) != (2,):
        raise ValueError(f"shape is {shape!r}, but must be A's rows and columns")
    size = functools.partial(whole, least=0, most=2**62)
    return (
        (size(shape[0], "shape[0]"), size(shape[1], "shape[1]"), size(columns, "columns")),
        None if nonzeros is None else size(nonzeros, "nonzeros"),
        product_dtype(np.dtype(dtype)).itemsize,
        _LAYOUTS.index(layout),
        whole(products, "products", 1),
    )


def constants(machine: object) -> tuple[float, ...]:
    if isinstance(machine, Profile):
        machine = Machine.from_profile(machine)
    if not isinstance(machine, Machine):
        raise ValueError(
            f"machine is {machine!r}, but must be a longgrain.spmm.Machine or a profile"
        )
    return tuple(map(float, astuple(machine)))


def constants_of_job(world: World, machine: Machine | Profile) -> tuple[float, ...]:
    """Collective. A profile's ranks may share their nodes otherwise than the job's do."""
    if all(world.all_gather(isinstance(machine, Profile))):
        return constants(profile_of_job(machine, world.rank, world.all_gather))
    return constants(machine)


@functools.cache
def _attribute_key(kind: Any) -> int:
    return int(kind.Create_keyval())


def remembered_constants(world: World, threads: int | None, dense: bool) -> tuple[float, ...]:
    """From LONGGRAIN_PROFILE or measured, once for as long as the caller's communicator lives."""
    from mpi4py import MPI

    key = _attribute_key(MPI.Comm)
    if (known := world.comm.Get_attr(key)) is None:
        world.comm.Set_attr(key, known := {})
    if not all(world.all_gather((threads, dense) in known)):
        # A profile's rates are those of all of a rank's cores, and a described one may have none.
        profile = profile_of_job(None, world.rank, world.all_gather)
        fits = profile and profile.host.flop_rate and threads in (None, profile.host.cores)
        if all(world.all_gather(bool(fits))):
            known[threads, dense] = constants(profile)
        else:
            known[threads, dense] = tuple(_core.spmm_measure(world.core, threads))
    measured: tuple[float, ...] = known[threads, dense]
    return measured
