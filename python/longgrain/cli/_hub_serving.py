"""What `longgrain hub serve` logs and prints, and how it stops."""

import json
import logging
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict

from longgrain.cli._report import SOLVED, print_lines, print_report
from longgrain.hub import Server, Status
from longgrain.hub._reports import log

_POLL_SECONDS = 0.1
_INTERRUPTED = 130


class _Stop:
    """The first signal asks a server that serves to leave. Any other ends its wait at once."""

    def __init__(self) -> None:
        self.serving = False
        self.signal: int | None = None

    def __call__(self, number: int, frame: object) -> None:
        first, self.signal = self.signal is None, number
        if not (first and self.serving):
            raise KeyboardInterrupt


def run(start: Callable[[], Server], interval: float, as_json: bool) -> int:
    stop = _Stop()
    with _logging_to_stderr(), _handling_signals(stop):
        try:
            log.info("waiting for the job")
            server = start()
            stop.serving = True
        except KeyboardInterrupt:
            if stop.signal != signal.SIGTERM:
                raise
            _report("stopped", Status(0, 0, (), 0, 0), 0.0, as_json)
            return SOLVED
        with server:
            began = time.monotonic()
            ended = _serve(server, interval, stop)
            status = server.status()
            log.info("the job has ended" if ended else "handing over, and leaving")
    _report("ended" if ended else "stopped", status, time.monotonic() - began, as_json)
    return _INTERRUPTED if stop.signal == signal.SIGINT else SOLVED


def describe_interval(before: Status, after: Status, seconds: float) -> str:
    steps = after.steps - before.steps
    received = (after.bytes_received - before.bytes_received) / seconds / 1e6
    sent = (after.bytes_sent - before.bytes_sent) / seconds / 1e6
    line = f"step {after.steps}: {steps / seconds:.3g} steps/s, "
    line += f"{received:.1f} MB/s in, {sent:.1f} MB/s out"
    earlier = {member.rank: member.late_seconds for member in before.members if member.worker}
    now = {member.rank: member.late_seconds for member in after.members if member.worker}
    if steps <= 0 or not now:
        return line
    lateness = []
    for rank, total in sorted(now.items()):
        since = earlier.get(rank, 0.0)
        late = total - since if total >= since else total  # A rank that rejoins starts at zero.
        lateness.append(f"rank {rank} {1e3 * late / steps:.1f}")
    return f"{line}; ms late a step: {', '.join(lateness)}"


def _serve(server: Server, interval: float, stop: _Stop) -> bool:
    before, since = server.status(), time.monotonic()
    while stop.signal is None:
        if server.wait(min(interval, _POLL_SECONDS)):
            return True
        if (now := time.monotonic()) - since >= interval:
            after = server.status()
            log.info("%s", describe_interval(before, after, now - since))
            before, since = after, now
    return False


def _report(outcome: str, status: Status, seconds: float, as_json: bool) -> None:
    if as_json:
        print(json.dumps({"status": outcome, "seconds": seconds, **asdict(status)}))
        return
    moved = f"{status.bytes_received / 1e6:.1f} MB in, {status.bytes_sent / 1e6:.1f} MB out"
    print_report(
        (), {"status": outcome, "steps": status.steps, "moved": moved, "time": f"{seconds:.1f} s"}
    )


class _Lines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(record.created))
        try:
            print_lines([f"{when} {record.getMessage()}"], sys.stderr)
        except OSError:  # The job still needs this server when the log's reader has left.
            self.handleError(record)


@contextmanager
def _logging_to_stderr() -> Iterator[None]:
    handler, level = _Lines(), log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


@contextmanager
def _handling_signals(stop: _Stop) -> Iterator[None]:
    previous = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
