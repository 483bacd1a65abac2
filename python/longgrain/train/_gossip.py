"""Decentralized training, as a wrapper of a PyTorch optimizer."""

import contextlib
import math
import os
import time
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import torch

from longgrain import _core
from longgrain._checks import real, refuse
from longgrain._distributed.session import Session
from longgrain._distributed.streams import finish_queued_work
from longgrain._distributed.world import join, plain_tensors, require_same
from longgrain.machine._convert import core_network
from longgrain.machine._jobs import profile_of_job
from longgrain.machine._reader import ProfileLike, given
from longgrain.train import _checkpoint, _mean_model
from longgrain.train._auto import make_auto_schedule
from longgrain.train._buckets import make_buckets
from longgrain.train._collectives import broadcast
from longgrain.train._fused_gossip import Fuser, steps_once
from longgrain.train._replica import Replica, check_pair
from longgrain.train._rounds import Rounds
from longgrain.train._topologies import Schedule, describe_topology, make_topology, read_topology
from longgrain.train._wrapper import Wrapper

_LONGEST_TIMEOUT = 7 * 24 * 3600


@dataclass(frozen=True)
class GossipStats:
    """One rank's figures. All but `steps` count from when the optimizer was made.

    Attributes:
        steps: Calls of step(), those before a loaded checkpoint included.
        idle_steps: Mixes made for ranks that had more batches.
        wait_seconds: In step(), for the peers' parameters.
        bytes_sent: Of parameters, for mixing.
        distance: Euclidean, from the mean model.
        topology: The one in use.
    """

    steps: int
    idle_steps: int
    wait_seconds: float
    bytes_sent: int
    distance: float
    topology: str


