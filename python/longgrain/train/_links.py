"""A process group of our own, so that our messages never queue behind the user's collectives."""

import contextlib
import json
import threading
import time
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist

from longgrain.train._world import World

# The back end's timeout would close every connection, and name nobody. The session has its own.
_NEVER = timedelta(days=20)
_UNANSWERED_TAG = 1 << 30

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
        self.barrier()  # NCCL needs all ranks in a group's first call.

    def post(
        self, receives: Sequence[Message], sends: Sequence[Message], tag: int
    ) -> list[Request]:
        """Receives go first: Gloo would queue their notices behind the data, and halve the rate."""
        calls = [(dist.irecv, *message) for message in receives]
        calls += [(dist.isend, *message) for message in sends]
        if not calls:
            return []
        peers = [peer for _, _, peer in calls]
        try:
            works = dist.batch_isend_irecv(
                [
                    dist.P2POp(call, tensor, self.world.ranks[peer], self._group, tag)
                    for call, tensor, peer in calls
                ]
            )
        except (RuntimeError, ValueError) as error:
            if self._is_registered() or self.world.device.type == "cuda":
                raise LinkError(error, peers[0] if len(set(peers)) == 1 else None) from error
            # A rank that is done has called destroy_process_group(), but others still need it.
            works = [self._group.recv([tensor], peer, tag) for tensor, peer in receives]
            works += [self._group.send([tensor], peer, tag) for tensor, peer in sends]
        if len(works) != len(peers):  # NCCL gives one for the batch.
            return [(work, None) for work in works]
        return list(zip(works, peers, strict=True))

    def post_sum(self, tensor: torch.Tensor) -> list[Request]:
        return [(self._group.allreduce([tensor]), None)]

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
            if self.world.device.type == "cpu":
                self._time_out()
            elif hasattr(self._group, "abort"):
                self._group.abort()
            if self._is_registered():
                with contextlib.suppress(KeyError, ValueError):  # The user may be at it too.
                    dist.destroy_process_group(self._group)

    def _time_out(self) -> None:
        """Gloo ignores abort(), but one receive that times out ends all operations."""
        for peer in set(range(self.world.size)) - {self.world.rank}:
            with contextlib.suppress(RuntimeError):
                work = self._group.recv([torch.zeros(1)], peer, _UNANSWERED_TAG)
                work.wait(timedelta(milliseconds=1))

    def _is_registered(self) -> bool:
        try:
            dist.get_process_group_ranks(self._group)
        except (KeyError, RuntimeError, ValueError):
            return False
        return True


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
