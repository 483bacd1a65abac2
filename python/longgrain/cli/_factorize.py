"""`longgrain factorize`."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from longgrain._summary import Summary
from longgrain.cli import _options as shared
from longgrain.cli._output import check_output
from longgrain.cli._report import exit_status, print_report, time_taken

if TYPE_CHECKING:
    from longgrain.io import Ratings
    from longgrain.sgd import MatrixFactorization


@dataclass(frozen=True)
class _RatingsForm(shared.TextForm):
    delimiter: Annotated[
        str | None,
        Option(metavar="MARK", help="::, one character, or comma, semicolon, tab or space."),
    ] = None


@shared.with_groups
def factorize(
    ratings: Annotated[
        Path, Argument(metavar="RATINGS", help="A user, an item and a rating on each line.")
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The model to write.")],
    test: Annotated[Path | None, Option(metavar="FILE", help="Score on these ratings.")] = None,
    rank: Annotated[int, Option(metavar="N", help="Factors for each user and item.")] = 32,
    penalty: Annotated[float, Option(metavar="X", help="Multiplies the factors' penalty.")] = 1.0,
    validation_fraction: Annotated[
        float | None,
        Option(metavar="SHARE", help="Held out to stop on. By default 0.05, or 100,000 ratings."),
    ] = None,
    schedule: Annotated[str, Option(metavar="NAME", help="lock_free or repeatable.")] = "lock_free",
    seed: Annotated[int, Option(metavar="N", min=0, help="For the start and the order.")] = 0,
    as_json: shared.Json = False,
    threads: shared.Threads = None,
    tol: Annotated[
        float | None, Option(metavar="SHARE", help="Stop when epochs gain less of the error.")
    ] = None,
    max_iter: shared.MaxIter = None,
    time_limit: shared.TimeLimit = None,
    columns: Annotated[
        str | None,
        Option(metavar="USER,ITEM,RATING[,TIME]", help="By heading, or position from 1."),
    ] = None,
    repeats: Annotated[
        Literal["last", "mean", "keep"], Option(help="If a user rated an item more than once.")
    ] = "last",
    *,
    form: _RatingsForm,
) -> int:
    """Learn users' tastes from their ratings, and score the model on ratings held out.

    \b
    Example:
      longgrain factorize ratings.csv -o movies.lgm
      longgrain recommend movies.lgm alice
    """
    from longgrain.io import read_ratings
    from longgrain.sgd import MatrixFactorization

    check_output(output, (), (ratings, test))
    options = {"columns": shared.column_names(columns), "repeats": repeats, **vars(form)}
    known = read_ratings(ratings, **options)
    notes = _describe(ratings, known, repeats)
    unseen = None
    if test is not None:
        unseen = read_ratings(test, **options)
        notes += _describe(test, unseen, repeats)
    model = MatrixFactorization(
        rank,
        penalty=penalty,
        validation_fraction=validation_fraction,
        schedule=schedule,
        random_state=seed,
        threads=threads,
        tol=tol,
        max_iter=max_iter,
        time_limit=time_limit,
        progress=True,
    ).fit(known)
    fields = _fields(model, known, unseen)
    model.set_params(progress=False, threads=None).save(output)
    notes.append(f"{output}: a model of rank {rank}")
    if as_json:
        print(json.dumps({**fields, "notes": notes}))
    else:
        print_report(notes, _figures(fields, model.summary_))
    return exit_status(model.summary_, "the model is the best so far")


def _describe(path: Path, ratings: "Ratings", rule: str) -> list[str]:
    roles = zip(("user", "item", "rating", "time"), ratings.columns, strict=False)
    notes = [
        f"{path}: {len(ratings):,} ratings of {len(ratings.item_ids):,} items by "
        f"{len(ratings.user_ids):,} users, from {ratings.values.min():g} to "
        f"{ratings.values.max():g}",
        f"{path}: the columns are {', '.join(f'{name} ({role})' for role, name in roles)}",
    ]
    if ratings.repeats:
        kept = "latest" if rule == "last" and ratings.times is not None else rule
        notes.append(f"{path}: {ratings.repeats:,} more repeat a user and item; the {kept} is used")
    return notes


def _fields(
    model: "MatrixFactorization", known: "Ratings", unseen: "Ratings | None"
) -> dict[str, Any]:
    test = None
    if unseen is not None:
        predicted, is_known = model.predict(unseen, return_known=True)
        errors = abs(predicted - unseen.values)
        test = {
            "n_ratings": len(unseen),
            "n_unknown": int((~is_known).sum()),
            "rmse": float((errors**2).mean() ** 0.5),
            "mae": float(errors.mean()),
        }
    return {
        "n_ratings": len(known),
        "n_users": len(model.user_ids_),
        "n_items": len(model.item_ids_),
        "rank": model.rank,
        "mean": model.mean_,
        "deviation": float(known.values.std()),
        "training_rmse": model.training_rmse_,
        "validation_rmse": model.validation_rmse_,
        "n_validation": model.n_validation_,
        "test": test,
        "conflicts": model.conflicts_._asdict(),
        "summary": asdict(model.summary_),
    }


def _figures(fields: dict[str, Any], summary: Summary) -> dict[str, str]:
    figures = {"training": f"RMSE {fields['training_rmse']:.5g}"}
    if fields["n_validation"]:
        figures["held out"] = (
            f"RMSE {fields['validation_rmse']:.5g} on {fields['n_validation']:,} ratings; "
            f"the ratings' deviation is {fields['deviation']:.5g}"
        )
    if (test := fields["test"]) is not None:
        figures["test"] = (
            f"RMSE {test['rmse']:.5g}, MAE {test['mae']:.5g}; "
            f"{test['n_unknown']:,} of {test['n_ratings']:,} have an unknown user or item"
        )
    status = f"{summary.status} after {summary.iterations} epochs"
    return figures | {"status": status, "time": time_taken(summary)}
