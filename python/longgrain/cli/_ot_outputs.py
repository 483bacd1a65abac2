"""A transport plan as a file or a picture."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from longgrain._arrays import Floats, is_sparse
from longgrain.cli._ot_inputs import Side
from longgrain.cli._ot_plan_rows import dense_entries, dense_rows, entry_runs, plan_entries
from longgrain.cli._output import as_text, atomic_file, plain_label, save_figure, table_writer
from longgrain.ot import Result
from longgrain.ot._distances import blocks

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_SOURCE_COLOUR, _TARGET_COLOUR = "#1f77b4", "#d95f02"
_MOST_LINES = 5000
_MOST_NAMES = 40
_MOST_DOTS = 20_000  # More are drawn as pixels, even in a vector format.
_MOST_LISTED = 2**24  # A larger dense plan is drawn by the mean move of each source.
_ENTRY_BYTES = 48  # An entry's row, column and mass, and a working copy of them.


def write_plan(path: Path, result: Result, sources: Side, targets: Side) -> int:
    """Returns how many entries of the plan are not zero."""
    from scipy.io import mmwrite
    from scipy.sparse import save_npz

    kind = path.suffix.lower()
    with atomic_file(path) as file:
        if kind == ".npy":
            return _write_array(file, path, result)
        if kind not in (".npz", ".mtx"):
            return _write_table(file, "\t" if kind == ".tsv" else ",", result, sources, targets)
        plan = plan_entries(result, _ENTRY_BYTES, "an .npy or .csv file is written row by row")
        if kind == ".npz":
            save_npz(file, plan.tocsr())
        else:
            mmwrite(file, plan, symmetry="general", precision=17)
        return int(plan.nnz)


def _write_array(file: BinaryIO, path: Path, result: Result) -> int:
    shape = len(result.u), len(result.v)
    size, free = 8 * shape[0] * shape[1], shutil.disk_usage(path.resolve().parent).free
    if 0 < free < size:  # Some file systems report no size.
        raise OSError(
            f"a dense plan needs {size / 2**30:.3g} GiB, but {free / 2**30:.3g} GiB of disk is "
            "free; an .npz file leaves out the zeros"
        )
    header = {"descr": np.dtype(float).str, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file, header)
    count = 0
    for block in dense_rows(result):
        file.write(block.tobytes())
        count += int(np.count_nonzero(block))
    return count


def _write_table(file: BinaryIO, mark: str, result: Result, sources: Side, targets: Side) -> int:
    of_rows, of_columns, count = _labels(sources), _labels(targets), 0
    with table_writer(file, mark) as writer:
        writer.writerow(("source", "target", "mass"))
        for rows, columns, masses in entry_runs(result):
            for run in blocks(len(masses), 2**16):
                ends = of_rows[rows[run]], of_columns[columns[run]]
                writer.writerows(zip(*ends, masses[run].tolist(), strict=True))
            count += len(masses)
    return count


def _labels(side: Side) -> NDArray[Any]:
    """Names where they tell the rows apart, and else positions from 0."""
    if side.names is None or len(set(side.names)) < len(side.names):
        return np.arange(side.count).astype(object)
    return np.array([*map(as_text, side.names)], object)


def draw_plan(path: Path, result: Result, sources: Side, targets: Side) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 6), dpi=150, layout="constrained")
    if sources.grid is not None and targets.grid is not None:
        _draw_grids(figure, result, sources.grid, targets.grid)
    elif sources.points is not None and targets.points is not None:
        _draw_points(figure.subplots(), result, sources.points, targets.points, sources.axes)
    else:
        _draw_matrix(figure.subplots(), result, sources, targets)
    figure.suptitle(f"value {result.value:.6g} ({result.summary.status})")
    save_figure(figure, path)


def _draw_points(
    axes: "Axes", result: Result, x: Floats, y: Floats, headings: list[str] | None
) -> None:
    from matplotlib.collections import LineCollection

    if x.shape[1] == 1:
        x, y = np.c_[x, np.ones(len(x))], np.c_[y, np.zeros(len(y))]
        axes.set_yticks([])
    else:
        across, up = map(plain_label, (headings or ["coordinate 1", "coordinate 2"])[:2])
        axes.set(xlabel=across, ylabel=up)
    lines, weight = _moves(result, x[:, :2], y[:, :2])
    width = min(2.0, 12 / np.sqrt(1 + (weight**2).sum()))
    alpha = 0.4 if dense_entries(result) else 1
    axes.add_collection(
        LineCollection(list(lines), linewidths=width * weight, colors="0.55", alpha=alpha)
    )
    for points, colour, label in ((x, _SOURCE_COLOUR, "source"), (y, _TARGET_COLOUR, "target")):
        size = min(30, max(1, 4000 / len(points)))
        dots = axes.scatter(points[:, 0], points[:, 1], s=size, color=colour, label=label, zorder=2)
        dots.set_rasterized(len(points) > _MOST_DOTS)
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)


def _moves(result: Result, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Some lines from sources to targets, and a weight of at most 1 for each."""
    generator = np.random.default_rng(0)
    if dense_entries(result) > _MOST_LISTED:
        arrival = result.apply(y)
        shown = generator.permutation(np.flatnonzero(~np.isnan(arrival[:, 0])))[:_MOST_LINES]
        return np.stack([x[shown], arrival[shown]], axis=1), np.ones(len(shown))
    plan = plan_entries(result, _ENTRY_BYTES, "leave out --plot")
    # A sample in proportion to mass, since most entries of a dense plan carry next to none.
    shown = np.argsort(np.log(plan.data) + generator.gumbel(size=plan.nnz))[-_MOST_LINES:]
    lines = np.stack([x[plan.row[shown]], y[plan.col[shown]]], axis=1)
    return lines, np.sqrt(plan.data[shown] / plan.data.max(initial=0))


