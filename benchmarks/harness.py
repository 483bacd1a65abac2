"""Timing and printing, shared by the benchmarks."""

import multiprocessing
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


def timed(work: Callable[[], T]) -> tuple[float, T]:
    start = time.perf_counter()
    answer = work()
    return time.perf_counter() - start, answer


def with_peak_memory(work: Callable[[], T]) -> tuple[int, T]:
    """The most by which resident memory rose, in bytes, and the answer."""
    Path("/proc/self/clear_refs").write_text("5")  # Resets the high-water mark.
    before = _resident_bytes("VmRSS")
    answer = work()
    return _resident_bytes("VmHWM") - before, answer


def _resident_bytes(field: str) -> int:
    status = Path("/proc/self/status").read_text()
    return 1024 * int(re.findall(rf"{field}:\s*(\d+) kB", status)[0])


def settle() -> None:
    """Waits for BLAS threads, which spin on a core for a while after their last call."""
    for _ in range(100):
        before = time.process_time()
        time.sleep(0.01)
        if time.process_time() - before < 0.002:
            return


class Crashed(RuntimeError):
    """A child ended with no answer, so nothing is known of how long it needed."""


def in_child(work: Callable[[], T], patience: float) -> T | None:
    """As `within`, but also None if the child dies."""
    try:
        return within(work, patience)
    except Crashed:
        return None


def within(work: Callable[[], T], patience: float) -> T | None:
    """What `work` returns in a forked process, or None if it outlasts `patience`."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=lambda: sender.send(work()))
    child.start()
    sender.close()
    try:
        answer: T | None = receiver.recv() if receiver.poll(patience) else None
    except EOFError:
        child.join()
        raise Crashed(f"a child process ended with status {child.exitcode}") from None
    finally:
        child.kill()
        child.join()
    return answer


def print_heading(*titles: str) -> None:
    print_row(*titles)
    print_row(*["---"] * len(titles))


def print_row(*cells: object) -> None:
    shown = (_three_digits(cell) if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(shown)} |", flush=True)


def _three_digits(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 100 else f"{number:.3g}"
