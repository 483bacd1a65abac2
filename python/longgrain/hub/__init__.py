"""Synchronous training through a parameter hub, for any array library."""

from longgrain._errors import PeerError
from longgrain.hub._client import Client
from longgrain.hub._reports import Member, Status, StepReport
from longgrain.hub._rules import SGD, Adam, AdamW
from longgrain.hub._server import Server
from longgrain.hub._state import State, TensorState, read_checkpoint
from longgrain.hub._store import MemoryStore, Store

__all__ = [
    "SGD",
    "Adam",
    "AdamW",
    "Client",
    "Member",
    "MemoryStore",
    "PeerError",
    "Server",
    "State",
    "Status",
    "StepReport",
    "Store",
    "TensorState",
    "read_checkpoint",
]