def _draw_grids(figure: "Figure", result: Result, a: Floats, b: Floats) -> None:
    figure.set_size_inches(12, 4.4)
    left, middle, right = figure.subplots(1, 3)
    for axes, masses, title in (
        (left, a, "source"),
        (middle, a, "mean move"),
        (right, b, "target"),
    ):
        axes.imshow(masses, cmap="gray", alpha=0.35 if axes is middle else 1)
        axes.set_title(title)
    arrival = result.apply(np.indices(b.shape).reshape(2, -1).T).reshape(*a.shape, 2)
    # A few arrows, from pixels drawn in proportion to their mass.
    cumulative = np.cumsum(a) / a.sum()
    drawn = np.unique(
        np.searchsorted(cumulative, np.random.default_rng(0).random(60) * cumulative[-1])
    )
    rows, columns = np.unravel_index(drawn, a.shape)
    down, across = arrival[rows, columns, 0] - rows, arrival[rows, columns, 1] - columns
    middle.quiver(
        columns,
        rows,
        across,
        down,
        angles="xy",
        scale_units="xy",
        scale=1,
        width=0.004,
        color=_TARGET_COLOUR,
    )


def _draw_matrix(axes: "Axes", result: Result, sources: Side, targets: Side) -> None:
    rows, columns = result.plan.shape
    if is_sparse(result.plan):
        plan = result.plan.tocoo()
        largest = max(2.0, (300 / max(rows, columns, 8)) ** 2)
        dots = axes.scatter(plan.col, plan.row, s=largest * plan.data / plan.data.max(), marker="s")
        dots.set_rasterized(plan.nnz > _MOST_DOTS)
    else:
        axes.imshow(result.plan, cmap="Blues", vmin=0, aspect="auto")
    axes.set(xlim=(-0.5, columns - 0.5), ylim=(rows - 0.5, -0.5), xlabel="target", ylabel="source")
    axes.locator_params(integer=True)
    for axis, side, angle in ((axes.xaxis, targets, 90), (axes.yaxis, sources, 0)):
        if side.names is not None and side.count <= _MOST_NAMES:
            axis.set_ticks(range(side.count), [*map(plain_label, side.names)], rotation=angle)
