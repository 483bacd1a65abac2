from pathlib import Path

import longgrain as lg
from longgrain.machine._reader import given


def follow(page):
    assert "1 on 1 node in 1 rack" in page.shell("this process alone")
    assert "2 on 1 node in 1 rack" in page.shell("mpirun")
    page.excuse("torchrun", "test_machine_probe.py runs the command on such ranks")
    page.shell("export")
    assert given(None).network.ranks == 2

    Path("by_hand.json").write_text(page.code('"format"'))
    network = lg.machine.load("by_hand.json").network
    assert (network.nodes, network.racks, network.uplink.bandwidth) == (5, 2, 1.25e9)
