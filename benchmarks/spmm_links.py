"""Every distributed product on 16 hosts of the cluster test bed, and the model's view of more."""

import json
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness import print_heading, print_row
from longgrain import spmm

ROOT = Path(__file__).parents[1]
sys.path += [str(ROOT / "tests" / "cluster"), str(ROOT / "tests" / "python")]
from mpi_jobs import mpi_environment, mpich_file  # noqa: E402
from testbed import GIGABIT, INTERFACE, Cluster, why_no_cluster  # noqa: E402

# A's side and entries a row, B's columns, and where B and C lie.
Case = tuple[int, int, int, str]
WIDE: Case = (8192, 16, 2048, "blocks")
THIN: Case = (65_536, 41, 4, "blocks")
WIDE_IN_ROWS: Case = (8192, 16, 2048, "rows")
THIN_IN_ROWS: Case = (65_536, 41, 4, "rows")
ONE_AND_A_HALF_D = ("cola", "colabc", "innerabc")


def run_python(hosts: int, rate: float, *arguments: str) -> str:
    """One rank a host. MPI is told not to use the memory that they really share."""
    environment = mpi_environment() | {"FI_TCP_IFACE": INTERFACE, "MPIR_CVAR_NOLOCAL": "1"}
    with Cluster(hosts, rate=rate) as cluster:
        # Every Linux has Reno. With BBR, a plain swap between hosts takes up to twice as long here.
        cluster.set_congestion_control("reno")
        command = [mpich_file("mpiexec")]
        for host in cluster.hosts:
            command += ["-n", "1", *host.command(sys.executable, *arguments), ":"]
        job = cluster.start(0, command[:-1], environment)
        if job.wait(timeout=900) != 0:
            raise RuntimeError(job.output)
        return job.output


def run_job(hosts: int, rate: float, cases: Sequence[Case], repeats: int) -> Any:
    worker = str(Path(__file__).with_name("spmm_worker.py"))
    output = run_python(hosts, rate, "-m", "mpi4py", worker, json.dumps([cases, repeats]))
    return json.loads(output.partition("report:")[2].splitlines()[0])


def _show(case: Case, rate: float, race: Any) -> None:
    side, per_row, columns, layout = case
    print(
        f"\n{rate / GIGABIT:g} Gbit/s. A is {side:,} square with {per_row} entries a row, which is "
        f"{per_row / columns:.2g} times B's. B has {columns:,} columns, and lies in {layout}.\n"
    )
    rows = sorted(race["rows"], key=lambda row: row[2])
    print_heading("algorithm", "copies", "ms", "predicted ms", "MB sent by all")
    for name, copies, seconds, predicted, moved in rows:
        print_row(name, copies, 1e3 * seconds, 1e3 * predicted, moved / 1e6)
    chosen = next(row for row in rows if row[:2] == race["auto"])
    print(
        f"\nauto chose {chosen[0]} with c = {chosen[1]}: "
        f"{chosen[2] / rows[0][2]:.2f} x the best time."
    )
    summa = next(row for row in rows if row[0] == "summa")
    shifts = [row for row in rows if row[0] in ONE_AND_A_HALF_D]
    for title, row in (
        ("The best 1.5D form", shifts[0]),
        ("The best that moves anything", next(r for r in shifts if r[4])),
    ):
        print(
            f"{title} ({row[0]}, c = {row[1]}) has {summa[2] / row[2]:.2f} x SUMMA's speed, "
            f"and sends {row[4] / summa[4]:.1%} of its bytes."
        )


def speed() -> None:
    if reason := why_no_cluster():
        print(f"skipped: {reason}")
        return
    print("16 hosts share this machine's cores. Times are medians, with A already placed.")
    for rate, cases, repeats in (
        (GIGABIT, (WIDE, THIN, WIDE_IN_ROWS, THIN_IN_ROWS), 3),
        (GIGABIT / 4, (WIDE,), 3),
    ):
        report = run_job(16, rate, cases, repeats)
        measured = 1 / report["machine"]["seconds_per_byte"]
        print(f"\nauto took links of {rate / GIGABIT:g} Gbit/s for {measured / GIGABIT:.2f}.")
        for case, race in zip(cases, report["races"], strict=True):
            _show(case, rate, race)


def prediction(picture: Path = ROOT / "build" / "spmm-prediction.png") -> None:
    """Nothing here is timed but this machine's kernels. The network is described."""
    from matplotlib.figure import Figure

    side, per_row, columns = 2**20, 41, 2**16
    machine = replace(spmm.Machine.measure(), seconds_per_message=2e-6, seconds_per_byte=1e-9)
    counts = [4**power for power in range(2, 9)]
    best: dict[str, list[spmm.Prediction]] = {}
    for ranks in counts:
        found = spmm.predict(
            (side, side), side * per_row, columns, ranks=ranks, machine=machine, products=100
        )
        for name in sorted({one.algorithm for one in found}):
            best.setdefault(name, []).append(next(one for one in found if one.algorithm == name))

    title = (
        f"PREDICTION by the cost model, not a measurement\n"
        f"A is {side:,} square with {per_row} a row; "
        f"B has {columns:,} columns\nlinks of 2 microseconds and 1 GB/s; no limit on memory"
    )
    print(title.replace("\n", ". ") + ". Seconds a product, with the best c.\n")
    print_heading("ranks", *best)
    for at, ranks in enumerate(counts):
        print_row(
            f"{ranks:,}", *(f"{r[at].seconds:.3g} (c = {r[at].replication})" for r in best.values())
        )
    figure = Figure(figsize=(7, 5), layout="constrained")
    axes = figure.subplots()
    for name, row in best.items():
        axes.loglog(counts, [one.seconds for one in row], "o--", label=name)
    axes.set_xticks(counts, [f"{ranks:,}" for ranks in counts])
    axes.tick_params(axis="x", which="minor", bottom=False)
    axes.set(xlabel="ranks", ylabel="predicted seconds a product")
    axes.set_title(title, fontsize=10)
    axes.legend()
    picture.parent.mkdir(exist_ok=True)
    figure.savefig(picture, dpi=120)
    print(f"\nThe chart is in {picture}.")
