"""Lays a stored profile over a running job, whose ranks may lie otherwise than the probe's did."""

import os
import socket
import warnings
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any

from longgrain.machine._describe import host_on
from longgrain.machine._profile import Profile
from longgrain.machine._reader import VARIABLE, from_dict, given


class _MisfitError(ValueError):
    pass


def profile_of_job(
    profile: object, rank: int, gather: Callable[[Any], list[Any]], node: int | None = None
) -> Profile | None:
    """Collective. The first rank's `profile`, or its LONGGRAIN_PROFILE, with this job's ranks.

    None means that the job must measure. That is also what follows, with a warning, if the
    variable's profile is of other machines. A `profile` that does not fit raises on all ranks.

    Args:
        gather: Gives every rank's value, which JSON can hold.
        node: This rank's, if the machine's name does not tell.
    """
    name, has_one = socket.gethostname(), profile is not None or bool(os.environ.get(VARIABLE))
    names, nodes, have_one = zip(
        *gather([name, name if node is None else node, has_one]), strict=True
    )
    if not have_one[0]:
        return None
    answer: Any = None
    misfit = None
    try:
        if rank == 0 and (stored := given(profile)):
            answer = laid_over(stored, names, nodes).as_dict()
    except (OSError, ValueError) as error:
        if profile is None and isinstance(error, _MisfitError):
            misfit = error
        else:
            answer = str(error)
    answer = gather(answer)[0]
    if misfit:
        _warn_of_misfit(misfit)
    if isinstance(answer, str):
        raise ValueError(answer)
    return None if answer is None else from_dict(answer)


def laid_over(profile: Profile, names: Sequence[str], nodes: Sequence[Hashable]) -> Profile:
    """`names` and `nodes` are by rank. Where the profile has no names, its nodes go in order."""
    stored, name_of_node = profile.network, dict(zip(nodes, names, strict=True))
    racks = stored.rack_of_node[: len(name_of_node)]
    if stored.node_names:
        rack_of_name = dict(zip(stored.node_names, stored.rack_of_node, strict=True))
        if strangers := set(names) - rack_of_name.keys():
            raise _MisfitError(f"the profile was not measured on {min(strangers)}")
        racks = tuple(rack_of_name[name] for name in name_of_node.values())
    elif stored.nodes < len(name_of_node):
        raise _MisfitError(f"the profile has {stored.nodes} of the job's {len(name_of_node)} nodes")
    network = replace(
        stored,
        node_of_rank=_renumbered(nodes),
        rack_of_node=_renumbered(racks),
        node_names=tuple(name_of_node.values()),
    )
    if unknown := network.unknown_links():
        raise _MisfitError(f"the profile has no {unknown[0]} link, which the job uses")
    return Profile(host=host_on(network, profile), network=network)


def own_rack() -> int | None:
    """This machine's, if LONGGRAIN_PROFILE knows it, and has links between nodes to go by."""
    profile = given(None)
    if profile is None or profile.network.nodes == 1:
        return None
    name = socket.gethostname()
    if (rack := profile.network.rack_of(name)) is None:
        _warn_of_misfit(f"the profile was not measured on {name}")
    return rack


def _warn_of_misfit(reason: object) -> None:
    warnings.warn(f"{VARIABLE} is not used, since {reason}", RuntimeWarning, stacklevel=3)


def _renumbered(labels: Sequence[Hashable]) -> tuple[int, ...]:
    numbers = {label: number for number, label in enumerate(dict.fromkeys(labels))}
    return tuple(numbers[label] for label in labels)
