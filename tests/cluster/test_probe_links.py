"""`longgrain probe` on hosts whose links are shaped."""

import sys

import longgrain as lg
from testbed import GIGABIT


def test_the_probe_finds_hidden_racks_and_their_uplink(make_cluster, tmp_path):
    rate, uplink = GIGABIT / 4, GIGABIT / 25  # So far apart that no load on the host hides it.
    cluster = make_cluster(4, rate=rate, racks=(0, 1, 1, 0), uplink_rate=uplink)
    command = [sys.executable, "-m", "longgrain", "probe", "-o", str(tmp_path / "p.json")]
    outputs = cluster.launch(command).outputs(timeout=300)
    network = lg.machine.load(tmp_path / "p.json").network
    assert network.rack_of_node == (0, 1, 1, 0)
    assert len(set(network.node_names)) == 4
    assert uplink / 2 < network.uplink.bandwidth < 2 * uplink < network.between_nodes.bandwidth
    assert network.between_nodes.bandwidth < 2 * rate
    assert ["rack 1" in output for output in outputs] == [True, False, False, False]
