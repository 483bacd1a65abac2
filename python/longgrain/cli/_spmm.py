"""`longgrain spmm`."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from longgrain.cli import _options as shared
from longgrain.cli._output import TABLE_SUFFIXES, check_output
from longgrain.cli._ranks import job
from longgrain.cli._report import SOLVED, counted, print_lines

if TYPE_CHECKING:
    from longgrain._comm import World
    from longgrain.cli._spmm_files import Outline
    from longgrain.spmm import Report

    Read = Callable[[], tuple[Any, Any, Outline]]

FORMATS = (".npy", ".mtx", *TABLE_SUFFIXES)
_UNITS = {"": 1, "k": 2**10, "m": 2**20, "g": 2**30, "t": 2**40}


@shared.with_groups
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
    *,
    form: shared.TableForm,
) -> int:
    """Multiply a sparse matrix by a dense one, alone or under mpirun.

    \b
    Examples:
      longgrain spmm graph.mtx features.csv -o smoothed.csv
      mpirun -n 16 longgrain spmm A.mtx B.npy -o C.npy --algorithm cola --replication 4
    """
    from longgrain.cli._spmm_files import read_factors
    from longgrain.cli._tables import Reader
    from longgrain.spmm._plan import checked_choice

    reader = Reader(vars(form))
    options: dict[str, Any] = {
        "algorithm": algorithm,
        "replication": replication,
        "threads": threads,
        "memory_limit": None if memory_limit is None else _bytes(memory_limit),
    }

    def read() -> tuple[Any, Any, "Outline"]:
        check_output(output, FORMATS, (left, right))
        return read_factors(reader, left, right, shared.column_names(columns))

    with job() as world:
        checked_choice(algorithm, replication, 1 if world is None else world.size)
        if world is None:
            shape, report = _run_alone(read, output, options)
        else:
            shape, report = _run_on_ranks(world, read, output, options)
    notes = [*reader.notes, f"{output}: the product, {shape[0]:,} x {shape[1]:,}"]
    _print(report, shape, notes, as_json)
    return SOLVED


def _bytes(size: str) -> float:
    text = size.strip().lower().removesuffix("ib").removesuffix("b")
    number = text.rstrip("".join(_UNITS))
    with suppress(KeyError, ValueError):
        if (count := float(number) * _UNITS[text[len(number) :]]) > 0:
            return count
    raise ValueError(f"--memory-limit is {size!r}, but must be a size such as 4G")


def _run_alone(read: "Read", output: Path, options: Any) -> tuple[tuple[int, int], "Report"]:
    from longgrain.cli._spmm_files import lies_by_columns, write_product
    from longgrain.spmm import multiply

    a, b, outline = read()
    product, report = multiply(a, b, report=True, **options)
    write_product(output, outline, [product.T if lies_by_columns(output) else product])
    return outline.shape, report


def _run_on_ranks(
    world: "World", read: "Read", output: Path, options: Any
) -> tuple[tuple[int, int], "Report"]:
    from longgrain.cli._shards import Shards
    from longgrain.cli._spmm_files import lies_by_columns, write_product
    from longgrain.spmm import Phase, multiply
    from longgrain.spmm._report import PHASES, add_phases

    outline: Any
    a, b, outline = world.on_root(read) or (None, None, None)
    shape = world.broadcast(outline and outline.shape)
    shards = Shards(world)
    a = shards.deal(a)  # Which frees the whole matrix.
    b = shards.deal(b)
    extra = {"replicate": shards.take_account()}
    product, own = multiply(
        a, b, comm=world.comm, sharded=True, timeout=float("inf"), report=True, **options
    )
    del a, b
    shards.gather(
        product, shape[0], lies_by_columns(output), partial(write_product, output, outline)
    )
    extra["collect"] = shards.take_account()
    accounts = world.all_gather((own, extra))

    def summed(name: str) -> Phase:
        total = add_phases(
            phase
            for report, more in accounts
            for phase in (getattr(report, name), more.get(name, Phase()))
        )
        return replace(total, seconds=total.seconds / world.size)

    phases: dict[str, Any] = {name: summed(name) for name in PHASES}
    return shape, replace(own, **phases)


def _print(report: "Report", shape: tuple[int, ...], notes: list[str], as_json: bool) -> None:
    from longgrain.spmm._report import PHASES

    if as_json:
        fields = {**asdict(report), "total": asdict(report.total), "shape": shape, "notes": notes}
        print(json.dumps(fields))
        return
    used = counted(report.threads, "thread")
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
    print_lines([*notes, *lines])
