"""Output files, which are written whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


def check_output(path: Path, suffixes: Collection[str], others: Iterable[Path | None]) -> None:
    """Refuses, before any work is done, a file that could not be written or would destroy input."""
    if path.suffix.lower() not in suffixes:
        raise ValueError(f"{path}: the name must end in one of {', '.join(suffixes)}")
    target = path.resolve()
    if not target.parent.is_dir():
        raise ValueError(f"{path}: its folder does not exist")
    if target.exists() and not target.is_file():
        raise ValueError(f"{path}: this exists, and is not a regular file")
    if not os.access(target if target.exists() else target.parent, os.W_OK):
        raise ValueError(f"{path}: permission denied")
    if any(other is not None and other.resolve() == target for other in others):
        raise ValueError(f"{path}: this is also an input; choose another name")


@contextmanager
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    target = path.resolve()
    partial = target.with_name(f".longgrain-{secrets.token_hex(8)}.partial")
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)
    except OSError as error:
        raise OSError(f"{path}: {error.strerror or error}") from None
    finally:
        partial.unlink(missing_ok=True)


def as_text(name: str) -> str:
    """The name in a form that a spreadsheet will not run as a formula."""
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name
