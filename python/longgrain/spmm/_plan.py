"""Repeated products with one A."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any, TypeAlias, TypeVar

import numpy as np

from longgrain import _core
from longgrain._checks import real_or_none, whole, whole_or_none
from longgrain._comm import TIMEOUT, World, alone, digest, require_alike
from longgrain.machine import Profile
from longgrain.spmm import _factors as factors
from longgrain.spmm._factors import Dense
from longgrain.spmm._model import Machine, constants, constants_of_job, remembered_constants
from longgrain.spmm._report import Phase, Report

T = TypeVar("T")
Block: TypeAlias = tuple[slice, slice]
Shape: TypeAlias = tuple[int, ...]


@dataclass(frozen=True)
class _Options:
    algorithm: str
    replication: int | None
    sharded: bool
    products: int
    memory_limit: float | None
    machine: tuple[float, ...] | None


def checked_choice(algorithm: object, replication: object, ranks: int) -> tuple[str, int | None]:
    if not isinstance(algorithm, str):
        raise ValueError(f"algorithm is {algorithm!r}, but must be a name such as 'auto'")
    copies = None if replication is None else whole(replication, "replication", 1)
    _core.spmm_leaves_a_choice(algorithm, copies, ranks)
    return algorithm.lower(), copies


def _checked_columns(columns: object) -> int:
    return whole(columns, "columns", 0, 2**40)


class Plan:
    """Places A on the ranks once, for any number of products. Later changes to A do not reach it.

    The options are those of `multiply`, and with `comm` every call is collective. Where the model
    has a choice to make, it waits for the first B, and expects so many `products` like that one.

    Attributes:
        report: This rank's account of the latest product, or None.
        setup: The same for placing A, or None until that has happened.
    """

    def __init__(
        self,
        A: Any,
        *,
        comm: Any = None,
        algorithm: str = "auto",
        replication: int | None = None,
        sharded: bool = False,
        threads: int | None = None,
        memory_limit: float | None = None,
        machine: Machine | Profile | None = None,
        timeout: float = TIMEOUT,
        products: int = 100,
    ) -> None:
        self._world = None if comm is None else World(comm, timeout)
        self._ranks = 1 if self._world is None else self._world.size
        self._locks: dict[int, threading.Lock] = {}  # By process: a fork may copy a held one.
        self._placed: _core.SpmmPlan32 | _core.SpmmPlan64 | None = None
        self._in_blocks = False
        self._last_call: dict[object, Shape] = {}  # With the shape of its product.
        self.report: Report | None = None
        self.setup: Report | None = None

        def checked() -> tuple[Any, _Options, int | None]:
            options = _Options(
                *checked_choice(algorithm, replication, self._ranks),
                bool(sharded),
                whole(products, "products", 1),
                real_or_none(memory_limit, "memory_limit"),
                None if machine is None else constants(machine),
            )
            return factors.left_factor(A), options, whole_or_none(threads, "threads")

        with self._guard():
            self._a, self._options, self._threads = self._together(checked)
            self._shape: tuple[int, int] = self._a.shape
            self._dense = isinstance(self._a, np.ndarray)
            self._dtype = self._a.dtype
            if self._world is not None:
                self._world.require_same(**vars(self._options), A=None if sharded else self._a)
                self._dtype = np.result_type(*set(self._world.all_gather(self._dtype)))
                if machine is not None:
                    laid = constants_of_job(self._world, machine)
                    self._options = replace(self._options, machine=laid)
            self._start()

    @property
    def algorithm(self) -> str:
        """The algorithm in use, or the one asked for until A is placed."""
        return self._options.algorithm if self.setup is None else self.setup.algorithm

    @property
    def replication(self) -> int | None:
        """The number of copies in use, or the one asked for until A is placed."""
        return self._options.replication if self.setup is None else self.setup.replication

    def multiply(self, B: Any) -> Dense:
        """A @ B. If sharded, from any consecutive rows of B to the rows that this rank has of A."""
        with self._guard(), factors.blas_if(self._dense):
            return self._product(B, lambda: None)

    def blocks(self, columns: int) -> tuple[Block, Block]:
        """Where this rank's blocks lie in B and in C, if those have so many columns.

        Each is a pair of slices, and may be empty. The ranks' blocks cover each matrix once.
        """
        with self._guard(), factors.blas_if(self._dense):
            return self._blocks(self._together(lambda: _checked_columns(columns)))

    def multiply_block(self, block: Any, columns: int) -> Dense:
        """From this rank's block of B to its block of C, which moves the least. See `blocks`."""
        with self._guard(), factors.blas_if(self._dense):
            return self._product(block, lambda: _checked_columns(columns))

    def _start(self) -> None:
        """Places A if that needs no B. A copy is kept while it may have to be placed (again)."""
        options = self._options
        waits = _core.spmm_leaves_a_choice(options.algorithm, options.replication, self._ranks)
        if not waits and options.memory_limit is None:
            self._place(1)
        if self._a is not None:
            self._a = self._together(self._copy_of_a)

    def _copy_of_a(self) -> Any:
        size = self._a.nbytes if self._dense else self._a.data.nbytes + self._a.indices.nbytes
        _core.require_memory(size, "the plan's copy of A", "spmm.multiply makes none")
        return self._a.copy()

    def _product(self, B: Any, block_of: Callable[[], int | None]) -> Dense:
        """`block_of` checks and gives the columns of the whole of B, if `B` is a block of it."""

        def begin() -> tuple[Dense, int | None, tuple[Dense, Dense] | None]:
            b, columns = factors.right_factor(B), block_of()
            shape = self._last_call.get((b.shape, b.dtype, columns))
            return b, columns, None if shape is None else self._arrays(b, shape)

        if self._world is None:
            b, columns, arrays = begin()
            dtypes = {b.dtype.str}
        else:
            (b, columns, arrays), told = self._world.together_telling(
                begin, lambda own: (self._describe(*own[:2]), own[0].dtype.str, own[2] is not None)
            )
            descriptions, names, ready = zip(*told, strict=True)
            require_alike(list(descriptions))
            dtypes, arrays = set(names), arrays if all(ready) else None
        if arrays is None:  # Where all ranks repeat their last call, this round is saved.
            self._last_call = {}
            shape = self._place_for(b, columns, map(np.dtype, sorted(dtypes)))
            arrays = self._together(lambda: self._arrays(b, shape))
            self._last_call = {(b.shape, b.dtype, columns): shape}
        assert self._placed is not None
        self.report = self._report(self._placed.run(*arrays, columns))
        return arrays[1]

    def _place_for(self, b: Dense, columns: int | None, dtypes: Iterable[np.dtype[Any]]) -> Shape:
        """Returns the shape of this rank's product."""
        if columns is not None:
            return tuple(side.stop - side.start for side in self._blocks(columns, *dtypes)[1])
        if not self._options.sharded:
            factors.check_depth(self._shape, b)
        self._place(b.shape[1] if b.ndim == 2 else 1, *dtypes)
        return (self._shape[0], *b.shape[1:])

    def _describe(self, b: Dense, columns: int | None) -> dict[str, str]:
        if columns is not None:
            return {"columns": str(columns)}
        whole = self._ranks > 1 and not self._options.sharded
        return {"B": digest(b)} if whole else {"B.shape[1:]": str(b.shape[1:])}

    def _blocks(self, columns: int, *dtypes: np.dtype[Any]) -> tuple[Block, Block]:
        self._in_blocks = True
        b, c = self._place(columns, *dtypes).blocks(columns)
        return (slice(*b[:2]), slice(*b[2:])), (slice(*c[:2]), slice(*c[2:]))

    def _place(self, columns: int, *b_dtypes: np.dtype[Any]) -> _core.SpmmPlan32 | _core.SpmmPlan64:
        """When the product's dtype changes, A is placed again, with the same blocks."""
        if self._placed is not None and not b_dtypes:
            return self._placed
        narrowest = factors.product_dtype(self._dtype, np.dtype(np.float32))
        dtype = factors.product_dtype(self._dtype, *b_dtypes) if b_dtypes else narrowest
        kind = _core.SpmmPlan32 if dtype == np.float32 else _core.SpmmPlan64
        if isinstance(self._placed, kind):
            return self._placed
        world, options = self._world, self._options
        a = self._together(lambda: factors.left_arrays(self._a, dtype))
        machine = options.machine
        has_choice = _core.spmm_leaves_a_choice(self.algorithm, self.replication, self._ranks)
        if world is not None and machine is None and has_choice:
            machine = remembered_constants(world, self._threads, self._dense)
        self._placed = placed = kind(
            alone() if world is None else world.core,
            a,
            self.algorithm,
            self.replication,
            options.sharded,
            self._threads,
            columns,
            options.products,
            options.memory_limit,
            machine,
            self._in_blocks,
        )
        self.setup = self._report(placed.setup())
        if narrowest == np.float64:
            self._a = None
        return placed

    def _arrays(self, b: Dense, shape: Shape) -> tuple[Dense, Dense]:
        """B, and room for C, in the dtype in which A is placed."""
        dtype = np.dtype(np.float32 if isinstance(self._placed, _core.SpmmPlan32) else np.float64)
        return factors.right_array(b, dtype), factors.empty_product(shape, dtype)

    def _report(self, phases: tuple[tuple[float, int, int, int, int], ...]) -> Report:
        assert self._placed is not None
        algorithm, replication, threads = self._placed.choice()
        return Report(algorithm, replication, self._ranks, threads, *(Phase(*p) for p in phases))

    @contextmanager
    def _guard(self) -> Iterator[None]:
        with self._locks.setdefault(os.getpid(), threading.Lock()), self._world or nullcontext():
            yield

    def _together(self, work: Callable[[], T]) -> T:
        return work() if self._world is None else self._world.together(work)
