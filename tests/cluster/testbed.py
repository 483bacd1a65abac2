"""Several hosts on one machine, joined by shaped links and cut off from all else.

    with Cluster(4, rate=GIGABIT) as cluster:
        job = cluster.launch([sys.executable, "train.py"])
        job[2].wait_for_output("step 3")
        cluster.cut(2)  # Or job[2].kill()
        exit_codes = job.wait(timeout=30)

Each host is a network namespace. One more holds the switches: a bridge for each rack, and a spine
to which each rack has one uplink.
"""

import contextlib
import functools
import itertools
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from job import Job, Process
from namespace import Namespace, tool

GIGABIT = 125e6  # Rates are in bytes per second, each way.
INTERFACE = "eth0"
MAX_HOSTS = 250

Command = Sequence[str | Path]


class Cluster:
    """`hosts` hosts, of which host h is in rack `racks[h]`. A rate of None is not shaped."""

    def __init__(
        self,
        hosts: int,
        *,
        rate: float | None = None,
        racks: Sequence[int] | None = None,
        uplink_rate: float | None = None,
    ) -> None:
        if not 1 <= hosts <= MAX_HOSTS:
            raise ValueError(f"hosts is {hosts}, but must be from 1 to {MAX_HOSTS}")
        self.racks = [0] * hosts if racks is None else list(racks)
        if len(self.racks) != hosts:
            raise ValueError(f"racks has {len(self.racks)} entries, but there are {hosts} hosts")
        self._ports = itertools.count(29500)
        self._cleanup = contextlib.ExitStack()
        try:
            self.switches = self._namespace("switches")
            self.hosts = [self._namespace(f"host{host}") for host in range(hosts)]
            self._wire_racks(uplink_rate)
            self._wire_hosts(rate)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> "Cluster":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Kills what was started, and removes the network."""
        self._cleanup.close()

    def address(self, host: int) -> str:
        return f"198.18.0.{host + 1}"  # From the range that is set aside for benchmarks.

    def start(self, host: int, command: Command, env: Mapping[str, str] | None = None) -> Process:
        """Runs a command on one host, with `env` added to our environment."""
        defaults = {
            "GLOO_SOCKET_IFNAME": INTERFACE,
            "OMP_NUM_THREADS": "1",
            "PYTHONUNBUFFERED": "1",
        }
        process = Process(
            self.hosts[host].command(*map(str, command)),
            {**os.environ, **defaults, **(env or {})},
        )
        self._cleanup.callback(process.close)
        return process

    def launch(
        self,
        command: Command,
        env: Mapping[str, str] | None = None,
        hosts: Sequence[int] | None = None,
    ) -> Job:
        """Runs rank r on `hosts[r]`, by default one on each, with the variables torchrun sets."""
        hosts = list(range(len(self.hosts)) if hosts is None else hosts)
        shared = {
            "MASTER_ADDR": self.address(hosts[0]),
            "MASTER_PORT": str(next(self._ports)),
            "WORLD_SIZE": str(len(hosts)),
            **(env or {}),
        }
        job = Job()
        for rank, host in enumerate(hosts):
            own = {
                "RANK": str(rank),
                "GROUP_RANK": str(sorted(set(hosts)).index(host)),
                "LOCAL_RANK": str(hosts[:rank].count(host)),
                "LOCAL_WORLD_SIZE": str(hosts.count(host)),
            }
            job.append(self.start(host, command, shared | own))
        return job

    def cut(self, host: int) -> None:
        """Drops all that the host sends or is sent. Neither end is told."""
        self.switches.configure("ip", [f"link set port{host} nomaster"])

    def restore(self, host: int) -> None:
        self.switches.configure("ip", [f"link set port{host} master rack{self.racks[host]}"])

    def cut_pair(self, first: int, second: int) -> None:
        """Drops what these two send each other, by giving it a link address that nobody has."""
        for host, other in (first, second), (second, first):
            entry = f"{self.address(other)} lladdr 02:00:00:00:00:00 dev {INTERFACE} nud permanent"
            self.hosts[host].configure("ip", [f"neighbour replace {entry}"])

    def cut_rack(self, rack: int) -> None:
        """Its hosts still reach each other, but no others."""
        self.switches.configure("ip", [f"link set downlink{rack} nomaster"])

    def set_rate(self, host: int, rate: float) -> None:
        """Changes the speed of one host's link, both ways."""
        _shape(self.switches, [f"port{host}"], rate)
        _shape(self.hosts[host], [INTERFACE], rate)

    def set_congestion_control(self, name: str) -> None:
        """For connections that begin later. Until then the hosts have this machine's."""
        for namespace in self.hosts:
            route = f"route replace 198.18.0.0/24 dev {INTERFACE} congctl {name}"
            namespace.configure("ip", [route])

    def _namespace(self, hostname: str) -> Namespace:
        return self._cleanup.enter_context(contextlib.closing(Namespace(hostname)))

    def _wire_racks(self, uplink_rate: float | None) -> None:
        links, ends = ["link add spine up type bridge"], []
        for rack in sorted(set(self.racks)):
            links += [
                f"link add rack{rack} up type bridge",
                f"link add uplink{rack} type veth peer name downlink{rack}",
                f"link set uplink{rack} master rack{rack} up",
                f"link set downlink{rack} master spine up",
            ]
            ends += [f"uplink{rack}", f"downlink{rack}"]
        self.switches.configure("ip", links)
        _shape(self.switches, ends, uplink_rate)

    def _wire_hosts(self, rate: float | None) -> None:
        links = []
        for host, namespace in enumerate(self.hosts):
            links += [
                f"link add port{host} type veth peer name {INTERFACE} netns {namespace.pid}",
                f"link set port{host} master rack{self.racks[host]} up",
            ]
        self.switches.configure("ip", links)
        _shape(self.switches, [f"port{host}" for host in range(len(self.hosts))], rate)
        for host, namespace in enumerate(self.hosts):
            address = f"address add {self.address(host)}/24 dev {INTERFACE}"
            namespace.configure("ip", ["link set lo up", address, f"link set {INTERFACE} up"])
            _shape(namespace, [INTERFACE], rate)


def _shape(namespace: Namespace, devices: Sequence[str], rate: float | None) -> None:
    """A queue holds back only what leaves, so each link is shaped at both ends."""
    if rate is not None:
        bucket = f"tbf rate {8 * rate:.0f}bit burst 512kb latency 20ms"
        namespace.configure("tc", [f"qdisc replace dev {end} root {bucket}" for end in devices])


@functools.cache
def why_no_cluster() -> str | None:
    """None if this process can make a cluster."""
    try:
        tool("setpriv")
        Cluster(1, rate=GIGABIT).close()
    except RuntimeError as refusal:
        return str(refusal)
    return None
