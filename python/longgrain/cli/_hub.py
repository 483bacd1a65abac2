"""`longgrain hub`."""

import codecs
from pathlib import Path
from typing import Annotated

from typer import Context, Option, Typer

from longgrain.cli import _options as shared

_LONGEST_SECRET = 4096

hub = Typer(rich_markup_mode=None)


@hub.callback(invoke_without_command=True)
def _parameter_hub(context: Context) -> None:
    """Serve the parameters of a synchronous training job.

    Example: longgrain hub serve --rendezvous /shared/run7
    """
    if context.invoked_subcommand is None:
        print(context.get_help())


@hub.command()
def serve(
    rendezvous: Annotated[
        str,
        Option(
            metavar="URL",
            envvar="LONGGRAIN_RENDEZVOUS",
            help="A shared folder, tcp://host:port or redis://host:port, as the workers have it.",
        ),
    ],
    job: Annotated[
        str | None, Option(metavar="NAME", help="The workers' job=, if they give one.")
    ] = None,
    secret_file: Annotated[
        Path | None,
        Option(metavar="FILE", help="Holds the job's secret. By default it is LONGGRAIN_SECRET."),
    ] = None,
    interface: Annotated[
        str | None,
        Option(metavar="A,B,...", help="To listen on. By default, the way to the rendezvous."),
    ] = None,
    host: Annotated[str | None, Option(metavar="NAME", help="This machine's name in logs.")] = None,
    rack: Annotated[int | None, Option(metavar="N", help="By default racks are found.")] = None,
    threads: Annotated[int | None, Option(metavar="N", help="That move and sum chunks.")] = None,
    pin: Annotated[
        bool | None, Option("--pin/--no-pin", help="Threads to cores, as by default.")
    ] = None,
    start_timeout: Annotated[
        float, Option(metavar="SECONDS", help="How long to wait for the job.")
    ] = 300,
    interval: Annotated[
        float, Option(metavar="SECONDS", help="Between lines on throughput and lateness.")
    ] = 10,
    as_json: shared.Json = False,
) -> int:
    """Sum gradients and run the optimizer for a job whose workers ask for servers=N.

    It logs to standard error, and ends when the last worker leaves. On SIGTERM or Ctrl-C it hands
    its share over to the other members, and leaves.

    \b
    Examples:
      longgrain hub serve --rendezvous /shared/run7
      longgrain hub serve --rendezvous redis://10.0.0.5:6379 --job run7 --secret-file run7.key
    """
    if not interval > 0:
        raise ValueError(f"--interval is {interval:g}, but must be positive")
    secret = None if secret_file is None else _read_secret(secret_file)
    try:
        from longgrain.cli._hub_serving import run
        from longgrain.hub import Server

        return run(
            lambda: Server(
                rendezvous=rendezvous,
                job=job,
                secret=secret,
                start_timeout=start_timeout,
                interfaces=interface,
                host=host,
                rack=rack,
                threads=threads,
                pin=pin,
            ),
            interval,
            as_json,
        )
    except ImportError as error:  # It names what to install.
        raise RuntimeError(str(error)) from None


def _read_secret(path: Path) -> bytes:
    with path.open("rb") as file:
        whole = file.read(_LONGEST_SECRET + 1)
    secret = whole.removeprefix(codecs.BOM_UTF8).strip()
    if len(whole) > _LONGEST_SECRET or len(secret.splitlines()) != 1 or b"\0" in secret:
        raise ValueError(
            f"{path}: a secret must be one line of UTF-8 text, of at most {_LONGEST_SECRET} bytes"
        )
    return secret
