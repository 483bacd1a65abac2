"""Data-parallel training with PyTorch."""

try:
    import torch  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "longgrain.train needs PyTorch: install longgrain with its `torch` extra", name=error.name
    ) from error

from longgrain._distributed.errors import PeerError
from longgrain.train._accum_adamw import AccumAdamW
from longgrain.train._ddp_hook import ddp_hook
from longgrain.train._gossip import Gossip, GossipStats
from longgrain.train._hub import Hub

__all__ = ["AccumAdamW", "Gossip", "GossipStats", "Hub", "PeerError", "ddp_hook"]
