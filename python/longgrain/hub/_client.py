"""A worker of synchronous training."""

import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from longgrain import _core
from longgrain._checks import LARGEST_INT64, choice, flag, integer, real
from longgrain.hub import _state
from longgrain.hub._checks import (
    Bytes,
    FilePath,
    byte_view,
    file_name,
    from_environment,
    require_hub,
)
from longgrain.hub._membership import MemberOptions, Membership, exclusive, start_seconds
from longgrain.hub._parameters import Array, Arrays, Key, Parameters, Target
from longgrain.hub._rendezvous import Rendezvous
from longgrain.hub._reports import Status, StepReport, status_report, step_report
from longgrain.hub._rules import Rules, core_rules
from longgrain.hub._state import State

Reduction: TypeAlias = Literal["sum", "mean"]

DEFAULT_TIMEOUT = 60.0


class Client:
    """A worker of synchronous training, for arrays of any library.

    Making it waits until the job starts, or joins it if it runs. The parameters then are the job's.

    Use a client from one thread at a time, and not in a forked child. A bad argument raises
    ValueError and changes nothing. A worker that cannot go on with the job raises `PeerError`, from
    then on, and its parameters are those of a whole step. Events go to the logger "longgrain.hub".

    Args:
        parameters: A list, or a dict by name, of arrays that speak DLPack. They are updated in
            place, and begin as those of rank 0. Given shapes (tuples) instead, the hub only sums.
        rendezvous: Where members find each other: None for torchrun's store, a folder,
            `file://`, `tcp://` or `redis://`, a PyTorch store, or a `Store`.
        rank: By default RANK, or else 0.
        workers: The job starts once ranks 0 to `workers - 1` are there. By default WORLD_SIZE.
        servers: It also waits for this many dedicated servers. With none, the workers serve.
        job: Keeps apart jobs that share a rendezvous. Without it, the n-th clients that the
            processes make form a job.
        secret: What peers must prove that they know. By default LONGGRAIN_SECRET, or else one that
            is made and kept at the rendezvous.
        groups: For each parameter, which of a step's rules updates it. By default the first.
        dtype: float32 or float64, in which to sum and update. By default float64 if any array is.
        snapshot: Gives whatever else a new worker needs, such as the place in a schedule. It is
            called on the eldest worker, in this constructor and in a step at which others join.
        timeout: Seconds within which the rest go on after a member is lost. By default 60.
        start_timeout: Seconds to wait for the job to start, or to be let in. By default `timeout`
            but at least 10, or 300 if neither is given.
        patience: Seconds that workers wait for one that is alive but does not reach the step.
        backup_workers: A step closes without this many of the slowest workers.
        replicate: Keep each chunk's optimizer state on a second member.
        wire: "bfloat16" halves the traffic.
        fixed_order: Sum in the order of ranks, so that a run repeats bit for bit.
        chunk_bytes: The size of the pieces that travel, and are summed, on their own.
        probe: Measure the links, to find racks and hosts that turn slow.
        interfaces: Names or addresses to listen on. By default LONGGRAIN_INTERFACE, or
            GLOO_SOCKET_IFNAME, or else the one that leads to the rendezvous.
        host: This machine's name, in logs and for telling machines apart.
        rack: If every member gives one, racks are not searched for. By default it is this
            machine's in LONGGRAIN_PROFILE.
        threads: That move and sum chunks.
        pin: Whether to pin those threads to cores.

    Attributes:
        rank: This worker's.
        dtype: In which the hub sums and updates.
        joined_late: Whether the job was running before this worker came.
    """

    def __init__(
        self,
        parameters: Arrays,
        *,
        rendezvous: Rendezvous = None,
        rank: int | None = None,
        workers: int | None = None,
        servers: int = 0,
        job: str | None = None,
        secret: str | bytes | None = None,
        groups: Sequence[int] | Mapping[str, int] | None = None,
        dtype: Any = None,
        snapshot: Callable[[], Bytes] | None = None,
        timeout: float | None = None,
        start_timeout: float | None = None,
        patience: float = 1800,
        backup_workers: int = 0,
        replicate: bool = True,
        wire: Literal["exact", "bfloat16"] = "exact",
        fixed_order: bool = False,
        chunk_bytes: int = 64 * 1024,
        probe: bool = True,
        interfaces: str | Sequence[str] | None = None,
        host: str | None = None,
        rack: int | None = None,
        threads: int | None = None,
        pin: bool | None = None,
    ) -> None:
        require_hub()
        self._parameters = Parameters(parameters, dtype)
        rows = self._parameters.rows(groups)
        self._groups = 1 + max(group for _, _, group in rows)
        self.dtype = self._parameters.dtype
        self.rank, workers = _place(rank, workers)
        if snapshot is not None and not callable(snapshot):
            raise ValueError(f"snapshot is {snapshot!r}, but must be a function or None")
        self._snapshot = snapshot
        agreed = _core.HubJob(
            workers,
            integer(servers, "servers"),
            DEFAULT_TIMEOUT if timeout is None else real(timeout, "timeout"),
            real(patience, "patience"),
            integer(chunk_bytes, "chunk_bytes", LARGEST_INT64),
            choice(wire, "wire", ("exact", "bfloat16")) == "bfloat16",
            flag(fixed_order, "fixed_order"),
            flag(replicate, "replicate"),
            integer(backup_workers, "backup_workers"),
            flag(probe, "probe"),
        )
        seconds = start_seconds(start_timeout, timeout)
        options = MemberOptions(job, secret, interfaces, host, rack, threads, pin, seconds)
        kind = _core.HubClient64 if self.dtype == np.float64 else _core.HubClient32
        self._membership: Membership[_core.HubClient32] = Membership(self, "client")
        self._membership.enter(
            options.meet(rendezvous, self.rank, workers, servers),
            lambda member: kind(rows, self.rank, member, agreed, self._weak_snapshot()),
        )
        self.joined_late = self._membership.core.joined_late()
        self._parameters.write_back()

    @exclusive
    def take_snapshot(self) -> bytes:
        """What `snapshot` gave on the eldest worker. It is handed over once."""
        return self._membership.core.take_snapshot()

    @exclusive
    def begin(self, ending: Rules | Reduction) -> None:
        """Says how the step will end, so that servers can work on chunks as they arrive.

        Optional, before the first `push`. If the step ends otherwise it is still right, and such
        notice is ignored from then on.
        """
        core = self._membership.core
        if isinstance(ending, str):
            core.begin_reduce(_is_mean(ending))
        else:
            core.begin_step(core_rules(ending, self._groups))

    @exclusive
    def push(self, parameter: Key, gradient: Any) -> None:
        """Copies a gradient and starts to send it. At most once for each parameter in a step.

        `parameter` is a name or a place. The gradient may have any real dtype, strides and device.
        """
        index = self._parameters.index(parameter, "parameter")
        array = self._parameters.readable(index, gradient, "gradient")
        self._membership.core.push([(index, array)])

    @exclusive
    def discard(self) -> None:
        """Takes back all that was pushed in this step. The others' transfers start again."""
        self._membership.core.discard()

    @exclusive
    def step(self, rules: Rules, gradients: Arrays | None = None) -> StepReport:
        """Updates the parameters from the workers' mean gradient. Collective.

        A gradient that a worker did not push counts as zero, and a parameter for which none did is
        left alone. Where the workers' rules differ, the eldest's hold.

        Args:
            rules: One for each group, or one for all.
            gradients: A list or a dict of them, in place of `begin` and `push`.
        """
        checked = core_rules(rules, self._groups)
        arrays = [] if gradients is None else self._gradients(gradients)
        core = self._membership.core
        if gradients is not None:
            core.begin_step(checked)
            core.push(arrays)
        try:
            return step_report(core.step(checked))
        finally:
            self._parameters.write_back()

    @exclusive
    def reduce(self, out: Arrays, *, reduction: Reduction = "mean") -> StepReport:
        """Ends the step by writing the reduced gradients, alike on all workers. Collective.

        `out` is a list or a dict of arrays. None, and what no worker pushed, is passed over.
        """
        targets = self._parameters.outputs(out, "out")
        return self._reduce(targets, _is_mean(reduction))

    @exclusive
    def all_reduce(self, arrays: Arrays, *, reduction: Reduction = "mean") -> StepReport:
        """Reduces arrays in place: `begin`, `push` and `reduce` in one. Collective."""
        targets, mean = self._parameters.outputs(arrays, "arrays"), _is_mean(reduction)
        core = self._membership.core
        core.begin_reduce(mean)
        core.push([(index, target.memory) for index, target in targets.items()])
        return self._reduce(targets, mean)

    @exclusive
    def gather(self, data: Bytes) -> dict[int, bytes]:
        """Every worker's bytes, by rank. Collective, between steps."""
        return self._membership.core.gather(byte_view(data, "data"))

    @exclusive
    def state(self) -> State:
        """Fetches the job's state, between steps. Other workers need not take part."""
        return _state.from_core(self._membership.core.state(), self._parameters.shapes)

    @exclusive
    def restore(self, state: State | None) -> bytes:
        """Gives the job the state of the eldest worker that offers one. Collective, between steps.

        This is the only way to change the parameters from outside. Returns the state's attachment.
        """
        fields = None if state is None else _state.to_core(state, self._parameters)
        attachment = self._membership.core.restore(fields)
        self._parameters.write_back()
        return attachment

    @exclusive
    def save(self, path: FilePath, *, attachment: Bytes = b"") -> None:
        """Writes `state()` to a file, whole or not at all. Other workers need not take part.

        Lost optimizer state that no replica has is then recovered from this file.
        """
        self._membership.core.save(file_name(path), byte_view(attachment, "attachment"))

    @exclusive
    def load(self, path: FilePath) -> bytes:
        """Restores from a file, which one worker must be able to read. Collective."""
        attachment = self._membership.core.load(file_name(path))
        self._parameters.write_back()
        return attachment

    @exclusive
    def status(self) -> Status:
        """The job's steps and members, and this worker's traffic."""
        return status_report(self._membership.core.status())

    @property
    def closed(self) -> bool:
        """Whether `close` has been called."""
        return self._membership.closed

    def close(self) -> None:
        """Hands this worker's chunks over and leaves, as it also does when Python exits."""
        self._membership.close()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _gradients(self, gradients: Arrays) -> list[tuple[int, Array]]:
        known = self._parameters
        return [
            (index, known.readable(index, gradient, known.name("gradients", index)))
            for index, gradient in known.matched(gradients, "gradients")
        ]

    def _reduce(self, targets: dict[int, Target], mean: bool) -> StepReport:
        places = range(len(self._parameters.shapes))
        out = [targets[index].memory if index in targets else None for index in places]
        report = step_report(self._membership.core.reduce(out, mean))
        for index, target in targets.items():
            if report.touched[index]:
                target.write_back()
        if report.skipped:
            self._parameters.write_back()
        return report

    def _weak_snapshot(self) -> Callable[[], memoryview] | None:
        """The collector cannot see through C++, and `snapshot` often refers back to this client."""
        client = weakref.proxy(self)
        if self._snapshot is None:
            return None
        return lambda: byte_view(client._snapshot(), "what snapshot returned")


def _is_mean(reduction: str) -> bool:
    return bool(choice(reduction, "reduction", ("sum", "mean")) == "mean")


def _place(rank: int | None, workers: int | None) -> tuple[int, int]:
    rank = from_environment("RANK") if rank is None else rank
    workers = from_environment("WORLD_SIZE") if workers is None else workers
    if rank is None and workers not in (None, 1):
        raise ValueError(f"workers is {workers}, so rank must be given, or RANK be set")
    if workers is None and rank not in (None, 0):
        raise ValueError(f"rank is {rank}, so workers must be given, or WORLD_SIZE be set")
    rank, workers = 0 if rank is None else rank, 1 if workers is None else workers
    return integer(rank, "rank"), integer(workers, "workers")
