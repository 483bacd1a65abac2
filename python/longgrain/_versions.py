"""The refusal of a stored file that a later release wrote."""

import os

from longgrain._core import __version__


def require_known_version(path: str | os.PathLike[str], version: int, newest: int) -> None:
    if version > newest:
        raise ValueError(
            f"{path} has format version {version}, but longgrain {__version__} reads up to "
            f"version {newest}; upgrade longgrain"
        )
