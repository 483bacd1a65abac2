"""The terms that h(X) may have in <C, X> + h(X). X is in the caller's masses."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from longgrain import _core
from longgrain._arrays import Floats, float64_array, real_array
from longgrain.ot._labels import label_codes


class Regulariser:
    """A term h(X) that `reg=` adds to the cost, or a sum of such terms made with `+`."""

    def __add__(self, other: object) -> "Regulariser":
        if not isinstance(other, Regulariser):
            return NotImplemented
        return _Sum((*self._parts(), *other._parts()))

    def _parts(self) -> tuple["Regulariser", ...]:
        return (self,)

    def _term(self) -> "_core._Term":
        raise ValueError(f"reg is a {type(self).__name__}, but a new term must be written in C++")


@dataclass(frozen=True, eq=False, repr=False)
class _Sum(Regulariser):
    parts: tuple[Regulariser, ...]

    def __repr__(self) -> str:
        return " + ".join(map(repr, self.parts))

    def _parts(self) -> tuple[Regulariser, ...]:
        return self.parts


@dataclass(frozen=True)
class Quadratic(Regulariser):
    """The term (w / 2) sum X^2. The plan is unique, and sparse unless w is large."""

    w: float

    def _term(self) -> "_core._Term":
        return "quadratic", _number(self.w, "Quadratic's w"), None, None


@dataclass(frozen=True, eq=False)
class GroupLasso(Regulariser):
    """The term w sum |X_g|, where a group g is the rows of one label within one column.

    It leads each column to take its mass from one class. `labels` has a number or a name for each
    row, in any order.
    """

    w: float
    labels: Any

    def _term(self) -> "_core._Term":
        return "group_lasso", _number(self.w, "GroupLasso's w"), label_codes(self.labels), None


@dataclass(frozen=True, eq=False)
class WeightedL1(Regulariser):
    """The term sum W X, for W >= 0: a number, or an array that broadcasts to the cost's shape."""

    W: Any

    def _term(self) -> "_core._Term":
        return "weighted_l1", 0.0, None, _matrix(self.W, "WeightedL1's W")


@dataclass(frozen=True, eq=False)
class Capacity(Regulariser):
    """The constraint X <= U: a number, or an array that broadcasts to the cost's shape."""

    U: Any

    def _term(self) -> "_core._Term":
        return "capacity", 0.0, None, _matrix(self.U, "Capacity's U")


@dataclass(frozen=True)
class Entropic(Regulariser):
    """The term eps KL(X | a b'), solved by Sinkhorn's method. The plan is dense."""

    eps: float

    def _term(self) -> "_core._Term":
        return "entropic", _number(self.eps, "Entropic's eps"), None, None


def parts_of(reg: object) -> tuple[Regulariser, ...]:
    """The terms of a sum. What is no regulariser has none, and is left for `terms` to refuse."""
    return reg._parts() if isinstance(reg, Regulariser) else ()


def is_entropic(reg: object) -> bool:
    return any(isinstance(part, Entropic) for part in parts_of(reg))


def objective(reg: object, mass: Any, unbalanced: Any) -> "_core._Objective":
    """The three options as C++ takes them. It checks their values; this checks their forms."""
    return terms(reg), None if mass is None else _number(mass, "mass"), _penalties(unbalanced)


def terms(reg: object) -> "list[_core._Term]":
    if reg is not None and not isinstance(reg, Regulariser):
        raise ValueError(
            f"reg is {reg!r}, but must be None or a regulariser, such as Quadratic(w) or "
            "Entropic(eps)"
        )
    return [part._term() for part in parts_of(reg)]


def capacity_precision(reg: Regulariser | None) -> float:
    """The rounding error that the capacities' own dtype allows, as for weights."""
    limits = [part.U for part in parts_of(reg) if isinstance(part, Capacity)]
    dtypes = [real_array(limit, "Capacity's U").dtype for limit in limits]
    return max((float(np.finfo(dtype).eps) for dtype in dtypes if dtype.kind == "f"), default=0.0)


def _number(value: Any, name: str) -> float:
    array = real_array(value, name)
    if array.size != 1 or array.dtype == bool:
        raise ValueError(f"{name} is {value!r}, but must be a number")
    return float(array.item())


def _matrix(values: Any, name: str) -> Floats:
    array = np.atleast_2d(real_array(values, name))
    if array.ndim != 2:
        raise ValueError(f"{name} has shape {array.shape}, but must be a number or a matrix")
    if array.dtype == np.float64 and array.flags.aligned:
        return array
    _core.require_memory(8.0 * array.size, f"a float64 copy of {name}", "float64 is read in place")
    return float64_array(array)


def _penalties(unbalanced: Any) -> tuple[float, float] | None:
    if unbalanced is None:
        return None
    taus = real_array(unbalanced, "unbalanced")
    if taus.size not in (1, 2) or taus.dtype == bool:
        raise ValueError(f"unbalanced is {unbalanced!r}, but must be tau or (tau_a, tau_b)")
    return float(taus.flat[0]), float(taus.flat[-1])
