"""Reading a plan a few rows at a time, since a dense one between points may not fit in memory."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from longgrain import _core
from longgrain._arrays import Floats
from longgrain.ot import Result
from longgrain.ot._distances import blocks

_BLOCK_ENTRIES = 2**22


def dense_entries(result: Result) -> int:
    """How many entries the plan has if it is dense, and 0 if it is sparse."""
    return 0 if result._entropic is None else len(result.u) * len(result.v)


def dense_rows(result: Result) -> Iterator[Floats]:
    m, n, entropic = len(result.u), len(result.v), result._entropic
    for rows in blocks(m, _BLOCK_ENTRIES // n):
        if entropic is None:
            yield result.plan[rows].toarray()
        elif entropic.is_between_points:
            yield entropic.rows(*rows.indices(m)[:2])
        else:
            yield result.plan[rows]


def entry_runs(result: Result) -> Iterator[tuple[Any, Any, Floats]]:
    """The rows, columns and masses of the entries that are not zero, in order."""
    if not dense_entries(result):
        plan = result.plan.tocoo()
        yield plan.row, plan.col, plan.data
        return
    first = 0
    for block in dense_rows(result):
        rows, columns = np.nonzero(block)
        yield rows + first, columns, block[rows, columns]
        first += len(block)


def plan_entries(result: Result, bytes_each: int, way_out: str) -> Any:
    """The plan as a COO array, for as long as there is room for each entry that it adds."""
    from scipy.sparse import coo_array

    runs, count = [], 0
    for run in entry_runs(result):
        runs.append(run)
        count += len(run[0])
        _core.require_memory(float(bytes_each) * count, "listing the plan", way_out)
    rows, columns, masses = map(np.concatenate, zip(*runs, strict=True))
    return coo_array((masses, (rows, columns)), shape=(len(result.u), len(result.v)))
