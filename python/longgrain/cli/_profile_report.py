"""A machine profile in rows of text, as `longgrain probe` and `longgrain plan` print it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from longgrain.cli._report import counted
from longgrain.cli._units import show_bandwidth, show_rate, show_size, show_time

if TYPE_CHECKING:
    from longgrain.machine import Host, Network

_MOST_RACKS_SHOWN = _MOST_NAMES_SHOWN = 8


def host_rows(host: "Host", ranks: int) -> Iterator[tuple[str, str]]:
    each = " for each rank" * (ranks > 1)
    yield "cores", f"{host.cores}{each}, with {host.instruction_set}"
    sizes = (f"L{level} {show_size(size)}" for level, size in enumerate(host.cache_bytes, 1))
    yield "caches", ", ".join(sizes) or "not known"
    speed = show_rate(host.memory_bandwidth or 0, "B/s")
    yield "memory", f"{show_size(host.memory_bytes or 0)} free and {speed}{each}"
    yield "arithmetic", f"{show_rate(host.flop_rate or 0, 'flop/s')} in float64{each}"
    if (gpu := host.gpu) is None:
        yield "GPU", "none"
    else:
        peak = f" at {show_rate(gpu.memory_bandwidth, 'B/s')}" if gpu.memory_bandwidth else ""
        yield "GPU", f"{gpu.count} x {gpu.name}, {show_size(gpu.memory_bytes)}{peak}"


def network_rows(network: "Network") -> Iterator[tuple[str, str]]:
    nodes, racks = counted(network.nodes, "node"), counted(network.racks, "rack")
    yield "ranks", f"{network.ranks:,} on {nodes} in {racks}"
    for label, link in (
        ("within a node", network.within_node),
        ("between nodes", network.between_nodes),
        ("rack's uplink", network.uplink),
    ):
        if link is not None:
            yield label, f"{show_bandwidth(link.bandwidth)}, latency {show_time(link.latency)}"
    if network.node_names and 1 < network.racks <= _MOST_RACKS_SHOWN:
        places = list(zip(network.node_names, network.rack_of_node, strict=True))
        for rack in range(network.racks):
            names = [name for name, its_rack in places if its_rack == rack]
            more = ", ..." * (len(names) > _MOST_NAMES_SHOWN)
            yield f"rack {rack}", ", ".join(names[:_MOST_NAMES_SHOWN]) + more
