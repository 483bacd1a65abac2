"""A Hub's checkpoint: a folder with one file of the hub's own format.

Its tensors are the parameters and moments that the servers held. Its attachment holds the rest, as
tensors and plain values, which torch.load reads with weights_only.
"""

import shutil
from pathlib import Path
from typing import Any

import torch

from longgrain._versions import require_known_version
from longgrain.hub import Client, TensorState, read_checkpoint
from longgrain.train._checkpoint import require_fit
from longgrain.train._checkpoint_folder import place_of, sync_folder
from longgrain.train._hub.progress import Content, Progress
from longgrain.train._hub.servers import Watch, fill_state
from longgrain.train._hub.together import everyones, first_of
from longgrain.train._plain import decode, encode

_FILE = "hub.checkpoint"
_FORMAT, _VERSION = "longgrain.train.Hub", 1


def save(folder: Path, client: Client, progress: Progress, extra: Any) -> None:
    def own() -> Content:
        return progress.own() | {"random": progress.replica.random_state(), "extra": extra}

    def write() -> None:
        content = {"format": _FORMAT, "version": _VERSION, "outline": progress.outline()}
        attachment = encode(content | {"shared": progress.shared(), "workers": workers})
        _write(folder, client, attachment, progress.sum_only)

    workers = everyones(client, own)
    first_of(client, list(workers), write)
    progress.extra = encode(extra)


def load(folder: Path, client: Client, progress: Progress, watch: Watch) -> Any:
    """Nothing changes on any worker unless the file is whole, and fits."""
    path = folder / _FILE
    seen = everyones(client, lambda: (folder.exists(), path.is_file()))
    if not any(exists for exists, _ in seen.values()):
        raise FileNotFoundError(f"there is no checkpoint at {folder}")
    if not (readers := [rank for rank, (_, readable) in seen.items() if readable]):
        raise ValueError(f"{folder} is not a checkpoint of Hub: it has no {_FILE}")
    content = first_of(client, readers, lambda: _read(path, progress))
    own = content["workers"].get(client.rank) or next(iter(content["workers"].values()))

    def apply() -> None:
        progress.apply(content["shared"], own)
        rows = [TensorState(*row) for row in content["rows"]]
        fill_state(progress.replica.optimizer, progress.tensors, rows)
        for parameter, row in zip(progress.tensors.parameters, rows, strict=False):
            parameter.detach().copy_(torch.as_tensor(row.values).view(parameter.shape))
        if client.rank in content["workers"]:
            progress.replica.set_random_state(own["random"])

    everyones(client, apply)
    if content["for_servers"]:
        client.load(path)
        watch.forget_state()
        watch.accept_update()
    progress.extra = encode(own["extra"])
    return own["extra"]


def _write(folder: Path, client: Client, attachment: bytes, sum_only: bool) -> None:
    if folder.is_file():
        raise ValueError(f"{folder} is a file, but a checkpoint is a folder")
    if (draft := place_of(folder)) != folder:
        draft.mkdir(parents=True, exist_ok=True)
        try:
            client.save(draft / _FILE, attachment=attachment)
            draft.rename(folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        sync_folder(folder.parent)
        if sum_only:
            return
    # The hub recovers lost state from where it last wrote.
    client.save(folder / _FILE, attachment=attachment)


def _read(path: Path, progress: Progress) -> Content:
    state = read_checkpoint(path)
    content = decode(state.attachment, f"{path}") if state.attachment else None
    if not isinstance(content, dict) or content.get("format") != _FORMAT:
        raise ValueError(f"{path} was not written by {_FORMAT}")
    require_known_version(path, content["version"], _VERSION)
    require_fit(path.parent, content["outline"], progress.outline())
    rows = [] if content["shared"]["sum_only"] else state.tensors
    for_servers = (
        bool(rows)
        and not progress.sum_only
        and torch.from_numpy(rows[0].values).dtype == progress.tensors.dtype
    )
    return content | {"for_servers": for_servers, "rows": [] if for_servers else [*map(_row, rows)]}


def _row(row: TensorState) -> list[Any]:
    arrays = row.values, row.first, row.second, row.window_mean
    return [*(None if array is None else torch.from_numpy(array) for array in arrays), row.updates]
