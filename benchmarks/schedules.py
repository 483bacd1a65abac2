"""What more threads gain, under each schedule of the SGD engine. It also draws a chart."""

import statistics
import warnings
from pathlib import Path
from typing import Any

import longgrain as lg
from harness import print_heading, print_row, settle, timed
from longgrain import _core
from sparse_problems import Problem, rare_conflicts, text_like, with_common_feature

CHART = Path(__file__).parents[1] / "build" / "schedules.png"
SCHEDULES = "lock_free", "repeatable", "synchronous", "round_robin", "locked"
EPOCHS = 3
REPEATS = 15
SERIAL = "one thread"

Run = tuple[float, Any]  # The seconds of a whole fit, and its model.


def speed(rows: int = 400_000) -> None:
    rare, text = rare_conflicts(rows, 10 * rows), text_like(rows)
    problems = {
        "rare conflicts": rare,
        "rare, and one feature in every row": with_common_feature(rare),
        "text, and one feature in every row": with_common_feature(text),
    }
    threads = _core.available_cores()
    warnings.simplefilter("ignore", lg.ConvergenceWarning)

    print(f"Whole fits, to the default tolerance or for {EPOCHS} epochs of plain SGD\n")
    print_heading("problem", "solver", f"{SERIAL}, s", f"{threads} threads, s", "times faster")
    plain = {"solver": "hogwild", "max_iter": EPOCHS}
    curves: dict[str, dict[str, Run]] = {}
    for title, problem in problems.items():
        for solver, options in ("auto", {}), ("hogwild", plain):
            serial, parallel = _alternate(problem, options, (1, threads))
            print_row(title, solver, serial[0], parallel[0], serial[0] / parallel[0])
        curves[title] = {SERIAL: serial, "lock_free": parallel}

    print(f"\nPlain SGD on {threads} threads\n")
    print_heading("problem", "schedule", "times faster than one thread", "staleness", "objective")
    for title, runs in curves.items():
        for schedule in SCHEDULES[1:]:
            runs[schedule] = _fit(problems[title], threads=threads, schedule=schedule, **plain)
        for schedule, (seconds, model) in runs.items():
            gain = runs[SERIAL][0] / seconds
            print_row(title, schedule, gain, model.staleness_.mean, model.objective_)
    _draw(curves)
    print(f"\nThe chart is {CHART}")


def _fit(problem: Problem, **options: Any) -> Run:
    settle()
    return timed(lambda: lg.sgd.LogisticRegression(fit_intercept=False, **options).fit(*problem))


def _alternate(problem: Problem, options: dict[str, Any], threads: tuple[int, ...]) -> list[Run]:
    rounds = [[_fit(problem, threads=n, **options) for n in threads] for _ in range(REPEATS)]
    return [
        (statistics.median(seconds for seconds, _ in runs), runs[0][1])
        for runs in zip(*rounds, strict=True)
    ]


def _draw(curves: dict[str, dict[str, Run]]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(4 * len(curves), 3.4), layout="constrained")
    for axes, (title, runs) in zip(figure.subplots(1, len(curves)), curves.items(), strict=True):
        for schedule, (_, model) in runs.items():
            _, seconds, objectives = zip(*model.history_, strict=True)
            style = "k--" if schedule == SERIAL else ".-"
            axes.plot(seconds, [value / 1000 for value in objectives], style, label=schedule)
        axes.set(title=title, xlabel="seconds", ylabel="objective, thousands", xlim=(0, None))
    axes.legend()
    CHART.parent.mkdir(exist_ok=True)
    figure.savefig(CHART, dpi=90)
