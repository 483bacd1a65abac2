"""The `longgrain` command."""

import os
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated, NoReturn

import typer

from longgrain import ConvergenceWarning, __version__
from longgrain._core import Diverged
from longgrain.cli._concord import concord
from longgrain.cli._cut import cut
from longgrain.cli._demo import demo
from longgrain.cli._factorize import factorize
from longgrain.cli._hub import hub
from longgrain.cli._ot import ot
from longgrain.cli._plan import plan
from longgrain.cli._probe import probe
from longgrain.cli._ranks import COLLECTIVE_COMMANDS, mute_other_ranks
from longgrain.cli._recolor import recolor
from longgrain.cli._recommend import recommend
from longgrain.cli._report import BAD_INPUT, FAILED, printable
from longgrain.cli._sgd import sgd
from longgrain.cli._spmm import spmm

_REPORTED = (typer.TyperException, ValueError, MemoryError, OSError, RuntimeError, Diverged)

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command()(demo)
app.command()(ot)
app.command()(recolor)
app.add_typer(sgd, name="sgd")
app.command()(cut)
app.command()(factorize)
app.command()(recommend)
app.command()(spmm)
app.command()(concord)
app.add_typer(hub, name="hub")
app.command()(probe)
app.add_typer(plan, name="plan")


@app.callback(invoke_without_command=True)
def _top_level(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Optimization that works with the grain of the hardware.

    Example: longgrain ot source.csv target.csv --plan plan.csv
    """
    if version or context.invoked_subcommand is None:
        print(f"longgrain {__version__}" if version else context.get_help())
        raise typer.Exit


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Exits with 0 if solved, 1 if not converged or failed, and 2 for bad input."""
    muted = False
    try:
        command = next(iter(sys.argv[1:] if arguments is None else arguments), "")
        if command in COLLECTIVE_COMMANDS:
            muted = mute_other_ranks(command)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # The report says so itself.
            status = app(arguments, prog_name="longgrain", standalone_mode=False)
        sys.stdout.flush()
    except (KeyboardInterrupt, typer.Abort):
        sys.exit(130)
    except BrokenPipeError:  # The reader has left. Keep Python from complaining as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(FAILED)
    except _REPORTED as error:
        status, message = _failure(error)
        if not muted:  # The first rank has the same error.
            print(printable(f"longgrain: {message}", sys.stderr), file=sys.stderr)
    sys.exit(status or 0)


def _failure(error: Exception) -> tuple[int, str]:
    if isinstance(error, typer.TyperException | ValueError):
        return BAD_INPUT, getattr(error, "format_message", error.__str__)()
    if isinstance(
        error, FileNotFoundError | IsADirectoryError | NotADirectoryError | PermissionError
    ):
        return BAD_INPUT, f"{error.filename}: {error.strerror}"
    return FAILED, str(error) or ("out of memory" if isinstance(error, MemoryError) else "failed")
