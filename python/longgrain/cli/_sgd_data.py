"""Samples for a linear model, from an svmlight file or a table."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from longgrain.cli._report import counted
from longgrain.cli._sgd_table import read_labelled_table
from longgrain.cli._tables import Reader, is_npy, listed
from longgrain.io._numbers import is_number
from longgrain.io._svmlight import read_svmlight_files
from longgrain.io._text import open_text

_FEATURES = re.compile(r"\S*(\s+[\w-]+:[^\s:;]*)+(\s.*)?")
_SNIFFED_CHARACTERS = 2**16
_EXACT_WHOLE_NUMBERS = 2**53
_FEW_CLASSES = 30


@dataclass(frozen=True)
class Samples:
    X: Any
    y: NDArray[Any] | None
    # The attributes by which a model that is fitted to these will read later files in the same way.
    origin: dict[str, Any] = field(default_factory=dict)
    ignored_features: int = 0

    def rows(self, chosen: NDArray[np.intp]) -> "Samples":
        return replace(self, X=self.X[chosen], y=None if self.y is None else self.y[chosen])


@dataclass(frozen=True)
class SampleReader:
    tables: Reader
    classifying: bool
    is_table: bool | None
    label_column: str | None
    zero_based: bool | None
    threads: int | None
    columns: list[str] | None = None

    def training(self, path: Path, may_be_numbers: bool) -> Samples:
        """`may_be_numbers` says that nobody has confirmed that the labels are classes."""
        samples = self._read(path, None, {})
        assert samples.y is not None
        if self.classifying:
            self._note_classes(path, samples.y, may_be_numbers)
        return samples

    def like(self, path: Path, width: int, origin: dict[str, Any]) -> Samples:
        """With the features of a model, whose `origin` may hold more than `Samples` gives."""
        return self._read(path, width, origin)

    def _read(self, path: Path, width: int | None, origin: dict[str, Any]) -> Samples:
        is_table = self.is_table
        if is_table is None:
            is_table = not _looks_like_svmlight(path, expected="zero_based_" in origin)
        if is_table:
            wanted = (self.label_column, self.columns, self.classifying)
            return Samples(*read_labelled_table(self.tables, path, *wanted, width, origin))
        if width is None and (self.label_column is not None or self.columns is not None):
            raise ValueError(f"{path}: --label-column and --columns are for tables, not svmlight")
        return self._svmlight(path, width, origin.get("zero_based_"))

    def _svmlight(self, path: Path, width: int | None, model_base: Any) -> Samples:
        base: Any = next((b for b in (self.zero_based, model_base) if b is not None), "auto")
        (file,) = read_svmlight_files([path], width, base, self.threads)
        rows, features = file.X.shape
        if rows == 0 or features == 0:
            raise ValueError(f"{path}: there are no {'features' if rows else 'samples'}")
        note = f"{path}: {counted(rows, 'sample')} of {features:,} features, counted from "
        note += f"{int(not file.zero_based)}, with {file.X.nnz:,} entries"
        if file.ignored_entries:
            note += f"; unseen features ignored: {file.ignored_features:,}"
        if base == "auto" and width is not None and not file.zero_based:
            note += "; the model records no base (if it is 0: --zero-based)"
        self.tables.notes.append(note)
        y: NDArray[Any] = file.y
        if self.classifying and ((y == y.round()) & (np.abs(y) < _EXACT_WHOLE_NUMBERS)).all():
            y = y.astype(np.int64)
        return Samples(file.X, y, {"zero_based_": file.zero_based}, file.ignored_features)

    def _note_classes(self, path: Path, y: NDArray[Any], may_be_numbers: bool) -> None:
        sizes = Counter(y.tolist())
        words = list(sizes) if y.dtype.kind == "O" else []
        if y.dtype.kind == "f" or (all(map(is_number, words)) and any(map(_has_mark, words))):
            raise ValueError(
                f"{path}: the labels are not all whole, so they are not classes; fit numbers with "
                "--loss squared"
            )
        if may_be_numbers and len(sizes) > max(_FEW_CLASSES, len(y) ** 0.5):
            raise ValueError(
                f"{path}: the labels take {len(sizes):,} values; say whether they are numbers or "
                "classes with --loss squared or --loss logistic"
            )
        if len(sizes) < 2:
            raise ValueError(f"{path}: every label is {y[0]}, but there must be two classes")
        shown = [f"{label!s:.20} ({size:,})" for label, size in sizes.most_common()]
        self.tables.notes.append(f"{path}: {len(sizes):,} classes: {listed(shown)}")
        spellings: dict[str, str] = {}
        for word in words:
            if (first := spellings.setdefault(_folded(word), word)) != word:
                self.tables.notes[-1] += f"; {first!r:.30} and {word!r:.30} count as two"
                break


def _folded(label: str) -> str:
    return unicodedata.normalize("NFKC", label).casefold().rstrip(".")


def _has_mark(label: str) -> bool:
    return "." in label or "," in label


def _looks_like_svmlight(path: Path, expected: bool) -> bool:
    """By most of its first lines, so that a fault in one is reported as such."""
    if is_npy(path):
        return False
    if not path.is_file():  # A pipe can be read only once.
        return True
    with open_text(path) as file:
        lines = [line.split("#")[0].strip() for line in file.read(_SNIFFED_CHARACTERS).splitlines()]
    telling = [line for line in lines if line and not is_number(line)]
    if not telling:
        return expected
    return 2 * sum(bool(_FEATURES.fullmatch(line)) for line in telling) >= len(telling)
