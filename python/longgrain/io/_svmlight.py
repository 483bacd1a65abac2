"""The svmlight format, which LIBSVM and LIBLINEAR also use."""

import numbers
import os
import warnings
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from longgrain import _core
from longgrain._controls import controls
from longgrain.io._source import PathLike, Source, as_csr_array

ZeroBased: TypeAlias = bool | Literal["auto"]
_MOST_FEATURES = 2**63 - 1


@dataclass(frozen=True)
class SvmlightFile:
    """One file's rows, and how they were read.

    `X` is a float64 csr_array with sorted indices. Its memory does not depend on its width, so a
    huge index only makes `X.shape[1]` huge and the indices int64.
    """

    X: Any
    y: NDArray[np.float64]
    query_id: NDArray[np.int64]  # Empty if the file has none.
    zero_based: bool
    ignored_entries: int  # Those beyond `n_features`,
    ignored_features: int  # and how many different indices they have.


def read_svmlight_files(
    paths: Iterable[PathLike],
    n_features: int | None = None,
    zero_based: ZeroBased = "auto",
    threads: int | None = None,
) -> list[SvmlightFile]:
    """Reads files with one base and width. It counts what it ignores, and does not warn."""
    width, base = _checked_width(n_features), _checked_base(zero_based)
    with ExitStack() as stack, controls(threads, None, None, None, False) as chosen:
        sources = [stack.enter_context(closing(Source(path, "svmlight"))) for path in paths]
        files = _core.read_svmlight(sources, width, base, chosen)
    return [SvmlightFile(as_csr_array(file[0]), *file[1:]) for file in files]


@overload
def read_svmlight(
    path: PathLike,
    n_features: int | None = None,
    zero_based: ZeroBased = "auto",
    *,
    query_id: bool = False,
    threads: int | None = None,
) -> tuple[Any, ...]: ...


@overload
def read_svmlight(
    path: list[Any] | tuple[PathLike, ...],
    n_features: int | None = None,
    zero_based: ZeroBased = "auto",
    *,
    query_id: bool = False,
    threads: int | None = None,
) -> list[tuple[Any, ...]]: ...


def read_svmlight(
    path: PathLike | Sequence[PathLike],
    n_features: int | None = None,
    zero_based: ZeroBased = "auto",
    *,
    query_id: bool = False,
    threads: int | None = None,
) -> tuple[Any, ...] | list[tuple[Any, ...]]:
    """Reads lines such as `-1 3:0.5 11:2`, and returns `(X, y)`: a float64 csr_array and labels.

    Args:
        path: A file, which may be compressed. For a list of files the result is a list of
            `(X, y)`, all with one base and width.
        n_features: The width of `X`; by default, what the largest index needs. Features beyond it
            are left out, with a warning that counts them.
        zero_based: Whether indices count from 0. "auto" says so if any of them is 0.
        query_id: Return `(X, y, qid)`, with each row's `qid:`, or 0 where it has none.
        threads: By default, all cores.

    Raises:
        ValueError: The file breaks the format. The message gives the line and the cause.
    """
    paths: list[Any] = list(path) if isinstance(path, list | tuple) else [path]
    results: list[tuple[Any, ...]] = []
    files = read_svmlight_files(paths, n_features, zero_based, threads)
    for name, file in zip(paths, files, strict=True):
        if file.ignored_entries:
            warnings.warn(
                f"{os.fsdecode(name)}: ignored {file.ignored_features:,} of its features "
                f"({file.ignored_entries:,} of its entries), which lie beyond "
                f"n_features={n_features}",
                stacklevel=2,
            )
        queries = file.query_id if file.query_id.size else np.zeros(len(file.y), np.int64)
        results.append((file.X, file.y, queries) if query_id else (file.X, file.y))
    return results if isinstance(path, list | tuple) else results[0]


def _checked_width(n_features: object) -> int | None:
    if n_features is None:
        return None
    if isinstance(n_features, numbers.Integral) and 0 <= int(n_features) <= _MOST_FEATURES:
        return int(n_features)
    raise ValueError(
        f"n_features is {n_features!r}, but must be a whole number from 0 to 2**63 - 1, or None"
    )


def _checked_base(zero_based: object) -> bool | None:
    if isinstance(zero_based, bool | np.bool_):
        return bool(zero_based)
    if isinstance(zero_based, str) and zero_based == "auto":
        return None
    raise ValueError(f"zero_based is {zero_based!r}, but must be True, False or 'auto'")
