"""`longgrain concord`. Its heavy imports wait until it runs, so that --help is quick."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from longgrain._summary import is_cut_short
from longgrain.cli import _options as shared
from longgrain.cli._output import PLOT_SUFFIXES, TABLE_SUFFIXES, check_output
from longgrain.cli._ranks import job, once
from longgrain.cli._report import FAILED, SOLVED

_FLAGS = {
    'constant="isolate"': "--constant isolate",
    'form="obs"': "--form obs",
    "l1 > 0 or l2 > 0": "--l1 or --l2 above 0",
    ", n_samples": "; give it with --samples",
}


@shared.with_groups
def concord(
    table: Annotated[
        Path,
        Argument(
            metavar="TABLE",
            help="A row for each sample, a column for each variable: text, .npy, .npz or .mtx.",
        ),
    ],
    l1: Annotated[
        float | None, Option("--l1", metavar="X", help="The penalty. More gives fewer edges.")
    ] = None,
    select: Annotated[
        str | None, Option(metavar="RULE", help="With no --l1, choose it by ebic (default) or cv.")
    ] = None,
    edge_count: Annotated[
        int | None, Option(metavar="N", help="Choose the penalty that gives this many edges.")
    ] = None,
    l2: Annotated[float, Option("--l2", metavar="X", help="The ridge penalty.")] = 0.0,
    edges: Annotated[
        Path | None, Option(metavar="FILE", help=f"Write the edges: {' '.join(TABLE_SUFFIXES)}")
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help=f"Draw the graph: {' '.join(PLOT_SUFFIXES)}")
    ] = None,
    transpose: Annotated[
        bool, Option("--transpose", help="The rows are the variables, as genes often are.")
    ] = False,
    log_returns: Annotated[
        bool, Option("--log-returns", help="Use the logarithm of each price over the one before.")
    ] = False,
    covariance: Annotated[
        bool | None,
        Option("--covariance/--no-covariance", help="Whether TABLE is a covariance matrix."),
    ] = None,
    samples: Annotated[
        int | None, Option(metavar="N", help="How many samples a --covariance was made from.")
    ] = None,
    standardize: Annotated[
        bool, Option("--standardize/--no-standardize", help="Whether to use correlations.")
    ] = True,
    constant: Annotated[
        str, Option(metavar="RULE", help="raise, or isolate to give a constant column no edges.")
    ] = "raise",
    form: Annotated[str, Option(metavar="NAME", help="auto, cov or obs.")] = "auto",
    as_json: shared.Json = False,
    threads: shared.Threads = None,
    tol: Annotated[float | None, Option(metavar="X", help="Stop at this subgradient.")] = None,
    max_iter: shared.MaxIter = None,
    time_limit: shared.TimeLimit = None,
    columns: shared.Columns = None,
    *,
    table_form: shared.TableForm,
) -> int:
    """Find which variables of a table depend directly on each other.

    It also runs under mpirun.

    \b
    Examples:
      longgrain concord genes.csv --edges edges.csv --plot graph.png
      longgrain concord prices.csv --log-returns --l1 0.3
      mpirun -n 8 longgrain concord voxels.npy --edge-count 50000 --edges edges.csv
    """
    from longgrain.cli._concord_inputs import read_variables
    from longgrain.cli._concord_report import report, write_edges
    from longgrain.cli._graph_picture import draw_graph
    from longgrain.cli._tables import Reader

    if sum(option is not None for option in (l1, select, edge_count)) > 1:
        raise ValueError("give only one of --l1, --select and --edge-count")
    if select not in (None, "ebic", "cv"):
        raise ValueError(f"--select is {select!r}, but must be ebic or cv")
    if covariance and (select == "cv" or log_returns):
        raise ValueError("--select cv and --log-returns need samples, not a --covariance")
    if samples is not None and not covariance:
        raise ValueError("--samples applies only to a --covariance")
    reader = Reader(vars(table_form))
    options = {"l2": l2, "standardize": standardize, "constant": constant, "form": form}
    options |= {"covariance": "precomputed" if covariance else None, "progress": True}
    options |= {"threads": threads, "tol": tol, "max_iter": max_iter, "time_limit": time_limit}
    model = _estimator(l1, select, edge_count, samples, options)

    def read() -> Any:
        for path, suffixes in ((edges, TABLE_SUFFIXES), (plot, PLOT_SUFFIXES)):
            if path is not None:
                check_output(path, suffixes, [table])
        wanted = shared.column_names(columns)
        return read_variables(reader, table, wanted, transpose, log_returns, covariance)

    def present() -> None:
        if edges is not None:
            write_edges(edges, model.edges_)
            reader.notes.append(f"{edges}: the edges, the strongest first")
        if plot is not None:
            draw_graph(plot, model.edges_, model.n_features_in_)
            reader.notes.append(f"{plot}: a picture of the graph")
        report(model, variables.columns, reader.notes, as_json, 1 if world is None else world.size)

    with job() as world:
        variables: Any = read() if world is None else world.broadcast(once(world, read))
        try:
            model.fit(variables, comm=world)
        except (ValueError, MemoryError) as error:
            message = str(error)
            for keyword, flag in _FLAGS.items():
                message = message.replace(keyword, flag)
            raise type(error)(f"{table}: {message}") from None
        once(world, present)
    return FAILED if is_cut_short(model.summary_) else SOLVED


def _estimator(
    l1: float | None,
    select: str | None,
    edge_count: int | None,
    samples: int | None,
    options: dict[str, Any],
) -> Any:
    from longgrain.concord import Concord, ConcordCV

    if l1 is not None:
        return Concord(l1, **options)
    return ConcordCV(criterion=select or "ebic", edges=edge_count, n_samples=samples, **options)
