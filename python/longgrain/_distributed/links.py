"""A process group of our own, so that our messages never queue behind the user's collectives."""

import contextlib
import hashlib
import json
import threading
import time
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist

from longgrain import _core
from longgrain._distributed.world import World

# The back end's timeout would close every connection, and name nobody. The session has its own.
_NEVER = timedelta(days=20)
_UNANSWERED_TAG = 1 << 30
_MOST_RINGS = 36  # Of one topology, on one rank, since each holds threads and sockets.

Message = tuple[torch.Tensor, int]  # With the rank at the other end.
Request = tuple[Any, int | None]  # torch's Work, with that rank if there is just one.


class LinkError(Exception):
    def __init__(self, cause: Exception, peer: int | None) -> None:
        super().__init__(str(cause))
        self.peer = peer


class Links:
    """Posting never blocks. Whatever waits must run on the session's waiting thread."""

    def __init__(self, world: World) -> None:
        self.world = world
        self.awaited: int | None = None
        self._group: Any = None
        self._rings: dict[tuple[int, ...], Any] = {}  # By their ranks.
        self._closed = False
        self._closing = threading.Lock()

    def connect(self) -> None:
        world = self.world
        with _keys_under(world.token), _uncounted(world):
            self._group = dist.new_group(
                list(world.ranks),
                timeout=_NEVER,
                backend="nccl" if world.device.type == "cuda" else "gloo",
                use_local_synchronization=world.size < dist.get_world_size(),
            )
        _stop_recording(self._group)
        self.barrier()  # NCCL needs all ranks in a group's first call.

    def connect_rings(self, topology: _core.Topology) -> None:
        """Collective. Gives the groups that sum a back end each, whose ring enters a node once."""
        for step in range(min(topology.period, _MOST_RINGS)):
            plan = topology.exchange(step, self.world.rank)
            if plan.reduces and not self.can_sum_within(members := tuple(plan.group)):
                try:
                    self._rings[members] = _make_back_end(self.world, members)
                except RuntimeError as error:
                    raise LinkError(error, None) from error
                self.wait(self.post_sum(torch.zeros(1, device=self.world.device), members))

    def can_sum_within(self, members: Sequence[int]) -> bool:
        return len(members) == self.world.size or tuple(members) in self._rings

    def post(
        self, receives: Sequence[Message], sends: Sequence[Message], tag: int
    ) -> list[Request]:
        """Receives go first: Gloo would queue their notices behind the data, and halve the rate."""
        peers = [peer for _, peer in (*receives, *sends)]
        try:
            if self.world.device.type == "cuda":
                works = self._post_as_batch(receives, sends) if peers else []
            else:  # Unlike torch's functions, these work after a destroy_process_group().
                works = [self._group.recv([tensor], peer, tag) for tensor, peer in receives]
                works += [self._group.send([tensor], peer, tag) for tensor, peer in sends]
        except (RuntimeError, ValueError) as error:
            raise LinkError(error, peers[0] if len(set(peers)) == 1 else None) from error
        if len(works) != len(peers):  # NCCL gives one for the batch.
            return [(work, None) for work in works]
        return list(zip(works, peers, strict=True))

    def post_sum(self, tensor: torch.Tensor, members: Sequence[int] = ()) -> list[Request]:
        """Over all ranks, or over `members` if it `can_sum_within` them."""
        return [(self._rings.get(tuple(members), self._group).allreduce([tensor]), None)]

    def post_broadcast(self, tensor: torch.Tensor) -> list[Request]:
        """From the first rank."""
        options = dist.BroadcastOptions()
        options.rootRank = 0
        return [(self._group.broadcast([tensor], options), None)]

    def wait(self, requests: Sequence[Request]) -> None:
        for work, self.awaited in requests:
            try:
                # NCCL's wait() holds up only the stream, which no deadline could interrupt.
                while self.world.device.type == "cuda" and not work.is_completed():
                    if self._closed:
                        raise RuntimeError("the process group was closed")
                    time.sleep(1e-4)
                work.wait()
            except RuntimeError as error:
                raise LinkError(error, self.awaited) from error
        self.awaited = None

    def barrier(self) -> None:
        self.wait(self.post_sum(torch.zeros(1, device=self.world.device)))

    def gather(self, value: Any) -> list[Any]:
        """Every rank's value, which travels as JSON."""
        text = json.dumps(value).encode()
        sizes = torch.zeros(self.world.size, dtype=torch.int64, device=self.world.device)
        sizes[self.world.rank] = len(text)
        self.wait(self.post_sum(sizes))
        padded = bytearray(text.ljust(int(sizes.max())))
        own = torch.frombuffer(padded, dtype=torch.uint8).to(self.world.device)
        texts = [torch.empty_like(own) for _ in self.world.ranks]
        self.wait([(self._group.allgather([texts], [own]), None)])
        return [json.loads(text.cpu().numpy().tobytes()) for text in texts]

    def close(self) -> None:
        """Fails whatever is still awaited, here and on the peers."""
        with self._closing:
            if self._closed or self._group is None:
                return
            self._closed = True
            for group in (self._group, *self._rings.values()):
                if self.world.device.type == "cpu":
                    _time_out(group)
                elif hasattr(group, "abort"):
                    group.abort()
            if self._is_registered():
                with contextlib.suppress(KeyError, ValueError):  # The user may be at it too.
                    dist.destroy_process_group(self._group)

    def _post_as_batch(self, receives: Sequence[Message], sends: Sequence[Message]) -> Any:
        """Separate calls would deadlock NCCL."""
        calls = [(dist.irecv, *message) for message in receives]
        calls += [(dist.isend, *message) for message in sends]
        ranks = self.world.ranks
        return dist.batch_isend_irecv(
            [dist.P2POp(call, tensor, ranks[peer], self._group) for call, tensor, peer in calls]
        )

    def _is_registered(self) -> bool:
        try:
            dist.get_process_group_ranks(self._group)
        except (KeyError, RuntimeError, ValueError):
            return False
        return True


