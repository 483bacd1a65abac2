"""One rank of spmm_links.py. It times every algorithm on each case in its argument."""

import json
import sys
import time
from dataclasses import asdict
from statistics import median
from typing import Any

import numpy as np
from mpi4py import MPI

from longgrain import spmm
from spmm_local import random_matrix

WORLD = MPI.COMM_WORLD


class Case:
    """B has rank 2, so that any rank can form and check any block cheaply."""

    def __init__(self, side: int, per_row: int, columns: int, layout: str) -> None:
        self.a = random_matrix(side, per_row)
        random = np.random.default_rng(1)
        self.tall, self.wide = random.normal(size=(side, 2)), random.normal(size=(2, columns))
        self.product_tall = self.a @ self.tall
        self.columns, self.layout = columns, layout
        self.rows = slice(side * WORLD.rank // WORLD.size, side * (WORLD.rank + 1) // WORLD.size)

    def plan(self, **options: Any) -> spmm.Plan:
        return spmm.Plan(self.a[self.rows], comm=WORLD, sharded=True, **options)

    def run(self, plan: spmm.Plan, repeats: int) -> list[float]:
        """The times of the products after the first, which is checked."""
        in_b = in_c = (self.rows, slice(None))
        if self.layout == "blocks":
            in_b, in_c = plan.blocks(self.columns)
        b = self.tall[in_b[0]] @ self.wide[:, in_b[1]]
        times = []
        for turn in range(1 + repeats):
            WORLD.Barrier()
            began = time.perf_counter()
            c = (
                plan.multiply_block(b, self.columns)
                if self.layout == "blocks"
                else plan.multiply(b)
            )
            times.append(WORLD.allreduce(time.perf_counter() - began, MPI.MAX))
            if turn == 0:
                assert np.allclose(c, self.product_tall[in_c[0]] @ self.wide[:, in_c[1]])
        return times[1:]


def race(case: Case, machine: spmm.Machine, repeats: int) -> dict[str, Any]:
    rows = []
    for one in spmm.predict(
        case.a.shape,
        case.a.nnz,
        case.columns,
        ranks=WORLD.size,
        machine=machine,
        layout=case.layout,
        products=100,
    ):
        if one.algorithm in ("colabc", "innerabc") and one.replication == 1:
            continue  # These are ColA and the ring.
        plan = case.plan(algorithm=one.algorithm, replication=one.replication)
        seconds = median(case.run(plan, repeats))
        assert plan.report is not None
        moved = WORLD.allreduce(plan.report.total.bytes_sent)
        rows.append([one.algorithm, one.replication, seconds, one.seconds, moved])
    auto = case.plan(machine=machine)
    case.run(auto, 0)
    name = {("colabc", 1): "cola", ("innerabc", 1): "ring"}.get(
        (auto.algorithm, auto.replication or 1), auto.algorithm
    )
    return {"rows": rows, "auto": [name, auto.replication]}


def main() -> None:
    cases, repeats = json.loads(sys.argv[1])
    machine = spmm.Machine.measure(WORLD)
    races = [race(Case(*case), machine, repeats) for case in cases]
    if WORLD.rank == 0:
        print("report:", json.dumps({"machine": asdict(machine), "races": races}))


if __name__ == "__main__":
    main()
