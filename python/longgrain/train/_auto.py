"""topology="auto": measures, asks the model, and asks again when the timings drift.

Every few rounds the ranks post their timings, and the first rank its decision, in one small sum.
It is read a window later, so that nobody waits for it and all ranks act in the same round.
"""

import logging
import statistics
import sys
import time
from collections import deque
from itertools import chain, compress, zip_longest

import torch

from longgrain import _core
from longgrain._distributed.errors import log
from longgrain._distributed.links import Request
from longgrain._distributed.session import Session
from longgrain.machine._group_probe import probe_network
from longgrain.train._buckets import Bucket
from longgrain.train._topologies import NAMES, Schedule

_WINDOW = 8  # Rounds between reports.
_DELAY = 3  # Reports from a decision to the first timings that follow it.
_DRIFT = 1.3  # The factor by which a time must change, in two reports running.
_NOTICEABLE = 0.05  # Of a step.
_HISTORY = 8  # Reports whose compute times a choice may use.
_SLACK = 0.05  # Of the fastest step, given up for better mixing.
_SHARE = 0.02  # Of the run, at most, goes on measuring the links again, and on asking the model.

# A rank's row of a report holds its compute times, and then these.
_UPDATE, _TRANSFER, _TOPOLOGY, _PROBE = range(_WINDOW, _WINDOW + 4)


class Drift:
    """Tells when a time has moved away from its `baseline`, which is at first the first seen."""

    def __init__(self, baseline: float = 0.0) -> None:
        self.baseline = baseline
        self._strikes = 0

    def seen_in(self, seconds: float, step: float) -> bool:
        self.baseline = self.baseline or seconds
        low, high = sorted((seconds, self.baseline))
        moved = high > _DRIFT * low and high - low > _NOTICEABLE * step
        self._strikes = self._strikes + 1 if moved else 0
        return self._strikes >= 2

    @property
    def suspected(self) -> bool:
        return self._strikes > 0


class History:
    """The ranks' compute times since they last changed. One report says little of stragglers."""

    def __init__(self) -> None:
        self._reports: deque[list[list[float]]] = deque(maxlen=_HISTORY)
        self._used = 0

    def add(self, samples: list[list[float]]) -> None:
        self._reports.append(samples)

    @property
    def has_doubled(self) -> bool:
        return len(self._reports) >= min(2 * self._used, _HISTORY) > self._used

    def use(self) -> tuple[list[list[float]], float]:
        """Each rank's times, and the slack: less of it while they may have missed long delays."""
        self._used = len(self._reports)
        samples = [list(chain(*own)) for own in zip(*self._reports, strict=True)]
        return samples, _SLACK if 2 * self._used >= _HISTORY else _SLACK / 2


def without_pauses(samples: list[list[float]]) -> list[list[float]]:
    """A step that is long on all ranks, such as one that evaluates, shows no straggler."""
    limit = _DRIFT * max(map(statistics.median, samples))
    usual = [min(step) <= limit for step in zip_longest(*samples, fillvalue=0.0)]
    return [list(compress(own, usual)) for own in samples]


def slowest_compute(samples: list[list[float]]) -> float:
    """The mean time of each step's slowest rank. Unlike a median, it grows with stragglers."""
    return statistics.fmean(map(max, zip_longest(*samples, fillvalue=0.0)))


