"""The options of `longgrain plan` that name, describe or amend a cluster."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from longgrain.cli._units import read_bandwidth, read_time

if TYPE_CHECKING:
    from longgrain.machine import Link, Profile

_LATENCY = 20e-6  # Of TCP in a data centre.
_FLAGS = {"within_node": "--within-node", "between_nodes": "--bandwidth", "uplink": "--uplink"}


@dataclass(frozen=True)
class Cluster:
    profile: Annotated[
        Path | None,
        Option(metavar="FILE", help="From longgrain probe. By default LONGGRAIN_PROFILE."),
    ] = None
    nodes: Annotated[int | None, Option(metavar="N", help="In place of the profile's.")] = None
    ranks_per_node: Annotated[
        int | None, Option(metavar="N", help="By default 1, or the profile's.")
    ] = None
    nodes_per_rack: Annotated[
        int | None, Option(metavar="N", help="By default all, or the profile's.")
    ] = None
    bandwidth: Annotated[
        str | None, Option(metavar="RATE", help="A node's interface, such as 25Gbit or 3GB/s.")
    ] = None
    latency: Annotated[
        str | None, Option(metavar="TIME", help="Between nodes. By default 20us, or the profile's.")
    ] = None
    uplink: Annotated[str | None, Option(metavar="RATE", help="A rack's uplink.")] = None
    within_node: Annotated[
        str | None, Option(metavar="RATE", help="Between two ranks of a node.")
    ] = None
    memory_bandwidth: Annotated[
        str | None, Option(metavar="RATE", help="A rank's, such as 20GB/s.")
    ] = None

    def read(self) -> "Profile":
        profile = self._described()
        network = profile.network
        for name in network.unknown_links():
            if name != "within_node" or network.nodes == 1:
                flag = _FLAGS[name]
                raise ValueError(f"this cluster needs {flag}, such as {flag} 25Gbit")
        if self.uplink is not None and network.racks == 1:
            raise ValueError("--uplink needs several racks; give --nodes-per-rack")
        if self.memory_bandwidth is None:
            return profile
        rate = read_bandwidth(self.memory_bandwidth, "--memory-bandwidth")
        return replace(profile, host=replace(profile.host, memory_bandwidth=rate))

    def _described(self) -> "Profile":
        from longgrain.machine import Profile, describe
        from longgrain.machine._reader import given

        base = given(self.profile)
        if base is None and self.nodes is None and self.ranks_per_node is None:
            raise ValueError(
                "a plan needs a cluster: give --profile FILE from longgrain probe, "
                "or describe one, as with --nodes 8 --bandwidth 25Gbit"
            )
        old = (base or Profile()).network
        between = _link(old.between_nodes, self.bandwidth, "--bandwidth", _LATENCY)
        if between and self.latency is not None:
            between = replace(between, latency=read_time(self.latency, "--latency"))
        return describe(
            base,
            nodes=self.nodes,
            ranks_per_node=self.ranks_per_node,
            nodes_per_rack=self.nodes_per_rack,
            within_node=_link(old.within_node, self.within_node, "--within-node"),
            between_nodes=between,
            uplink=_link(old.uplink, self.uplink, "--uplink"),
        )


def _link(old: "Link | None", rate: str | None, flag: str, latency: float = 0) -> "Link | None":
    from longgrain.machine import Link

    if rate is None:
        return old
    return Link(latency=old.latency if old else latency, bandwidth=read_bandwidth(rate, flag))
