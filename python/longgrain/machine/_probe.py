"""Measuring a machine, alone or on the ranks of a job."""

import socket
import sys
from typing import Any

from longgrain import _core
from longgrain._checks import refuse
from longgrain._comm import World, alone
from longgrain.machine._convert import measured_profile
from longgrain.machine._profile import Profile


def probe(comm: Any = None, *, device: Any = None) -> Profile:
    """Measures the cores, memory and links, finds the racks and asks for a GPU, in seconds.

    Args:
        comm: An mpi4py communicator or a torch.distributed process group, which makes the call
            collective. Every rank gets the same profile. With None it is of this process alone.
        device: With a process group, where the messages lie. On a GPU they go through NCCL.
    """
    distributed = sys.modules.get("torch.distributed")
    if distributed and isinstance(comm, getattr(distributed, "ProcessGroup", ())):
        from longgrain.machine._group_probe import probe_group

        return probe_group(comm, device)
    if device is not None:
        refuse(device, "device", "None, unless comm is a torch.distributed process group")
    if comm is None:
        found = _core.probe(alone())
        return measured_profile(found.host, found.network, [socket.gethostname()])
    with World(comm) as world:
        found = _core.probe(world.core)
        return measured_profile(found.host, found.network, world.all_gather(socket.gethostname()))