class AutoSchedule(Schedule):
    def __init__(
        self, session: Session, buckets: list[Bucket], known: _core.Network | None
    ) -> None:
        self._session, self._world = session, session.world
        self.resize(buckets)
        self._network = session.run(lambda: self._probe(known))
        self._rounds = 0
        self._computes: deque[float] = deque(maxlen=_WINDOW)
        self._updates: deque[float] = deque(maxlen=_WINDOW)
        self._transfers: deque[tuple[int, float]] = deque(maxlen=_WINDOW)
        self._report: torch.Tensor | None = None
        self._requests: list[Request] = []
        self._probing = False
        self._next_probe = self._next_choice = 0.0
        self._compute_drift, self._link_drift = Drift(), Drift()
        self._settling = 0  # Reports to come that predate the last decision.
        self._unchanged = _DELAY  # Reports since the topology changed.
        self._name = ""
        if self._world.rank == 0:
            self._name = self._choose([], _SLACK, 0.0, "from the links alone")
        self._name = session.gather(self._name)[0]
        super().__init__(_core.topology_on(self._name, self._network))

    def resize(self, buckets: list[Bucket]) -> None:
        self._model_bytes = sum(bucket.sent.nbytes for bucket in buckets)
        self._buckets = max(len(buckets), 1)
        self._rounded = any(bucket.sent.dtype != bucket.sum_dtype for bucket in buckets)
        self._cause: str | None = "from the first steps"
        self._history = History()

    def record_step(self, compute: float, update: float) -> None:
        self._computes.append(compute)
        self._updates.append(update)

    def record_transfer(self, phase: int, seconds: float) -> None:
        self._transfers.append((phase, seconds))

    def begin_round(self) -> None:
        self._rounds += 1
        if self._rounds % _WINDOW == _WINDOW - 1:
            # Ahead of this round's transfers, or the next round would wait for all of them at once.
            requests = self._requests
            self.pending = self._session.submit(lambda: self._session.links.wait(requests))
        if self._rounds % _WINDOW:
            return
        rows = [] if self._report is None else self._report.tolist()
        if rows:
            self._probing = bool(rows[0][_PROBE])
            self.topology = _core.topology_on(NAMES[int(rows[0][_TOPOLOGY])], self._network)
        probe = self._world.rank == 0 and bool(rows) and self._decide(rows)
        report = torch.zeros(self._world.size, _PROBE + 1, dtype=torch.float64)
        own = report[self._world.rank]
        own[: len(self._computes)] = torch.tensor(self._computes)
        own[_UPDATE] = statistics.median(self._updates or [0])
        # Each phase's quickest round is the least likely to have waited for a straggler.
        quickest = dict(sorted(self._transfers.copy(), reverse=True))
        own[_TRANSFER] = statistics.fmean(quickest.values() or [0])
        own[_TOPOLOGY], own[_PROBE] = NAMES.index(self._name), probe
        self._report = report.to(self._world.device)
        self._requests = self._session.links.post_sum(self._report)

    def after_posting(self) -> None:
        if self._probing:
            self._probing = False
            self.pending = self._session.submit(self._probe_again)

    def _decide(self, rows: list[list[float]]) -> bool:
        """May change `_name`. Returns whether to measure the links again."""
        samples = [[seconds for seconds in row[:_WINDOW] if seconds > 0] for row in rows]
        self._settling = max(self._settling - 1, 0)
        self._unchanged += 1
        if not all(samples):
            return False
        samples = without_pauses(samples)
        compute = slowest_compute(samples)
        transfer = statistics.median(row[_TRANSFER] for row in rows)
        step = max(compute, transfer)
        if self._compute_drift.seen_in(compute, step) and time.monotonic() >= self._next_choice:
            self._cause = self._cause or "since the steps have changed in length"
            self._history = History()
        self._history.add(samples)
        drifted = not self._settling and self._link_drift.seen_in(transfer, step)
        probe = drifted and time.monotonic() >= self._next_probe
        if probe:
            self._link_drift, self._settling = Drift(transfer), _DELAY
        if self._cause:
            self._compute_drift = Drift(compute)
        elif self._history.has_doubled and not self._compute_drift.suspected:
            self._cause = "from more steps" if time.monotonic() >= self._next_choice else None
        if self._cause:
            before = self._name
            if self._unchanged >= _DELAY:
                self._believe(max(row[_TRANSFER] for row in rows))
            update = max(row[_UPDATE] for row in rows)
            self._name, self._cause = self._choose(*self._history.use(), update, self._cause), None
            if self._name != before:
                self._link_drift.baseline *= self._exchange(self._name) / self._exchange(before)
                self._settling, self._unchanged = _DELAY, 0
        return probe

    def _believe(self, transfer: float) -> None:
        """A busy host slows the probe. The links are at least as fast as real rounds have been."""
        if transfer > 0 and (factor := self._exchange(self._name) / transfer) > _DRIFT:
            old = self._network
            links = old.within_node, old.between_nodes, old.uplink
            faster = (_core.Link(link.latency / factor, link.bandwidth * factor) for link in links)
            self._network = _core.Network(old.places, *faster)

    def _probe(self, known: _core.Network | None = None) -> _core.Network:
        network = known or probe_network(self._session.links)
        self._session.links.connect_rings(_core.topology_on("aer", network))
        return network

    def _probe_again(self) -> None:
        start = time.monotonic()
        self._network = self._probe()
        self._next_probe = _due_again(start)
        self._cause = "since the links have changed in speed"

    def _choose(self, samples: list[list[float]], slack: float, update: float, cause: str) -> str:
        start = time.monotonic()
        name, reason, _ = self._model(samples, update).choose(slack)
        self._next_choice = _due_again(start)
        _announce(f"Gossip chose a topology {cause}: {reason}", is_news=name != self._name)
        return name

    def _exchange(self, name: str) -> float:
        """The seconds that a round's messages should take."""
        return self._model([], 0.0).gossip(_core.topology_on(name, self._network))[0] or 1.0

    def _model(self, samples: list[list[float]], update: float) -> _core.StepModel:
        return _core.StepModel(
            self._network,
            model_bytes=self._model_bytes,
            compute_seconds=max(map(statistics.fmean, samples), default=0.0),
            update_seconds=update,
            buckets=self._buckets,
            rounded=self._rounded,
            compute_samples=samples,
        )


def _due_again(start: float) -> float:
    return start + (time.monotonic() - start) / _SHARE


def make_auto_schedule(
    session: Session, buckets: list[Bucket], known: _core.Network | None
) -> Schedule:
    world = session.world
    if world.size > 2:
        return AutoSchedule(session, buckets, known)
    if world.rank == 0:
        _announce(
            "Gossip chose a topology: complete, since no other is cheaper for under 3 workers"
        )
    return Schedule(_core.Topology("complete", world.nodes))


def _announce(message: str, *, is_news: bool = True) -> None:
    if log.hasHandlers() or log.level != logging.NOTSET:
        log.info(message)
    elif is_news:  # Where nobody has set up logging, it would drop the line.
        print(message, file=sys.stderr)
