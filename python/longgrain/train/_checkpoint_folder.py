"""A checkpoint on disk: one file for each rank, and a manifest that is written last.

    gossip.json              the format's version, and each rank's file with its SHA-256
    rank0-1f2e3d4c5b6a.pt    tensors and plain values, which torch.load reads with weights_only

Each save names its files anew, so replacing the manifest switches from one whole set to the next.
Hosts with folders of their own cannot switch at one instant. So all first stage the manifest, as
rank0-1f2e3d4c5b6a.json, and once any host has switched, a staged one is as good on the others.
"""

import contextlib
import hashlib
import json
import os
import pickle
import re
from pathlib import Path
from typing import Any

import torch

from longgrain._versions import require_known_version
from longgrain.train import _plain

MANIFEST = "gossip.json"
_FORMAT, _VERSION = "longgrain.train.Gossip", 1
_OUR_FILE = re.compile(r"rank\d+-[0-9a-f]{12}\.(pt|json)")


def file_name(rank: int, token: str) -> str:
    return f"rank{rank}-{token}.pt"


def write_rank(path: Path, content: dict[str, Any]) -> str:
    """Returns the file's digest."""
    if path.parent.is_file():
        raise ValueError(f"{path.parent} is a file, but a checkpoint is a folder")
    path.parent.mkdir(parents=True, exist_ok=True)
    _plain.write(content, path)
    return _digest(path)


def read_rank(folder: Path, manifest: dict[str, Any], rank: int) -> dict[str, Any]:
    path = folder / file_name(rank, manifest["token"])
    if not path.is_file():
        raise ValueError(f"the checkpoint in {folder} is incomplete: {path.name} is missing")
    if _digest(path) != manifest["sha256"][rank]:
        raise ValueError(f"the checkpoint in {folder} is damaged: {path.name} has been changed")
    try:
        content: dict[str, Any] = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise ValueError(f"{path} holds more than tensors and plain values") from error
    return content


def place_of(folder: Path) -> Path:
    """A new folder appears only when it is whole, so that a restart can ask whether it exists."""
    return folder if folder.exists() else folder.with_name(f"{folder.name}.partial")


def stage_manifest(folder: Path, rank: int, fields: dict[str, Any]) -> None:
    with _staged(folder, rank, fields["token"]).open("w") as file:
        json.dump({"format": _FORMAT, "version": _VERSION, **fields}, file, indent=1)
        file.write("\n")
        file.flush()
        os.fsync(file.fileno())
    sync_folder(folder)


def switch_manifest(folder: Path, rank: int, token: str) -> None:
    _staged(folder, rank, token).replace(folder / MANIFEST)
    sync_folder(folder)


def whole_saves(folder: Path) -> dict[str, dict[str, Any]]:
    """The manifest of each save that this host has written in full, by its token."""
    saves = {}
    place = place_of(folder)
    for path in (*place.glob("rank*.json"), place / MANIFEST):
        with contextlib.suppress(OSError, ValueError):
            manifest = _parse_manifest(path)
            saves[manifest["token"]] = manifest
    return saves


def read_manifest(folder: Path) -> dict[str, Any]:
    if not folder.exists():
        raise FileNotFoundError(f"there is no checkpoint at {folder}")
    path = folder / MANIFEST
    if not path.is_file():
        raise ValueError(f"{folder} is not a checkpoint of Gossip: it has no {MANIFEST}")
    return _parse_manifest(path)


def _parse_manifest(path: Path) -> dict[str, Any]:
    try:
        manifest: dict[str, Any] = json.loads(path.read_bytes())
        if manifest["format"] != _FORMAT:
            raise KeyError("format")
        if manifest["version"] <= _VERSION and not _is_whole(manifest):
            raise KeyError("token")
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged, or is not a manifest of Gossip") from error
    require_known_version(path, manifest["version"], _VERSION)
    return manifest


def move_into_place(draft: Path, folder: Path, token: str) -> None:
    """Hosts that share the folder all do this, so another may have been first."""
    if draft != folder:
        with contextlib.suppress(FileNotFoundError):
            draft.rename(folder)
        sync_folder(folder.parent)
    for path in folder.iterdir():
        if _OUR_FILE.fullmatch(path.name) and token not in path.name:
            path.unlink(missing_ok=True)


def _staged(folder: Path, rank: int, token: str) -> Path:
    return (folder / file_name(rank, token)).with_suffix(".json")


def _is_whole(manifest: dict[str, Any]) -> bool:
    return bool(
        _OUR_FILE.fullmatch(file_name(0, manifest["token"]))
        and len(manifest["sha256"]) == manifest["workers"] > 0
        and isinstance(manifest["rounds"], int)
        and manifest["rounds"] >= 0
    )


def _digest(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with contextlib.suppress(OSError):  # Some network file systems refuse.
            os.fsync(descriptor)
    finally:
        os.close(descriptor)
