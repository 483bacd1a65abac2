"""Work that all workers do, and of which a failure on one is a failure on all."""

from collections.abc import Callable
from typing import Any

from longgrain.hub import Client
from longgrain.train._plain import decode, encode

_KINDS = FileNotFoundError, OSError, ValueError, MemoryError


def everyones(client: Client, work: Callable[[], Any]) -> dict[int, Any]:
    """Collective. What `work` returns on each worker, by rising rank. A lost one is left out."""
    failure = None
    try:
        own = encode({"value": work()})
    except Exception as error:
        kind = next((kind.__name__ for kind in _KINDS if isinstance(error, kind)), None)
        failure, own = error, encode({"kind": kind, "error": str(error)})
    gathered = client.gather(own)
    if failure is not None:
        raise failure
    answers = {rank: decode(gathered[rank], f"rank {rank}'s answer") for rank in sorted(gathered)}
    for rank, answer in answers.items():
        if "error" in answer:
            again = {kind.__name__: kind for kind in _KINDS}.get(answer["kind"], RuntimeError)
            raise again(f"rank {rank} failed: {answer['error']}")
    return {rank: answer["value"] for rank, answer in answers.items()}


def first_of(client: Client, ranks: list[int], work: Callable[[], Any]) -> Any:
    """Collective. What `work` returns on the first of `ranks` that lives to tell."""
    for rank in ranks:
        answers = everyones(client, work if rank == client.rank else lambda: None)
        if rank in answers:
            return answers[rank]
    raise RuntimeError("every worker that could reach the checkpoint has been lost")
