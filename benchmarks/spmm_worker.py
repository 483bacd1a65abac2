"""One rank of spmm_links.py. It times every algorithm on each case in its argument."""

import json
import sys
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from statistics import median
from typing import Any

import numpy as np
from mpi4py import MPI

from harness import timed
from longgrain import spmm
from spmm_local import random_matrix

WORLD = MPI.COMM_WORLD
SAME: dict[Any, Any] = {("colabc", 1): ("cola", 1), ("innerabc", 1): ("ring", 1)}


class Case:
    """B has rank 2, so that any rank can form and check any block cheaply."""

    def __init__(self, side: int, per_row: int, columns: int, layout: str) -> None:
        self.a = random_matrix(side, per_row)
        random = np.random.default_rng(1)
        self.tall, self.wide = random.normal(size=(side, 2)), random.normal(size=(2, columns))
        self.product_tall = self.a @ self.tall
        self.columns, self.layout = columns, layout
        self.rows = slice(side * WORLD.rank // WORLD.size, side * (WORLD.rank + 1) // WORLD.size)

    def product(self, plan: spmm.Plan) -> Callable[[], float]:
        """Checks one product, and returns what times another."""
        in_b = in_c = (self.rows, slice(None))
        multiply: Callable[[Any], Any] = plan.multiply
        if self.layout == "blocks":
            in_b, in_c = plan.blocks(self.columns)
            multiply = partial(plan.multiply_block, columns=self.columns)
        b = self.tall[in_b[0]] @ self.wide[:, in_b[1]]
        assert np.allclose(multiply(b), self.product_tall[in_c[0]] @ self.wide[:, in_c[1]])

        def seconds() -> float:
            WORLD.Barrier()
            return float(WORLD.allreduce(timed(lambda: multiply(b))[0], MPI.MAX))

        return seconds


def race(case: Case, machine: spmm.Machine, repeats: int) -> dict[str, Any]:
    """Those near the best, and auto's choice, then run a longer final in which they alternate."""
    make = partial(spmm.Plan, case.a[case.rows], comm=WORLD, sharded=True)
    auto = make(machine=machine)
    case.product(auto)
    chosen = SAME.get((auto.algorithm, auto.replication), (auto.algorithm, auto.replication))
    del auto

    rows: list[list[Any]] = []
    finalists: dict[int, Callable[[], float]] = {}
    sizes = case.a.shape, case.a.nnz, case.columns
    for one in spmm.predict(
        *sizes, ranks=WORLD.size, machine=machine, layout=case.layout, products=100
    ):
        if (one.algorithm, one.replication) in SAME:
            continue
        plan = make(algorithm=one.algorithm, replication=one.replication)
        finalists[len(rows)] = product = case.product(plan)
        seconds = median(product() for _ in range(repeats))
        assert plan.report is not None
        moved = WORLD.allreduce(plan.report.total.bytes_sent)
        rows.append([one.algorithm, one.replication, seconds, one.seconds, moved])
        near = 1.5 * min(row[2] for row in rows)
        finalists = {
            at: kept
            for at, kept in finalists.items()
            if rows[at][2] <= near or tuple(rows[at][:2]) == chosen
        }
    final = [[product() for product in finalists.values()] for _ in range(3 * repeats)]
    for at, times in zip(finalists, zip(*final, strict=True), strict=True):
        rows[at][2] = median(times)
    return {"rows": rows, "auto": chosen}


def main() -> None:
    cases, repeats = json.loads(sys.argv[1])
    machine = spmm.Machine.measure(WORLD)
    races = [race(Case(*case), machine, repeats) for case in cases]
    if WORLD.rank == 0:
        print("report:", json.dumps({"machine": asdict(machine), "races": races}))


if __name__ == "__main__":
    main()
