"""The solver's errors, reworded from Python's arguments to the command's flags and files."""

import re
from pathlib import Path

from longgrain.ot import InfeasibleError

_FLAGS = {
    "Quadratic": "--quadratic",
    "GroupLasso": "--group-lasso",
    "WeightedL1": "--weighted-l1",
    "Capacity": "--capacity",
    "Entropic": "--entropic",
}
_PYTHON_NAME = re.compile(rf"\b({'|'.join(_FLAGS)})('s \w+|\(\w+\))?")
_REWORDINGS = (
    (r"^reg adds", "this adds"),
    (r"^reg is (\w+)", r"\1 is set"),
    (r"needs reg to be", "needs"),
    (r"(^|and |then )(mass|unbalanced|method) (?=is|has|and|are|must)", r"\1--\2 "),
    (r"^(metric|threads|tol) is", r"--\1 is"),
    (r"^(max|time)_(iter|limit) is", r"--\1-\2 is"),
)


def in_terms_of_flags(message: str) -> str:
    for pattern, replacement in _REWORDINGS:
        message = re.sub(pattern, replacement, message)
    return _PYTHON_NAME.sub(lambda name: _FLAGS[name[1]], message)


def in_terms_of_files(
    error: ValueError,
    table: Path | None,
    weights: tuple[Path | None, ...],
    source_names: list[str] | None,
) -> str:
    message = in_terms_of_flags(str(error))
    if isinstance(error, InfeasibleError):
        names = [source_names[row] for row in error.rows[:12]] if source_names else []
        lists_rows = re.search(r"\brows? \d", message)
        named = f"; by name, {', '.join(names)}" if names and lists_rows else ""
        return f"{table}: {message} (counting from 0{named})"
    if message.startswith("a sums to"):
        totals = message.split(", but")[0]
        a, b = (path or "the uniform default" for path in weights)
        return f"{totals}, where a is {a} and b is {b}; make them equal, or pass --normalize"
    return message
