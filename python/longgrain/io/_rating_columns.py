"""Which columns of a table hold the user, the item, the rating and the time."""

import re
from collections.abc import Sequence
from typing import NamedTuple

_ID = "(id|idx|index|name|key|no|nr|number)?"
# For each role, the headings that name it, surest first. Case and punctuation do not count.
_HEADINGS = {
    "user": (
        "(user|customer|cust|reviewer|member)(id|idx|index)|uid",
        f"(user|customer|reviewer|member|client|rater|critic|person|student|visitor){_ID}",
    ),
    "item": (
        "(item|movie|product|book|song|track|anime|business|recipe|game)(id|idx|index)|iid|asin|isbn",
        f"(item|movie|film|product|book|song|track|artist|anime|recipe|game|joke|show){_ID}|title",
    ),
    "rating": (
        "(user|item|movie|book|product|review|star)?ratings?",
        "stars?|(review)?score|overall|grade|value",
    ),
    "time": (
        "timestamp|unix(review)?time|ts",
        "(rating|review)?(time|date|datetime)|(created|rated)at",
    ),
}


class Columns(NamedTuple):
    user: int
    item: int
    rating: int
    time: int | None = None


def columns_by_heading(headings: Sequence[str]) -> Columns | None:
    """Roles that no heading names take the other columns in order. None if that leaves doubt."""
    plain = [re.sub(r"[\W_]", "", heading).casefold() for heading in headings]
    found: dict[str, int] = {}
    for role, patterns in _HEADINGS.items():
        for pattern in patterns:
            matches = [at for at, heading in enumerate(plain) if re.fullmatch(pattern, heading)]
            if len(matches) > 1 and role != "time":
                return None
            if matches:
                found[role] = matches[0]
                break
    unnamed = [role for role in ("user", "item", "rating") if role not in found]
    spare = [at for at in range(len(plain)) if at not in found.values()]
    if len(spare) > len(unnamed) and plain[0] in ("", "unnamed0", "index", "id", "row"):
        spare = [at for at in spare if at != 0]  # Row numbers.
    if unnamed and len(spare) != len(unnamed):
        return None
    return Columns(**found, **dict(zip(unnamed, spare, strict=False)))
