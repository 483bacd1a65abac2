"""All-reduce against gossip against the hub."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

from longgrain import _core
from longgrain._checks import at_least, whole
from longgrain.machine._checks import each
from longgrain.machine._convert import core_profile
from longgrain.machine._reader import ProfileLike
from longgrain.plan._cluster import cluster, optional

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class TrainingChoice:
    """One way to train, with its predicted step.

    Attributes:
        method: "all-reduce", "hub" or "gossip".
        topology: Gossip's.
        servers: The hub's dedicated ones.
        backups: The slowest workers, whose batches a step leaves out.
        step_seconds: The sum of the next three.
        compute_seconds: While a worker is busy.
        communication_seconds: What the compute does not hide.
        straggler_seconds: The wait for slow workers.
        bottleneck: "compute", "stragglers", "memory", "latency", or the name of a link.
        batches_per_second: Of all workers whose gradients count.
        batches_per_dollar: None without prices.
        spread: How far apart the workers' models stay. It is 0 if they are equal.
        hiding_bandwidth: The least that hides communication, if any does.
        seconds_by_bandwidth: A steady step, at each of the plan's `bandwidth_factors`.
        caveat: Why this is never recommended. Usually empty.
    """

    method: str
    topology: str | None
    servers: int
    backups: int
    step_seconds: float
    compute_seconds: float
    communication_seconds: float
    straggler_seconds: float
    bottleneck: str
    batches_per_second: float
    batches_per_dollar: float | None
    spread: float
    hiding_bandwidth: float | None
    seconds_by_bandwidth: tuple[float, ...] = field(repr=False)
    caveat: str

    @property
    def name(self) -> str:
        """The method and its settings in words, such as "hub, 9 servers"."""
        counts = (self.servers, "server"), (self.backups, "backup")
        details = (f"{count:,} {noun}{'s' * (count > 1)}" for count, noun in counts if count)
        return ", ".join(filter(None, (self.method, self.topology, *details)))


@dataclass(frozen=True)
class TrainingPlan:
    """Every way to train on a cluster, and the one that is recommended.

    Attributes:
        choices: The simplest first.
        recommended: The first that is nearly the best.
        recommended_exact: The same, of those that keep all workers' models equal.
        settings: Keyword arguments for what is recommended: Gossip, Hub or DDP.
        workers: The cluster's ranks.
        bandwidth: Of a node's interface, or on a single node of the links within it.
        hiding_servers: The fewest that hide the hub's communication, if any do.
        notes: What was assumed or left out.
        bandwidth_factors: The multiples of `bandwidth` at which each choice is predicted again.
    """

    bandwidth_factors: ClassVar[tuple[float, ...]] = _core.BANDWIDTH_FACTORS

    choices: tuple[TrainingChoice, ...] = field(repr=False)
    recommended: TrainingChoice
    recommended_exact: TrainingChoice
    settings: dict[str, Any]
    workers: int
    bandwidth: float
    hiding_servers: int | None
    notes: tuple[str, ...]

    def plot(self) -> "Figure":
        """Draws each choice's step, and how it changes with the bandwidth."""
        from longgrain.plan._charts import training_chart

        return training_chart(self)


def training(
    profile: ProfileLike | None = None,
    *,
    model_bytes: float,
    compute_seconds: float,
    update_seconds: float = 0.0,
    backward_share: float = 2 / 3,
    tensors: int = 100,
    delay: float = 0.0,
    delay_probability: float | None = None,
    compute_samples: Iterable[float] | None = None,
    bfloat16: bool = False,
    bucket_bytes: float = 25 * 2**20,
    replicate: bool = True,
    sum_only: bool = False,
    servers: int | None = None,
    backups: int | None = None,
    node_price: float | None = None,
    server_price: float | None = None,
    slack: float = 0.05,
) -> TrainingPlan:
    """Predicts a step of all-reduce, of the hub and of each gossip topology.

    Args:
        profile: The cluster, with a rank for each worker, or its path. By default
            LONGGRAIN_PROFILE.
        model_bytes: In float32, so four for each parameter.
        compute_seconds: One worker's forward and backward pass.
        update_seconds: Its optimizer's step.
        backward_share: Of the compute. All-reduce and the hub can overlap only this.
        tensors: How many gradients the backward pass gives, one by one.
        delay: The mean seconds of an exponential delay of each worker in each step.
        delay_probability: Makes the delay fixed, and this likely.
        compute_samples: Measured times to draw the compute from, in place of a delay.
        bfloat16: Every method sends half as many bytes.
        bucket_bytes: All-reduce's.
        replicate: The hub keeps each chunk's optimizer state on a second member.
        sum_only: The hub runs no optimizer, so the workers do.
        servers: The hub's dedicated ones. By default the best count is searched for.
        backups: Likewise, the slowest workers that a step leaves out.
        node_price: For an hour. With it, choices are judged by cost and not by speed.
        server_price: By default a node's.
        slack: The share of a step that is too small to matter.
    """
    found, notes = cluster(profile)
    samples = () if compute_samples is None else each(compute_samples, "compute_samples", at_least)
    delay = at_least(delay, "delay")
    if compute_samples is not None and (delay or not any(samples)):
        raise ValueError("compute_samples must hold a time above 0, and cannot go with a delay")
    if delay_probability is not None and not delay:
        raise ValueError("delay_probability needs a delay too")
    rows, best, exact, bandwidth, hiding_servers, more_notes = _core.plan_training(
        core_profile(found),
        model_bytes=at_least(model_bytes, "model_bytes"),
        compute_seconds=at_least(compute_seconds, "compute_seconds"),
        update_seconds=at_least(update_seconds, "update_seconds"),
        backward_share=at_least(backward_share, "backward_share"),
        tensors=whole(tensors, "tensors", 1, 100_000),
        delay=delay,
        delay_probability=optional(delay_probability, "delay_probability"),
        compute_samples=samples,
        bfloat16=bool(bfloat16),
        bucket_bytes=at_least(bucket_bytes, "bucket_bytes"),
        replicate=bool(replicate),
        sum_only=bool(sum_only),
        servers=None if servers is None else whole(servers, "servers"),
        backups=None if backups is None else whole(backups, "backups"),
        node_price=optional(node_price, "node_price"),
        server_price=optional(server_price, "server_price"),
        slack=at_least(slack, "slack"),
    )
    choices = tuple(TrainingChoice(*row) for row in rows)
    if found.host.memory_bandwidth is None and any(one.method == "hub" for one in choices):
        notes.append("the hub's passes through memory are taken to cost nothing")
    if bfloat16 and "all-reduce" in (choices[best].method, choices[exact].method):
        notes.append("DDP sends bfloat16 only with its bf16_compress_hook")
    return TrainingPlan(
        choices,
        choices[best],
        choices[exact],
        _settings(
            choices[best],
            bucket_bytes,
            bfloat16,
            replicate=bool(replicate),
            sum_only=bool(sum_only),
        ),
        found.network.ranks,
        bandwidth,
        hiding_servers,
        (*notes, *more_notes),
    )


def _settings(
    choice: TrainingChoice, bucket_bytes: float, bfloat16: bool, **of_hub: bool
) -> dict[str, Any]:
    if choice.method == "gossip":
        return {"topology": choice.topology} | ({"wire_dtype": "bfloat16"} if bfloat16 else {})
    if choice.method == "hub":
        settings = {"servers": choice.servers, "backup_workers": choice.backups, **of_hub}
        return settings | ({"wire": "bfloat16"} if bfloat16 else {})
    return {"bucket_cap_mb": float(bucket_bytes) / 2**20}
