"""The name of a job, which with its secret keeps it apart from others at the rendezvous."""

import itertools
import os
import threading
from collections import defaultdict
from collections.abc import Hashable

from longgrain.hub._rendezvous import Place

_numbers_taken: defaultdict[Hashable, set[int]] = defaultdict(set)
_lock = threading.RLock()  # The collector may release a name while one is being taken.


class JobName:
    """Clients with no `job` are numbered, so that the n-th of each process meet.

    One that fails gives its number back, and the next rejoins its job. So does one that is closed,
    except under a launcher: there every rank runs one program, but collects garbage when it will.
    """

    def __init__(
        self, place: Place, job: str | None, secret: bytes, rank: int | None, servers: int
    ) -> None:
        parts = [job] if job else []
        # A dedicated server does not have the launcher's environment.
        self._launched = place.from_launcher and servers == 0
        if not job and self._launched:
            parts += _launch()
        self._key = place.identity, secret, tuple(parts), rank
        self._number: int | None = None
        if not job and rank is not None:
            with _lock:
                taken = _numbers_taken[self._key]
                self._number = next(number for number in itertools.count() if number not in taken)
                taken.add(self._number)
        if self._number:
            parts.append(f"client{self._number}")
        self.text = "-".join(parts)

    def release(self, failed: bool) -> None:
        with _lock:
            if self._number is not None and (failed or not self._launched):
                _numbers_taken[self._key].discard(self._number)
            self._number = None


def _launch() -> list[str]:
    """What tells this attempt from others that torchrun's store has seen."""
    run = os.environ.get("TORCHELASTIC_RUN_ID", "none")
    restarts = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")
    # Each launcher counts its own restarts, so with several the count names no attempt, and a
    # restarted worker must find the others where they were.
    one_launcher = os.environ.get("GROUP_WORLD_SIZE", "1") == "1"
    return [run] * (run != "none") + [f"restart{restarts}"] * (one_launcher and restarts != "0")


def _forget() -> None:
    global _lock
    _lock = threading.RLock()
    _numbers_taken.clear()


os.register_at_fork(after_in_child=_forget)
