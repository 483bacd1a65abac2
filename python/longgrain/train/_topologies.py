"""The `topology` argument, and what decides each round's peers."""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from longgrain import _core
from longgrain._distributed.waiter import Job
from longgrain.train._buckets import Bucket

NAMES = ("complete", "ring", "exponential", "aer")

Choice = str | list[np.ndarray[Any, np.dtype[np.float64]]]


def read_topology(topology: Any) -> Choice:
    rule = f"topology must be one of {', '.join(('auto', *NAMES))}, or a sequence of matrices"
    if isinstance(topology, str):
        if topology not in ("auto", *NAMES):
            raise ValueError(f"{rule}, not {topology!r}")
        return topology
    try:
        arrays = [m.detach().cpu().double() if torch.is_tensor(m) else m for m in topology]
        matrices = [np.ascontiguousarray(np.asarray(array), np.float64) for array in arrays]
    except (TypeError, ValueError) as error:
        raise ValueError(f"{rule}: {error}") from error
    if not matrices or any(matrix.ndim != 2 for matrix in matrices):
        raise ValueError(f"{rule}, each with two axes")
    return matrices


def describe_topology(choice: Choice) -> str:
    if isinstance(choice, str):
        return choice
    digest = hashlib.sha256(b"".join(matrix.tobytes() for matrix in choice))
    return f"matrices ({digest.hexdigest()[:12]})"


def make_topology(choice: Choice, nodes: Sequence[int]) -> _core.Topology:
    if isinstance(choice, str):
        return _core.Topology(choice, nodes)
    for index, matrix in enumerate(choice):
        if matrix.shape != (len(nodes), len(nodes)):
            raise ValueError(
                f"topology[{index}] has shape {matrix.shape}, but there are {len(nodes)} workers"
            )
    return _core.Topology.from_matrices(choice, nodes)


class Schedule:
    """A fixed topology. One that changes makes the same calls on the links on every rank."""

    def __init__(self, topology: _core.Topology) -> None:
        self.topology = topology
        self.pending: Job | None = None  # To be done before the next round begins.

    def begin_round(self) -> None:
        """May change `topology`."""

    def after_posting(self) -> None:
        """May set `pending`."""

    def record_step(self, compute: float, update: float) -> None:
        """Seconds before and in a step, waiting apart."""

    def record_transfer(self, phase: int, seconds: float) -> None:
        """From a round's first message to its last. `phase` is its place in the period."""

    def resize(self, buckets: list[Bucket]) -> None:
        """What a round carries."""
