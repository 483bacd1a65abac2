"""The container of a model: a ZIP file, uncompressed, of one JSON document and `.npy` arrays.

Nothing that is read takes more memory than a small multiple of the file's own size.
"""

import json
import math
import os
import tokenize
import zipfile
from collections.abc import Sequence
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from longgrain import _core

PLAIN_KINDS = "biufUSmM"  # The dtypes that hold no pointers.

# What the readers of ZIP, JSON and .npy, and code that trusts their results, raise on bad bytes.
DAMAGE = (
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
    tokenize.TokenError,
    zipfile.BadZipFile,
)

_DOCUMENT = "model.json"
_ZIP_HEADER_BYTES = 30  # What comes before the first member's name.
_PARSED_BYTES = 32  # The most that Python's objects take for a byte of JSON.
_WAY_OUT = "load it on a machine with more memory"


def write_archive(file: BinaryIO, document: object, arrays: Sequence[NDArray[Any]]) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_DOCUMENT), json.dumps(document, allow_nan=False))
        for number, array in enumerate(arrays):
            with archive.open(zipfile.ZipInfo(f"{number}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, version=(1, 0), allow_pickle=False)


def starts_as_archive(file: BinaryIO) -> bool:
    """Whether the first bytes are those of a model, whole or not."""
    start = file.read(_ZIP_HEADER_BYTES + len(_DOCUMENT))
    return start.startswith(b"PK") and start.endswith(_DOCUMENT.encode())


class Archive:
    """Reads an open file. Each array can be taken once."""

    def __init__(self, file: BinaryIO) -> None:
        size = file.seek(0, os.SEEK_END)
        self._zip = zipfile.ZipFile(file)
        members = self._zip.infolist()
        if any(member.compress_type != zipfile.ZIP_STORED for member in members):
            raise ValueError("a part of it is compressed")
        if sum(member.file_size for member in members) > size:
            raise ValueError("its parts claim more bytes than it has")
        self._members = {member.filename: member for member in members}

    def document(self) -> Any:
        member = self._members[_DOCUMENT]
        _core.require_memory(member.file_size * _PARSED_BYTES, "the model's text", _WAY_OUT)
        return json.loads(self._zip.read(member))

    def take(self, number: int) -> NDArray[Any]:
        member = self._members.pop(f"{number}.npy")
        with self._zip.open(member) as stream:
            if np.lib.format.read_magic(stream) != (1, 0):
                raise ValueError(f"{member.filename} has an unknown header")
            shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
            if dtype.kind not in PLAIN_KINDS or dtype.itemsize == 0:
                raise ValueError(f"{member.filename} holds neither numbers nor text")
            if math.prod(shape) * dtype.itemsize != member.file_size - stream.tell():
                raise ValueError(f"{member.filename} is not of the size that it claims")
            _core.require_memory(member.file_size, "an array of the model", _WAY_OUT)
            stream.seek(0)
            array: NDArray[Any] = np.lib.format.read_array(stream, allow_pickle=False)
        return array.astype(dtype.newbyteorder("="), copy=False)
