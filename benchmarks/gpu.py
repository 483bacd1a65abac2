"""The CUDA back end beside our CPU and peers in PyTorch. `make gpu-check` runs it.

With --emulator it runs toy problems on the CPU, to test itself. Those times mean nothing.
"""

import argparse
import ctypes
import subprocess
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from statistics import median
from typing import Any, TypeVar

import numpy as np
import torch

import longgrain as lg
from families import FAMILIES, Problem, make_problem, shifted_classes
from gpu_peers import Iteration, Transport, drot, fastest, now, sinkhorn
from harness import print_heading, print_row
from longgrain import _core

T = TypeVar("T")
RELATIVE_ERROR = 1e-3
METHODS = ("auto", "drot", "drot-dense")


@dataclass(frozen=True)
class Scale:
    tensors: str = "cuda"
    side: int = 16384
    steps_of_a_solve: int = 2000
    group_shape: tuple[int, int] = (1500, 1000)
    dimensions: tuple[int, ...] = (2, 32)
    families: tuple[str, ...] = tuple(FAMILIES)[:4]
    sizes: tuple[int, ...] = (1024, 4096)
    batches: tuple[tuple[int, int], ...] = ((64, 256), (512, 128))
    rounds: int = 3
    patience: float = 1.5  # Seconds, for one run of one setting.
    our_patience: float = 3.0


TOY = Scale("cpu", 40, 100, (9, 6), (2,), ("random costs",), (8,), ((2, 8),), 1, 1.0, 60.0)


def _time(work: Callable[[], T], scale: Scale) -> tuple[float, T]:
    """The median in ms, and the last answer. A run of over a second is not repeated."""
    seconds: list[float] = []
    while len(seconds) <= scale.rounds and sum(seconds) < 1:
        start = now()
        answer = work()
        seconds.append(now() - start)
    return 1e3 * median(seconds[1:] or seconds), answer


def _on_device(problem: Problem, scale: Scale) -> Transport:
    cost, a, b = (torch.tensor(part, dtype=torch.float32, device=scale.tensors) for part in problem)
    return Transport(cost, a, b)


def _solver(problem: Transport, device: str) -> "partial[lg.ot.Result]":
    """Each device finds the costs in its own memory."""
    parts = problem.cost, problem.a, problem.b
    reg = None
    if problem.labels is not None:
        reg = lg.ot.GroupLasso(problem.w, problem.labels.cpu().numpy())
    cost, a, b = (part.cpu() if device == "cpu" else part for part in parts)
    return partial(lg.ot.solve, cost, a, b, reg=reg, device=device)


def _ours(problem: Transport, allowed: float, device: str, method: str, scale: Scale) -> float:
    """In ms, and infinite if it runs out of time."""
    options = {"method": method, "tol": RELATIVE_ERROR, "time_limit": scale.our_patience}
    time, result = _time(partial(_solver(problem, device), **options), scale)
    if result.summary.status not in (lg.Status.OPTIMAL, lg.Status.CONVERGED):
        return np.inf
    plan: Any = result.plan
    value = problem.objective(plan.to_dense().to(scale.tensors))
    if not value <= allowed * (1 + 5e-5):  # The plan comes back in float32.
        raise RuntimeError(f"{method} on {device} gave {value}, but {allowed} is the most allowed")
    return time


def _race(problem: Transport, label: object, scale: Scale) -> None:
    tol = None if problem.labels is None else RELATIVE_ERROR / 100
    optimum = float(_solver(problem, "cpu")(tol=tol).value)
    allowed = optimum * (1 + RELATIVE_ERROR)

    def drots() -> Iterator[tuple[str, Callable[[], Iteration]]]:
        for divisor in (1, 16, 128, 1 / 16):
            rho = 2 / sum(problem.cost.shape) / divisor
            yield f"rho {rho:.1e}", partial(drot, problem, rho)

    def sinkhorns() -> Iterator[tuple[str, Callable[[], Iteration]]]:
        for eps in (allowed - optimum) * 2.0 ** np.array([1, 0, 2, -1, 3, 5]):
            for decay in (0.9, 0.99, 0.5):
                yield f"eps {eps:.1e}, decay {decay}", partial(sinkhorn, problem, float(eps), decay)

    times = [_ours(problem, allowed, "cuda", method, scale) for method in METHODS]
    times.append(_ours(problem, allowed, "cpu", "auto", scale))
    cells: list[object] = [time if time < np.inf else "too slow" for time in times]
    is_good = partial(problem.is_near, optimum=optimum, error=RELATIVE_ERROR)
    best = min(times[: len(METHODS)])
    for settings in (drots, sinkhorns) if problem.labels is None else (drots,):
        peer = fastest(settings(), is_good, scale.patience)
        if peer is None:
            cells += ["too slow", f"over {1e3 * scale.patience / best:.3g}"]
        else:
            cells += [f"{1e3 * peer[0]:,.1f} ({peer[1]})", 1e3 * peer[0] / best]
    print_row(label, *cells)


