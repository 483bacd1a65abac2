"""Options that several commands share."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from functools import wraps
from typing import Annotated, Any

from typer import Option

Json = Annotated[bool, Option("--json", help="Print one JSON object in place of the report.")]
Device = Annotated[str, Option(metavar="NAME", help="cpu, cuda or cuda:N.")]
Threads = Annotated[int | None, Option(metavar="N", help="By default, all cores.")]
Tol = Annotated[float | None, Option(metavar="GAP", help="Stop at this relative gap.")]
MaxIter = Annotated[int | None, Option(metavar="N", help="Stop after this many iterations.")]
TimeLimit = Annotated[float | None, Option(metavar="SECONDS", help="Stop after this long.")]
Schedule = Annotated[
    str, Option(metavar="NAME", help="lock_free, locked, round_robin, synchronous or repeatable.")
]

Columns = Annotated[
    str | None,
    Option(metavar="A,B,...", help="The table columns to use, by heading or position from 1."),
]
Delimiter = Annotated[
    str | None, Option(metavar="MARK", help="One character, or comma, semicolon, tab or space.")
]
Decimal = Annotated[str | None, Option(metavar="MARK", help="The decimal mark: . or ,")]
Header = Annotated[
    bool | None, Option("--header/--no-header", help="Whether a table's first row is headings.")
]
RowNames = Annotated[
    bool | None,
    Option("--row-names/--no-row-names", help="Whether a first column of numbers is labels."),
]
SkipRows = Annotated[int, Option(metavar="N", help="Lines to pass over at the top of a table.")]
Encoding = Annotated[str | None, Option(metavar="NAME", help="If not Unicode or Latin-1.")]


@dataclass(frozen=True)
class TextForm:
    """The flags that say how delimited text is laid out. They are keywords of its readers."""

    delimiter: Delimiter = None
    decimal: Decimal = None
    header: Header = None
    skip_rows: SkipRows = 0
    encoding: Encoding = None


@dataclass(frozen=True)
class TableForm(TextForm):
    """Those of a table of numbers."""

    row_names: RowNames = None


def with_groups(command: Callable[..., int]) -> Callable[..., int]:
    """Shows Typer each dataclass among a command's parameters as a flag for each of its fields."""
    groups: dict[str, Any] = {}
    flat: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command).parameters.items():
        if is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            flat += inspect.signature(groups[name]).parameters.values()
        else:
            flat.append(parameter)

    @wraps(command)
    def run(**given: Any) -> int:
        for name, group in groups.items():
            given[name] = group(**{field.name: given.pop(field.name) for field in fields(group)})
        return command(**given)

    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    vars(run)["__signature__"] = inspect.Signature(flat)
    return run


def column_names(columns: str | None) -> list[str] | None:
    """What `--columns` lists."""
    return None if columns is None else [name.strip() for name in columns.split(",")]
