"""What each rank is doing, posted in the process group's store, apart from the data's path."""

import json
import time
from dataclasses import dataclass, field

import torch.distributed as dist

from longgrain._distributed.world import World


@dataclass
class Status:
    beat: int = 0
    rounds: int = 0  # Mixes made, with or without an update.
    jobs: int = 0  # Waits that have ended.
    meetings: int = 0  # Collective calls of this optimizer that it has entered,
    call: str = ""  # the last of them,
    earlier_call: str = ""
    other_calls: int = 0  # and other collective calls since.
    waiting: bool = False
    busy: bool = False  # In averaged(), save() or load(), which may take any time.
    leaving: bool = False
    failure: tuple[str, list[int]] | None = None
    questions: int = 0  # Requests for samples of the models,
    answered: list[int] = field(default_factory=list)  # and those of each rank that it has met.

    @property
    def position(self) -> tuple[bool, int, int]:
        """How far the rank is through the collective calls that all ranks make in one order."""
        return self.leaving, self.meetings, self.other_calls

    @property
    def progress(self) -> tuple[object, ...]:
        return self.rounds, self.jobs, self.position


class Board:
    """`refresh` blocks if the store is cut off. The attributes can be read at any time."""

    def __init__(self, world: World) -> None:
        store = dist.distributed_c10d._get_process_group_store(world.group)
        # On a shared connection, a wait of the user's would hold up our heartbeat.
        store = store.clone() if hasattr(store, "clone") else store
        self.store = dist.PrefixStore(f"longgrain/{world.token}", store)
        self._rank = world.rank
        self._keys = [f"status{rank}" for rank in range(world.size)]
        self._complete = False
        self.statuses = [Status() for _ in self._keys]
        self.refreshed = self.progressed = time.monotonic()
        self.heard = [self.refreshed] * world.size
        self.broken = False  # The store's process has ended.

    def refresh(self, own: Status) -> None:
        try:
            self.store.set(self._keys[self._rank], json.dumps(vars(own)))
            self._complete = self._complete or self.store.check(self._keys)
            keys = [key for key in self._keys if self._complete or self.store.check([key])]
            texts = dict(zip(keys, self.store.multi_get(keys), strict=True))
        except RuntimeError:
            self.broken = True
            return
        now = time.monotonic()
        statuses = [Status(**json.loads(texts.get(key, "{}"))) for key in self._keys]
        for rank, (old, new) in enumerate(zip(self.statuses, statuses, strict=True)):
            if new.beat != old.beat:
                self.heard[rank] = now
            if new.progress != old.progress or (new.busy and not new.waiting):
                self.progressed = max(self.progressed, self.heard[rank])
        self.statuses, self.refreshed = statuses, now

    def silent(self, seconds: float) -> list[int]:
        """The ranks whose heartbeat had been missing for so long when the store last answered."""
        return [rank for rank, heard in enumerate(self.heard) if self.refreshed - heard >= seconds]
