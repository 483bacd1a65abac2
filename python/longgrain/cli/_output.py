"""Output files, which are written whole or not at all."""

import os
import warnings
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from longgrain._atomic_file import atomic_file as atomic_file

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def check_output(path: Path, suffixes: Collection[str], others: Iterable[Path | None]) -> None:
    """Refuses, before any work is done, a file that could not be written or would destroy input.

    With no `suffixes`, any name will do.
    """
    if suffixes and path.suffix.lower() not in suffixes:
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


def as_text(name: str) -> str:
    """The name in a form that a spreadsheet will not run as a formula."""
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name


def plain_label(name: str) -> str:
    """Matplotlib would read text between dollar signs as a formula."""
    return "".join(filter(str.isprintable, name[:30])).replace("$", r"\$")


def save_figure(figure: "Figure", path: Path) -> None:
    with atomic_file(path) as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # A name in a script that the font lacks.
        figure.savefig(file, format=path.suffix[1:].lower())
