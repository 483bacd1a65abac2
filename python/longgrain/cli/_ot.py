"""`longgrain ot`. Its heavy imports wait until it runs, so that --help is quick."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from longgrain.cli import _options as shared
from longgrain.cli._output import PLOT_SUFFIXES, TABLE_SUFFIXES, check_output
from longgrain.cli._ranks import job, once

if TYPE_CHECKING:
    from longgrain.cli._ot_inputs import Side

PLAN_SUFFIXES = (*TABLE_SUFFIXES, ".npz", ".npy", ".mtx")


def _file(purpose: str) -> Any:
    return Option(metavar="FILE", help=purpose)


def _number(name: str, purpose: str) -> Any:
    return Option(metavar=name, help=purpose)


@shared.with_groups
def ot(
    source: Annotated[
        Path | None, Argument(metavar="SOURCE", help="A table or .npy of points, or a picture.")
    ] = None,
    target: Annotated[Path | None, Argument(metavar="TARGET", help="Of the same kind.")] = None,
    cost: Annotated[
        Path | None, _file("A table, .npy, or sparse .npz or .mtx of costs, in place of both.")
    ] = None,
    source_weights: Annotated[Path | None, _file("By default uniform, with total 1.")] = None,
    target_weights: Annotated[Path | None, _file("By default uniform, with total 1.")] = None,
    weight_column: Annotated[
        str | None, Option(metavar="NAME", help="The column of both tables that holds weights.")
    ] = None,
    normalize: Annotated[
        bool, Option("--normalize", help="Scale each side's weights to a total of 1.")
    ] = False,
    metric: Annotated[
        str | None,
        Option(
            metavar="NAME", help="sqeuclidean (default), euclidean, cityblock, chebyshev or cosine."
        ),
    ] = None,
    quadratic: Annotated[float | None, _number("W", "Add (W / 2) sum X^2 to the cost.")] = None,
    group_lasso: Annotated[
        float | None, _number("W", "Add W times the norm of what each class sends each target.")
    ] = None,
    labels: Annotated[Path | None, _file("The class of each source, for --group-lasso.")] = None,
    label_column: Annotated[
        str | None,
        Option(metavar="NAME", help="The column of classes in SOURCE, --cost or --labels."),
    ] = None,
    weighted_l1: Annotated[
        str | None, _number("W|FILE", "Add sum W X, for a number or a matrix W.")
    ] = None,
    capacity: Annotated[
        str | None, _number("U|FILE", "The most that a pair may carry: a number or a matrix.")
    ] = None,
    entropic: Annotated[
        float | None, _number("EPS", "Add EPS KL(X | a b'). The plan is then dense.")
    ] = None,
    mass: Annotated[float | None, _number("M", "Move only this much. Totals may differ.")] = None,
    unbalanced: Annotated[
        str | None,
        _number("TAU[:TAU]", "With --entropic: KL penalties in place of the two marginals."),
    ] = None,
    method: Annotated[
        str, Option(metavar="NAME", help="auto, drot, drot-dense or sinkhorn.")
    ] = "auto",
    plan: Annotated[Path | None, _file(f"Write the plan: {' '.join(PLAN_SUFFIXES)}")] = None,
    plot: Annotated[Path | None, _file(f"Draw the plan: {' '.join(PLOT_SUFFIXES)}")] = None,
    as_json: shared.Json = False,
    device: shared.Device = "cpu",
    threads: shared.Threads = None,
    tol: shared.Tol = None,
    max_iter: shared.MaxIter = None,
    time_limit: shared.TimeLimit = None,
    columns: shared.Columns = None,
    *,
    table_form: shared.TableForm,
) -> int:
    """Solve optimal transport between points, grey pictures or by a cost matrix.

    With no regulariser the plan X is exact.

    \b
    Examples:
      longgrain ot before.csv after.csv --metric euclidean --plot moves.png
      longgrain ot --cost costs.csv --source-weights supply.csv --target-weights demand.csv
      longgrain ot train.csv test.csv --group-lasso 0.1 --label-column class --plan plan.csv
      longgrain ot day1.csv day2.csv --entropic 0.05 --unbalanced 1 --json
      mpirun -n 8 longgrain ot --cost large.npy --plan plan.npz
    """
    from longgrain._device import choose_device
    from longgrain.cli._ot_errors import in_terms_of_files
    from longgrain.cli._ot_inputs import Columns, read_costs, read_pair
    from longgrain.cli._ot_objective import Objective
    from longgrain.cli._ot_outputs import draw_plan, write_plan
    from longgrain.cli._ot_report import report_transport
    from longgrain.cli._ot_run import Problem, run
    from longgrain.cli._tables import Reader
    from longgrain.cli._weights import read_weights

    objective = Objective(
        quadratic,
        group_lasso,
        labels,
        label_column,
        weighted_l1,
        capacity,
        entropic,
        mass,
        unbalanced,
    )
    reader = Reader(vars(table_form))

    def read() -> Problem:
        inputs = (source, target, cost, source_weights, target_weights, *objective.files)
        for path, suffixes in ((plan, PLAN_SUFFIXES), (plot, PLOT_SUFFIXES)):
            if path is not None:
                check_output(path, suffixes, inputs)
        choose_device(device, [])  # A refusal need not wait for the files to be read.
        parts = Columns(
            shared.column_names(columns), weight_column, None if labels else label_column
        )
        matrix = None
        if cost is not None and source is None:
            if metric is not None or weight_column is not None:
                raise ValueError("--metric and --weight-column do not apply to --cost")
            matrix, sources, targets = read_costs(reader, cost, parts)
        elif cost is None and source is not None and target is not None:
            sources, targets = read_pair(reader, source, target, parts, metric == "cosine")
        else:
            raise ValueError("give either SOURCE and TARGET, or --cost FILE; --help has examples")
        for path, side in ((source_weights, sources), (target_weights, targets)):
            if path is not None:
                if side.weights is not None or side.grid is not None:
                    raise ValueError(f"{path}: this side has its masses already")
                side.weights = read_weights(reader, path, side.count, side.names)

        options = objective.options(reader, sources, targets)
        options |= {"method": method, "device": device, "threads": threads, "progress": True}
        options |= {"tol": tol, "max_iter": max_iter, "time_limit": time_limit}
        weights = _weights(sources, normalize), _weights(targets, normalize)
        return Problem(matrix, sources, targets, weights, metric or "sqeuclidean", options)

    def write() -> int:
        if plan is not None:
            entries = write_plan(plan, result, problem.sources, problem.targets)
            reader.notes.append(f"{plan}: the plan, {entries:,} entries")
        if plot is not None:
            draw_plan(plot, result, problem.sources, problem.targets)
            reader.notes.append(f"{plot}: a picture of the plan")
        return report_transport(result, reader.notes, as_json)

    with job() as world:
        problem: Any = once(world, read)
        try:
            result = run(world, problem, reader.notes)
        except ValueError as error:
            if problem is None:
                raise
            files = (source_weights or source, target_weights or target)
            message = in_terms_of_files(error, cost or source, files, problem.sources.names)
            raise ValueError(message) from None
        status = once(world, write) or 0
        return status if world is None else world.broadcast(status)


def _weights(side: "Side", normalize: bool) -> Any:
    if normalize and side.weights is not None:
        return side.weights / side.weights.sum(dtype=float)
    return side.weights
