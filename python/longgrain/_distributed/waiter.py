"""A thread that does the blocking waits, since those of torch cannot be interrupted."""

import queue
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from longgrain._distributed.streams import SideStream


@dataclass
class Job:
    work: Callable[[], Any] | None
    done: bool = False
    result: Any = None


class Waiter:
    """Runs jobs in order, and none after one has raised. `changed` is notified after each."""

    def __init__(self, device: torch.device, changed: threading.Condition) -> None:
        self.finished = 0
        self.finished_at = time.monotonic()
        self.fault: Exception | None = None
        self._stream, self._changed = SideStream(device), changed
        self._jobs: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._run, name="longgrain waiter", daemon=True)
        self._thread.start()

    def submit(self, work: Callable[[], Any]) -> Job:
        job = Job(work)
        self._jobs.put(job)
        return job

    def stop(self) -> None:
        """A thread that left torch while the interpreter shut down would abort the process."""
        self._jobs.put(None)
        self._thread.join(1)

    def forget(self) -> None:
        """After `stop`, drops the jobs that never ran, and the frames of the one that raised."""
        self._jobs = queue.SimpleQueue()
        self.fault = RuntimeError("the session has ended")

    def _run(self) -> None:
        with torch.no_grad():
            while self.fault is None and (job := self._jobs.get()) and job.work:
                try:
                    with self._stream.entered():
                        job.result = job.work()
                    job.work, job.done = None, True
                    self.finished += 1
                except Exception as error:
                    self.fault = error
                self.finished_at = time.monotonic()
                with self._changed:
                    self._changed.notify_all()
