"""Quantities as people write and read them."""

import math

_PREFIXES = ("", "k", "M", "G", "T", "P")


def show_rate(value: float, unit: str) -> str:
    """With a decimal prefix, as in "12.5 GB/s"."""
    value = float(f"{value:.3g}")
    power = min(int(math.log10(max(value, 1)) // 3), len(_PREFIXES) - 1)
    return f"{value / 1000**power:.3g} {_PREFIXES[power]}{unit}"


def show_bandwidth(bytes_per_second: float) -> str:
    return f"{show_rate(8 * bytes_per_second, 'bit/s')} ({show_rate(bytes_per_second, 'B/s')})"


def show_size(size: float) -> str:
    power = min(int(math.log2(max(size, 1)) // 10), len(_PREFIXES) - 1)
    return f"{size / 1024**power:.4g} {_PREFIXES[power].upper()}{'i' * (power > 0)}B"


def show_time(seconds: float) -> str:
    seconds = float(f"{seconds:.3g}")
    if seconds >= 1 or seconds == 0:
        return f"{seconds:g} s"
    return f"{1e3 * seconds:.3g} ms" if seconds >= 1e-3 else f"{1e6 * seconds:.3g} us"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
