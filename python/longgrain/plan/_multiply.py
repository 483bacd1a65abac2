"""The algorithm and the replication of a sparse x dense product."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from numpy.typing import DTypeLike

from longgrain import _core
from longgrain.machine._convert import core_profile
from longgrain.machine._describe import host_on
from longgrain.machine._probe import probe
from longgrain.machine._reader import ProfileLike
from longgrain.plan._cluster import cluster, optional
from longgrain.spmm._model import Prediction, checked_workload

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class MultiplyChoice(Prediction):
    """One algorithm at one replication: a `longgrain.spmm.Prediction`, and what limits it.

    Attributes:
        communication_seconds: The part of `seconds` that the links take.
        bottleneck: "compute", "memory", "latency", or the name of a link.
        fits: Whether `memory` is within the plan's limit.
        products_per_dollar: None without a price.
    """

    communication_seconds: float
    bottleneck: str
    fits: bool
    products_per_dollar: float | None

    @property
    def name(self) -> str:
        """The algorithm and its replication in words, such as "cola, c = 4"."""
        return f"{self.algorithm}, c = {self.replication:,}"


@dataclass(frozen=True)
class MultiplyPlan:
    """Every way to form a product on a cluster, and the one that is recommended.

    Attributes:
        choices: Every algorithm at every replication, fastest first.
        recommended: The first that fits, if any does.
        settings: Its keyword arguments for `longgrain.spmm.multiply` or `Plan`.
        ranks: The cluster's.
        memory_limit: Bytes for each rank, if any limit is known.
        notes: What was assumed.
    """

    choices: tuple[MultiplyChoice, ...] = field(repr=False)
    recommended: MultiplyChoice | None
    settings: dict[str, Any]
    ranks: int
    memory_limit: float | None
    notes: tuple[str, ...]

    def best_of_each(self) -> list[MultiplyChoice]:
        """For each algorithm, its fastest that fits, or else the one that needs least memory."""
        best: dict[str, MultiplyChoice] = {}
        for one in sorted(self.choices, key=lambda one: 0 if one.fits else one.memory):
            best.setdefault(one.algorithm, one)
        return list(best.values())

    def plot(self) -> "Figure":
        """Draws each algorithm's time, and how it changes with the replication."""
        from longgrain.plan._charts import multiply_chart

        return multiply_chart(self)


def multiply(
    profile: ProfileLike | None = None,
    *,
    shape: tuple[int, int],
    nonzeros: int | None,
    columns: int,
    layout: str = "blocks",
    dtype: DTypeLike = "float64",
    products: int = 1,
    memory_limit: float | None = None,
    node_price: float | None = None,
) -> MultiplyPlan:
    """Predicts A @ B on all of a cluster's ranks, for every algorithm and replication.

    Args:
        profile: The cluster, or its path. By default LONGGRAIN_PROFILE. If it does not say how fast
            its ranks compute, this machine is measured, and stands for each node.
        shape: A's.
        nonzeros: A's, which are taken to lie at random. None means that it is dense.
        columns: B's.
        layout: Where B and C lie: "whole" on every rank, in "rows", or in a plan's "blocks".
        products: How many share the cost of placing A.
        memory_limit: Bytes for each rank. By default, what its part of A, B and C leaves free.
        node_price: For an hour.
    """
    found, notes = cluster(profile)
    workload = checked_workload(shape, nonzeros, columns, layout, dtype, products)
    if nonzeros is not None and nonzeros > (entries := workload[0][0] * workload[0][1]):
        raise ValueError(f"nonzeros is {nonzeros:,}, but A has only {entries:,} entries")
    limits = optional(memory_limit, "memory_limit"), optional(node_price, "node_price")
    if found.host.flop_rate is None and found.host.memory_bandwidth is None:
        here = host_on(found.network, probe())
        found = replace(found, host=replace(here, memory_bytes=found.host.memory_bytes))
        notes.append("each node is taken to compute as fast as this machine, as measured now")
    rows, best, limit = _core.plan_multiply(core_profile(found), *workload, *limits)
    choices = tuple(MultiplyChoice(*row) for row in rows)
    one = None if best is None else choices[best]
    return MultiplyPlan(
        choices,
        one,
        {} if one is None else {"algorithm": one.algorithm, "replication": one.replication},
        found.network.ranks,
        None if limit == float("inf") else limit,
        tuple(notes),
    )
