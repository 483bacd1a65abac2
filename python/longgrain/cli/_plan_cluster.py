"""The options of `longgrain plan` that name, describe or amend a cluster."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from longgrain.cli._units import read_bandwidth, read_count, read_time

if TYPE_CHECKING:
    from longgrain.machine import Link, Profile

ProfilePath = Annotated[
    Path | None, Option(metavar="FILE", help="From longgrain probe. By default LONGGRAIN_PROFILE.")
]
Nodes = Annotated[int | None, Option(metavar="N", help="In place of the profile's.")]
RanksPerNode = Annotated[int | None, Option(metavar="N", help="By default 1, or the profile's.")]
NodesPerRack = Annotated[int | None, Option(metavar="N", help="By default all, or the profile's.")]
Bandwidth = Annotated[
    str | None, Option(metavar="RATE", help="A node's interface, such as 25Gbit or 3GB/s.")
]
Latency = Annotated[
    str | None, Option(metavar="TIME", help="Between nodes. By default 20us, or the profile's.")
]
Uplink = Annotated[str | None, Option(metavar="RATE", help="A rack's uplink.")]
WithinNode = Annotated[str | None, Option(metavar="RATE", help="Between two ranks of a node.")]
MemoryBandwidth = Annotated[str | None, Option(metavar="RATE", help="A rank's, such as 20GB/s.")]
FlopRate = Annotated[
    str | None, Option(metavar="N", help="A rank's peak in float64, each second, such as 50G.")
]

_LATENCY = 20e-6  # Of TCP in a data centre.
_FLAGS = {"within_node": "--within-node", "between_nodes": "--bandwidth", "uplink": "--uplink"}


@dataclass(frozen=True)
class Links:
    bandwidth: str | None
    latency: str | None
    uplink: str | None
    within_node: str | None


def read(
    path: Path | None,
    nodes: int | None,
    ranks_per_node: int | None,
    nodes_per_rack: int | None,
    links: Links,
) -> "Profile":
    from longgrain.machine import Profile, describe
    from longgrain.machine._reader import given

    if (base := given(path)) is None and nodes is None and ranks_per_node is None:
        raise ValueError(
            "a plan needs a cluster: give --profile FILE from longgrain probe, "
            "or describe one, as with --nodes 8 --bandwidth 25Gbit"
        )
    old = (base or Profile()).network
    between = _link(old.between_nodes, links.bandwidth, "--bandwidth", _LATENCY)
    if between and links.latency is not None:
        between = replace(between, latency=read_time(links.latency, "--latency"))
    profile = describe(
        base,
        nodes=nodes,
        ranks_per_node=ranks_per_node,
        nodes_per_rack=nodes_per_rack,
        within_node=_link(old.within_node, links.within_node, "--within-node"),
        between_nodes=between,
        uplink=_link(old.uplink, links.uplink, "--uplink"),
    )
    network = profile.network
    for name in network.unknown_links():
        if name != "within_node" or network.nodes == 1:
            raise ValueError(f"this cluster needs {_FLAGS[name]}, such as {_FLAGS[name]} 25Gbit")
    if links.uplink is not None and network.racks == 1:
        raise ValueError("--uplink needs several racks; give --nodes-per-rack")
    return profile


def with_host(
    profile: "Profile", memory_bandwidth: str | None, flop_rate: str | None = None
) -> "Profile":
    host = profile.host
    if memory_bandwidth is not None:
        host = replace(
            host, memory_bandwidth=read_bandwidth(memory_bandwidth, "--memory-bandwidth")
        )
    if flop_rate is not None:
        host = replace(host, flop_rate=read_count(flop_rate, "--flop-rate"))
    return replace(profile, host=host)


def _link(old: "Link | None", rate: str | None, flag: str, latency: float = 0) -> "Link | None":
    from longgrain.machine import Link

    if rate is None:
        return old
    return Link(latency=old.latency if old else latency, bandwidth=read_bandwidth(rate, flag))
