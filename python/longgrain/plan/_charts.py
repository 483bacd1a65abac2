"""A plan's chart: each choice's time in its parts, beside what would change it."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

if TYPE_CHECKING:
    from longgrain.plan._multiply import MultiplyPlan
    from longgrain.plan._training import TrainingPlan

_COLOURS = {"compute": "#b8c0c8", "communication": "#d55e00", "stragglers": "#0072b2"}
_WIDEST = 6  # Times the shortest bar. A longer one is cut, so that the rest can be read.


def training_chart(plan: "TrainingPlan") -> Figure:
    figure, bars, lines = _two_panels(f"Predicted training step on {plan.workers:,} workers")
    choices = plan.choices
    parts = {
        "compute": [one.compute_seconds for one in choices],
        "communication": [one.communication_seconds for one in choices],
        "stragglers": [one.straggler_seconds for one in choices],
    }
    _stack(bars, [one.name for one in choices], parts, plan.recommended.name)
    gigabits = [8e-9 * plan.bandwidth * factor for factor in plan.bandwidth_factors]
    for one in choices:
        if one.backups == 0:
            style = "--" if one.method == "gossip" else "-"
            lines.plot(gigabits, 1e3 * np.array(one.seconds_by_bandwidth), style, label=one.name)
    lines.axvline(8e-9 * plan.bandwidth, color="grey", linewidth=0.8)
    _finish(lines, gigabits, "bandwidth, Gbit/s", "ms a step, without stragglers")
    return figure


def multiply_chart(plan: "MultiplyPlan") -> Figure:
    figure, bars, lines = _two_panels(f"Predicted product on {plan.ranks:,} ranks")
    best = plan.best_of_each()
    parts = {
        "compute": [one.seconds - one.communication_seconds for one in best],
        "communication": [one.communication_seconds for one in best],
    }
    names = [one.name if one.fits else f"{one.name} (too large)" for one in best]
    _stack(bars, names, parts, plan.recommended.name if plan.recommended else "")
    for name in (one.algorithm for one in best):
        own = [one for one in plan.choices if one.algorithm == name]
        copies, times = zip(
            *sorted((one.replication, 1e3 * one.seconds) for one in own), strict=True
        )
        lines.plot(copies, times, ".-", label=name)
    if large := [(one.replication, 1e3 * one.seconds) for one in plan.choices if not one.fits]:
        lines.plot(*zip(*large, strict=True), "kx", markersize=5, label="too large")
    counts = sorted({one.replication for one in plan.choices})
    _finish(lines, counts[:: -(-len(counts) // 7)], "replication, c", "ms a product")
    return figure


def _two_panels(title: str) -> tuple[Figure, Axes, Axes]:
    figure = Figure(figsize=(11, 4.5), dpi=110, layout="constrained")
    figure.suptitle(title)
    left, right = figure.subplots(1, 2)
    for axes in (left, right):
        axes.spines[["top", "right"]].set_visible(False)
    return figure, left, right


def _stack(
    axes: Axes, names: Sequence[str], parts: Mapping[str, Sequence[float]], chosen: str
) -> None:
    totals = np.zeros(len(names))
    for part, seconds in parts.items():
        if any(seconds):
            widths = 1e3 * np.array(seconds)
            axes.barh(range(len(names)), widths, left=totals, color=_COLOURS[part], label=part)
            totals += widths
    edge = min(totals.max(), _WIDEST * totals.min()) or 1
    for row, total in enumerate(totals):
        cut = total > edge
        axes.annotate(
            f" {float(f'{total:.3g}'):,g} ",
            (min(total, 1.15 * edge) if cut else total, row),
            ha="right" if cut else "left",
            va="center",
            color="white" if cut else "black",
        )
    axes.set_yticks(range(len(names)), names)
    for label in axes.get_yticklabels():
        label.set_fontweight("bold" if label.get_text() == chosen else "normal")
    axes.set(xlim=(0, 1.15 * edge), xlabel="ms; the recommended choice is bold")
    axes.invert_yaxis()
    if totals.any():
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)


def _finish(axes: Axes, ticks: Sequence[float], across: str, up: str) -> None:
    axes.set(xscale="log", xlabel=across, ylabel=up)
    axes.set_xticks(ticks, [f"{float(f'{tick:.5g}'):,g}" for tick in ticks])
    if axes.dataLim.y0 > 0:
        axes.set_yscale("log")
        few_decades = axes.dataLim.y1 < 1000 * axes.dataLim.y0
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if few_decades else (1,)))
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
        axes.yaxis.set_minor_formatter(NullFormatter())
    axes.tick_params(axis="x", which="minor", bottom=False, labelbottom=False)
    axes.legend(frameon=False, fontsize="small")
