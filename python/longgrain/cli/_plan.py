"""`longgrain plan`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Context, Option, Typer

from longgrain.cli import _options as shared
from longgrain.cli._output import PLOT_SUFFIXES, check_output, save_figure
from longgrain.cli._plan_cluster import Cluster
from longgrain.cli._report import FAILED, SOLVED
from longgrain.cli._units import read_count, read_size, read_time

Plot = Annotated[
    Path | None, Option(metavar="FILE", help=f"Draw a chart: {' '.join(PLOT_SUFFIXES)}")
]
Price = Annotated[float | None, Option(metavar="PRICE", help="Of a node, for an hour.")]

plan = Typer(rich_markup_mode=None)


@plan.callback(invoke_without_command=True)
def _planning(context: Context) -> None:
    """Predict each way to run a job on a cluster, and recommend one.

    Example: longgrain plan train --nodes 8 --bandwidth 25Gbit --parameters 65M --compute 60ms
    """
    if context.invoked_subcommand is None:
        print(context.get_help())


@plan.command()
@shared.with_groups
def train(
    compute: Annotated[
        str, Option(metavar="TIME", help="A worker's forward and backward pass, such as 60ms.")
    ],
    parameters: Annotated[
        str | None, Option(metavar="N", help="The model's, such as 65M or 7B.")
    ] = None,
    model_size: Annotated[
        str | None, Option(metavar="SIZE", help="Or its size in float32, such as 260MB.")
    ] = None,
    update: Annotated[str, Option(metavar="TIME", help="The optimizer's step.")] = "0",
    tensors: Annotated[int, Option(metavar="N", help="Gradients of a backward pass.")] = 100,
    delay: Annotated[
        str, Option(metavar="TIME", help="Stragglers: each worker's mean delay in a step.")
    ] = "0",
    delay_probability: Annotated[
        float | None, Option(metavar="P", help="Makes the delay fixed, and this likely.")
    ] = None,
    bfloat16: Annotated[bool, Option("--bfloat16", help="Send half as many bytes.")] = False,
    bucket_size: Annotated[str, Option(metavar="SIZE", help="All-reduce's.")] = "25MiB",
    replicate: Annotated[bool, Option(help="The hub keeps its state twice.")] = True,
    sum_only: Annotated[bool, Option("--sum-only", help="The hub runs no optimizer.")] = False,
    servers: Annotated[
        int | None, Option(metavar="N", help="The hub's dedicated ones. By default searched.")
    ] = None,
    backups: Annotated[
        int | None, Option(metavar="N", help="Workers that a step leaves out. Likewise.")
    ] = None,
    node_price: Price = None,
    server_price: Annotated[
        float | None, Option(metavar="PRICE", help="Of a server. By default a node's.")
    ] = None,
    plot: Plot = None,
    as_json: shared.Json = False,
    *,
    cluster: Cluster,
) -> int:
    """Compare all-reduce, the hub and each gossip topology.

    \b
    Examples:
      longgrain plan train --profile cluster.json --parameters 65M --compute 60ms
      longgrain plan train --nodes 8 --ranks-per-node 4 --bandwidth 25Gbit \\
          --parameters 65M --compute 60ms --delay 5ms --node-price 4 --plot plan.png
    """
    from longgrain.cli._plan_report import report_training
    from longgrain.plan import training

    if parameters is not None and model_size is None:
        model_bytes = 4.0 * read_count(parameters, "--parameters")
    elif model_size is not None and parameters is None:
        model_bytes = read_size(model_size, "--model-size")
    else:
        raise ValueError("give one of --parameters and --model-size")
    if plot is not None:
        check_output(plot, PLOT_SUFFIXES, (cluster.profile,))
    machine = cluster.read()
    if machine.network.ranks == 1:
        raise ValueError(
            "the cluster has one rank; describe more, as with --nodes 8 --bandwidth 25Gbit"
        )
    found = training(
        machine,
        model_bytes=model_bytes,
        compute_seconds=read_time(compute, "--compute"),
        update_seconds=read_time(update, "--update"),
        tensors=tensors,
        delay=read_time(delay, "--delay"),
        delay_probability=delay_probability,
        bfloat16=bfloat16,
        bucket_bytes=read_size(bucket_size, "--bucket-size"),
        replicate=replicate,
        sum_only=sum_only,
        servers=servers,
        backups=backups,
        node_price=node_price,
        server_price=server_price,
    )
    if plot is not None:
        save_figure(found.plot(), plot)
    report_training(found, machine, as_json)
    return SOLVED


@plan.command()
@shared.with_groups
def multiply(
    rows: Annotated[str, Option(metavar="N", help="Of A, such as 1M.")],
    columns: Annotated[str, Option(metavar="N", help="Of B.")],
    nonzeros: Annotated[
        str | None, Option(metavar="N", help="Of A. Without this it is dense.")
    ] = None,
    depth: Annotated[
        str | None, Option(metavar="N", help="A's columns. By default it is square.")
    ] = None,
    layout: Annotated[
        str, Option(metavar="NAME", help="Where B and C lie: blocks, rows or whole.")
    ] = "blocks",
    float32: Annotated[bool, Option("--float32", help="In place of float64.")] = False,
    products: Annotated[int, Option(metavar="N", help="That share the placing of A.")] = 1,
    memory_limit: Annotated[
        str | None, Option(metavar="SIZE", help="For each rank's buffers, such as 4GiB.")
    ] = None,
    node_price: Price = None,
    flop_rate: Annotated[
        str | None, Option(metavar="N", help="A rank's peak in float64, each second, such as 50G.")
    ] = None,
    plot: Plot = None,
    as_json: shared.Json = False,
    *,
    cluster: Cluster,
) -> int:
    """Compare the algorithms and replications of a sparse x dense product.

    \b
    Examples:
      longgrain plan multiply --profile cluster.json --rows 1M --nonzeros 40M --columns 4096
      longgrain plan multiply --nodes 1024 --ranks-per-node 64 --bandwidth 100Gbit \\
          --rows 1M --nonzeros 40M --columns 65536 --memory-limit 2GiB --plot plan.png
    """
    import longgrain.plan
    from longgrain.cli._plan_report import report_multiply

    if plot is not None:
        check_output(plot, PLOT_SUFFIXES, (cluster.profile,))
    machine = cluster.read()
    if flop_rate is not None:
        host = replace(machine.host, flop_rate=read_count(flop_rate, "--flop-rate"))
        machine = replace(machine, host=host)
    found = longgrain.plan.multiply(
        machine,
        shape=(read_count(rows, "--rows"), read_count(depth or rows, "--depth")),
        nonzeros=None if nonzeros is None else read_count(nonzeros, "--nonzeros"),
        columns=read_count(columns, "--columns"),
        layout=layout,
        dtype="float32" if float32 else "float64",
        products=products,
        memory_limit=None if memory_limit is None else read_size(memory_limit, "--memory-limit"),
        node_price=node_price,
    )
    if plot is not None:
        save_figure(found.plot(), plot)
    report_multiply(found, machine, layout, as_json)
    return FAILED if found.recommended is None else SOLVED
