"""The profile that a plan is made for."""

from longgrain._checks import at_least
from longgrain.machine._profile import Profile
from longgrain.machine._reader import VARIABLE, given


def cluster(profile: object) -> tuple[Profile, list[str]]:
    """With notes on what it leaves out."""
    if (found := given(profile)) is None:
        raise ValueError(
            f"profile is None and {VARIABLE} is not set, but a plan needs a cluster; "
            "see longgrain.machine.probe and longgrain.machine.describe"
        )
    unknown = found.network.unknown_links()
    # Beside a node's interface, the links within it seldom matter.
    if missing := [name for name in unknown if name != "within_node" or found.network.nodes == 1]:
        raise ValueError(f"the profile's ranks use a link, {missing[0]}, that has no figures")
    return found, ["the links within a node are taken to cost nothing"] * bool(unknown)


def optional(value: object, name: str) -> float | None:
    return None if value is None else at_least(value, name)
