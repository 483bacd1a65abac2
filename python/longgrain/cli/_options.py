"""Options that several commands share."""

from typing import Annotated

from typer import Option

Json = Annotated[bool, Option("--json", help="Print one JSON object in place of the report.")]
Device = Annotated[str, Option(metavar="NAME", help="cpu, cuda or cuda:N.")]
Threads = Annotated[int | None, Option(metavar="N", help="By default, all cores.")]
Tol = Annotated[float | None, Option(metavar="GAP", help="Stop at this relative gap.")]
MaxIter = Annotated[int | None, Option(metavar="N", help="Stop after this many iterations.")]
TimeLimit = Annotated[float | None, Option(metavar="SECONDS", help="Stop after this long.")]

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
