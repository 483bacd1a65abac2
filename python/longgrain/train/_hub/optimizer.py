"""Synchronous training through a parameter hub, as a wrapper of a PyTorch optimizer."""

import contextlib
import numbers
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch

from longgrain._checks import flag
from longgrain._distributed.errors import log
from longgrain._distributed.world import plain_tensors
from longgrain.hub._client import DEFAULT_TIMEOUT
from longgrain.hub._rendezvous import Rendezvous
from longgrain.hub._reports import Status
from longgrain.train._hub import checkpoint, group
from longgrain.train._hub.buffers import lend_means
from longgrain.train._hub.tensors import FIXED_PARAMETERS
from longgrain.train._hub.worker import Worker
from longgrain.train._plain import decode
from longgrain.train._replica import Replica, check_pair
from longgrain.train._wrapper import Wrapper


class Hub(Wrapper):
    """Trains one model on several workers, each step from the mean of their gradients.

    Gradients travel while backward still runs. SGD, Adam, AdamW and AccumAdamW run on the servers;
    for all else the hub only sums. Making it waits until the job starts, and gives every worker
    rank 0's model and optimizer. If the job is running, the worker joins it and catches up.

    Args:
        model: The plain model, not wrapped in DDP, and already on its device.
        optimizer: Any torch optimizer of its parameters.
        rendezvous: Where workers find each other, as for `longgrain.hub.Client`. None is torchrun's
            store.
        max_grad_norm: Clips the mean gradient to this norm.
        timeout: Seconds within which the rest go on after a worker is lost. By default 60.
        sum_only: Run the optimizer on each worker, even if the servers could.
        overlap: If False, step() sends the gradients, which may be changed until then.
        **options: Those of `longgrain.hub.Client`, such as `servers`, `wire` or `backup_workers`.
    """

    def __init__(
        self,
        model: torch.nn.Module,
        optimizer: torch.optim.Optimizer,
        *,
        rendezvous: Rendezvous = None,
        max_grad_norm: float | None = None,
        timeout: float | None = None,
        sum_only: bool = False,
        overlap: bool = True,
        **options: Any,
    ) -> None:
        check_pair(model, optimizer, "Hub")
        if max_grad_norm is not None:
            if not isinstance(max_grad_norm, numbers.Real) or not max_grad_norm > 0:
                raise ValueError(
                    f"max_grad_norm is {max_grad_norm!r}, but must be above 0, or None"
                )
            max_grad_norm = float(max_grad_norm)
        if own := options.keys() & {"parameters", "groups", "dtype", "snapshot"}:
            raise TypeError(f"Hub takes no {min(own)}: it makes that from the model and optimizer")
        super().__init__(optimizer)
        self._worker = Worker(
            Replica(model, optimizer),
            options
            | group.place_in_group(options)
            | {"rendezvous": rendezvous, "timeout": timeout},
            max_grad_norm=max_grad_norm,
            sum_only=flag(sum_only, "sum_only"),
            overlap=flag(overlap, "overlap"),
        )
        self._averaging = False
        if not self.joined_late:
            device = next(model.parameters()).device
            group.start_if_possible(self.rank, len(self.ranks), device, timeout or DEFAULT_TIMEOUT)

    @property
    def steps(self) -> int:
        """The steps that the job has taken. Go by it: a late or slow worker has missed some."""
        return self._worker.progress.steps

    @property
    def rank(self) -> int:
        """This worker's rank."""
        return self._worker.client.rank

    @property
    def ranks(self) -> tuple[int, ...]:
        """The ranks of the workers that are in the job now, in rising order."""
        return self.status().ranks

    @property
    def joined_late(self) -> bool:
        """Whether the job was running before this worker came."""
        return self._worker.client.joined_late

    @property
    def sum_only(self) -> bool:
        """Whether each worker runs the optimizer itself."""
        return self._worker.progress.sum_only

    def status(self) -> Status:
        """The job's members, and this worker's traffic."""
        return self._worker.client.status()

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Updates the model from the workers' mean gradient. Collective."""
        self._refuse_in_averaged("step()")
        loss = self._worker.step(self, closure)
        self._note_step()
        return loss

    def zero_grad(self, *args: Any, **kwargs: Any) -> None:
        """Resets the gradients, and takes back any that were sent without a step."""
        self._worker.sender.drop()
        super().zero_grad(*args, **kwargs)

    def no_sync(self) -> contextlib.AbstractContextManager[None]:
        """A block in which backward sends nothing, so that gradients can accumulate."""
        return self._worker.sender.paused()

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        """Refuses, since a hub's parameters are fixed."""
        raise RuntimeError(FIXED_PARAMETERS)

    def keep(self, **objects: Any) -> None:
        """Names objects with a state_dict(), such as a scheduler, that checkpoints and new workers
        get too. After load(), or on a worker that joined late, they take the job's state at once.
        """
        self._worker.progress.keep(objects)

    def state_dict(self) -> Any:
        """The optimizer's state, fetched from the servers. Other workers need not take part."""
        return self._worker.state_dict()

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Sets the optimizer's state. All workers must do so before the same step."""
        if not self._passed_over("load_state_dict()"):
            super().load_state_dict(state_dict)

    @contextlib.contextmanager
    def averaged(self) -> Iterator[None]:
        """A block in which floating-point buffers are the mean of all workers'. Collective.

        Other buffers are the first worker's. The parameters are alike in any case.
        """
        worker = self._worker
        with contextlib.ExitStack() as loans:
            if self._meet("averaged()"):
                loans.enter_context(lend_means(worker.client, worker.progress.replica))
            loans.enter_context(self.no_sync())
            self._averaging = True
            try:
                yield
            finally:
                self._averaging = False

    def save(self, folder: str | os.PathLike[str], *, extra: Any = None) -> None:
        """Replaces the checkpoint in `folder`, wholly or not at all. Collective.

        It holds the model, the optimizer, a GradScaler's state, and each worker's buffers, torch
        random state and kept objects. `extra` may add this worker's tensors, numbers and strings,
        in lists and dicts. One worker writes it.
        """
        worker, path = self._worker, Path(folder).absolute()
        if self._meet("save()"):
            worker.settle()
            checkpoint.save(path, worker.client, worker.progress, extra)

    def load(self, folder: str | os.PathLike[str]) -> Any:
        """Resumes from a checkpoint that one worker can read, and returns its `extra`. Collective.

        A rank that was not there takes the first one's buffers and `extra`. A worker that has just
        joined a running job loads nothing, and gets the job's last `extra`.
        """
        worker, path = self._worker, Path(folder).absolute()
        if not self._meet("load()"):
            return decode(worker.progress.extra, "extra")
        with plain_tensors():
            return checkpoint.load(path, worker.client, worker.progress, worker.watch)

    def close(self) -> None:
        """Hands this worker's chunks over and leaves the job, as it also does when Python exits."""
        self._worker.sender.close()
        self._worker.client.close()

    def __enter__(self) -> "Hub":
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _meet(self, call: str) -> bool:
        """Gets ready for a collective call, and says whether to make it."""
        self._refuse_in_averaged(call)
        if self._passed_over(call):
            return False
        self._worker.sender.take_back()
        return True

    def _passed_over(self, call: str) -> bool:
        if self._worker.arriving:
            log.info("%s is passed over, since this worker has just joined a running job", call)
        return self._worker.arriving

    def _refuse_in_averaged(self, call: str) -> None:
        if self._averaging:
            raise RuntimeError(f"{call} cannot be called inside averaged()")
