"""Draws how DROT converges: slowly while it seeks the support, and then at a linear rate.

Every point is a solve of the same problem, stopped by `max_iter`. The gap is the proven one.
"""

import argparse
import warnings
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import longgrain as lg


def draw(gaps: Axes, supports: Axes, problem: Any, reg: Any, name: str, stops: int) -> None:
    def solve(max_iter: int | None) -> lg.ot.Result:
        return lg.ot.solve_points(*problem, reg=reg, method="drot", tol=1e-13, max_iter=max_iter)

    def support(result: lg.ot.Result) -> Any:
        return result.plan > 1e-9  # Making a plan feasible can leave specks of mass elsewhere.

    best = solve(None)
    iterations = np.unique(np.linspace(1, best.summary.iterations, stops, dtype=int))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", lg.ConvergenceWarning)
        results = [*map(solve, iterations[:-1]), best]
    wrong = np.array([(support(result) != support(best)).nnz for result in results])
    settled = iterations[max(np.flatnonzero(wrong), default=-1) + 1]
    print(f"{name}: the support settles by iteration {settled}, of {iterations[-1]}")

    gaps.semilogy(iterations, [result.gap / best.value for result in results], ".-")
    gaps.set(title=name, ylabel="relative gap")
    supports.plot(iterations, wrong, ".-", color="#d95f02")
    supports.set_yscale("symlog", linthresh=1)
    supports.set(xlabel="iterations", ylabel="pairs wrongly in or out", ylim=(-0.3, None))
    for axes in (gaps, supports):
        axes.axvspan(settled, iterations[-1], color="0.92", label="the support has settled")
    gaps.legend()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", help="the file to draw to")
    parser.add_argument("--points", type=int, default=200, help="points on each side")
    parser.add_argument("--stops", type=int, default=100, help="solves for each curve")
    arguments = parser.parse_args()

    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, arguments.points, 2))
    a, b = rng.dirichlet(np.full(arguments.points, 10), size=2)
    figure = Figure(figsize=(11, 6), dpi=120, layout="constrained")
    panels = figure.subplots(2, 2, sharex="col", height_ratios=(2, 1))
    regularisers = {"no regulariser": None, "Quadratic(1)": lg.ot.Quadratic(1)}
    for (gaps, supports), (name, reg) in zip(panels.T, regularisers.items(), strict=True):
        draw(gaps, supports, (x, y, a, b), reg, name, arguments.stops)
    figure.suptitle(f"DROT between two clouds of {arguments.points} points")
    figure.savefig(arguments.picture)


if __name__ == "__main__":
    main()
