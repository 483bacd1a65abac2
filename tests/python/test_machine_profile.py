"""The profile's file, describing a cluster, and laying a profile over a job."""

import json
import re
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from longgrain import _core, hub, machine, spmm
from longgrain.machine import Link
from longgrain.machine._jobs import laid_over, own_rack, profile_of_job

FIXTURE = Path(__file__).parent / "fixtures" / "profile_v1.json"
TEXT = FIXTURE.read_text()


def test_version_1_is_read_and_is_written_the_same(tmp_path):
    profile = machine.load(FIXTURE)
    host, network = profile.host, profile.network
    assert (host.cores, host.flop_rate, host.cache_bytes[1]) == (16, 7e11, 2**19)
    assert (host.gpu.name, host.gpu.count) == ("NVIDIA A40", 2)
    assert (network.ranks, network.nodes, network.racks) == (8, 4, 2)
    assert network.between_nodes == Link(latency=2e-5, bandwidth=3.125e9)
    assert [network.rack_of(name) for name in ("cedar", "elm", "oak")] == [0, 1, None]
    profile.save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_text() == TEXT


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
def test_a_file_that_windows_saved_is_the_same(tmp_path, encoding):
    (tmp_path / "p").write_bytes(TEXT.replace("\n", "\r\n").encode(encoding))
    assert machine.load(tmp_path / "p") == machine.load(FIXTURE)


