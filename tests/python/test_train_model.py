"""What the bindings add to the topologies and the step model, which are tested in C++."""

import numpy as np
import pytest

from longgrain import _core


def test_the_mixing_rate_is_numpys_for_directed_matrices_in_any_order_of_memory():
    rng = np.random.default_rng(0)
    shuffles = [[np.eye(12)[rng.permutation(12)] for _ in range(3)] for _ in range(2)]
    first, second = (np.average(each, axis=0, weights=[1, 2, 4]) for each in shuffles)
    topology = _core.Topology.from_matrices([first, np.asfortranarray(second)], range(12))
    np.testing.assert_allclose(topology.matrix(3), second, atol=1e-15)
    assert topology.mixing_rate() ** 2 == pytest.approx(np.linalg.norm(second @ first - 1 / 12, 2))


@pytest.mark.parametrize(("rounded", "models_on_a_link"), [(False, 1.75), (True, 4)])
def test_the_model_knows_how_gossip_sums(rounded, models_on_a_link):
    places = [_core.Place(rank // 4, 0) for rank in range(8)]
    network = _core.Network(places, between_nodes=_core.Link(0, 1e8))
    model = _core.StepModel(
        network, model_bytes=1e8, compute_seconds=0, compute_samples=[[0.5]], rounded=rounded
    )
    expected = models_on_a_link, models_on_a_link - 0.5, 1.75e8
    assert model.gossip(_core.topology_on("complete", network)) == pytest.approx(expected)
    merged = model.gossip(_core.topology_on("aer", network))  # The nodes merge in every other step.
    assert merged[0] == pytest.approx((models_on_a_link + 0.5) / 2, rel=0.02)
    assert model.all_reduce() == pytest.approx((2, 1.5, 1.75e8))  # DDP makes 4 buckets.
    name, reason, seconds = model.choose()
    assert seconds[name] <= 1.05 * min(seconds.values())
    assert reason.startswith(name)
