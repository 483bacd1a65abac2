"""Quantities as people write and read them."""

import math
import re

_PREFIXES = ("", "k", "M", "G", "T", "P")
_NUMBER = re.compile(
    r"\s*((?:\d{1,3}(?:,\d{3})+|\d[\d_]*|(?=\.\d))\.?\d*(?:[eE][-+]?\d+)?)\s*(.*?)\s*"
)
_POWERS = {prefix.lower(): power for power, prefix in enumerate(_PREFIXES)}
_COUNTS = {prefix: 1000**power for prefix, power in _POWERS.items()} | {"b": 10**9}
_TIMES = {"s": 1, "ms": 1e-3, "us": 1e-6, "\u03bcs": 1e-6, "ns": 1e-9, "min": 60}
_SIZES = {f"{prefix}b": 1000**power for prefix, power in _POWERS.items()} | {
    f"{prefix}{rest}": 1024**power for prefix, power in _POWERS.items() for rest in ("", "ib")
}


def read_count(text: str, flag: str) -> int:
    number, unit = _split(text)
    count = number * _COUNTS.get(unit.lower(), math.nan)
    whole = math.isfinite(count) and math.isclose(count, round(count))
    return round(_checked(count if whole else math.nan, text, flag, "a count, such as 4096 or 65M"))


def read_time(text: str, flag: str) -> float:
    number, unit = _split(text)
    seconds = 0 if number == 0 else number * _TIMES.get(unit.casefold(), math.nan)
    return _checked(seconds, text, flag, "a time with its unit, such as 60ms")


def read_size(text: str, flag: str) -> float:
    number, unit = _split(text)
    size = number * _SIZES.get(unit.lower(), math.nan)
    return _checked(size, text, flag, "a size, such as 260MB or 4GiB")


def read_bandwidth(text: str, flag: str) -> float:
    """In bytes per second. A lone "b" is bits only after a capital: "gb/s" could be either."""
    number, unit = _split(text)
    unit = re.sub("(/s|ps)$", "", unit)
    if bits := re.fullmatch("(?i:([kmgtp]?)bits?)|([KMGTP])b", unit):
        size = _COUNTS[(bits[1] or bits[2] or "").lower()] / 8
    else:
        size = _SIZES.get(unit.lower(), math.nan) if unit.endswith("B") else math.nan
    rule = "a rate in bits or bytes, such as 25Gbit or 3GB/s"
    return _checked(number * size if number * size >= 1 else math.nan, text, flag, rule)


def _split(text: str) -> tuple[float, str]:
    found = _NUMBER.fullmatch(text)
    return (float(re.sub("[,_]", "", found[1])), found[2]) if found else (math.nan, "")


def _checked(value: float, text: str, flag: str, rule: str) -> float:
    if not math.isfinite(value):
        raise ValueError(f"{flag} is {text!r}, but must be {rule}")
    return value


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
