"""One transport problem on 1 to 8 MPI ranks of this machine, each of which makes its own rows."""

import json
import sys
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist

from harness import print_heading, print_row, timed, with_peak_memory
from longgrain import ot

SIDE = 10_000


def memory() -> None:
    sys.path.append(str(Path(__file__).parents[1] / "tests" / "python"))
    from mpi_jobs import run_ranks

    print(
        f"{SIDE:,} points a side in 5 dimensions, as a matrix of {8 * SIDE**2 / 2**20:.0f} MiB.\n"
    )
    print_heading("ranks", "MiB on rank 0", "most on another", "seconds", "value")
    for ranks in (1, 2, 4, 8):
        job = run_ranks(ranks, __file__)
        if job.returncode != 0:
            raise RuntimeError(job.stderr)
        (first, *others), seconds, value = json.loads(job.stdout)
        print_row(ranks, first, max(others, default=""), seconds, f"{value:.15g}")


def _on_each_rank() -> None:
    from mpi4py import MPI

    comm = MPI.COMM_WORLD
    x, y = np.random.default_rng(0).normal(size=(2, SIDE, 5))
    own = np.array_split(x, comm.size)[comm.rank]

    def work() -> tuple[float, ot.Result]:
        rows = cdist(own, y, "sqeuclidean")
        comm.Barrier()
        return timed(lambda: ot.solve(rows, comm=comm, sharded=True))

    peak, (seconds, result) = with_peak_memory(work)
    if result.summary.status != "optimal":
        raise RuntimeError(f"the solve ended as {result.summary.status}")
    peaks = comm.gather(peak / 2**20)
    if comm.rank == 0:
        print(json.dumps([peaks, seconds, result.value]))


if __name__ == "__main__":
    _on_each_rank()
