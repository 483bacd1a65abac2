"""How well Gossip learns beside DDP, on the examples' two models and public data.

The workers share this machine, so the seconds show no gain from hiding a slow network.
`python benchmarks/learning.py STEPS` runs it at another length.
"""

import functools
import multiprocessing
import os
import statistics
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

from harness import print_heading, print_row

if TYPE_CHECKING:
    from side_by_side import Curve, Task

EXAMPLES = Path(__file__).parents[1] / "examples"

WORKERS = 4
STEPS = 600
SEEDS = 0, 1, 2
RATES = 0.003, 0.01, 0.03, 0.1
TOPOLOGY = "exponential"  # One peer a step. "auto" would find the links free, and mix all.

Runs = dict[str, dict[float, list["Curve"]]]  # By method and rate, one for each seed.


def beside_ddp(steps: int = STEPS) -> None:
    data = Path(os.environ.get("LONGGRAIN_DATA", ""), "training")
    if not (data / "tinyshakespeare.txt").exists():
        print("skipped: $LONGGRAIN_DATA/training must hold Tiny Shakespeare and Fashion-MNIST")
        return
    sys.path.append(str(EXAMPLES))
    import torch.distributed as dist

    store = dist.TCPStore("127.0.0.1", 0, is_master=True, wait_for_workers=False)
    with ProcessPoolExecutor(WORKERS, multiprocessing.get_context("spawn")) as pool:
        ranks = [pool.submit(_work, rank, store.port, data, steps) for rank in range(WORKERS)]
        for rank in ranks:
            rank.result()


def _work(rank: int, port: int, data: Path, steps: int) -> None:
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    import torch
    import torch.distributed as dist
    from side_by_side import METHODS, train

    torch.set_num_threads(1)
    store = dist.TCPStore("127.0.0.1", port)
    dist.init_process_group("gloo", store=store, rank=rank, world_size=WORKERS)
    for title, task in _tasks(data).items():
        run = functools.partial(train, task, steps=steps, topology=TOPOLOGY)
        runs = {
            method: {lr: [run(method, lr=lr, seed=seed) for seed in SEEDS] for lr in RATES}
            for method in METHODS
        }
        if rank == 0:
            print(f"\n{title}: {WORKERS} workers, {steps} steps, mean of {len(SEEDS)} seeds\n")
            _report(runs)


def _tasks(data: Path) -> dict[str, "Task"]:
    from train_cnn import image_task, read_array
    from train_gpt import text_task

    training, held_out = (
        (
            read_array(data / f"fashion-{part}-images-idx3-ubyte.gz"),
            read_array(data / f"fashion-{part}-labels-idx1-ubyte.gz"),
        )
        for part in ("train9k", "test2k")
    )
    text = (data / "tinyshakespeare.txt").read_bytes()
    return {
        "GPT on Tiny Shakespeare": text_task(text, batch=8, width=32, depth=1),
        "CNN on Fashion-MNIST": image_task(training, held_out, batch=16, width=8),
    }


def _report(runs: Runs) -> None:
    def loss(method: str, lr: float) -> float:
        return statistics.fmean(curve.losses[-1] for curve in runs[method][lr])

    def compare(title: object, ddp_rate: float, gossip_rate: float) -> None:
        ddp, gossip = loss("DDP", ddp_rate), loss("Gossip", gossip_rate)
        print_row(title, f"{ddp:.4f}", f"{gossip:.4f}", f"{gossip / ddp - 1:+.1%}")

    best = {method: min(RATES, key=functools.partial(loss, method)) for method in runs}
    print_heading("learning rate", "DDP's loss", f"Gossip's, {TOPOLOGY}", "gap")
    for lr in RATES:
        compare(lr, lr, lr)
    compare(f"best: {best['DDP']} and {best['Gossip']}", best["DDP"], best["Gossip"])

    # The lowest loss that every run at the best rates reached.
    target = max(min(curve.losses) for method, lr in best.items() for curve in runs[method][lr])
    print()
    print_heading(f"to a loss of {target:.4f}", "steps", "seconds")
    for method, lr in best.items():
        reached = zip(*(curve.reach(target) for curve in runs[method][lr]), strict=True)
        print_row(method, *map(statistics.fmean, reached))


if __name__ == "__main__":
    beside_ddp(*map(int, sys.argv[1:]))
