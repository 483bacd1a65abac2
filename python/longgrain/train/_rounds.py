"""The exchange in flight: each bucket is awaited and mixed, and then all are sent again."""

import functools
import threading
import time
from collections.abc import Callable

from longgrain._distributed.session import Session
from longgrain._distributed.streams import SideStream, finish_queued_work
from longgrain._distributed.waiter import Job
from longgrain._distributed.world import plain_tensors
from longgrain.train._buckets import Bucket, Peers
from longgrain.train._distance import Sampler
from longgrain.train._topologies import Schedule
from longgrain.train._transfer import Transfer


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
        self._posting: Job | None = None  # The last that the session's thread was asked to post.
        self._offset = 0
        self._idle_stream = SideStream(session.world.device)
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
            finish_queued_work(self._session.world.device)
            self.sampler.use(buckets)
            if count:
                self._send(count)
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
            if owed := [bucket for bucket in self.buckets if bucket.has_mixed_idly]:
                for bucket in owed:
                    bucket.settle()
                finish_queued_work(self._session.world.device)

    def mix_idly(self, rounds: int) -> bool:
        if not self.lock.acquire(blocking=False):
            return False
        try:
            if self._session.status.rounds < rounds and self._has_arrived():
                with plain_tensors(), self._idle_stream.entered():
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
        self._wait_for(self._posting)  # All ranks must post in one order.
        self._wait_for(self.schedule.pending)
        self.schedule.begin_round()
        for number, bucket in enumerate(self.buckets):
            prepare(number, bucket)
        self._send(self.count + 1)
        self.schedule.after_posting()
        self._session.status.rounds += 1

    def _send(self, count: int) -> None:
        """Only now, since buckets that left sooner would slow those that the step still needs."""
        session, topology = self._session, self.schedule.topology
        plan = topology.exchange(count, session.world.rank)
        transfers = [Transfer(session.links, b, plan, at) for at, b in enumerate(self.buckets)]
        self.bytes_sent += sum(transfer.bytes for transfer in transfers)
        started = self._posting = session.submit(time.perf_counter)
        for transfer in transfers:
            if session.world.device.type == "cuda":
                transfer.post()  # It must follow the update in this thread's stream.
            else:
                self._posting = session.submit(transfer.post)  # Gloo copies as it posts.
        for transfer in transfers:
            if transfer.relays:
                self._posting = session.submit(transfer.relay)
        self._flight = [(transfer, session.submit(transfer.finish)) for transfer in transfers]
        session.submit(functools.partial(self._record_transfer, count % topology.period, started))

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

    def _record_transfer(self, phase: int, started: Job) -> None:
        self.schedule.record_transfer(phase, time.perf_counter() - started.result)