class Gossip(Wrapper):
    """Trains one model on several workers, which average parameters with a few peers each step.

    The exchange runs during the next forward and backward pass. Making it is collective: it starts
    the process group if there is none, and gives every rank the first one's model.

    Args:
        model: The plain model, not wrapped in DDP, and already on its device.
        optimizer: Any torch optimizer of its parameters.
        topology: "auto", "complete", "ring", "exponential", "aer", or a sequence of doubly
            stochastic matrices, of which step t uses number t modulo their count.
        group: The process group whose ranks train together; by default all.
        timeout: Seconds within which a dead, cut-off or stuck rank raises `PeerError`.
        wire_dtype: `torch.bfloat16`, or its name, halves float32 messages. The local weights stay
            exact.
        profile: A machine profile or its path, by default LONGGRAIN_PROFILE. A named topology
            takes its racks, and "auto" its links too. Without one, "auto" measures both.
    """

    def __init__(
        self,
        model: torch.nn.Module,
        optimizer: torch.optim.Optimizer,
        *,
        topology: Any = "auto",
        group: Any = None,
        timeout: float = 60,
        wire_dtype: torch.dtype | Literal["bfloat16"] | None = None,
        profile: ProfileLike | None = None,
    ) -> None:
        check_pair(model, optimizer, "Gossip")
        choice = read_topology(topology)
        if not 0 < real(timeout, "timeout") <= _LONGEST_TIMEOUT:
            refuse(timeout, "timeout", "seconds, above 0 and up to a week")
        if wire_dtype not in (None, torch.bfloat16, "bfloat16"):
            refuse(wire_dtype, "wire_dtype", "None or torch.bfloat16")
        profile = None if profile is None else given(profile)
        super().__init__(optimizer)
        self._wire_dtype = wire_dtype = None if wire_dtype is None else torch.bfloat16
        self._replica = replica = Replica(model, optimizer)
        replica.lay_out()
        settings = {
            "topology": describe_topology(choice),
            "wire_dtype": str(wire_dtype),
            "optimizer": type(optimizer).__name__,
        }
        self._device = next(model.parameters()).device
        world = join(group, self._device, settings | replica.facts())
        fixed = None if choice == "auto" else make_topology(choice, world.nodes)
        self._session = session = Session(world, float(timeout))
        with session.guard():
            broadcast(session, [*replica.parameters().values(), *replica.buffers().values()])
            buckets = make_buckets(replica.entries, wire_dtype, world.device)
            network = _known_network(session, profile) if isinstance(choice, str) else None
            if fixed is None:
                schedule = make_auto_schedule(session, buckets, network)
            else:
                schedule = Schedule(_core.topology_on(fixed.name, network) if network else fixed)
                session.run(lambda: session.links.connect_rings(schedule.topology))
            self._rounds = session.attendant = Rounds(session, schedule, buckets)
        self._fuser = Fuser(optimizer, replica.entries)
        self._steps = 0
        self._stepped_at = math.nan
        self._averaging = False
        weakref.finalize(self, session.leave).atexit = False

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Mixes with what the peers sent in their last step, updates, and sends the result."""
        self._prepare("step()")
        loss, updating = None, self._unscale()
        if closure is not None and not steps_once(self.optimizer):
            # It may call the closure again and again, and all at the unmixed parameters.
            loss, updating = self.optimizer.step(closure), False
        elif closure is not None:
            with torch.enable_grad():
                loss = closure()
        # Or the GPU's time would count as waiting, and a collective of the user's that is still
        # queued would hold back the very messages that the peers need to reach it.
        finish_queued_work(self._device)
        rounds, on_host = self._rounds, self._session.world.device.type == "cpu"
        start, waited = time.perf_counter(), rounds.wait_seconds
        with torch.no_grad():
            if updating and on_host and (fused := self._fuser.begin()):
                rounds.step_each(fused)
            else:
                rounds.step_all(self.optimizer.step if updating else lambda: None)
        self._note_step()
        self._steps += 1
        compute, self._stepped_at = start - self._stepped_at, time.perf_counter()
        if not math.isnan(compute):
            update = self._stepped_at - start - (rounds.wait_seconds - waited)
            rounds.schedule.record_step(compute, update)
        return loss

    @contextlib.contextmanager
    def averaged(self) -> Iterator[None]:
        """A block in which the model is the mean of all ranks', to evaluate or export. Collective.

        That includes parameters that this optimizer does not train, and floating-point buffers.
        Other buffers are the first rank's. Afterwards each rank has its own values back.
        """
        if self._averaging:
            raise RuntimeError("averaged() cannot be called inside averaged()")
        _mean_model.take_back(self._replica)
        with self._meeting("averaged()"), _mean_model.lend(self._session, self._replica):
            self._averaging = True
            try:
                yield
            finally:
                self._averaging = False

    def stats(self) -> GossipStats:
        """This rank's figures. It is not collective, but takes about a tenth of a second.

        `distance` compares what the ranks last sent, and is estimated from 16,384 of the values.
        """
        rounds, start = self._rounds, time.perf_counter()
        distance = rounds.sampler.distance()
        self._stepped_at += time.perf_counter() - start  # This wait is no part of a step.
        return GossipStats(
            steps=self._steps,
            idle_steps=rounds.idle_count,
            wait_seconds=rounds.wait_seconds,
            bytes_sent=rounds.bytes_sent,
            distance=distance,
            topology=rounds.schedule.topology.name,
        )

    def save(self, folder: str | os.PathLike[str], *, extra: Any = None) -> None:
        """Replaces the checkpoint in `folder`, wholly or not at all. Collective.

        It holds every rank's model, optimizer, exchange and torch random state. `extra` may add
        this rank's tensors, numbers and strings, in lists and dicts: a scheduler's state, say.
        """
        with self._meeting("save()"):
            own = _checkpoint.Progress(self._steps, extra)
            _checkpoint.save(Path(folder), self._session, self._replica, self._rounds, own)

    def load(self, folder: str | os.PathLike[str]) -> Any:
        """Resumes from a checkpoint, and returns the `extra` that was saved in it. Collective.

        With another number of workers, all start from the mean model, and rank r takes the
        optimizer state and `extra` of the old rank r modulo the old number.
        """
        with self._meeting("load()"), plain_tensors():
            saved = _checkpoint.load(Path(folder), self._session, self._replica)
            self._replica.lay_out(saved.exchanged)
            self._restart(saved.rounds, saved.sent)
            self._steps = saved.progress.steps
            return saved.progress.extra

    def _prepare(self, call: str) -> None:
        if self._session.failure:
            raise self._session.failure
        if call != "averaged()" and (self._averaging or _mean_model.holds_means(self._replica)):
            raise RuntimeError(f"{call} cannot be called inside averaged()")
        if self._replica.has_changed():
            self._meet("a change of the trained parameters")
            with self._session.guard(), plain_tensors():
                newcomers = self._replica.lay_out()
                facts = self._session.gather(self._replica.parameter_facts())
                require_same(self._session.world.ranks, facts)
                broadcast(self._session, newcomers)
                self._restart(self._rounds.count, None)

    @contextlib.contextmanager
    def _meeting(self, call: str) -> Iterator[None]:
        self._prepare(call)
        self._meet(call)
        with self._session.busy():
            yield

    def _meet(self, call: str) -> None:
        self._session.meet(call)
        self._rounds.settle()
        self._stepped_at = math.nan

    def _restart(self, count: int, sent: list[torch.Tensor] | None) -> None:
        buckets = make_buckets(self._replica.entries, self._wire_dtype, self._session.world.device)
        _checkpoint.restore_sent(buckets, sent)
        self._fuser = Fuser(self.optimizer, self._replica.entries)
        self._rounds.schedule.resize(buckets)
        self._rounds.restart(buckets, count)


def _known_network(session: Session, profile: object) -> _core.Network | None:
    """Collective. Two workers have only one way to mix, and need none."""
    world = session.world
    if world.size <= 2:
        return None
    known = profile_of_job(profile, world.rank, session.gather, world.nodes[world.rank])
    return core_network(known.network) if known else None
