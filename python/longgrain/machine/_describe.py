"""A cluster that is not at hand."""

from collections import Counter
from dataclasses import replace

from longgrain._checks import whole
from longgrain.machine._checks import instance
from longgrain.machine._profile import MAX_RANKS, Host, Link, Network, Profile
from longgrain.machine._reader import ProfileLike, given


def describe(
    like: ProfileLike | None = None,
    *,
    nodes: int | None = None,
    ranks_per_node: int | None = None,
    nodes_per_rack: int | None = None,
    within_node: Link | None = None,
    between_nodes: Link | None = None,
    uplink: Link | None = None,
    host: Host | None = None,
) -> Profile:
    """A profile of equal nodes, whose ranks are numbered node by node and rack by rack.

    Args:
        like: A profile, or its path, that gives whatever is left out here. So a few measured nodes
            can stand for many. If none of the three counts is given, its ranks keep their places.
        nodes_per_rack: By default that of the fullest rack of `like`, or with one rack, all.
        host: What one rank has. By default that of `like`, divided anew among a node's ranks.
    """
    base = (None if like is None else given(like)) or Profile()
    network = base.network
    if (nodes, ranks_per_node, nodes_per_rack) != (None, None, None):
        network = _regular(network, nodes, ranks_per_node, nodes_per_rack)
    network = replace(
        network,
        within_node=within_node or network.within_node,
        between_nodes=between_nodes or network.between_nodes,
        uplink=uplink or network.uplink,
    )
    return Profile(
        host=host_on(network, base) if host is None else instance(host, "host", Host),
        network=network,
    )


def host_on(network: Network, profile: Profile) -> Host:
    """What a rank has when the profile's nodes are shared as in `network`."""
    host, before, after = (
        profile.host,
        _most(profile.network.node_of_rank),
        _most(network.node_of_rank),
    )
    if before == after:
        return host

    def share(figure: float | None) -> float | None:
        return None if figure is None else max(figure * before / after, 1)

    return replace(
        host,
        cores=max(host.cores * before // after, 1),
        memory_bytes=share(host.memory_bytes),
        memory_bandwidth=share(host.memory_bandwidth),
        flop_rate=share(host.flop_rate),
        crowding=max(host.crowding * after / before, 1) if after < before else host.crowding,
    )


def _most(numbering: tuple[int, ...]) -> int:
    return max(Counter(numbering).values())


def _regular(
    like: Network, nodes: int | None, ranks_per_node: int | None, nodes_per_rack: int | None
) -> Network:
    def chosen(value: int | None, name: str, default: int) -> int:
        return default if value is None else whole(value, name, 1, MAX_RANKS)

    nodes = chosen(nodes, "nodes", like.nodes)
    per_node = chosen(ranks_per_node, "ranks_per_node", _most(like.node_of_rank))
    per_rack = chosen(
        nodes_per_rack, "nodes_per_rack", _most(like.rack_of_node) if like.racks > 1 else nodes
    )
    ranks = whole(nodes * per_node, "nodes x ranks_per_node", 1, MAX_RANKS)
    return replace(
        like,
        node_of_rank=tuple(rank // per_node for rank in range(ranks)),
        rack_of_node=tuple(node // per_rack for node in range(nodes)),
        node_names=(),
    )
