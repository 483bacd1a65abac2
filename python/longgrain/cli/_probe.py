"""`longgrain probe`."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from longgrain.cli import _options as shared
from longgrain.cli._output import check_output
from longgrain.cli._profile_report import host_rows, network_rows
from longgrain.cli._ranks import job, once, torchrun_rank
from longgrain.cli._report import SOLVED, print_rows

if TYPE_CHECKING:
    from longgrain.machine import Profile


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
    from longgrain.machine._group_probe import probe_group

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
    rows = [*host_rows(profile.host, profile.network.ranks), *network_rows(profile.network)]
    if output is not None:
        rows.append(("profile", f"{output}; set LONGGRAIN_PROFILE to it, or pass it to plan"))
    print_rows(rows)