def _make_back_end(world: World, members: tuple[int, ...]) -> Any:
    """new_group() would sort the ranks, and change torch's tables behind the user's back."""
    name = hashlib.sha256(repr(members).encode()).hexdigest()
    shared = dist.distributed_c10d._get_process_group_store(world.group)
    store = dist.PrefixStore(f"longgrain/{world.token}/{name}", shared)
    place = store, members.index(world.rank), len(members)
    if world.device.type == "cpu":
        return dist.ProcessGroupGloo(*place, _NEVER)
    options = dist.ProcessGroupNCCL.Options()
    options._timeout = _NEVER
    return dist.ProcessGroupNCCL(*place, options)


def _stop_recording(group: Any) -> None:
    """The user's destroy_process_group() would free torch's hook while our thread is inside it."""
    if remove := getattr(dist.distributed_c10d, "_remove_flight_recorder_hook", None):
        remove(group)


def _time_out(group: Any) -> None:
    """Gloo ignores abort(), but one receive that times out ends all operations."""
    for peer in set(range(group.size())) - {group.rank()}:
        with contextlib.suppress(RuntimeError):
            group.recv([torch.zeros(1)], peer, _UNANSWERED_TAG).wait(timedelta(milliseconds=1))


@contextlib.contextmanager
def _uncounted(world: World) -> Iterator[None]:
    """torch names groups by a count, which must stay equal to that of the ranks outside ours."""
    if world.size == dist.get_world_size():
        yield
        return
    state = dist.distributed_c10d._world
    count, state.group_count = state.group_count, int(world.token, 16)
    try:
        yield
    finally:
        state.group_count = count


@contextlib.contextmanager
def _keys_under(token: str) -> Iterator[None]:
    """new_group() takes no store, and after a restart would read the dead workers' addresses."""
    stores, default = dist.distributed_c10d._world.pg_map, dist.group.WORLD
    backend, store = stores[default]
    stores[default] = backend, dist.PrefixStore(token, store)
    try:
        yield
    finally:
        stores[default] = backend, store
