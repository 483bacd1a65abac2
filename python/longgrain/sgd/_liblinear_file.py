"""LIBLINEAR's model file: a few named lines, then `w` and a row of weights for each feature."""

import math
from array import array
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from longgrain import _core
from longgrain._arrays import Floats
from longgrain._atomic_file import atomic_file
from longgrain.io._text import open_text

# Each solver type's loss, and the share of L1 in its penalty.
SOLVERS = {
    "L2R_LR": ("logistic", 0.0),
    "L2R_LR_DUAL": ("logistic", 0.0),
    "L1R_LR": ("logistic", 1.0),
    "L2R_L2LOSS_SVC": ("squared_hinge", 0.0),
    "L2R_L2LOSS_SVC_DUAL": ("squared_hinge", 0.0),
    "L1R_L2LOSS_SVC": ("squared_hinge", 1.0),
    "L2R_L1LOSS_SVC_DUAL": ("hinge", 0.0),
    "MCSVM_CS": ("hinge", 0.0),
    "L2R_L2LOSS_SVR": ("squared", 0.0),
    "L2R_L2LOSS_SVR_DUAL": ("squared", 0.0),
    "L2R_L1LOSS_SVR_DUAL": ("squared", 0.0),
}
_KEYS = ("solver_type", "nr_class", "label", "nr_feature", "bias", "rho")
_BLOCK = 2**16  # Numbers or characters at a time.
_LONGEST_LINE = 2**24


@dataclass(frozen=True)
class LiblinearModel:
    solver: str
    labels: NDArray[np.int64] | None  # In the file's order. A regression has none.
    coef: Floats  # A row for each label. Two labels share one, which favours the first.
    intercept: Floats


def write_liblinear(path: Path, model: LiblinearModel) -> None:
    outputs, features = model.coef.shape
    has_bias = bool(model.intercept.any())
    header = [
        f"solver_type {model.solver}",
        f"nr_class {max(outputs, 2)}",
        *([] if model.labels is None else [f"label {' '.join(map(str, model.labels))}"]),
        f"nr_feature {features}",
        f"bias {1 if has_bias else -1}",
        "w\n",
    ]
    rows = max(1, _BLOCK // outputs)
    blocks = [model.coef.T[first : first + rows] for first in range(0, features, rows)]
    with atomic_file(path) as file:
        file.write("\n".join(header).encode())
        for block in [*blocks, *[model.intercept[None]] * has_bias]:
            lines = ("%.17g " * outputs + "\n") * len(block)
            file.write((lines % tuple(block.ravel().tolist())).encode())


def read_liblinear(path: Path) -> LiblinearModel:
    with open_text(path) as file:
        header = _Header(path, file)
        (solver,) = header.take("solver_type", str, SOLVERS.__contains__, "a known kind of model")
        (classes,) = header.take("nr_class", int, lambda count: count >= 2, "at least 2")
        (features,) = header.take("nr_feature", int, lambda count: count >= 1, "at least 1")
        (bias,) = header.take("bias", float, math.isfinite, "a number")
        labels = None if SOLVERS[solver][0] == "squared" else header.labels(classes)
        outputs = 1 if labels is None or classes == 2 else classes
        width = classes if solver == "MCSVM_CS" else outputs
        weights = _read_weights(path, file, header.lines + 1, (features + (bias >= 0)) * width)
    # LIBLINEAR looks only at the first of the two columns that MCSVM_CS has for two classes.
    rows = weights.reshape(-1, width)[:, :outputs]
    intercept = bias * rows[features] if bias >= 0 else np.zeros(outputs)
    return LiblinearModel(solver, labels, rows[:features].T, intercept)


class _Header:
    def __init__(self, path: Path, file: TextIO) -> None:
        self._path, self.lines = path, 0
        self._fields: dict[str, tuple[int, list[str]]] = {}
        while line := file.readline(_LONGEST_LINE):
            self.lines += 1
            key, *words = line.split() or [""]
            if key == "w" and not words:
                return
            if key and (key not in _KEYS or key in self._fields):
                raise ValueError(
                    f"{path}, line {self.lines}: {key!r:.40} does not belong in a LIBLINEAR model"
                )
            self._fields[key] = (self.lines, words)
        raise ValueError(f"{path}: there is no line 'w', so this is not a whole LIBLINEAR model")

    def take(
        self, key: str, kind: type, holds: Callable[[Any], bool], rule: str, count: int = 1
    ) -> list[Any]:
        if key not in self._fields:
            raise ValueError(f"{self._path}: there is no line {key!r}")
        line, words = self._fields[key]
        try:
            values = list(map(kind, words))
        except ValueError:
            values = []
        if len(values) == len(set(values)) == count and all(map(holds, values)):
            return values
        found = " ".join(words)
        raise ValueError(f"{self._path}, line {line}: {key} is {found!r:.60}, but must be {rule}")

    def labels(self, count: int) -> NDArray[np.int64]:
        rule = f"{count} different 32-bit whole numbers"
        return np.array(self.take("label", int, lambda k: -(2**31) <= k < 2**31, rule, count))


def _read_weights(path: Path, file: TextIO, line: int, count: int) -> Floats:
    """Memory grows with what the file holds, and not with what its header claims."""
    weights = array("d")
    while len(weights) <= count and (text := file.read(_BLOCK) + file.readline(_LONGEST_LINE)):
        _core.require_memory(8.0 * len(weights), f"reading {path}", "use a smaller model")
        if (numbers := _finite_numbers(text)) is None:
            at, word = next(
                (at, word)
                for at, row in enumerate(text.split("\n"), line)
                for word in row.split()
                if _finite_numbers(word) is None
            )
            raise ValueError(f"{path}, line {at}: {word!r:.40} is not a finite number")
        weights.extend(numbers)
        line += text.count("\n")
    if len(weights) != count:
        found = "more" if len(weights) > count else f"{len(weights):,}"
        raise ValueError(f"{path}: the header calls for {count:,} weights, but there are {found}")
    return np.frombuffer(weights)


def _finite_numbers(text: str) -> list[float] | None:
    try:
        numbers = list(map(float, text.split()))
    except ValueError:
        return None
    return numbers if all(map(math.isfinite, numbers)) else None
