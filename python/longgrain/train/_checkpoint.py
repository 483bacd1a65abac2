"""What a checkpoint holds, and how the ranks write and read one together."""

import contextlib
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from longgrain._distributed.session import Session
from longgrain.train import _checkpoint_folder as disk
from longgrain.train._buckets import Bucket
from longgrain.train._collectives import on_all_ranks
from longgrain.train._mean_model import is_inexact
from longgrain.train._replica import Replica
from longgrain.train._rounds import Rounds


@dataclass(frozen=True)
class Progress:
    steps: int
    extra: Any


@dataclass(frozen=True)
class Loaded:
    progress: Progress
    rounds: int
    exchanged: frozenset[str]
    sent: list[torch.Tensor] | None


def save(folder: Path, session: Session, replica: Replica, rounds: Rounds, own: Progress) -> None:
    world = session.world
    token = session.gather(secrets.token_hex(6))[0]
    draft = disk.place_of(folder)
    path = draft / disk.file_name(world.rank, token)
    try:
        digest = on_all_ranks(
            session, lambda: disk.write_rank(path, _content(replica, rounds, own))
        )
    except Exception:
        with contextlib.suppress(OSError):
            path.unlink()
        raise
    fields = {
        "token": token,
        "workers": world.size,
        "topology": rounds.schedule.topology.name,
        "rounds": rounds.count,
        "sha256": session.gather(digest),
    }
    # One rank of each host finishes the job, since hosts need not share a disk.
    leads = world.nodes.index(world.nodes[world.rank]) == world.rank
    on_all_ranks(session, lambda: disk.stage_manifest(draft, world.rank, fields) if leads else None)
    on_all_ranks(session, lambda: disk.switch_manifest(draft, world.rank, token) if leads else None)
    on_all_ranks(session, lambda: disk.move_into_place(draft, folder, token) if leads else None)


def load(folder: Path, session: Session, replica: Replica) -> Loaded:
    """Nothing changes on any rank unless all have read their part, and it fits."""
    world = session.world
    place, manifest = disk.place_of(folder), _agree_on_manifest(folder, session)
    resized = manifest["workers"] != world.size

    def read() -> dict[str, Any]:
        content = disk.read_rank(place, manifest, world.rank % manifest["workers"])
        _check_fit(folder, content, replica)
        if resized:
            content |= _mean_model(place, manifest) | {"sent": None, "random": None}
        return content

    content = on_all_ranks(session, read)
    on_all_ranks(session, lambda: _restore(content, replica))
    progress = Progress(content["steps"], content["extra"])
    return Loaded(progress, manifest["rounds"], frozenset(content["exchanged"]), content["sent"])


def restore_sent(buckets: list[Bucket], sent: list[torch.Tensor] | None) -> None:
    """Fills the buckets with what was in flight, or else with the parameters."""
    if sent and [(b.sent.shape, b.sent.dtype) for b in buckets] == [
        (s.shape, s.dtype) for s in sent
    ]:
        for bucket, values in zip(buckets, sent, strict=True):
            bucket.sent.copy_(values)
    else:
        for bucket in buckets:
            bucket.pack(bucket.sent)


def _agree_on_manifest(folder: Path, session: Session) -> dict[str, Any]:
    """The latest save that every rank holds, and to which some host has switched."""
    saves = on_all_ranks(session, lambda: disk.whole_saves(folder))
    current = None
    with contextlib.suppress(OSError, ValueError):
        current = disk.read_manifest(disk.place_of(folder))["token"]
    present, currents, held = zip(
        *session.gather([folder.exists(), current, [*saves]]), strict=True
    )
    if any(present) and (tokens := set(currents).intersection(*held)):
        return saves[max(tokens, key=lambda token: (saves[token]["rounds"], token))]
    if any(present) and not all(present):
        rank = session.world.ranks[present.index(False)]
        raise ValueError(
            f"the checkpoint in {folder} is incomplete: rank {rank} has no such folder"
        )
    on_all_ranks(session, lambda: disk.read_manifest(folder))
    raise ValueError(f"the ranks see different checkpoints in {folder}")


def _content(replica: Replica, rounds: Rounds, own: Progress) -> dict[str, Any]:
    # What is in flight is a copy of the parameters, unless they have changed since they were sent.
    is_copy = all(torch.equal(b.pack(torch.empty_like(b.sent)), b.sent) for b in rounds.buckets)
    return {
        "model": replica.model.state_dict(),
        "outsiders": {name: p.detach() for name, p in replica.outsiders().items()},
        "optimizer": replica.optimizer.state_dict(),
        "optimizer_type": type(replica.optimizer).__name__,
        "exchanged": replica.exchanged_names(),
        "sent": None if is_copy else [bucket.sent for bucket in rounds.buckets],
        "random": replica.random_state(),
        "steps": own.steps,
        "extra": own.extra,
    }


def _restore(content: dict[str, Any], replica: Replica) -> None:
    replica.model.load_state_dict(content["model"])
    for name, parameter in replica.outsiders().items():
        parameter.detach().copy_(content["outsiders"][name])
    replica.optimizer.load_state_dict(content["optimizer"])
    if random := content["random"]:
        replica.set_random_state(random)


def _check_fit(folder: Path, content: dict[str, Any], replica: Replica) -> None:
    def outline(tensors: dict[str, Any], kind: str, groups: list[dict[str, Any]]) -> dict[str, Any]:
        shapes = {name: f"shape {tuple(getattr(t, 'shape', ()))}" for name, t in tensors.items()}
        sizes = f"sizes {[len(group['params']) for group in groups]}"
        return shapes | {"the optimizer": kind, "the parameter groups": sizes}

    saved = outline(
        content["model"] | content["outsiders"],
        content["optimizer_type"],
        content["optimizer"]["param_groups"],
    )
    own = outline(
        replica.model.state_dict() | replica.outsiders(),
        type(replica.optimizer).__name__,
        replica.optimizer.param_groups,
    )
    require_fit(folder, saved, own)


def require_fit(folder: Path, saved: dict[str, Any], own: dict[str, Any]) -> None:
    for name in saved | own:
        if saved.get(name) != own.get(name):
            raise ValueError(
                f"the checkpoint in {folder} does not fit: for {name} it has "
                f"{saved.get(name, 'nothing')}, and this run has {own.get(name, 'nothing')}"
            )


def _mean_model(folder: Path, manifest: dict[str, Any]) -> dict[str, Any]:
    """As averaged() would have given it. One rank's file is in memory at a time."""
    first = disk.read_rank(folder, manifest, 0)
    parts = {part: first[part] for part in ("model", "outsiders")}
    del first
    totals = {
        (part, name): value.to(torch.promote_types(value.dtype, torch.float64), copy=True)
        for part, values in parts.items()
        for name, value in values.items()
        if torch.is_tensor(value) and is_inexact(value)
    }
    differing = set()  # The rest are frozen, and a sum could round them.
    for rank in range(1, manifest["workers"]):
        content = disk.read_rank(folder, manifest, rank)
        for (part, name), total in totals.items():
            total += content[part][name]
            if total.layout != torch.strided or not torch.equal(
                content[part][name], parts[part][name]
            ):
                differing.add((part, name))
    for part, name in differing:
        parts[part][name] = (totals[part, name] / manifest["workers"]).to(parts[part][name].dtype)
    return parts
