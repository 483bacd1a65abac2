"""The machine profile: what the cost models know of a machine, measured or described."""

from longgrain.machine._describe import describe
from longgrain.machine._probe import probe
from longgrain.machine._profile import Gpu, Host, Link, Network, Profile
from longgrain.machine._reader import load

__all__ = ["Gpu", "Host", "Link", "Network", "Profile", "describe", "load", "probe"]
