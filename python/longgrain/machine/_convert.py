"""To and from C++, where a figure that is not known is infinite."""

import math
from collections.abc import Sequence

from longgrain import _core
from longgrain.machine._profile import LINKS, Gpu, Host, Link, Network, Profile


def core_network(network: Network) -> _core.Network:
    places = [_core.Place(node, rack) for node, rack in enumerate(network.rack_of_node)]
    links = (getattr(network, name) for name in LINKS)
    return _core.Network(
        [places[node] for node in network.node_of_rank],
        *(_core.Link(link.latency, link.bandwidth) if link else _core.Link() for link in links),
    )


def core_profile(profile: Profile) -> _core.Profile:
    """With as much of the host as the cost models read."""
    host = _core.Host()
    for name in ("memory_bytes", "memory_bandwidth", "flop_rate", "crowding"):
        setattr(host, name, getattr(profile.host, name) or math.inf)
    return _core.Profile(host, core_network(profile.network))


def measured_profile(host: _core.Host, network: _core.Network, names: Sequence[str]) -> Profile:
    """`names` has the machine of each rank."""
    places = network.places
    nodes = {place.node: (place.rack, name) for place, name in zip(places, names, strict=True)}
    return Profile(
        host=Host(
            cores=host.cores,
            instruction_set=host.instruction_set,
            cache_bytes=tuple(host.cache_bytes),
            memory_bytes=host.memory_bytes,
            memory_bandwidth=host.memory_bandwidth,
            flop_rate=host.flop_rate,
            crowding=host.crowding,
            gpu=None if host.gpu is None else _gpu(host.gpu),
        ),
        network=Network(
            within_node=_link(network.within_node),
            between_nodes=_link(network.between_nodes),
            uplink=_link(network.uplink),
            node_of_rank=tuple(place.node for place in places),
            rack_of_node=tuple(nodes[node][0] for node in range(len(nodes))),
            node_names=tuple(nodes[node][1] for node in range(len(nodes))),
        ),
    )


def _link(link: _core.Link) -> Link | None:
    known = math.isfinite(link.bandwidth)
    return Link(latency=link.latency, bandwidth=link.bandwidth) if known else None


def _gpu(gpu: _core.Gpu) -> Gpu:
    return Gpu(
        name=gpu.name,
        count=gpu.count,
        multiprocessors=gpu.multiprocessors,
        memory_bytes=gpu.memory_bytes,
        memory_bandwidth=gpu.memory_bandwidth if math.isfinite(gpu.memory_bandwidth) else None,
    )
