"""`longgrain spmm`."""

import json
import sys
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from longgrain.cli import _options as shared
from longgrain.cli._output import check_output
from longgrain.cli._ranks import job, once
from longgrain.cli._report import SOLVED, printable

if TYPE_CHECKING:
    from longgrain._comm import World
    from longgrain.spmm import Report

FORMATS = (".npy", ".mtx", ".csv", ".tsv", ".txt")
_UNITS = {"": 1, "k": 2**10, "m": 2**20, "g": 2**30, "t": 2**40}


def spmm(
    left: Annotated[Path, Argument(metavar="A", help="Matrix Market, .npz, .npy or a table.")],
    right: Annotated[Path, Argument(metavar="B", help="The same. It is made dense.")],
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help=f"The product: {' '.join(FORMATS)}")
    ],
    algorithm: Annotated[
        str, Option(metavar="NAME", help="auto, ring, summa, cola, colabc, innerabc or stationary.")
    ] = "auto",
    replication: Annotated[
        int | None, Option(metavar="C", help="Copies. By default the cost model chooses.")
    ] = None,
    memory_limit: Annotated[
        str | None, Option(metavar="SIZE", help="For each rank's buffers, such as 512M or 4G.")
    ] = None,
    as_json: shared.Json = False,
    threads: shared.Threads = None,
    columns: shared.Columns = None,
    delimiter: shared.Delimiter = None,
    decimal: shared.Decimal = None,
    header: shared.Header = None,
    row_names: shared.RowNames = None,
    skip_rows: shared.SkipRows = 0,
    encoding: shared.Encoding = None,
) -> int:
    """Multiply a sparse matrix by a dense one, alone or under mpirun.

    \b
    Examples:
      longgrain spmm graph.mtx features.csv -o smoothed.csv
      mpirun -n 16 longgrain spmm A.mtx B.npy -o C.npy --algorithm cola --replication 4
    """
    from longgrain.cli._spmm_files import Factors, read_factors, write_product
    from longgrain.cli._tables import Reader
    from longgrain.spmm import multiply
    from longgrain.spmm._plan import checked_choice

    reader = Reader(
        {
            "delimiter": delimiter,
            "decimal": decimal,
            "header": header,
            "row_names": row_names,
            "skip_rows": skip_rows,
            "encoding": encoding,
        }
    )
    options: dict[str, Any] = {
        "algorithm": algorithm,
        "replication": replication,
        "threads": threads,
        "memory_limit": None if memory_limit is None else _bytes(memory_limit),
    }

    def read() -> Factors:
        check_output(output, FORMATS, (left, right))
        wanted = None if columns is None else [name.strip() for name in columns.split(",")]
        return read_factors(reader, left, right, wanted)

    with job() as world:
        checked_choice(algorithm, replication, 1 if world is None else world.size)
        factors = once(world, read)
        if world is None:
            assert factors is not None
            product, report = multiply(factors.a, factors.b, report=True, **options)
        else:
            product, report = _multiply_on_ranks(world, factors, options)
        once(world, lambda: write_product(output, product, factors) if factors else None)
    notes = [*reader.notes, f"{output}: the product, {len(product):,} x {product.shape[1]:,}"]
    _print(report, product.shape, notes, as_json)
    return SOLVED


def _bytes(size: str) -> float:
    text = size.strip().lower().removesuffix("ib").removesuffix("b")
    number = text.rstrip("".join(_UNITS))
    try:
        return float(number) * _UNITS[text[len(number) :]]
    except (KeyError, ValueError):
        raise ValueError(f"--memory-limit is {size!r}, but must be a size such as 4G") from None


def _multiply_on_ranks(world: "World", factors: Any, options: Any) -> tuple[Any, "Report"]:
    """The first rank's shards are the whole matrices and the others' are empty, so each is sent
    only its blocks, and the product comes back to the first alone."""
    from longgrain.spmm import Phase, multiply
    from longgrain.spmm._report import PHASES, add_phases

    empty = world.broadcast(factors and (factors.a[:0].copy(), factors.b[:0].copy()))
    a, b = (factors.a, factors.b) if factors else empty
    product, own = multiply(
        a, b, comm=world.comm, sharded=True, timeout=float("inf"), report=True, **options
    )
    reports = world.all_gather(own)

    def summed(name: str) -> Phase:
        total = add_phases(getattr(report, name) for report in reports)
        return replace(total, seconds=total.seconds / world.size)

    phases: dict[str, Any] = {name: summed(name) for name in PHASES}
    return product, replace(own, **phases)


def _print(report: "Report", shape: tuple[int, ...], notes: list[str], as_json: bool) -> None:
    from longgrain.spmm._report import PHASES

    if as_json:
        fields = {**asdict(report), "total": asdict(report.total), "shape": shape, "notes": notes}
        print(json.dumps(fields))
        return
    used = f"{report.threads} thread{'s' * (report.threads > 1)}"
    if report.ranks == 1:
        lines = [f"time    {report.total.seconds:.3g} s ({used})"]
    else:
        lines = [
            f"{report.algorithm}, replication {report.replication}, {report.ranks} ranks of {used}",
            f"{'phase':<10}{'mean seconds':>14}{'all messages':>14}{'all bytes':>18}",
        ]
        for name in (*PHASES, "total"):
            phase = getattr(report, name)
            lines.append(
                f"{name:<10}{phase.seconds:>14.3g}{phase.messages_sent:>14,}{phase.bytes_sent:>18,}"
            )
    for line in (*notes, *lines):
        print(printable(line, sys.stdout))
