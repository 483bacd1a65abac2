"""What POT's options mean to longgrain's solvers, and how the others are refused."""

from collections.abc import Collection, Iterable
from typing import Any

from longgrain._arrays import real_array
from longgrain.ot._tensors import wants_gradient

# A plan's error goes as the square root of its gap, so matching POT's plans takes a small one.
TIGHTEST_GAP = 1e-12
_LOOSEST_GAP = 1e-4


def not_covered(module: str, name: str, covered: Iterable[str]) -> AttributeError:
    return AttributeError(f"{module} does not cover {name!r}; of POT it has {', '.join(covered)}")


def unsupported(option: str, way_out: str = "") -> NotImplementedError:
    return NotImplementedError(
        f"longgrain.pot does not support {option}{way_out and '; '}{way_out}"
    )


def refuse_given(**options: object) -> None:
    for name, value in options.items():
        if value is not None and value is not False:
            raise unsupported(f"the option {name}")


def refuse_unknown(options: Iterable[str], harmless: Collection[str]) -> None:
    for name in options:
        if name not in harmless:
            raise unsupported(f"the option {name}")


def refuse_gradient(**arrays: object) -> None:
    for name, array in arrays.items():
        if wants_gradient(array):
            raise unsupported(f"a gradient in {name} here", f"pass {name}.detach()")


def choice(value: object, name: str, known: Collection[str]) -> str:
    """The value in lower case, as POT compares it."""
    if not isinstance(value, str) or value.lower() not in known:
        raise unsupported(f"{name}={value!r}", f"choose from {', '.join(known)}")
    return value.lower()


def number(value: Any, name: str) -> float:
    refuse_gradient(**{name: value})
    array = real_array(value, name)
    if array.size != 1:
        raise ValueError(f"{name} is {value!r}, but must be a number")
    return float(array.item())


def iteration_cap(asked: float | None, default: int) -> int | None:
    """Only a cap below POT's default is a budget. A higher one just asks for convergence."""
    return None if asked is None or asked >= default else max(1, int(asked))


def gap_tolerance(threshold: float | None) -> float:
    """POT's thresholds bound the error of the plan, whose square is about the relative gap."""
    return min(max((threshold or 0.0) ** 2, TIGHTEST_GAP), _LOOSEST_GAP)


def thread_count(asked: int | str | None) -> int | None:
    """POT's default of 1 cannot be told from a request for 1, and it does not hold BLAS to it."""
    return asked if isinstance(asked, int) and asked > 1 else None
