"""A file as the C++ readers take it: a stream of plain bytes, with no compression or UTF-16."""

import codecs
import io
import os
from collections.abc import Generator
from pathlib import Path
from typing import Any, TypeAlias

from longgrain.io._text import OTHER_FORMATS, open_unpacked, unicode_encoding

PathLike: TypeAlias = str | os.PathLike[str]
_HEAD_BYTES = 4096
_DECODED_BYTES = 2**20  # At a time.
_BINARY_FORMATS = {
    **{magic: kind for magic, kind in OTHER_FORMATS.items() if not magic.startswith(b"%%")},
    b"\x28\xb5\x2f\xfd": "Zstandard data",
}


class Source:
    """The file is open only from the first `read` to the last, so a list may be of any length."""

    def __init__(self, path: PathLike, format_name: str) -> None:
        if not isinstance(path, str | bytes | os.PathLike):
            raise ValueError(f"path is a {type(path).__name__}, but must be the name of a file")
        self.path = Path(os.fsdecode(path))
        self.name = str(self.path).encode("utf-8", "backslashreplace").decode()
        self.size = 0  # If known, once reading has begun.
        self._format_name = format_name
        self._filler = self._fill()
        next(self._filler)

    def read(self, target: memoryview) -> int:
        """Writes some bytes and returns their number, which is 0 only at the end."""
        with target:  # It is C++'s memory, and a traceback must not keep a way into it.
            try:
                return self._filler.send(target)
            except StopIteration:
                return 0

    def close(self) -> None:
        self._filler.close()

    def _fill(self) -> Generator[int, memoryview, None]:
        target = yield 0
        with open_unpacked(self.path) as (stream, size):
            head = stream.read(_HEAD_BYTES)
            self._refuse_other_formats(head)
            if encoding := unicode_encoding(head):
                decoder = codecs.getincrementaldecoder(encoding)("replace")
                while head:
                    text = io.BytesIO(decoder.decode(head).encode())
                    while count := text.readinto(target):
                        target = yield count
                    head = stream.read(_DECODED_BYTES)
                parts: list[io.BufferedIOBase] = [io.BytesIO(decoder.decode(b"", True).encode())]
            else:
                self.size, parts = size, [io.BytesIO(head), stream]
            for part in parts:
                while count := part.readinto(target):
                    target = yield count

    def _refuse_other_formats(self, head: bytes) -> None:
        if head[257:263] in (b"ustar\x00", b"ustar ") and b"\x00" in head[:257]:
            raise ValueError(f"{self.path}: this is a tar archive; unpack it first")
        for magic, kind in _BINARY_FORMATS.items():
            if head.startswith(magic):
                raise ValueError(f"{self.path}: this is {kind}, not a {self._format_name} file")


def as_csr_array(arrays: tuple[Any, Any, Any, int]) -> Any:
    """Wraps a reader's arrays, whose rows are sorted and repeat no column."""
    from scipy.sparse import csr_array

    row_start, column, value, columns = arrays
    matrix = csr_array((value, column, row_start), shape=(len(row_start) - 1, columns))
    matrix.has_canonical_format = True
    return matrix
