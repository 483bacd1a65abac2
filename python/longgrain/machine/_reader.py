"""Reading a profile. It is strict, since a misspelt field would silently cost nothing."""

import json
import os
import reprlib
from collections import Counter
from dataclasses import MISSING, fields
from pathlib import Path
from typing import Any, TypeAlias

from longgrain._checks import refuse
from longgrain.machine._profile import FORMAT, LINKS, VERSION, Gpu, Host, Link, Network, Profile

ProfileLike: TypeAlias = Profile | str | os.PathLike[str]

VARIABLE = "LONGGRAIN_PROFILE"
_MAX_BYTES = 2**26
_PARTS: dict[str, type] = {"host": Host, "network": Network, "gpu": Gpu}
_PARTS |= dict.fromkeys(LINKS, Link)


def load(path: str | os.PathLike[str]) -> Profile:
    """Reads what `Profile.save` or `longgrain probe` wrote, or the same written by hand.

    Raises:
        ValueError: It names the file, and the line or the field that is wrong.
    """
    with Path(path).open("rb") as file:
        data = file.read(_MAX_BYTES + 1)
    try:
        if len(data) > _MAX_BYTES:
            raise ValueError("a profile may hold at most 64 MiB")
        return from_dict(json.loads(data, object_pairs_hook=_without_repeats))
    except json.JSONDecodeError as error:
        raise ValueError(f"{path}, line {error.lineno}: this is not JSON ({error.msg})") from None
    except UnicodeDecodeError:
        raise ValueError(f"{path}: this is not Unicode text, as JSON must be") from None
    except RecursionError:
        raise ValueError(f"{path}: this is nested too deeply for a profile") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def from_dict(content: object) -> Profile:
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise ValueError(f'this is not a profile, which has "format": "{FORMAT}"')
    rest = {name: value for name, value in content.items() if name != "format"}
    version = rest.pop("version", None)
    if type(version) is not int or version != VERSION:
        refuse(version, "version", f"the whole number {VERSION}; no other can be read")
    profile: Profile = _build(Profile, rest, "")
    return profile


def given(profile: object) -> Profile | None:
    """The caller's `profile` option, or if that is None the file that LONGGRAIN_PROFILE names."""
    if isinstance(profile, Profile):
        return profile
    if isinstance(profile, str | os.PathLike):
        return load(profile)
    if profile is not None:
        refuse(profile, "profile", "a longgrain.machine.Profile or the path of one")
    if not (path := os.environ.get(VARIABLE)):
        return None
    try:
        return load(path)
    except OSError as error:
        raise ValueError(f"{VARIABLE} names {path}: {error.strerror}") from None
    except ValueError as error:
        raise ValueError(f"{VARIABLE} names {error}") from None


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    for name, count in Counter(name for name, _ in pairs).items():
        if count > 1:
            raise ValueError(f"the field {reprlib.repr(name)} is given twice")
    return dict(pairs)


def _build(kind: Any, content: object, prefix: str) -> Any:
    place = prefix.removesuffix(".") or "the profile"
    if not isinstance(content, dict):
        refuse(content, place, "an object, in braces")
    known = {field.name: field for field in fields(kind)}
    if unknown := content.keys() - known.keys():
        raise ValueError(
            f"{place} has no field {reprlib.repr(min(unknown))}; it has {', '.join(known)}"
        )
    for name, field in known.items():
        if name not in content and field.default is field.default_factory is MISSING:
            raise ValueError(f"{place} lacks {name}")
    parts = {
        name: _build(_PARTS[name], value, f"{prefix}{name}.")
        for name, value in content.items()
        if name in _PARTS and value is not None
    }
    try:
        return kind(**content | parts)
    except ValueError as error:
        raise ValueError(f"{prefix}{error}") from None
