"""`longgrain probe`."""

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from longgrain.cli import _options as shared
from longgrain.cli._output import check_output
from longgrain.cli._ranks import job, once, torchrun_rank
from longgrain.cli._report import SOLVED, printable
from longgrain.cli._units import counted, show_bandwidth, show_rate, show_size, show_time

if TYPE_CHECKING:
    from longgrain.machine import Host, Network, Profile

_MOST_RACKS_SHOWN = _MOST_NAMES_SHOWN = 8


def probe(
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Write the profile, as JSON.")
    ] = None,
    device: Annotated[
        str, Option(metavar="NAME", help="Under torchrun: cpu times Gloo's links, cuda NCCL's.")
    ] = "cpu",
    as_json: shared.Json = False,
) -> int:
    """Measure this machine, or under mpirun or torchrun a cluster.

    \b
    Examples:
      longgrain probe
      mpirun -n 16 longgrain probe -o cluster.json
      torchrun --nproc-per-node 4 -m longgrain probe -o cluster.json
    """
    from longgrain import machine

    def check() -> None:
        if output is not None:
            check_output(output, (), ())

    if device not in ("cpu", "cuda"):
        raise ValueError(f"--device is {device!r}, but must be cpu or cuda")
    if (rank := torchrun_rank()) is not None:
        if rank == 0:
            check()  # If it fails, the launcher ends the others.
        profile = _probe_under_torchrun(device)
    elif device != "cpu":
        raise ValueError("--device cuda needs torchrun, with several ranks")
    else:
        with job() as world:
            once(world, check)
            profile = machine.probe(None if world is None else world.comm)
            rank = 0 if world is None else world.rank
    if rank == 0:
        _report(profile, output, as_json)
    return SOLVED


def _probe_under_torchrun(device: str) -> "Profile":
    try:
        import torch.distributed as dist
    except ImportError:
        raise RuntimeError("RANK is set, so this needs pip install 'longgrain[torch]'") from None
    from longgrain.train._probe import probe_group

    if device == "cuda":
        device = f"cuda:{os.environ.get('LOCAL_RANK', '0')}"
    profile = probe_group(None, device)
    dist.destroy_process_group()
    return profile


def _report(profile: "Profile", output: Path | None, as_json: bool) -> None:
    if output is not None:
        profile.save(output)
    if as_json:
        print(json.dumps(profile.as_dict()))
        return
    rows = [*_host_rows(profile.host, profile.network.ranks), *network_rows(profile.network)]
    if output is not None:
        rows.append(("profile", f"{output}; set LONGGRAIN_PROFILE to it, or pass it to plan"))
    print_rows(rows)


def print_rows(rows: list[tuple[str, str]]) -> None:
    for label, text in rows:
        print(printable(f"{label:<15}{text}", sys.stdout))


def _host_rows(host: "Host", ranks: int) -> Iterator[tuple[str, str]]:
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
