"""`longgrain recommend`."""

import csv
import json
import re
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from longgrain.cli import _options as shared
from longgrain.cli._output import as_text
from longgrain.cli._report import SOLVED, complain, printable

# Wide and no-break blanks and joiners are harmless, and titles in many scripts need them.
_TO_CHECK = re.compile(r"[^\u00a0\u00ad\u2000-\u200d\u202f\u205f\u3000]+")


def recommend(
    model_file: Annotated[
        Path, Argument(metavar="MODEL", help="From factorize, or Python's save.")
    ],
    user: Annotated[str, Argument(metavar="USER", help="The id, as the ratings wrote it.")],
    count: Annotated[int, Option("--top", "-n", metavar="N", min=1, help="How many items.")] = 10,
    include_rated: Annotated[
        bool, Option("--include-rated", help="Also rank the items that the user has rated.")
    ] = False,
    as_json: shared.Json = False,
) -> int:
    """List the items that a user has not rated and should like best, as CSV.

    \b
    Example:
      longgrain recommend movies.lgm alice --top 5
    """
    from longgrain.io._text import spellings
    from longgrain.sgd import MatrixFactorization, load

    model = load(model_file)
    if not isinstance(model, MatrixFactorization):
        raise ValueError(f"{model_file}: this is a {type(model).__name__}, not a model of ratings")
    answers = model.recommend(spellings(user), count, include_rated=include_rated)
    found = max(answers, key=lambda answer: answer.known)
    items, ratings = found.items.tolist(), found.ratings.tolist()
    if not found.known:
        complain(f"user {user!r} is unknown, so these are the items that others like best")
    if as_json:
        print(json.dumps({"user": user, "known": found.known, "items": items, "ratings": ratings}))
        return SOLVED
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(["item", "rating"])
    for item, rating in zip(items, ratings, strict=True):
        name = _cell(item) if isinstance(item, str) else item
        table.writerow([name, f"{rating:.6g}"])
    return SOLVED


def _cell(item: str) -> str:
    encoding = sys.stdout.encoding or "utf-8"
    shown = _TO_CHECK.sub(lambda part: printable(part[0], sys.stdout), as_text(item))
    return shown.encode(encoding, "backslashreplace").decode(encoding)
