"""What a call needs: a build with the hub, and arguments of the right type. C++ checks ranges."""

import os
from typing import Any, TypeAlias

from longgrain import _core

FilePath: TypeAlias = str | os.PathLike[str]
Bytes: TypeAlias = bytes | bytearray | memoryview


def require_hub() -> None:
    if not hasattr(_core, "HubJob"):
        raise RuntimeError(
            "longgrain was built without the parameter hub; build it again with LONGGRAIN_HUB=ON "
            "and the headers of Boost 1.88 or later (pip install libboost-headers)"
        )


def text(value: object, name: str) -> str:
    if not isinstance(value, str) or not value.isprintable():
        raise ValueError(f"{name} is {value!r}, but must be a string of printable characters")
    return value


def byte_view(value: Any, name: str) -> memoryview:
    try:
        view = memoryview(value)
    except TypeError:
        raise ValueError(f"{name} is of type {type(value).__name__}, but must be bytes") from None
    return view if view.c_contiguous else memoryview(view.tobytes())


def file_name(path: object, name: str = "path") -> bytes:
    if not isinstance(path, str | os.PathLike) or b"\0" in os.fsencode(path):
        raise ValueError(f"{name} is {path!r}, but must be the name of a file")
    return os.fsencode(path)


def from_environment(variable: str) -> int | None:
    value = os.environ.get(variable)
    try:
        return int(value) if value else None
    except ValueError:
        raise ValueError(f"{variable} is {value!r}, but must be a whole number") from None
