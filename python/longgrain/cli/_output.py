"""Output files, which are written whole or not at all."""

import csv
import io
import os
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from longgrain._atomic_file import atomic_file as atomic_file

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
PLOT_SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")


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


@contextmanager
def table_writer(file: BinaryIO, delimiter: str) -> Iterator[Any]:
    """A `csv.writer` of UTF-8, which leaves the file open."""
    text = io.TextIOWrapper(file, encoding="utf-8", newline="")
    yield csv.writer(text, delimiter=delimiter)
    text.detach()


def write_table(path: Path, headings: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """With tabs if the name ends in .tsv, and otherwise with commas."""
    delimiter = "\t" if path.suffix.lower() == ".tsv" else ","
    with atomic_file(path) as file, table_writer(file, delimiter) as writer:
        writer.writerow(headings)
        writer.writerows(rows)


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
