"""Lends SciPy's BLAS to the C++ library."""

import functools
import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from longgrain import _core


def _integer_bytes(routine: object) -> int | None:
    """Read from the C signature, which is the capsule's name. None if it is not a known one."""
    found = re.search(r'"void \(char \*, char \*, ([\w ]+?) \*', repr(routine))
    return {"int": 4, "int64_t": 8, "npy_int64": 8}.get(found[1]) if found else None


@functools.cache
def _lend() -> Any:
    """Returns what controls the threads of the BLAS. With no loan, C++ takes no products."""
    from scipy.linalg import cython_blas
    from threadpoolctl import ThreadpoolController

    sgemm, dgemm = (cython_blas.__pyx_capi__[name] for name in ("sgemm", "dgemm"))
    if (size := _integer_bytes(sgemm)) is not None:
        _core.lend_blas(sgemm, dgemm, wide_integers=size == 8)
    return ThreadpoolController().select(user_api="blas")


class _OneThread:
    """Holds BLAS to one thread for as long as any solve is calling it from threads of its own."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._holders: set[object] = set()
        self._limit: Any = None
        os.register_at_fork(
            before=self._lock.acquire,
            after_in_parent=self._lock.release,
            after_in_child=self._forget_holders,
        )

    def hold(self, holder: object, controller: Any) -> None:
        with self._lock:
            self._holders.add(holder)
            if self._limit is None:
                self._limit = controller.limit(limits=1)

    def release(self, holder: object) -> None:
        with self._lock:
            self._holders.discard(holder)
            if not self._holders and self._limit is not None:
                self._limit.restore_original_limits()
                self._limit = None

    def _forget_holders(self) -> None:
        """The threads that were solving do not exist in a forked child."""
        self._holders.clear()
        self._lock.release()
        self.release(None)


_one_thread = _OneThread()


@contextmanager
def blas_for(dimensions: int, metric: str = "sqeuclidean") -> Iterator[None]:
    """Surrounds any call to C++ that may take distances between points of so many coordinates."""
    holder = object()
    try:
        if dimensions >= _core.FEWEST_BLAS_DIMENSIONS and metric not in ("cityblock", "chebyshev"):
            _one_thread.hold(holder, _lend())
        yield
    finally:
        _one_thread.release(holder)
