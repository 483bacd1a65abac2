"""From a file's bytes to its lines of text."""

import codecs
import importlib
import io
import re
import unicodedata
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from longgrain import _core

MAX_BYTES = 2**32
_LINE_BYTES = 64  # A str object and its place in a list, beside its characters.
_USE_LESS = "use part of the file"
_LOOSE_ACCENT = re.compile("[\u0300-\u036f\u1160-\u11ff\u3099\u309a]")  # Hangul and kana too.
# By the module that unpacks each. Some builds of Python lack one, so they are imported on need.
_PACKINGS = {"gzip": rb"\x1f\x8b", "bz2": rb"BZh[1-9](1AY&SY|\x17rE8P)", "lzma": rb"\xfd7zXZ\x00"}
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),  # It begins with UTF-16's mark, so it comes first.
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
OTHER_FORMATS = {
    b"PK\x03\x04": "a zip archive or an Excel workbook",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"\x93NUMPY": "a NumPy array",
    b"%PDF": "a PDF",
    b"PAR1": "a Parquet file",
    b"\x89HDF": "an HDF5 file",
    b"MATLAB 5": "a MATLAB file",
    b"%%MatrixMarket": "a Matrix Market file",
}


def read_lines(path: Path, encoding: str | None, way_out: str = _USE_LESS) -> list[str]:
    text = read_text(path, encoding, way_out)
    _core.require_memory(len(text) + _LINE_BYTES * text.count("\n"), f"reading {path}", way_out)
    return text.split("\n")


def read_text(path: Path, encoding: str | None, way_out: str = _USE_LESS) -> str:
    """Its lines end in LF. `way_out` is the advice for a file that is too large."""
    data = _read_bytes(path, way_out)
    for magic, kind in OTHER_FORMATS.items():
        if data.startswith(magic):
            advice = "as CSV, or unpacked as .npy" if magic == b"\x93NUMPY" else "as CSV"
            raise ValueError(f"{path}: this is {kind}, not a text table; save it {advice}")
    text = _decode(path, data, encoding).removeprefix("\ufeff").rstrip("\x00\x1a")
    if len(re.findall(r"[\x00-\x08\x0e-\x19]", text[:4096])) > 8:
        raise ValueError(f"{path}: this is binary data, not a text table")
    text = _in_one_spelling(text.replace("\x00", "\ufffd"))
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def spellings(name: str) -> list[str]:
    """The name, and then the same with its accents composed, and apart as macOS writes them."""
    return [name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)]


def _in_one_spelling(text: str) -> str:
    """A file that writes accents in both ways would have two names that look like one."""
    if text.isascii() or not _LOOSE_ACCENT.search(text) or unicodedata.is_normalized("NFD", text):
        return text
    return unicodedata.normalize("NFC", text)


@contextmanager
def open_unpacked(path: Path) -> Iterator[tuple[io.BufferedIOBase, int]]:
    """The file's bytes, decompressed if need be, and their number, or 0 if that is not known."""
    with path.open("rb") as file:
        head = file.peek(10)
        packing = next((name for name, mark in _PACKINGS.items() if re.match(mark, head)), None)
        if packing is None:
            yield file, path.stat().st_size
            return
        module = importlib.import_module(packing)
        try:
            with module.open(file) as stream:
                yield stream, 0
        except (OSError, EOFError, zlib.error, getattr(module, "LZMAError", EOFError)) as error:
            if getattr(error, "errno", None) is not None:  # The disk's fault, not the data's.
                raise
            raise ValueError(
                f"{path}: the {packing} data is damaged or cut short ({error})"
            ) from None


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """As a stream, for a format whose own words are ASCII."""
    with open_unpacked(path) as (stream, _):
        peekable: Any = stream
        encoding = unicode_encoding(peekable.peek(4096)) or "utf-8-sig"
        with io.TextIOWrapper(peekable, encoding, errors="replace") as text:
            yield text


def _read_bytes(path: Path, way_out: str) -> bytes:
    blocks: list[bytes] = []
    with open_unpacked(path) as (stream, size):
        _require_room(path, size, way_out)
        while block := stream.read(max(size, 2**26)):  # A plain file is one block, never copied.
            blocks.append(block)
            _require_room(path, sum(map(len, blocks)), way_out)
    return b"".join(blocks)


def _require_room(path: Path, size: int, way_out: str) -> None:
    if size > MAX_BYTES:
        raise ValueError(f"{path}: a text table may hold at most 4 GiB; {way_out}")
    _core.require_memory(4.0 * size, f"reading {path}", way_out)


def _decode(path: Path, data: bytes, encoding: str | None) -> str:
    encoding = encoding or unicode_encoding(data)
    try:
        return data.decode(encoding or "utf-8")
    except LookupError:
        raise ValueError(f"encoding is {encoding!r}, which Python does not know") from None
    except UnicodeDecodeError as error:
        if encoding is not None:
            line = data.count(b"\n", 0, error.start) + 1
            raise ValueError(f"{path}, line {line}: this is not {encoding} text") from None
    try:
        return data.decode("cp1252")  # Latin-1 as Windows extends it.
    except UnicodeDecodeError:
        return data.decode("latin-1")


def unicode_encoding(data: bytes) -> str | None:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return encoding
    # With no mark, UTF-16 shows as a zero beside each ASCII character.
    head = data[:4096]
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 4 > 4 * min(even, odd):
        return "utf-16-be" if even > odd else "utf-16-le"
    return None
