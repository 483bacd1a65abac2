"""The Matrix Market exchange format."""

from contextlib import closing
from pathlib import Path
from typing import Any

from longgrain import _core
from longgrain._controls import controls
from longgrain.io._source import PathLike, Source, as_csr_array
from longgrain.io._text import open_text


def read_matrix_market(path: PathLike, *, threads: int | None = None) -> Any:
    """Reads a real matrix: a float64 csr_array, or a NumPy array if the file's format is `array`.

    The file may be compressed. A symmetric or skew-symmetric matrix comes back whole, a pattern
    holds ones, and entries that are listed twice are added.

    Raises:
        ValueError: The file breaks the format. The message gives the line and the cause.
    """
    with (
        closing(Source(path, "Matrix Market")) as source,
        controls(threads, None, None, None, False) as chosen,
    ):
        sparse, dense = _core.read_matrix_market(source, chosen)
    if sparse is not None:
        return as_csr_array(sparse)
    assert dense is not None
    values, rows, columns = dense
    return values.reshape(rows, columns)


def is_matrix_market(path: PathLike) -> bool:
    """Whether the name or the first line says so."""
    suffixes = {suffix.lower() for suffix in Path(path).suffixes[-2:]}
    return bool(suffixes & {".mtx", ".mm"}) or has_market_banner(path)


def has_market_banner(path: PathLike) -> bool:
    """False for a pipe, which can be read only once."""
    if not Path(path).is_file():
        return False
    with open_text(Path(path)) as file:
        start = file.read(256).lstrip()
    return start.startswith("%") and start.lstrip("% ").lower().startswith("matrixmarket")
