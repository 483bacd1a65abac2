"""How topology="auto" reads timings. tests/cluster runs it on links that change."""

from longgrain.train import _auto


def test_auto_counts_a_straggler_but_not_a_pause_of_all_ranks():
    samples = [[1.0] * 7 + [50.0] for _ in range(4)]
    assert _auto.without_pauses(samples) == [[1.0] * 7] * 4
    for rank, own in enumerate(samples):
        own[rank] = 4.5
    assert _auto.without_pauses(samples) == [own[:7] for own in samples]
    assert _auto.slowest_compute(_auto.without_pauses(samples)) == 3


def test_a_drift_must_be_large_and_be_seen_twice_running():
    drift = _auto.Drift()
    assert [drift.seen_in(seconds, 1) for seconds in (1, 2, 1.2, 2, 2)] == [False] * 4 + [True]
    slight = _auto.Drift(0.001)
    assert not any(slight.seen_in(0.01, 1) for _ in range(3))
