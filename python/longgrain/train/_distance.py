"""A rank's distance from the mean model, found with no collective call.

The asking rank says so on the board, and the others' background threads put a sample of their
parameters in the store. All sample the same places.
"""

import math

import numpy as np
import torch

from longgrain.train._buckets import Bucket
from longgrain.train._session import Session

_SAMPLE = 1 << 14


class Sampler:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._places: list[tuple[torch.Tensor, torch.Tensor]] = []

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
        session = self._session
        asked = [status.questions for status in session.board.statuses]
        if asked != session.status.answered and any(asked):
            session.board.store.set(f"sample{session.world.rank}", self._sample().tobytes())
            session.status.answered = asked

    def distance(self) -> float:
        session, rank = self._session, self._session.world.rank
        if session.world.size == 1:
            return 0.0
        session.status.questions += 1
        session.wake()
        asked = session.status.questions
        session.wait(
            lambda: all(s.answered and s.answered[rank] >= asked for s in session.board.statuses)
        )
        keys = [f"sample{peer}" for peer in range(session.world.size)]
        answers = session.run(lambda: session.board.store.multi_get(keys))
        # A peer that has not yet taken on newly trained parameters cannot be compared.
        alike = [np.frombuffer(answer) for answer in answers if len(answer) == len(answers[rank])]
        return float(np.linalg.norm(np.mean(np.frombuffer(answers[rank]) - alike, axis=0)))

    def _sample(self) -> np.ndarray[tuple[int], np.dtype[np.float64]]:
        """Scaled so that squares sum as those of the whole do."""
        parts = [
            sent[chosen].double().cpu().numpy() * math.sqrt(len(sent) / len(chosen))
            for sent, chosen in self._places
        ]
        return np.concatenate([np.empty(0), *parts])
