"""The exchange in flight: each bucket is awaited, mixed, and sent on its way again."""

import functools
import threading
import time
from collections.abc import Callable

from longgrain.train._buckets import Bucket, Peers
from longgrain.train._distance import Sampler
from longgrain.train._session import Session
from longgrain.train._topologies import Schedule
from longgrain.train._transfer import Transfer
from longgrain.train._waiter import Job
from longgrain.train._world import on_device, plain_tensors


class Rounds:
    """Round t brings the peers' parameters for mix number t. All start equal, so round 0 is empty.

    The session's thread mixes too, so the caller's must hold `lock` to touch the buckets.
    """

    def __init__(self, session: Session, schedule: Schedule, buckets: list[Bucket]) -> None:
        self._session = session
        self.schedule = schedule
        self.lock = threading.RLock()
        self.sampler = Sampler(session)
        self.idle_count = self.bytes_sent = 0
        self.wait_seconds = 0.0
        self._flight: list[tuple[Transfer, Job]] = []
        self._offset = 0
        self._phase, self._posted_at = 0, 0.0
        for bucket in buckets:
            bucket.pack(bucket.sent)
        self.restart(buckets, 0)

    @property
    def count(self) -> int:
        """It jumps at a load, where that on the board must not: peers would try to catch up."""
        return self._session.status.rounds + self._offset

    def restart(self, buckets: list[Bucket], count: int) -> None:
        """Posts round `count` from the buckets' `sent`. All ranks do, with nothing in flight."""
        with self.lock, self._session.guard():
            self.buckets, self._flight = buckets, []
            self.sampler.use(buckets)
            if count:
                self._await([self._post(number, count) for number in range(len(buckets))])
            self._offset = count - self._session.status.rounds

    def step_each(self, update: Callable[[Bucket, Peers], None]) -> None:
        """`update` mixes one bucket, steps it and fills its `sent`."""
        with self.lock, self._session.guard():
            self.settle()
            self._advance(lambda number, bucket: update(bucket, self._receive(number)))

    def step_all(self, update: Callable[[], object]) -> None:
        """`update` steps all parameters, once they are mixed."""
        with self.lock, self._session.guard():
            self.settle()
            for number, bucket in enumerate(self.buckets):
                bucket.mix(self._receive(number))
            update()
            self._advance(lambda _, bucket: bucket.pack(bucket.sent))

    def settle(self) -> None:
        """Gives the parameters what was mixed idly."""
        with self.lock:
            for bucket in self.buckets:
                bucket.settle()

    def mix_idly(self, rounds: int) -> bool:
        if not self.lock.acquire(blocking=False):
            return False
        try:
            if self._session.status.rounds < rounds and self._has_arrived():
                with plain_tensors(), on_device(self._session.world.device):
                    self._advance(lambda number, bucket: bucket.mix_idly(self._receive(number)))
                self.idle_count += 1
            return self._session.status.rounds >= rounds and self._has_arrived()
        finally:
            self.lock.release()

    def answer(self) -> None:
        self.sampler.answer()

    def _has_arrived(self) -> bool:
        jobs = [self.schedule.pending, *(job for _, job in self._flight)]
        return all(job is None or job.done for job in jobs)

    def _advance(self, prepare: Callable[[int, Bucket], object]) -> None:
        self._wait_for(self.schedule.pending)
        self.schedule.begin_round()
        transfers = []
        for number, bucket in enumerate(self.buckets):
            prepare(number, bucket)
            transfers.append(self._post(number, self.count + 1))
        self._await(transfers)
        self.schedule.after_posting()
        self._session.status.rounds += 1

    def _receive(self, number: int) -> Peers:
        if not self._flight:
            return []
        transfer, job = self._flight[number]
        self._wait_for(job)
        return transfer.peers

    def _wait_for(self, job: Job | None) -> None:
        if job is not None and not job.done:
            start = time.perf_counter()
            self._session.wait(lambda: job.done)
            self.wait_seconds += time.perf_counter() - start

    def _post(self, number: int, count: int) -> Transfer:
        if number == 0:
            self._plan = self.schedule.topology.exchange(count, self._session.world.rank)
            self._phase = count % self.schedule.topology.period
            self._posted_at = time.perf_counter()
        transfer = Transfer(self._session.links, self.buckets[number], self._plan, number)
        self.bytes_sent += transfer.bytes
        return transfer

    def _await(self, transfers: list[Transfer]) -> None:
        """Relays are queued only now, so that all ranks post in one order, as NCCL needs."""
        submit = self._session.submit
        for transfer in transfers:
            if transfer.relays:
                submit(transfer.relay)
        self._flight = [(transfer, submit(transfer.finish)) for transfer in transfers]
        submit(functools.partial(self._record_transfer, self._phase, self._posted_at))

    def _record_transfer(self, phase: int, posted_at: float) -> None:
        self.schedule.record_transfer(phase, time.perf_counter() - posted_at)
