"""Tensors and plain values as bytes, which can be read without running code."""

import contextlib
import io
import os
import pickle
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch

_ONLY_PLAIN = (
    "extra, and the state of the model and optimizer, must hold only tensors, numbers, "
    "strings, lists, tuples and dicts, since loading other objects would run their code. "
    "Convert NumPy's numbers and arrays with float() or torch.as_tensor()"
)


def encode(content: Any) -> bytes:
    """Raises ValueError for what `decode` would refuse."""
    file = io.BytesIO()
    with _only_plain():
        torch.save(_without_numpy_numbers(content), file)
        file.seek(0)
        torch.load(file, map_location="cpu", weights_only=True)
    return file.getvalue()


def write(content: Any, path: Path) -> None:
    """As `encode`, but to the disk, with no copy in memory."""
    with _only_plain():
        with path.open("wb") as file:
            torch.save(_without_numpy_numbers(content), file)
            file.flush()
            os.fsync(file.fileno())
        torch.load(path, map_location="cpu", weights_only=True, mmap=True)


def decode(data: bytes, source: str) -> Any:
    try:
        return torch.load(io.BytesIO(data), map_location="cpu", weights_only=True)
    except Exception as error:  # Its kind depends on where the bytes go wrong.
        raise ValueError(f"{source} does not hold only tensors and plain values") from error


def is_plain(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(is_plain, value))
    if isinstance(value, dict):
        return is_plain([*value.items()])
    return isinstance(value, int | float | str | torch.Tensor | np.number | None)


@contextlib.contextmanager
def _only_plain() -> Iterator[None]:
    try:
        yield
    except (pickle.PickleError, AttributeError, TypeError) as error:
        raise ValueError(_ONLY_PLAIN) from error


def _without_numpy_numbers(value: Any) -> Any:
    """A schedule that calls np.cos leaves one in every parameter group."""
    if isinstance(value, np.generic):
        return value.item()
    if type(value) is dict:
        return {key: _without_numpy_numbers(entry) for key, entry in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_without_numpy_numbers, value))
    return value
