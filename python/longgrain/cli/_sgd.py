"""`longgrain sgd`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Context, Option, Typer

from longgrain.cli import _options as shared
from longgrain.cli._output import check_output

Data = Annotated[Path, Argument(metavar="DATA", help="An svmlight file, a table or an .npy file.")]
LabelColumn = Annotated[
    str | None,
    Option(metavar="NAME", help="A table's column of labels, by heading or position from 1."),
]
ZeroBased = Annotated[
    bool | None, Option("--zero-based/--one-based", help="Where svmlight indices count from.")
]
IsTable = Annotated[
    bool | None, Option("--table/--svmlight", help="The format, if not as the file looks.")
]

sgd = Typer(rich_markup_mode=None)


@sgd.callback(invoke_without_command=True)
def _linear_models(context: Context) -> None:
    """Fit a linear model for classes or numbers, and predict with it.

    \b
    Example:
      longgrain sgd fit train.svm -o model.lgm --test test.svm
      longgrain sgd predict model.lgm new.svm
    """
    if context.invoked_subcommand is None:
        print(context.get_help())


@sgd.command()
@shared.with_groups
def fit(
    data: Data,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The model to write.")],
    loss: Annotated[
        Literal["logistic", "hinge", "squared_hinge", "squared"] | None,
        Option(help="By default logistic. Squared fits numbers, and the others classes."),
    ] = None,
    cost: Annotated[
        float | None,
        Option("-C", "-c", "--C", metavar="C", help="The losses' weight; 1 by default."),
    ] = None,
    alpha: Annotated[
        float | None, Option(metavar="A", help="For squared loss, in place of -C: as ElasticNet's.")
    ] = None,
    l1_ratio: Annotated[float, Option(metavar="R", help="0 is the L2 penalty, and 1 is L1.")] = 0.0,
    intercept: Annotated[
        bool | None, Option("--intercept/--no-intercept", help="Whether to fit one.")
    ] = None,
    penalize_intercept: Annotated[
        bool | None,
        Option("--penalize-intercept/--free-intercept", help="By default, only for hinge losses."),
    ] = None,
    multi_class: Annotated[
        Literal["multinomial", "ovr"] | None, Option(help="For logistic loss.")
    ] = None,
    balanced: Annotated[bool, Option("--balanced", help="Give all classes equal weight.")] = False,
    liblinear: Annotated[
        bool,
        Option(
            "--liblinear",
            help="Take LIBLINEAR's defaults: squared hinge, ovr, no intercept or a penalised one.",
        ),
    ] = False,
    export: Annotated[
        Path | None, Option(metavar="FILE", help="Also write the model in LIBLINEAR's format.")
    ] = None,
    test: Annotated[Path | None, Option(metavar="FILE", help="Score on these samples.")] = None,
    holdout: Annotated[
        float | None, Option(metavar="SHARE", help="Score on this share of DATA, and fit the rest.")
    ] = None,
    solver: Annotated[str, Option(metavar="NAME", help="auto, dual, saga or hogwild.")] = "auto",
    schedule: shared.Schedule = "lock_free",
    step: Annotated[float | None, Option(metavar="SIZE", help="Hogwild's first step.")] = None,
    seed: Annotated[int, Option(metavar="N", min=0, help="For the order, and --holdout.")] = 0,
    as_json: shared.Json = False,
    threads: shared.Threads = None,
    tol: shared.Tol = None,
    max_iter: shared.MaxIter = None,
    time_limit: shared.TimeLimit = None,
    is_table: IsTable = None,
    zero_based: ZeroBased = None,
    label_column: LabelColumn = None,
    columns: shared.Columns = None,
    *,
    form: shared.TableForm,
) -> int:
    """Fit a linear model, to the optimum of C times the sum of the losses plus the penalty.

    \b
    Example:
      longgrain sgd fit train.svm -o model.lgm --test test.svm
      longgrain sgd fit houses.csv -o model.lgm --label-column price --loss squared --holdout 0.2
    """
    from longgrain.cli._sgd_data import SampleReader
    from longgrain.cli._sgd_run import make_model, report_fit, split
    from longgrain.cli._tables import Reader

    check_output(output, (), (data, test))
    if export is not None:
        check_output(export, (), (data, test, output))
    may_be_numbers = loss is None
    loss = loss or ("squared_hinge" if liblinear else "logistic")
    classifying = loss != "squared"
    if alpha is not None and (classifying or cost is not None):
        raise ValueError("--alpha is for --loss squared, in place of -C")
    if not classifying and (balanced or multi_class):
        raise ValueError("--balanced and --multi-class are for classes, not for --loss squared")
    cost = 1.0 if cost is None else cost
    if liblinear:
        intercept, penalize_intercept = bool(intercept), penalize_intercept is not False
        multi_class = (multi_class or "ovr") if classifying else None
        cost = cost if classifying else 2 * cost  # Its squared loss has no half.

    tables = Reader(vars(form))
    names = shared.column_names(columns)
    reader = SampleReader(tables, classifying, is_table, label_column, zero_based, threads, names)
    train, held = split(reader, reader.training(data, may_be_numbers), data, test, holdout, seed)
    assert train.y is not None
    if export is not None and train.y.dtype.kind == "O":
        raise ValueError(f"{data}: the labels are text, but --export needs whole numbers")
    options: dict[str, Any] = {
        "l1_ratio": l1_ratio,
        "fit_intercept": intercept,
        "penalize_intercept": penalize_intercept,
        "multi_class": multi_class,
        "class_weight": "balanced" if balanced else None,
        "solver": solver,
        "schedule": schedule,
        "step": step,
        "random_state": seed,
        "threads": threads,
        "tol": tol,
        "max_iter": max_iter,
        "time_limit": time_limit,
    }
    given = {name: value for name, value in options.items() if value is not None}
    model = make_model(loss, cost, alpha, len(train.y), given)
    model.set_params(progress=True).fit(train.X, train.y).set_params(progress=False)
    vars(model).update(train.origin)
    model.save(output)
    tables.notes.append(f"{output}: the {type(model).__name__}, with {loss} loss")
    if export is not None:
        model.to_liblinear(export)
        shifted = ", where each index is 1 more" if train.origin.get("zero_based_") else ""
        tables.notes.append(f"{export}: the same in LIBLINEAR's format{shifted}")
    return report_fit(model, train, held, tables.notes, as_json)


@sgd.command()
@shared.with_groups
def predict(
    model_file: Annotated[
        Path, Argument(metavar="MODEL", help="From sgd fit, Python's save, or LIBLINEAR.")
    ],
    data: Data,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="By default, standard output.")
    ] = None,
    probabilities: Annotated[
        bool, Option("--probabilities", help="Add a column for each class, and a header.")
    ] = False,
    as_json: shared.Json = False,
    threads: shared.Threads = None,
    is_table: IsTable = None,
    zero_based: ZeroBased = None,
    label_column: LabelColumn = None,
    *,
    form: shared.TableForm,
) -> int:
    """Write a prediction for each sample, and score them if the samples have labels.

    \b
    Example:
      longgrain sgd predict model.lgm new.svm -o predictions.csv
    """
    from longgrain.cli._sgd_data import SampleReader
    from longgrain.cli._sgd_run import load_linear, report_predictions
    from longgrain.cli._tables import Reader

    if output is not None:
        check_output(output, (), (model_file, data))
    model = load_linear(model_file)
    if probabilities and not hasattr(model, "predict_proba"):
        raise ValueError(f"{model_file}: --probabilities needs a model with logistic loss")
    tables = Reader(vars(form), has_columns_flag=False)
    classifying = hasattr(model, "classes_")
    reader = SampleReader(tables, classifying, is_table, label_column, zero_based, threads)
    samples = reader.like(data, model.n_features_in_, vars(model))
    return report_predictions(model, samples, output, probabilities, tables.notes, as_json)
