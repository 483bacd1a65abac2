"""A rank's distance from the mean model, found with no collective call.

The asking rank says so on the board, and the others' background threads put a sample of their
parameters in the store. All sample the same places.
"""

import math

import numpy as np
import torch

from longgrain._distributed.session import Session
from longgrain._distributed.streams import SideStream, finish_queued_work
from longgrain.train._buckets import Bucket

_SAMPLE = 1 << 14


class Sampler:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._places: list[tuple[torch.Tensor, torch.Tensor]] = []
        self._answers: list[bytes] = []
        self._answered = 0
        self._stream = SideStream(session.world.device)

    def use(self, buckets: list[Bucket]) -> None:
        share = min(1.0, _SAMPLE / max(1, sum(len(bucket.sent) for bucket in buckets)))
        random = np.random.default_rng(0)
        places = []
        for bucket in buckets:
            size = len(bucket.sent)
            chosen = random.choice(size, math.ceil(share * size), replace=False)
            places.append((bucket.sent, torch.from_numpy(chosen).to(bucket.sent.device)))
        self._places = places

    def answer(self) -> None:
        """On the session's thread, which alone may wait for the store."""
        session, own = self._session, self._session.status
        statuses, store, rank = session.board.statuses, session.board.store, session.world.rank
        asked = [status.questions for status in statuses]
        if asked != own.answered and any(asked):
            store.set(f"sample{rank}", self._sample().tobytes())
            own.answered = asked
            session.wake()
        answered = min(status.answered[rank] if status.answered else 0 for status in statuses)
        if answered > self._answered:
            self._answers = store.multi_get([f"sample{peer}" for peer in range(len(statuses))])
            self._answered = answered

    def distance(self) -> float:
        session, rank = self._session, self._session.world.rank
        if session.world.size == 1:
            return 0.0
        finish_queued_work(session.world.device)
        session.status.questions += 1
        session.wake()
        session.wait(lambda: self._answered >= session.status.questions)
        answers = self._answers
        # A peer that has not yet taken on newly trained parameters cannot be compared.
        alike = [np.frombuffer(answer) for answer in answers if len(answer) == len(answers[rank])]
        return float(np.linalg.norm(np.mean(np.frombuffer(answers[rank]) - alike, axis=0)))

    def _sample(self) -> np.ndarray[tuple[int], np.dtype[np.float64]]:
        """Scaled so that squares sum as those of the whole do."""
        with self._stream.entered():
            parts = [
                sent[chosen].double().cpu().numpy() * math.sqrt(len(sent) / len(chosen))
                for sent, chosen in self._places
            ]
        return np.concatenate([np.empty(0), *parts])