def test_a_file_written_by_hand_needs_only_what_is_known(tmp_path):
    network = {"node_of_rank": [0, 1], "between_nodes": {"bandwidth": 1e9}}
    content = {"format": "longgrain profile", "version": 1, "network": network}
    (tmp_path / "p").write_text(json.dumps(content))
    expected = machine.describe(nodes=2, between_nodes=Link(bandwidth=1e9))
    assert machine.load(tmp_path / "p") == expected


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 2', "version is 2, but must be the whole number 1"),
        ('"version": 1', '"version": true', "version is True"),
        ("longgrain profile", "other", "this is not a profile"),
        ('"cores": 16,', '"cores": 16', "line 6: this is not JSON"),
        ('"cores": 16', '"cores": 16, "cores": 8', "the field 'cores' is given twice"),
        ('"cores": 16', '"cores": 1.5', "host.cores is 1.5, but must be a whole number"),
        ('"flop_rate"', '"flops"', "host has no field 'flops'; it has cores,"),
        ('"count": 2,', "", "host.gpu lacks count"),
        ("3125000000.0", '"25Gbit"', "network.between_nodes.bandwidth is '25Gbit', but must be"),
        ("3125000000.0", "0", "between_nodes.bandwidth is 0,"),
        ("3125000000.0", "NaN", "between_nodes.bandwidth is nan,"),
        ("3125000000.0", "1e999", "between_nodes.bandwidth is inf,"),
        ("3125000000.0", "9" * 400, "between_nodes.bandwidth is 999"),
        ("5e-06", "-1", "network.uplink.latency is -1,"),
        ("2, 2, 3, 3]", "3, 3]", "node_of_rank lacks node 2"),
        ("2, 2, 3, 3]", "2, 2, 3, -3]", "network.node_of_rank[7] is -3"),
        ("[0, 1, 0, 1]", "[0, 1]", "rack_of_node's length is 2, but must be 4"),
        ('["ash", "beech", "cedar", "elm"]', '"pine"', "node_names is 'pine', but must be a list"),
        (TEXT, "[" * 100_000, "nested too deeply"),
        (TEXT, "", "line 1: this is not JSON"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_file_is_refused_with_the_place_and_the_rule(tmp_path, old, new, message):
    (tmp_path / "p.json").write_text(TEXT.replace(old, new))
    with pytest.raises(ValueError, match=f"p.json.*{re.escape(message)}"):
        machine.load(tmp_path / "p.json")


def test_a_few_measured_nodes_stand_for_many():
    measured = machine.load(FIXTURE)
    large = machine.describe(FIXTURE, nodes=6, ranks_per_node=4)
    assert large.network.node_of_rank == tuple(rank // 4 for rank in range(24))
    assert large.network.rack_of_node == (0, 0, 1, 1, 2, 2)
    assert large.network.uplink == measured.network.uplink
    assert (large.host.cores, large.host.flop_rate, large.host.memory_bytes) == (8, 3.5e11, 6e10)
    faster = machine.describe(measured, uplink=Link(bandwidth=1e10))
    assert faster.network == replace(measured.network, uplink=Link(bandwidth=1e10))
    with pytest.raises(ValueError, match="nodes x ranks_per_node is 1048576"):
        machine.describe(nodes=2**10, ranks_per_node=2**10)


def test_a_job_finds_its_racks_by_name_in_any_order():
    names = ["elm", "ash", "beech"]
    job = laid_over(machine.load(FIXTURE), names, names)
    assert job.network.rack_of_node == (0, 1, 0)
    assert (job.host.cores, job.host.flop_rate) == (32, 1.4e12)  # A rank has a whole node.
    with pytest.raises(ValueError, match="not measured on oak"):
        laid_over(machine.load(FIXTURE), ["oak"], [0])
    with pytest.raises(ValueError, match="has 2 of the job's 3 nodes"):
        laid_over(machine.describe(nodes=2), names, names)
    with pytest.raises(ValueError, match="no between_nodes link"):
        laid_over(machine.describe(nodes=3), names, names)


def test_the_variable_gives_way_on_other_machines_but_an_option_does_not(monkeypatch):
    def alone(profile):
        return profile_of_job(profile, 0, lambda own: [own])

    monkeypatch.delenv("LONGGRAIN_PROFILE", raising=False)
    assert alone(None) is own_rack() is None
    monkeypatch.setenv("LONGGRAIN_PROFILE", str(FIXTURE))
    monkeypatch.setattr(socket, "gethostname", lambda: "beech")
    assert (alone(None).network.node_names, own_rack()) == (("beech",), 1)
    monkeypatch.setattr(socket, "gethostname", lambda: "oak")
    with pytest.warns(RuntimeWarning, match="LONGGRAIN_PROFILE is not used, since .* oak"):
        assert alone(None) is None
    with pytest.warns(RuntimeWarning, match="LONGGRAIN_PROFILE is not used, since .* oak"):
        assert own_rack() is None
    with pytest.raises(ValueError, match="not measured on oak"):
        alone(FIXTURE)
    monkeypatch.setenv("LONGGRAIN_PROFILE", "absent.json")
    with pytest.raises(ValueError, match=r"LONGGRAIN_PROFILE names absent\.json: No such file"):
        alone(None)


def test_the_products_model_reads_a_profile():
    profile = machine.load(FIXTURE)
    constants = spmm.Machine.from_profile(profile)
    assert constants.seconds_per_byte == pytest.approx(4 / 1.25e9)  # Four ranks share an uplink.
    assert constants.seconds_per_message == pytest.approx(2.5e-5)
    assert 1 / 7e11 < constants.seconds_per_dense_flop < constants.seconds_per_flop < 10 / 7e11
    workload = (1000, 1000), 5000, 64
    direct = spmm.predict(*workload, ranks=8, machine=profile)
    assert direct == spmm.predict(*workload, ranks=8, machine=constants)


@pytest.mark.skipif(not hasattr(_core, "HubMember"), reason="built without the hub")
def test_the_hubs_members_take_their_racks_from_the_variable(monkeypatch, tmp_path):
    names, own = ("ash", "beech", "cedar"), threading.local()
    monkeypatch.setenv("LONGGRAIN_PROFILE", str(FIXTURE))
    monkeypatch.setattr(socket, "gethostname", lambda: own.name)

    def racks_seen_by(rank):
        own.name = names[rank]
        options = {"rank": rank, "workers": 3, "host": own.name, "interfaces": "lo", "probe": False}
        with hub.Client([np.zeros(4)], rendezvous=tmp_path, **options) as client:
            members = client.status().members
            client.gather(b"")  # Nobody leaves before all have looked.
            return {member.host: member.rack for member in members}

    with ThreadPoolExecutor(3) as pool:
        racks, *_ = pool.map(racks_seen_by, range(3))
    assert racks["ash"] == racks["cedar"] != racks["beech"]
