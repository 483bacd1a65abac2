import contextlib
import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from job import wait_until
from namespace import tool
from testbed import GIGABIT, Cluster

ECHO = """
import socket, sys
with socket.create_server((sys.argv[1], 7000)) as server:
    print("listening")
    while True:
        server.accept()[0].sendall(socket.gethostname().encode())
"""
CALL = """
import socket, sys
try:
    print(socket.create_connection((sys.argv[1], 7000), float(sys.argv[2])).recv(64).decode())
except TimeoutError:
    print("silence")
"""
OWNER = """
import time
from testbed import Cluster
with Cluster(2) as cluster:
    cluster.launch(["sleep", "60"])
    print(*(space.identity for space in [cluster.switches, *cluster.hosts]), flush=True)
    time.sleep(60)
"""


def python(program, *arguments):
    return [sys.executable, "-S", "-c", program, *map(str, arguments)]


def serve(cluster, host):
    cluster.start(host, python(ECHO, cluster.address(host))).wait_for_output("listening")


def call(cluster, source, target, patience=20):
    process = cluster.start(source, python(CALL, cluster.address(target), patience))
    assert process.wait() == 0, process.output
    return process.output.strip()


def listing(namespace, program, *words):
    command = [tool(program), "-json", *words]
    return json.loads(
        subprocess.check_output(namespace.command(*command) if namespace else command)
    )


def namespaces_in_use():
    found = set()
    for link in Path("/proc").glob("[0-9]*/ns/net"):
        with contextlib.suppress(OSError):
            found.add(str(link.readlink()))
    return found


def test_hosts_reach_each_other_across_racks(make_cluster):
    cluster = make_cluster(3, rate=GIGABIT, racks=[0, 1, 0], uplink_rate=GIGABIT)
    serve(cluster, 2)
    assert [call(cluster, source, 2) for source in range(3)] == ["host2"] * 3


def test_a_host_has_no_route_out_and_ours_is_unchanged(make_cluster):
    def ours():
        return [link["ifname"] for link in listing(None, "ip", "link")], listing(
            None, "ip", "route"
        )

    before = ours()
    cluster = make_cluster(2, rate=GIGABIT)
    assert ours() == before
    assert [route["dst"] for route in listing(cluster.hosts[0], "ip", "route")] == ["198.18.0.0/24"]
    assert listing(cluster.switches, "ip", "route") == []


def test_hosts_take_the_congestion_control_that_is_set(make_cluster):
    cluster = make_cluster(2)
    cluster.set_congestion_control("reno")
    (route,) = listing(cluster.hosts[1], "ip", "route")
    assert "reno" in str(route["metrics"])
    serve(cluster, 0)
    assert call(cluster, 1, 0) == "host0"


def test_links_are_shaped_at_both_ends(make_cluster):
    def rates(namespace):
        queues = listing(namespace, "tc", "qdisc")
        return {
            queue["dev"]: queue["options"]["rate"] for queue in queues if queue["kind"] == "tbf"
        }

    cluster = make_cluster(2, rate=5e6, racks=[0, 1], uplink_rate=2e6)
    assert rates(cluster.hosts[1]) == {"eth0": 5e6}
    uplinks = dict.fromkeys(["uplink0", "downlink0", "uplink1", "downlink1"], 2e6)
    assert rates(cluster.switches) == {"port0": 5e6, "port1": 5e6, **uplinks}
    cluster.set_rate(1, 1e6)
    assert rates(cluster.hosts[1]) == {"eth0": 1e6}
    assert rates(cluster.switches) == {"port0": 5e6, "port1": 1e6, **uplinks}


def test_a_cut_is_silent_and_spares_the_others_until_restored(make_cluster):
    cluster = make_cluster(3)
    serve(cluster, 0)
    assert call(cluster, 1, 0) == "host0"
    cluster.cut(1)
    assert call(cluster, 1, 0, patience=0.2) == "silence"
    assert call(cluster, 2, 0) == "host0"
    cluster.restore(1)
    assert call(cluster, 1, 0) == "host0"


def test_a_rack_that_is_cut_off_stays_whole(make_cluster):
    cluster = make_cluster(3, racks=[0, 0, 1])
    serve(cluster, 0)
    cluster.cut_rack(0)
    assert call(cluster, 1, 0) == "host0"
    assert call(cluster, 2, 0, patience=0.2) == "silence"


def test_two_clusters_with_the_same_addresses_do_not_meet(make_cluster):
    first, second = make_cluster(2), make_cluster(2)
    serve(first, 0)
    stranger = second.start(1, python(CALL, second.address(0), 20))
    assert stranger.wait() == 1
    assert "ConnectionRefusedError" in stranger.output


def test_launch_sets_what_torchrun_would(make_cluster):
    show = "echo $(hostname) $RANK/$WORLD_SIZE $LOCAL_RANK/$LOCAL_WORLD_SIZE $MASTER_ADDR"
    assert make_cluster(2).launch(["sh", "-c", show], hosts=[1, 0, 1]).outputs() == [
        "host1 0/3 0/2 198.18.0.2\n",
        "host0 1/3 0/1 198.18.0.2\n",
        "host1 2/3 1/2 198.18.0.2\n",
    ]


def test_kill_ends_one_rank_and_a_failed_job_says_which(make_cluster):
    job = make_cluster(2).launch(["sleep", "60"])
    job[1].kill()
    assert [process.returncode for process in job] == [None, -signal.SIGKILL]
    with pytest.raises(RuntimeError, match="rank 1, exit code -9"):
        job.outputs()
    with pytest.raises(TimeoutError):
        job.wait(timeout=0.05)


def test_closing_ends_the_children_of_a_process_too(make_cluster):
    cluster = make_cluster(1)
    assert cluster.start(0, ["sh", "-c", "sleep 60 &"]).wait() == 0
    cluster.close()
    assert wait_until(lambda: cluster.hosts[0].identity not in namespaces_in_use(), timeout=10)


@pytest.mark.usefixtures("make_cluster")
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_nothing_outlives_the_owner(ending):
    restore_interrupts = "import signal; signal.signal(2, signal.default_int_handler)"
    with subprocess.Popen(
        python(restore_interrupts + OWNER),
        cwd=Path(__file__).parent,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as owner:
        made = set(owner.stdout.readline().split())
        in_use = made & namespaces_in_use()
        owner.send_signal(ending)
    assert len(in_use) == 3
    assert wait_until(lambda: not made & namespaces_in_use(), timeout=10)


def test_a_bad_shape_is_refused():
    with pytest.raises(ValueError, match="hosts is 0"):
        Cluster(0)
    with pytest.raises(ValueError, match="racks has 1 entries"):
        Cluster(2, racks=[0])
