"""A profile's parts, which check themselves. None stands for a figure that is not known."""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from longgrain._atomic_file import atomic_file
from longgrain._checks import at_least, refuse, whole
from longgrain.machine._checks import each, instance, rate, text

FORMAT, VERSION = "longgrain profile", 1
MAX_RANKS = 2**18
LINKS = ("within_node", "between_nodes", "uplink")


def _settle(part: object, **checked: object) -> None:
    vars(part).update(checked)


@dataclass(frozen=True, kw_only=True)
class Link:
    """A link, over which n bytes take latency + n / bandwidth, in each direction at once.

    Attributes:
        latency: Seconds, one way.
        bandwidth: Bytes per second.
    """

    latency: float = 0.0
    bandwidth: float

    def __post_init__(self) -> None:
        _settle(
            self,
            latency=at_least(self.latency, "latency"),
            bandwidth=at_least(self.bandwidth, "bandwidth", 1),
        )


@dataclass(frozen=True, kw_only=True)
class Gpu:
    """The first NVIDIA GPU of the `count` that a rank sees, as its driver describes it."""

    name: str
    count: int
    multiprocessors: int
    memory_bytes: float
    memory_bandwidth: float | None = None

    def __post_init__(self) -> None:
        _settle(
            self,
            name=text(self.name, "name"),
            count=whole(self.count, "count", 1),
            multiprocessors=whole(self.multiprocessors, "multiprocessors"),
            memory_bytes=at_least(self.memory_bytes, "memory_bytes"),
            memory_bandwidth=rate(self.memory_bandwidth, "memory_bandwidth"),
        )


@dataclass(frozen=True, kw_only=True)
class Host:
    """What one rank computes with. Where ranks differ, it holds the least of each figure.

    Attributes:
        cache_bytes: Of a core's data caches, nearest first.
        memory_bytes: The rank's share of what is free.
        memory_bandwidth: Bytes per second, read plus written.
        flop_rate: Float64 operations per second, at the peak.
        crowding: How many times faster a rank computes while the others idle.
    """

    cores: int = 1
    instruction_set: str = ""
    cache_bytes: tuple[float, ...] = ()
    memory_bytes: float | None = None
    memory_bandwidth: float | None = None
    flop_rate: float | None = None
    crowding: float = 1.0
    gpu: Gpu | None = None

    def __post_init__(self) -> None:
        _settle(
            self,
            cores=whole(self.cores, "cores", 1),
            instruction_set=text(self.instruction_set, "instruction_set"),
            cache_bytes=each(self.cache_bytes, "cache_bytes", at_least),
            memory_bytes=rate(self.memory_bytes, "memory_bytes"),
            memory_bandwidth=rate(self.memory_bandwidth, "memory_bandwidth"),
            flop_rate=rate(self.flop_rate, "flop_rate"),
            crowding=at_least(self.crowding, "crowding", 1),
            gpu=None if self.gpu is None else instance(self.gpu, "gpu", Gpu),
        )


@dataclass(frozen=True, kw_only=True)
class Network:
    """Where the ranks run, and the links between them. A link that is None costs nothing.

    Attributes:
        within_node: Between two ranks of a node.
        between_nodes: A node's interface, which its ranks share.
        uplink: A rack's, shared by all that leaves it. Its latency is extra.
        node_of_rank: Nodes are numbered from 0, with no gaps.
        rack_of_node: Likewise. By default there is one rack.
        node_names: Empty if the cluster was described.
    """

    within_node: Link | None = None
    between_nodes: Link | None = None
    uplink: Link | None = None
    node_of_rank: tuple[int, ...] = field(default=(0,), repr=False)
    rack_of_node: tuple[int, ...] = field(default=(), repr=False)
    node_names: tuple[str, ...] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        for name in LINKS:
            if (link := getattr(self, name)) is not None:
                instance(link, name, Link)
        node_of_rank = _numbering(self.node_of_rank, "node_of_rank", "node")
        nodes = max(node_of_rank) + 1
        racks = each(self.rack_of_node, "rack_of_node", whole) or (0,) * nodes
        _settle(
            self,
            node_of_rank=node_of_rank,
            rack_of_node=_numbering(racks, "rack_of_node", "rack"),
            node_names=each(self.node_names, "node_names", text),
        )
        for name in ("rack_of_node", "node_names"):
            if (length := len(getattr(self, name))) not in (0, nodes):
                refuse(length, f"{name}'s length", f"{nodes}, the nodes in node_of_rank")

    @property
    def ranks(self) -> int:
        """The number of ranks."""
        return len(self.node_of_rank)

    @property
    def nodes(self) -> int:
        """The number of nodes."""
        return len(self.rack_of_node)

    @property
    def racks(self) -> int:
        """The number of racks."""
        return max(self.rack_of_node) + 1

    def rack_of(self, host: str) -> int | None:
        """The rack of the machine that has this name. None if the profile does not know it."""
        return self.rack_of_node[self.node_names.index(host)] if host in self.node_names else None

    def unknown_links(self) -> list[str]:
        """The names of the links that some two ranks use, but that have no figures."""
        used = self.ranks > self.nodes, self.nodes > 1, self.racks > 1
        pairs = zip(LINKS, used, strict=True)
        return [name for name, is_used in pairs if is_used and getattr(self, name) is None]


def _numbering(values: object, name: str, unit: str) -> tuple[int, ...]:
    numbers = each(values, name, lambda value, place: whole(value, place, 0, MAX_RANKS - 1))
    whole(len(numbers), f"{name}'s length", 1, MAX_RANKS)
    if missing := set(range(max(numbers))).difference(numbers):
        raise ValueError(f"{name} lacks {unit} {min(missing)}, but must count from 0 with no gaps")
    return numbers


@dataclass(frozen=True, kw_only=True)
class Profile:
    """A machine or a cluster, measured or described."""

    host: Host = field(default_factory=Host)
    network: Network = field(default_factory=Network)

    def __post_init__(self) -> None:
        instance(self.host, "host", Host)
        instance(self.network, "network", Network)

    def as_dict(self) -> dict[str, Any]:
        """What `save` writes as JSON."""
        return {"format": FORMAT, "version": VERSION, **asdict(self)}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the file whole or not at all. `longgrain.machine.load` reads it."""
        with atomic_file(Path(path)) as file:
            file.write(f"{_laid_out(self.as_dict())}\n".encode())


def _laid_out(value: object, indent: str = "") -> str:
    """A line for each field. json's own indenting would give one to each rank as well."""
    if not isinstance(value, dict):
        return json.dumps(value)
    inner = f"{indent}  "
    lines = (f'{inner}"{name}": {_laid_out(item, inner)}' for name, item in value.items())
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
