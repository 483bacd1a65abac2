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


def test_a_choice_is_made_again_as_the_history_doubles_and_is_wary_until_it_is_long():
    history, choices = _auto.History(), []
    for report in range(20):
        history.add([[report], [-report]])
        if report == 0 or history.has_doubled:
            choices.append(history.use())
    lengths_and_slacks = [(len(samples[0]), slack) for samples, slack in choices]
    assert lengths_and_slacks == [(1, 0.025), (2, 0.025), (4, 0.05), (8, 0.05)]
    assert choices[1][0] == [[0, 1], [0, -1]]
