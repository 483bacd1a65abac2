"""Solves that the ranks of an MPI job make together."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from longgrain import _core
from longgrain._arrays import is_sparse, is_sparse_tensor, real_array
from longgrain._checks import whole_or_none
from longgrain._comm import TIMEOUT, World, digest
from longgrain._controls import warn_if_cut_short
from longgrain.ot._inputs import cost_matrix, warm_start_arrays
from longgrain.ot._labels import listed
from longgrain.ot._point_costs import PointCosts
from longgrain.ot._regularisers import GroupLasso, Regulariser, _Sum, is_entropic, terms
from longgrain.ot._result import InfeasibleError, Result, in_format
from longgrain.ot._sparse_costs import sparse_costs, stays_sparse
from longgrain.ot._tensors import tensor_format

Solve = Callable[..., Result]

# These may differ between ranks.
_OWN_OPTIONS = ("threads", "progress")


@dataclass(frozen=True, eq=False)
class OwnRows:
    """Takes the place of the cost matrix in `solve`, whose other arguments are then whole."""

    world: World
    rows: NDArray[np.floating[Any]]

    def solve(self, *arguments: Any) -> "_core._Solved":
        return _core.ot_solve_sharded(self.world.core, self.rows, *arguments)


def solve_over_ranks(
    solve: Solve, comm: Any, sharded: object, cost: Any, a: Any, b: Any, options: dict[str, Any]
) -> Result:
    """`solve` is the public function, which this calls with no `comm`."""
    is_points = isinstance(cost, PointCosts)
    if not sharded and (is_points or stays_sparse(cost, options["reg"], options["method"])):
        form = "points" if is_points else "sparse"
        return solve_on_first_rank(solve, comm, form, {"cost": cost, "a": a, "b": b}, options)
    with _world(comm, "dense", sharded, options) as world:
        output = tensor_format(cost, a, b)
        rows = world.together(lambda: cost_matrix(cost))
        if sharded:
            counts = world.all_gather(len(rows))
            a, options = _joined(world, len(rows), a, options)
        else:
            cuts = [len(rows) * rank // world.size for rank in range(world.size + 1)]
            world.require_same(cost=rows)
            rows = rows[cuts[world.rank] : cuts[world.rank + 1]]
        _require_same(world, {"a": a, "b": b}, options)
        result = in_format(solve_own_rows(solve, world, rows, a, b, options), None)
    if sharded:
        result = _rows_of(result, sum(counts[: world.rank]), len(rows))
    return in_format(result, output)


def solve_own_rows(
    solve: Solve, world: World, rows: Any, a: Any, b: Any, options: dict[str, Any]
) -> Result:
    own = OwnRows(world, world.together(lambda: cost_matrix(rows)))
    progress = options.get("progress", False) if world.rank == 0 else False
    return solve(own, a, b, **options | {"device": None, "progress": progress})


def solve_on_first_rank(
    solve: Solve, comm: Any, form: str, arrays: dict[str, Any], options: dict[str, Any]
) -> Result:
    """For costs whose `form` has no matrix to share out. The others wait as long as it takes."""

    def outcome() -> Result | InfeasibleError:
        try:
            return in_format(solve(*arrays.values(), **options), None)
        except InfeasibleError as error:  # `on_root` would give the others a plain ValueError.
            return error

    sharded = options.pop("sharded", False)
    with _world(comm, form, sharded, options, float("inf")) as world:
        refuse_shards(sharded, "a dense cost matrix")
        _require_same(world, arrays, options)
        result = world.broadcast(world.on_root(outcome))
    if isinstance(result, InfeasibleError):
        raise result
    assert result is not None
    if world.rank > 0:
        warn_if_cut_short(result.summary, result.gap)
    return in_format(result, tensor_format(*arrays.values()))


def refuse_shards(sharded: object, needs: str) -> None:
    if sharded is not False:
        raise ValueError(f"sharded is {sharded!r}, but that needs {needs}")


@contextmanager
def _world(
    comm: Any, form: str, sharded: object, options: dict[str, Any], timeout: float = TIMEOUT
) -> Iterator[World]:
    """Every route begins with these same messages, so ranks that took different ones can tell."""

    def check() -> None:
        whole_or_none(options.get("threads"), "threads", 1)
        if is_entropic(options.get("reg")):
            raise ValueError("reg is Entropic, but that cannot be solved with comm")
        if (device := options.get("device")) is not None and str(device) != "cpu":
            raise ValueError(f"device is {device!r}, but a solve with comm runs on the CPU")

    with World(comm, timeout) as world:
        world.together(check)
        world.require_same(sharded=sharded, cost=form)
        yield world


def _require_same(world: World, arrays: dict[str, Any], options: dict[str, Any]) -> None:
    def describe() -> dict[str, Any]:
        shared = {name: value for name, value in options.items() if name not in _OWN_OPTIONS}
        shared["reg"] = _digests(terms(options.get("reg")))
        shared["warm_start"] = _digests(warm_start_arrays(options.get("warm_start")))
        return shared | {name: _comparable(value, name) for name, value in arrays.items()}

    world.require_same(**world.together(describe))


def _comparable(value: Any, name: str) -> Any:
    if value is None or is_sparse(value):
        return value
    if isinstance(value, PointCosts):
        return _digests((value.x, value.y, value.metric))
    if name == "cost" and is_sparse_tensor(value):
        return _digests(sparse_costs(value).entries)
    return real_array(value, name)


def _digests(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_digests(part) for part in value]
    return digest(value) if isinstance(value, np.ndarray) else value


def _joined(world: World, rows: int, a: Any, options: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """`a` and the options for all rows, from those of each rank for its own."""

    def join(name: str, read: Callable[[], Any]) -> Any:
        def checked() -> Any:
            if (own := read()) is not None and len(own) != rows:
                raise ValueError(f"{name} has {len(own)} entries, but cost has {rows} rows")
            return own

        return world.join_rows(rows, world.together(checked), name)

    def whole(part: Regulariser) -> Regulariser:
        if not isinstance(part, GroupLasso):
            return part
        name = "GroupLasso's labels"
        return replace(part, labels=join(name, lambda: np.array(listed(part.labels, name), object)))

    reg, start = options["reg"], world.together(lambda: warm_start_arrays(options["warm_start"]))
    world.require_same(reg=world.together(lambda: _kinds(reg)))
    u = join("warm_start's u", lambda: start and start[0])
    return join("a", lambda: None if a is None else real_array(a, "a").reshape(-1)), options | {
        "reg": reg and _Sum(tuple(map(whole, reg._parts()))),
        "warm_start": None if u is None or start is None else (u, start[1]),
    }


def _kinds(reg: object) -> list[str]:
    for kind, _, _, matrix in (found := terms(reg)):
        if matrix is not None and len(matrix) != 1:
            name = "Capacity's U" if kind == "capacity" else "WeightedL1's W"
            raise ValueError(
                f"{name} has shape {matrix.shape}, but with sharded=True it must be a number or "
                "one row"
            )
    return [term[0] for term in found]


def _rows_of(result: Result, first: int, count: int) -> Result:
    row_start, column, mass = result._compressed
    own = row_start[first : first + count + 1]
    u = result.u[first : first + count]
    plan = own - own[0], column[own[0] : own[-1]], mass[own[0] : own[-1]]
    return replace(result, u=u, _potentials=(u, result.v), _compressed=plan)
