"""Lets DistributedDataParallel average its gradients through a parameter hub."""

from typing import Any

import torch
import torch.distributed as dist

from longgrain.hub import Client
from longgrain.hub._rendezvous import Rendezvous
from longgrain.train._hub.tensors import as_real, summing_dtype


def ddp_hook(
    model: torch.nn.parallel.DistributedDataParallel,
    *,
    rendezvous: Rendezvous = None,
    **options: Any,
) -> Client:
    """Registers a communication hook that takes the place of DDP's all-reduce. Collective.

    Args:
        model: Wrapped in DDP, whose process group gives the ranks.
        rendezvous: As for `longgrain.hub.Client`. None is torchrun's store.
        **options: Those of `longgrain.hub.Client`, such as `servers` or `wire`.

    Returns:
        The hook's client, for its status() and close().
    """
    if not isinstance(model, torch.nn.parallel.DistributedDataParallel):
        raise TypeError(
            f"model must be wrapped in DistributedDataParallel, but is a {type(model).__name__}"
        )
    if options.get("backup_workers"):
        raise ValueError("backup_workers must be 0, since under DDP no worker may miss a step")
    if getattr(model, "skip_all_reduce_unused_params", False):
        raise ValueError("model has skip_all_reduce_unused_params, which hides its last bucket")
    parameters = [p for p in model.parameters() if p.requires_grad]
    group = model.process_group
    if rendezvous is None and group is not dist.group.WORLD and "job" not in options:
        options["job"] = f"ddp-{group.group_name}-{dist.get_global_rank(group, 0)}"
    client = Client(
        [as_real(parameter).numel() for parameter in parameters],
        rendezvous=rendezvous,
        dtype=summing_dtype(parameters),
        **{"rank": group.rank(), "workers": group.size()} | options,
    )
    try:
        model.register_comm_hook(_Buckets(client, parameters), _hook)
    except BaseException:
        client.close()
        raise
    return client


class _Buckets:
    """Gradients go by parameter, since DDP rebuilds its buckets after the first step."""

    def __init__(self, client: Client, parameters: list[torch.Tensor]) -> None:
        self._client = client
        self._places = {parameter: place for place, parameter in enumerate(parameters)}
        self._out: dict[int, torch.Tensor] = {}
        self._waiting: list[tuple[Any, torch.Tensor, torch.Tensor]] = []

    def add(self, bucket: dist.GradBucket) -> Any:
        if bucket.index() == 0:
            if self._waiting:  # The last backward pass broke off.
                self._client.discard()
                self._out, self._waiting = {}, []
            self._client.begin("mean")
        buffer = bucket.buffer()
        dense = buffer.to_dense().contiguous()
        places = [self._places[parameter] for parameter in bucket.parameters()]
        sizes = [as_real(parameter).numel() for parameter in bucket.parameters()]
        for place, gradient in zip(places, as_real(dense).view(-1).split(sizes), strict=True):
            self._client.push(place, gradient)
            self._out[place] = gradient
        future = torch.futures.Future(devices=[buffer.device] if buffer.is_cuda else None)
        self._waiting.append((future, buffer, dense))
        if bucket.is_last():
            self._finish()
        return future

    def _finish(self) -> None:
        out, waiting, self._out, self._waiting = self._out, self._waiting, {}, []
        self._client.reduce([out.get(place) for place in self._places.values()])
        for future, buffer, dense in waiting:
            future.set_result(dense.to_sparse(buffer.sparse_dim()) if buffer.is_sparse else dense)


def _hook(buckets: _Buckets, bucket: dist.GradBucket) -> torch.futures.Future[torch.Tensor]:
    return buckets.add(bucket)
