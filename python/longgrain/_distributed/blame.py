"""Finds the rank at fault, which need not be the one that this rank waits for."""

import time

from longgrain._distributed.board import Board
from longgrain._distributed.errors import PeerError, name_ranks
from longgrain._distributed.links import LinkError
from longgrain._distributed.world import World


def blame_silence(world: World, board: Board, seconds: float) -> PeerError | None:
    if not board.silent(seconds):
        return None
    silent = board.silent(0.75 * seconds)  # Ranks that were lost together were last heard apart.
    verdict = f"no sign of life for {seconds:.3g} s, so dead or cut off"
    if len(silent) == world.size - 1 > 1:
        verdict += f", unless rank {world.ranks[world.rank]} is cut off itself"
    return _lost(world, silent, verdict)


def blame_stall(world: World, board: Board, awaited: int | None, seconds: float) -> PeerError:
    """No rank has got any further for `seconds`."""
    if board.broken or time.monotonic() - board.refreshed > seconds / 2:
        return _blame_store(world, board, awaited)
    if error := blame_silence(world, board, seconds / 2):
        return error
    if board.statuses[world.rank].leaving:  # The others may just have more to do than train.
        return _lost(
            world, [world.rank], f"it finished, and left after {seconds:.3g} s of no steps"
        )
    peers = {rank: status for rank, status in enumerate(board.statuses) if rank != world.rank}
    if elsewhere := {rank: s for rank, s in peers.items() if not s.waiting and not s.leaving}:
        least = min((status.position, status.rounds) for status in elsewhere.values())
        stuck = [rank for rank, s in elsewhere.items() if (s.position, s.rounds) == least]
        verdict = f"alive, but no step for {seconds:.3g} s. If that is expected, raise timeout="
        return _lost(world, stuck, verdict)
    verdict = f"alive, but nothing has reached rank {world.ranks[world.rank]} for {seconds:.3g} s"
    return _lost(world, list(peers) if awaited is None else [awaited], verdict)


def blame_fault(world: World, board: Board, fault: LinkError, seconds: float) -> PeerError:
    """A connection broke `seconds` ago, and no rank has owned up since."""
    if board.broken:
        return _blame_store(world, board, fault.peer)
    peers = [rank for rank in range(world.size) if rank != world.rank]
    suspects = board.silent(seconds / 2) or peers
    lost = [fault.peer] if fault.peer in suspects else suspects
    return _lost(world, lost, f"the connection closed ({fault})")


def blame_call(world: World, board: Board, meetings: int, call: str) -> PeerError | None:
    """Whether some rank will never join this one in its collective call."""
    for rank, status in enumerate(board.statuses):
        made = {status.meetings: status.call, status.meetings - 1: status.earlier_call}
        if made.get(meetings, call) != call:
            deed = f"is in {made[meetings]}"
        elif status.meetings < meetings and status.leaving:
            deed = "has finished"
        else:
            continue
        return PeerError(
            f"every rank must join in {call}, but rank {world.ranks[rank]} {deed}",
            [world.ranks[rank]],
        )
    return None


def _blame_store(world: World, board: Board, awaited: int | None) -> PeerError:
    own = world.ranks[world.rank]
    verdict = "the store on its host does not answer"
    if not board.broken:
        verdict += f", so it or rank {own} is cut off"
    if awaited is None or world.ranks[awaited] == 0:
        return PeerError(f"lost rank 0: {verdict}", [0])
    other = world.ranks[awaited]
    if own == 0:
        return _lost(world, [awaited], "neither it nor the store answers")
    return PeerError(f"lost rank 0: {verdict}. Rank {own} was waiting for rank {other}", [0])


def _lost(world: World, lost: list[int], verdict: str) -> PeerError:
    ranks = [world.ranks[rank] for rank in lost]
    return PeerError(f"lost {name_ranks(ranks)}: {verdict}", ranks)
