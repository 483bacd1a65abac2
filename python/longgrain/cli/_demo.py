"""`longgrain demo`."""

import importlib
import json
import time
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from longgrain.cli import _options as shared
from longgrain.cli._output import PLOT_SUFFIXES, check_output, save_figure
from longgrain.cli._report import SOLVED, print_lines, print_report

# Each is a module of _demos, whose run(figure) draws and returns what it found.
DEMOS = {
    "ot": "move one cloud of points onto another, exactly",
    "sgd": "find the few features that matter among 20,000",
    "factorize": "recover hidden tastes from a few ratings",
    "cut": "part a flower from its background",
    "spmm": "spread heat over a mesh, beside SciPy",
    "concord": "tell direct dependencies from mere correlation",
    "gossip": "train on four processes that talk in pairs (needs PyTorch)",
    "hub": "train while a worker leaves and comes back",
}


def demo(
    name: Annotated[
        str | None, Argument(metavar="NAME", help="With none, the demos are listed.")
    ] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="By default longgrain-NAME.png, here."),
    ] = None,
    as_json: shared.Json = False,
) -> int:
    """Run one solver on data that comes with it, and draw the result.

    \b
    Example:
      longgrain demo ot
    """
    if name is None:
        listed = "\n".join(f"longgrain demo {key:<10} {text}" for key, text in DEMOS.items())
        print(json.dumps({"demos": DEMOS}) if as_json else listed)
        return SOLVED
    if name not in DEMOS:
        raise ValueError(f"there is no demo {name!r}; there are {', '.join(DEMOS)}")
    picture = output or Path(f"longgrain-{name}.png")
    check_output(picture, PLOT_SUFFIXES, ())
    from matplotlib.figure import Figure

    figure, began = Figure(figsize=(11, 4.2), dpi=110, layout="constrained"), time.perf_counter()
    found = importlib.import_module(f"longgrain.cli._demos.{name}").run(figure)
    save_figure(figure, picture)
    seconds = time.perf_counter() - began
    if as_json:
        print(json.dumps({"name": name, **found, "picture": str(picture), "seconds": seconds}))
        return SOLVED
    figures = {
        key.replace("_", " "): f"{value:.4g}" if isinstance(value, float) else value
        for key, value in found.items()
    }
    print_report((), figures)
    print_lines([f"{picture}: the picture, after {seconds:.1f} s in all"])
    return SOLVED
