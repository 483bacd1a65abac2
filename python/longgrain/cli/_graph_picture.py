"""A picture of a graph of partial correlations."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from longgrain._arrays import Floats
from longgrain.cli._graph_layout import lay_out
from longgrain.cli._output import plain_label, save_figure
from longgrain.concord import Edge

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_POSITIVE, _NEGATIVE = "#2166ac", "#d6604d"
_MOST_NODES = 500
_EDGES_A_NODE = 2.5  # More of them only make a ball of wool.
_FEW_EDGES = 300
_ASPECT = 4 / 3


def draw_graph(path: Path, edges: list[Edge], variables: int) -> None:
    """`edges` has the strongest first."""
    from matplotlib.figure import Figure

    shown, names = _readable_part(edges)
    width = float(np.clip(1.1 * np.sqrt(len(names)), 7, 16))
    figure = Figure(figsize=(width, width / _ASPECT), dpi=150)
    axes = figure.add_axes((0.02, 0.05, 0.96, 0.89))
    axes.set_axis_off()
    counted = f"{len(edges):,} edge{'s' * (len(edges) != 1)}"
    if len(shown) < len(edges):
        counted = f"The strongest {len(shown):,} of {counted}"
    left_out = f"; {variables - len(names):,} others are not shown" * (len(names) < variables)
    figure.suptitle(
        f"{counted}, among {len(names):,} variables{left_out}"
        if edges
        else f"No edges among {variables:,} variables"
    )
    if shown:
        ends = np.array([(names[edge.source], names[edge.target]) for edge in shown])
        values = np.array([edge.partial_correlation for edge in shown])
        places = lay_out(ends, np.abs(values), len(names), _ASPECT)
        degrees = np.bincount(ends.ravel())
        _draw_lines(axes, places[ends], values)
        sizes = 10 + 4 * degrees.clip(max=20)
        axes.scatter(places[:, 0], places[:, 1], s=sizes, c="0.2", edgecolors="w", zorder=2)
        axes.margins(0.05)
        _label(axes, places, list(names), degrees)
    save_figure(figure, path)


def _readable_part(edges: list[Edge]) -> tuple[list[Edge], dict[Any, int]]:
    names: dict[Any, int] = {}
    for count, edge in enumerate(edges):
        if len(names) >= _MOST_NODES or count >= max(_FEW_EDGES, _EDGES_A_NODE * len(names)):
            return edges[:count], names
        for name in edge[:2]:
            names.setdefault(name, len(names))
    return edges, names


def _draw_lines(axes: "Axes", lines: Floats, values: Floats) -> None:
    from matplotlib.collections import LineCollection
    from matplotlib.lines import Line2D

    strongest = np.abs(values).max()
    widths = 0.4 + 3.2 * np.abs(values) / strongest
    colours = np.where(values > 0, _POSITIVE, _NEGATIVE).tolist()
    axes.add_collection(LineCollection(list(lines), linewidths=widths, colors=colours, alpha=0.65))
    keys = {
        f"positive partial correlation; the widest line is {strongest:.2g} in size": _POSITIVE,
        "negative": _NEGATIVE,
    }
    handles = [Line2D([], [], color=colour, linewidth=3, label=key) for key, colour in keys.items()]
    axes.figure.legend(handles=handles, loc="lower center", ncols=2, frameon=False)


def _label(axes: "Axes", places: Floats, names: list[Any], degrees: Any) -> None:
    """Hubs are named first. A name goes on whichever side is free, or else is left out."""
    from matplotlib.patheffects import withStroke

    size = 10 if len(names) <= 40 else 7
    axes.autoscale_view()
    points = axes.transData.transform(places) * 72 / axes.figure.dpi
    page = np.array(axes.figure.bbox.size) * 72 / axes.figure.dpi
    taken = np.c_[points - 1.5, points + 1.5]
    for node in np.argsort(-degrees, kind="stable"):
        text = plain_label(str(names[node]))
        half = np.array([0.33 * size * len(text), 0.55 * size])
        for side in ((0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1)):
            centre = (points[node] + side * (half + 3)).clip(half, page - half)
            box = np.r_[centre - half, centre + half]
            if ((box[:2] < taken[:, 2:]) & (box[2:] > taken[:, :2])).all(axis=1).any():
                continue
            taken = np.vstack([taken, box])
            axes.annotate(
                text,
                places[node],
                xytext=centre - points[node],
                textcoords="offset points",
                fontsize=size,
                ha="center",
                va="center",
                path_effects=[withStroke(linewidth=2, foreground="w")],
            )
            break
