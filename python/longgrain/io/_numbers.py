"""Numbers as people write them."""

import re
from collections.abc import Collection, Iterable, Sequence

_MISSING = {"", "-", "?", "na", "n/a", "nan", "-nan", "null", "none", "<na>"}
_SIGNS = str.maketrans({"\u2212": "-", "\u221e": "inf", "d": "e", "D": "e"})


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    group = f"[{thousands}' \u00a0\u202f\u2019]"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+)"
    digits = rf"(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eEdD][-+\u2212]?\d+)?"
    return re.compile(rf"[-+\u2212]?(?:{digits}|(?i:inf|infinity)|\u221e)")


_NUMBER = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_SPREADSHEET_ERROR = re.compile(r"#{3,}|#[^\sa-z]+[!?]|#N/?[ADV]|#N/[DB]|Err:\d+")
_DATE_OR_TIME = re.compile(
    r"(\d{1,4}([-/.])\d{1,2}\2\d{1,4}\.?|\d{4}[-/]\d\d|\d\d/\d{4})?"
    r"[ T,]*(\d{1,2}:\d\d(:\d\d([.,]\d+)?)? ?([AP]M|Z|UTC|[-+]\d\d:?\d\d)?)?",
    re.IGNORECASE,
)
_DECORATED_NUMBER = re.compile(
    r"[-+(\[<>~$\u00a3\u00a5\u20ac\u2013 ]*[.,]?\d[-+\d.,'/ \u00a0\u202f\u2013\uff0eeE]*"
    r"(?:\]+,?|[%)$\u00a3\u20ac\u00b0-]|[ \u00a0]?[a-z\u00b5]{1,2}|[ \u00a0]\S{1,3})?"
)


def is_number(cell: str, decimal: str | None = None) -> bool:
    """With no decimal mark given, either will do."""
    if decimal is None:
        return is_number(cell, ".") or is_number(cell, ",")
    return _NUMBER[decimal].fullmatch(cell) is not None


def is_whole(cell: str) -> bool:
    return cell.isdecimal() and len(cell) < 20


def counts_up(cells: Sequence[str], starts: Collection[int] | None = None) -> bool:
    """Whether these are consecutive whole numbers, from one of `starts` if that is given."""
    if not all(map(is_whole, cells)) or (starts is not None and int(cells[0]) not in starts):
        return False
    return all(int(cell) == int(cells[0]) + at for at, cell in enumerate(cells))


def is_missing(cell: str) -> bool:
    """Also true of a spreadsheet's errors in any language, such as #DIV/0! and #NV."""
    return cell.lower() in _MISSING or bool(_SPREADSHEET_ERROR.fullmatch(cell))


def is_decorated_number(cell: str) -> bool:
    """Such as 12%, $5, 3 km or (4): meant as a quantity, so not to be passed over as a name."""
    return bool(_DECORATED_NUMBER.fullmatch(cell)) and not _DATE_OR_TIME.fullmatch(cell)


def to_number(cell: str, decimal: str) -> float:
    """The value of a cell for which `is_number(cell, decimal)` holds."""
    kept = (c for c in cell.translate(_SIGNS) if c.isalnum() or c in ("+", "-", decimal))
    return float("".join(kept).replace(",", "."))


def decimal_evidence(cells: Iterable[str]) -> tuple[str | None, str | None]:
    """The mark that the first telling cell shows; or else the first cell that could have either."""
    doubtful = None
    for cell in cells:
        if "," not in cell and "." not in cell:
            continue
        point, comma = is_number(cell, "."), is_number(cell, ",")
        if point != comma:
            return ("." if point else ","), None
        if point and (doubtful is None or ("," in cell and "," not in doubtful)):
            doubtful = cell
    return None, doubtful
