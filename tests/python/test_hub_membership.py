"""Changes of membership that must cost the job nothing."""

import numpy as np
import pytest

from hub_members import DEADLINE, alone, in_thread, no_launcher  # noqa: F401
from longgrain import hub

RULE = hub.SGD(1, momentum=0.5)


def step(client):
    return client.step(RULE, [np.ones(1000)])


def test_workers_that_are_dropped_alive_hand_their_optimizer_state_over(caplog):
    place = {"rendezvous": hub.MemoryStore(), "workers": 3, "replicate": False}
    weights = [np.zeros(1000) for _ in range(3)]

    def work(rank):
        with alone([weights[rank]], rank=rank, **place) as client:
            step(client)
            if rank == 0:
                return step(client).ranks
            with pytest.raises(hub.PeerError, match="is dropped: after step 1 it called gather"):
                client.gather(b"")
        return None

    futures = [in_thread(work, rank) for rank in range(3)]
    assert [future.result(DEADLINE) for future in futures] == [(0,), None, None]
    np.testing.assert_array_equal(weights[0], -2.5)
    assert "afresh" not in caplog.text
