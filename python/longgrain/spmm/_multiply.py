"""One product."""

import threading
import time
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np

from longgrain import _core
from longgrain._checks import whole_or_none
from longgrain._comm import TIMEOUT
from longgrain.machine import Profile
from longgrain.spmm import _factors as factors
from longgrain.spmm._factors import Dense
from longgrain.spmm._model import Machine
from longgrain.spmm._plan import Plan, checked_choice
from longgrain.spmm._report import Phase, Report, add_phases


class _PlanForOneProduct(Plan):
    def _start(self) -> None:
        """A cannot change before B comes, so it needs no copy."""


if TYPE_CHECKING:  # typing would keep them past the exit, and nanobind report our types as leaks.

    @overload
    def multiply(
        A: Any, B: Any, *, report: Literal[True], **options: Any
    ) -> tuple[Dense, Report]: ...
    @overload
    def multiply(A: Any, B: Any, **options: Any) -> Dense: ...


def multiply(  # type: ignore[misc]
    A: Any,
    B: Any,
    *,
    comm: Any = None,
    algorithm: str = "auto",
    replication: int | None = None,
    sharded: bool = False,
    threads: int | None = None,
    memory_limit: float | None = None,
    machine: Machine | Profile | None = None,
    timeout: float = TIMEOUT,
    report: bool = False,
) -> Dense | tuple[Dense, Report]:
    """A @ B as a NumPy array, in float32 if that holds both factors and otherwise in float64.

    Args:
        A: Sparse, or dense.
        B: A dense matrix or vector.
        comm: An mpi4py communicator, which makes the call collective. Every rank passes the whole
            of A and B, and gets the whole product.
        algorithm: "auto", "ring", "summa", "cola", "colabc", "innerabc" or "stationary".
        replication: The number of copies, c. By default the cost model chooses it.
        sharded: Each rank passes its own consecutive rows of A and of B, and gets the rows of the
            product that it has of A.
        threads: For each rank. By default, the ranks of a node share its cores.
        memory_limit: The bytes that each rank may use beside the arrays that it passes and gets.
        machine: The model's constants, or a profile. By default they come from LONGGRAIN_PROFILE,
            and without that are measured, once for each communicator.
        timeout: The seconds that a rank may wait for another.
        report: Whether to return this rank's `Report` too.

    Raises:
        ValueError: The input is bad on any rank, or differs between ranks where it must not.
        MemoryError: The product cannot fit.
    """
    if comm is None and memory_limit is None:
        name, _ = checked_choice(algorithm, replication, 1)
        began = time.perf_counter()
        product, used = _multiply_here(A, B, threads)
        if not report:
            return product
        name = "stationary" if name == "auto" else name
        idle, compute = Phase(), Phase(time.perf_counter() - began)
        return product, Report(name, 1, 1, used, idle, idle, compute, idle, idle)

    plan = _PlanForOneProduct(
        A,
        comm=comm,
        algorithm=algorithm,
        replication=replication,
        sharded=sharded,
        threads=threads,
        memory_limit=memory_limit,
        machine=machine,
        timeout=timeout,
        products=1,
    )
    product = plan.multiply(B)
    assert plan.report is not None
    assert plan.setup is not None
    placing = add_phases([plan.setup.replicate, plan.report.replicate])
    return (product, replace(plan.report, replicate=placing)) if report else product


def _multiply_here(a: Any, b: Any, threads: int | None) -> tuple[Dense, int]:
    if (left := factors.as_they_are(a, b)) is None:
        a, b = factors.left_factor(a), factors.right_factor(b)
    factors.check_depth(a.shape, b)
    dtype = b.dtype if left else factors.product_dtype(a.dtype, b.dtype)
    product = factors.empty_product((a.shape[0], *b.shape[1:]), dtype)
    arrays = left or factors.left_arrays(a, dtype), factors.right_array(b, dtype), product
    run = _core.spmm_multiply32 if dtype.itemsize == 4 else _core.spmm_multiply64
    # Without `controls`, whose few microseconds would show in a small product.
    threads = whole_or_none(threads, "threads")
    on_main_thread = threading.current_thread() is threading.main_thread()
    chosen = _core.make_controls(threads, None, None, None, None, on_main_thread)
    if not isinstance(a, np.ndarray):
        return product, run(*arrays, chosen)
    with factors.blas_if(dense=True):
        return product, run(*arrays, chosen)
