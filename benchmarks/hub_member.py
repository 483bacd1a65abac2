"""One host of the hub benchmark: a worker that prints a line of JSON, or with no RANK a server.

Each trial is a job of its own. All of them stay open, so that the sides can take turns.
"""

import contextlib
import json
import os
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

import longgrain as lg
from hub import GLOO, MARK, MODEL_BYTES, ROUNDS, TRIALS, WARM_UP, WORKERS

RATE = 1e-3
Floats = NDArray[np.float32]


@dataclass
class Side:
    """`run` takes the gradient, which it may overwrite, and `check` what it left there last."""

    run: Callable[[Floats], object]
    check: Callable[[Floats], None]


def gradient_of(rank: int) -> Floats:
    """Small whole numbers, so that a sum is exact in any order."""
    values = np.random.default_rng(rank).integers(-8, 9, MODEL_BYTES // 4, dtype=np.int8)
    return values.astype(np.float32)


def work(rank: int, folder: str, servers: int, trials: Sequence[str]) -> None:
    import torch
    import torch.distributed as dist

    dist.init_process_group("gloo")
    total = np.sum([gradient_of(worker) for worker in range(WORKERS)], axis=0)

    def require(holds: bool, what: str) -> None:
        if not holds:
            raise RuntimeError(f"{what} is wrong")

    def check_sum(result: Floats) -> None:
        require(np.array_equal(result, total), "a sum")

    def join(name: str, jobs: contextlib.ExitStack) -> Side:
        trial, values = TRIALS[name], np.zeros_like(total)
        client = lg.hub.Client(
            [values.shape if trial.sum_only else values],
            rendezvous=folder,
            job=name,
            servers=servers,
            replicate=trial.replicate,
            wire="bfloat16" if trial.rounded else "exact",
        )
        jobs.enter_context(client)
        if trial.sum_only:
            return Side(lambda gradient: client.all_reduce([gradient], reduction="sum"), check_sum)

        def check_values(_: Floats) -> None:
            # Along a steady gradient, each step of Adam is its rate, against the gradient's sign.
            expected = -(WARM_UP + ROUNDS) * RATE * np.sign(total)
            tolerance = 2**-8 if trial.rounded else 1e-4
            require(np.allclose(values, expected, rtol=tolerance, atol=0), "an update")

        rule = lg.hub.AdamW(lr=RATE)
        return Side(lambda gradient: client.step(rule, [gradient]), check_values)

    own, gradient = gradient_of(rank), np.empty_like(total)
    with contextlib.ExitStack() as jobs:
        sides = {GLOO: Side(lambda array: dist.all_reduce(torch.from_numpy(array)), check_sum)}
        sides |= {name: join(name, jobs) for name in trials}
        spans: dict[str, list[tuple[float, float]]] = {name: [] for name in sides}
        for left in reversed(range(WARM_UP + ROUNDS)):
            for name, side in sides.items():
                gradient[:] = own
                dist.barrier()
                start = time.monotonic()  # All the hosts share this clock,
                side.run(gradient)
                spans[name].append((start, time.monotonic()))
                dist.barrier()  # and the cores, which the slowest still needs.
                if not left:
                    side.check(gradient)
    print(f"{MARK}{json.dumps(spans)}")
    dist.destroy_process_group()


def serve(folder: str, trials: Sequence[str]) -> None:
    with contextlib.ExitStack() as jobs:
        # The hosts share their cores, so each would pin its threads to the same ones.
        servers = [lg.hub.Server(rendezvous=folder, job=name, pin=False) for name in trials]
        for server in servers:
            jobs.enter_context(server).wait()


def main() -> None:
    folder, servers, *trials = sys.argv[1:]
    if rank := os.environ["RANK"]:
        work(int(rank), folder, int(servers), trials)
    else:
        serve(folder, trials)


if __name__ == "__main__":
    main()
