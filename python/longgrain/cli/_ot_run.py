"""The solve of `longgrain ot`, alone or under `mpirun`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from longgrain._comm import World
from longgrain.cli._ot_inputs import Side
from longgrain.cli._ranks import once
from longgrain.ot import Result, WeightedL1, solve, solve_grid, solve_points
from longgrain.ot._ranks import solve_own_rows
from longgrain.ot._regularisers import is_entropic, parts_of


@dataclass(frozen=True)
class Problem:
    matrix: Any  # None for points or pictures.
    sources: Side
    targets: Side
    weights: tuple[Any, Any]
    metric: str
    options: dict[str, Any]

    @property
    def can_be_shared(self) -> bool:
        reg, mass, method = (self.options[name] for name in ("reg", "mass", "method"))
        if not isinstance(self.matrix, np.ndarray) or self.options["device"] != "cpu":
            return False
        is_linear = mass is None and all(isinstance(part, WeightedL1) for part in parts_of(reg))
        return is_linear if method == "drot-dense" else not is_entropic(reg)

    def solve_alone(self) -> Result:
        sources, targets, options = self.sources, self.targets, self.options
        if self.matrix is not None:
            return solve(self.matrix, *self.weights, **options)
        if sources.grid is not None:
            return solve_grid(sources.grid, targets.grid, metric=self.metric, **options)
        points = sources.points, targets.points
        return solve_points(*points, *self.weights, metric=self.metric, **options)


def run(world: World | None, problem: Any, notes: list[str]) -> Any:
    """The first rank has the `Problem`, and gets the `Result`."""
    if world is None:
        return problem.solve_alone()
    if not world.broadcast(problem and problem.can_be_shared):
        notes.append(f"one of the {world.size} ranks solved this, as it cannot be shared out")
        return once(world, lambda: problem.solve_alone())
    from longgrain.cli._shards import Shards

    (a, b), options = world.broadcast(problem and (problem.weights, problem.options))
    rows = Shards(world).deal(problem and problem.matrix)
    notes.append(f"the rows were shared among {world.size} ranks")
    return solve_own_rows(solve, world, rows, a, b, options)
