"""Lends SciPy's BLAS to the C++ library."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def blas_for(dimensions: int) -> Iterator[None]:
    """Surrounds any call to C++ that may take distances between points of so many coordinates."""
    yield
