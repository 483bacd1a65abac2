"""Runs the benchmarks that are named, or all of them. Each prints a Markdown table."""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import batch
import concord
import exact
import factorization
import fused
import gossip
import grids
import hub
import learning
import linear
import pairing
import plan_accuracy
import points
import ranks
import readers
import regularised
import schedules
import sinkhorn
import spmm_links
import spmm_local
from longgrain import _core

BUILT = Path(__file__).parents[1] / "build" / "bench" / "benchmarks"

BENCHMARKS: dict[str, Callable[[], object]] = {
    "exact": lambda: exact.speed((64, 256, 1024, 4096)),
    "exact-large": lambda: exact.speed((exact.LARGE,)),
    "batch": batch.speed,
    "pairing": pairing.speed,
    "group-lasso": regularised.group_lasso,
    "quadratic": lambda: regularised.quadratic(1000),
    "quadratic-large": lambda: regularised.quadratic(4000, regularised.QUADRATIC_FAMILIES[:2]),
    "sinkhorn": sinkhorn.unregularised,
    "entropic": sinkhorn.entropic,
    "grids": grids.speed,
    "points": points.growth,
    "points-pot": points.race,
    "points-huge": points.huge,
    "learning": learning.beside_ddp,
    "linear": linear.speed,
    "linear-large": linear.large,
    "linear-memory": linear.memory,
    "schedules": schedules.speed,
    "readers": readers.speed,
    "memory": exact.memory,
    "ranks": ranks.memory,
    "dense-step": lambda: subprocess.run([BUILT / "dense_step"], check=True),
    "factorization": factorization.speed,
    "spmm": spmm_local.speed,
    "spmm-links": spmm_links.speed,
    "spmm-model": spmm_links.prediction,
    "fused": fused.speed,
    "gossip": gossip.speed,
    "hub": hub.speed,
    "hub-memory": lambda: subprocess.run([BUILT / "hub_memory"], check=True),
    "plan": plan_accuracy.show,
    "plan-speed": plan_accuracy.speed,
    "concord": concord.speed,
    "concord-large": concord.large,
}


def main() -> None:
    names = sys.argv[1:] or list(BENCHMARKS)
    if unknown := set(names) - set(BENCHMARKS):
        sys.exit(f"no benchmark is called {min(unknown)}; there are {', '.join(BENCHMARKS)}")
    print(f"{_core.available_cores()} cores, {_core.instruction_set()}")
    for name in names:
        print(f"\n## {name}\n", flush=True)
        BENCHMARKS[name]()


if __name__ == "__main__":
    main()