def dense_step(program: str, scale: Scale) -> None:
    command = program, str(scale.side), str(scale.steps_of_a_solve)
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    all_positive, in_a_solve = (1e3 * float(line) for line in output.split())
    cost = torch.rand(scale.side, scale.side, device=scale.tensors)
    target, uniform = torch.empty_like(cost), cost.new_full((scale.side,), 1 / scale.side)
    peer = drot(Transport(cost, uniform, uniform), 1 / scale.side)
    copy, peer_step = (
        _time(partial(_ten_times, work), scale)[0] / 10
        for work in (partial(target.copy_, cost), partial(next, peer))
    )
    copy_rate, rate = 8e-6 * cost.numel() / copy, 10e-6 * cost.numel() / all_positive
    print(f"\n## The dense step at {scale.side:,} x {scale.side:,} in float32\n")
    print_heading("work", "ms", "GB/s", "share of the copy's rate")
    print_row("a copy, at 8 bytes an entry", copy, copy_rate, "100%")
    print_row("a step with X all positive, at 10", all_positive, rate, f"{rate / copy_rate:.0%}")
    print_row(f"a step after {scale.steps_of_a_solve:,} of a solve", in_a_solve, "", "")
    print_row("a step in PyTorch", peer_step, "", "")


def _ten_times(work: Callable[[], object]) -> None:
    for _ in range(10):
        work()


def _print_race_heading(title: str, label: str, peers: tuple[str, ...], scale: Scale) -> None:
    print(
        f"\n## {title}\n\nTime in ms to a feasible plan within {RELATIVE_ERROR:g} of the optimum, "
        f"in float32. We also prove it. A peer gets its best setting, and {scale.patience:g} s for "
        "a run, and its plan may miss the marginals by as much. Ratios are to our fastest method "
        "on the GPU.\n"
    )
    titles = (title for peer in peers for title in (f"{peer} in PyTorch", "times faster"))
    print_heading(label, *METHODS, "CPU", *titles)


def group_lasso(scale: Scale) -> None:
    title = "Group lasso at {:,} x {:,}, with two classes".format(*scale.group_shape)
    _print_race_heading(title, "dimensions", ("DROT",), scale)
    for dimensions in scale.dimensions:
        arrays, labels = shifted_classes(dimensions, 2, 0, scale.group_shape)
        problem = _on_device(arrays, scale)
        problem.labels, problem.w = torch.tensor(labels, device=scale.tensors), 1e-3
        _race(problem, dimensions, scale)


def approximate(scale: Scale) -> None:
    n = scale.sizes[-1]
    _print_race_heading(f"Transport at n = {n:,}", "family", ("DROT", "Sinkhorn"), scale)
    for family in scale.families:
        _race(_on_device(make_problem(family, n, 0), scale), family, scale)


def _beside_cpu(
    gpu: Callable[[], list[lg.ot.Result]], cpu: Callable[[], list[lg.ot.Result]], scale: Scale
) -> tuple[float, float, float]:
    (on_gpu, results), (on_cpu, expected) = _time(gpu, scale), _time(cpu, scale)
    for result, other in zip(results, expected, strict=True):
        np.testing.assert_equal(result.summary.status, lg.Status.OPTIMAL)
        np.testing.assert_allclose(float(result.value), float(other.value), rtol=1e-6)
    return on_gpu, on_cpu, on_cpu / on_gpu


def _in_a_list(solve: Callable[[], T]) -> Callable[[], list[T]]:
    return lambda: [solve()]


def exact(scale: Scale) -> None:
    print("\n## Exact solves, and batches of matchings\n\nTime in ms, for the whole batch.\n")
    print_heading("problems", "n", "family", "GPU", "CPU", "times faster")
    for family in scale.families:
        for n in scale.sizes:
            problem = _on_device(make_problem(family, n, 0), scale)
            gpu, cpu = (_in_a_list(_solver(problem, device)) for device in ("cuda", "cpu"))
            print_row(1, n, family, *_beside_cpu(gpu, cpu, scale))
        for size, n in scale.batches:
            stack = np.stack([make_problem(family, n, seed)[0] for seed in range(size)])
            costs = torch.tensor(stack, dtype=torch.float32)
            gpu = partial(lg.ot.solve_batch, costs.to(scale.tensors), device="cuda")
            print_row(size, n, family, *_beside_cpu(gpu, partial(lg.ot.solve_batch, costs), scale))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dense_step", help="the program built from gpu_dense_step.cpp")
    parser.add_argument("--emulator", help="the emulator's library")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", lg.ConvergenceWarning)  # The tables say "too slow".
    if arguments.emulator:
        backend = ctypes.CDLL(arguments.emulator).longgrain_emulator_backend
        backend.restype = ctypes.c_void_p
        _core.lend_device_backend(backend())
        torch.set_num_threads(1)
        scale, name = TOY, "The emulator, so these times mean nothing"
    else:
        scale, name = Scale(), torch.cuda.get_device_name()
    print(f"{name}; {_core.available_cores()} cores; PyTorch {torch.__version__}")
    lg.ot.solve(np.eye(2), device="cuda")  # The first use starts the device and checks it.
    dense_step(arguments.dense_step, scale)
    group_lasso(scale)
    exact(scale)
    approximate(scale)


if __name__ == "__main__":
    main()
