"""The default process group, which the user's script may want and the hub never needs."""

import os
import threading
from typing import Any

import torch
import torch.distributed as dist

from longgrain._distributed.errors import log
from longgrain._distributed.world import start_default_group


def place_in_group(options: dict[str, Any]) -> dict[str, int]:
    """The rank and the workers, where only the process group knows them."""
    if options.keys() & {"rank", "workers"} or "RANK" in os.environ or not _started():
        return {}
    return {"rank": dist.get_rank(), "workers": dist.get_world_size()}


def start_if_possible(rank: int, workers: int, device: torch.device, seconds: float) -> None:
    """Gives up on it after `seconds`, since a worker that is lost meanwhile must stop no other."""
    if not dist.is_available() or dist.is_initialized():
        return
    place = os.environ.get("RANK"), os.environ.get("WORLD_SIZE")
    launched = place == (str(rank), str(workers)) and "MASTER_ADDR" in os.environ
    if not launched and (workers, *place) != (1, None, None):
        return

    def start() -> None:
        try:
            start_default_group(device)
        except (OSError, RuntimeError, ValueError) as error:
            log.warning("training goes on without a process group: %s", error)

    starter = threading.Thread(target=start, name="longgrain-group", daemon=True)
    starter.start()
    starter.join(seconds)
    if starter.is_alive():
        log.warning("training goes on without a process group: it did not start in %g s", seconds)


def _started() -> bool:
    return bool(dist.is_available() and dist.is_initialized())
