"""`lg.plan` against the measurements in docs/performance.md, and against published step times.

`python benchmarks/plan_accuracy.py --write` puts the tables into docs/plan.md,
and a test holds that page to them. `--probe`, as root, measures the products' 16 hosts again.
"""

import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np

import gossip
import hub
import spmm_links
from harness import print_heading, print_row, timed
from longgrain import machine, plan
from testbed import GIGABIT

DOCS = Path(__file__).parents[1] / "docs"
PROBED = Path(__file__).with_name("sixteen_hosts.json")

# Wang et al.: the cluster, its nodes of four GPUs, its Gbit/s, and the ms of all-reduce and aer.
PUBLISHED = (
    ("16 A40, 25 Gbit/s", 4, 25, 195.5, 78.9),
    ("32 A40, 25 Gbit/s", 8, 25, 188.5, 67.9),
    ("32 A100, 100 Gbit/s", 8, 100, 51.5, 43.7),
)
PUBLISHED_BYTES = 4 * 65e6

Row = Sequence[str]


def recorded(*heading: str) -> Iterator[dict[str, str]]:
    """The rows of the tables in docs/performance.md whose headings begin so."""
    for table in re.findall(r"(?:^\|.*\n)+", (DOCS / "performance.md").read_text(), re.MULTILINE):
        names, _, *rows = (line.strip("| ").split(" | ") for line in table.splitlines())
        if tuple(names[: len(heading)]) == heading:
            yield from (dict(zip(names, row, strict=False)) for row in rows)


def shaped_cluster(racks: tuple[int, ...], rate: float) -> machine.Profile:
    link = machine.Link(latency=gossip.LATENCY, bandwidth=rate)
    network = machine.Network(
        between_nodes=link, uplink=link, node_of_rank=tuple(range(len(racks))), rack_of_node=racks
    )
    return machine.Profile(network=network)


def compared(seconds: float, milliseconds: str | float) -> tuple[str, str]:
    measured = float(str(milliseconds).replace(",", ""))
    return f"{1e3 * seconds:,.0f}", f"{round(100 * (1e3 * seconds / measured - 1)):+d}%"


def step_of(found: plan.TrainingPlan, topology: str | None) -> float:
    """That of all-reduce, if there is no topology."""
    return next(one.step_seconds for one in found.choices if one.topology == topology)


def gossip_rows() -> Iterator[Row]:
    yield "network", "side", "predicted ms", "error"
    scenarios = {scenario.name: scenario for scenario in gossip.SCENARIOS}
    for row in recorded("network", "side", "ms a step"):
        side, _, setting = row["side"].partition(", ")
        if side not in ("DDP", "Gossip"):
            continue
        scenario = scenarios[row["network"]]
        found = plan.training(
            shaped_cluster(scenario.racks, scenario.rate),
            model_bytes=gossip.MODEL_BYTES,
            compute_seconds=gossip.COMPUTE,
            tensors=gossip.LAYERS,
            delay=scenario.mean_delay,
            bucket_bytes=2**20 * (int(setting.split()[0]) if side == "DDP" else 1),
        )
        topology = None if side == "DDP" else setting.split()[-1].strip("()")
        yield row["network"], row["side"], *compared(step_of(found, topology), row["ms a step"])


def hub_rows() -> Iterator[Row]:
    yield "network", "exchange", "predicted ms", "error"
    scenarios = {scenario.name: scenario for scenario in hub.SCENARIOS}
    trials = {trial.label: trial for trial in hub.TRIALS.values()}
    for row in recorded("network", "Gbit/s", "side"):
        scenario, trial = scenarios[row["network"]], trials.get(row["side"], hub.Trial(hub.GLOO))
        found = plan.training(
            shaped_cluster(scenario.racks[: hub.WORKERS], float(row["Gbit/s"]) * GIGABIT),
            model_bytes=hub.MODEL_BYTES,
            compute_seconds=1e-9,  # Only the exchange is timed.
            tensors=1,
            bfloat16=trial.rounded,
            replicate=trial.replicate,
            sum_only=trial.sum_only,
            servers=scenario.servers,
        )
        wanted = ("all-reduce", 0) if row["side"] == hub.GLOO else ("hub", scenario.servers)
        choice = next(one for one in found.choices if (one.method, one.servers) == wanted)
        yield row["network"], row["side"], *compared(choice.step_seconds, row["ms"])


def product_seconds(slowdown: float) -> dict[tuple[str, str], float]:
    """On the probed hosts, with links so many times slower."""
    side, per_row, columns, layout = spmm_links.WIDE
    probed = machine.load(PROBED)
    link = probed.network.between_nodes
    if link is None or link.bandwidth is None:
        raise RuntimeError(f"{PROBED} has no bandwidth between nodes")
    found = plan.multiply(
        machine.describe(probed, between_nodes=replace(link, bandwidth=link.bandwidth / slowdown)),
        shape=(side, side),
        nonzeros=side * per_row,
        columns=columns,
        layout=layout,
        products=100,
    )
    return {(one.algorithm, str(one.replication)): one.seconds for one in found.choices}


def multiply_rows() -> Iterator[Row]:
    yield "algorithm", "copies", "predicted ms at 1 Gbit/s", "error", "at 0.25 Gbit/s", "error"
    fast, slow = product_seconds(1), product_seconds(4)
    for row in recorded("algorithm", "copies"):
        choice = row["algorithm"], row["copies"]
        yield (
            *choice,
            *compared(fast[choice], row["ms at 1 Gbit/s"]),
            *compared(slow[choice], row["ms at 0.25 Gbit/s"]),
        )


def published_steps(nodes: int, gigabits: float, compute: float) -> tuple[float, float]:
    """Of all-reduce and of aer."""
    cluster = machine.describe(
        nodes=nodes,
        ranks_per_node=4,
        between_nodes=machine.Link(latency=20e-6, bandwidth=gigabits * GIGABIT),
    )
    found = plan.training(cluster, model_bytes=PUBLISHED_BYTES, compute_seconds=compute, servers=0)
    return step_of(found, None), step_of(found, "aer")


def fitted_compute(nodes: int, gigabits: float, milliseconds: Sequence[float]) -> int:
    """The ms with the least squared relative error, against both sides or just the first."""

    def misfit(compute: int) -> float:
        steps = np.array(published_steps(nodes, gigabits, compute / 1e3))
        return fmean((1e3 * steps[: len(milliseconds)] / milliseconds - 1) ** 2)

    low, high = 1, int(max(milliseconds))
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if misfit(middle) <= misfit(middle + 1) else (middle + 1, high)
    return low


def published_rows() -> Iterator[Row]:
    yield "cluster", "published ms", "fitted to", "compute, ms", "all-reduce", "aer"
    for name, nodes, gigabits, *theirs in PUBLISHED:
        for fitted_to, figures in (("both", theirs), ("all-reduce", theirs[:1])):
            compute = fitted_compute(nodes, gigabits, figures)
            ours = published_steps(nodes, gigabits, compute / 1e3)
            errors = (compared(*pair)[1] for pair in zip(ours, theirs, strict=True))
            yield name, " and ".join(map(str, theirs)), fitted_to, str(compute), *errors


def tables() -> list[str]:
    """In Markdown. Each has a heading of its own."""
    texts = []
    for rows in (gossip_rows, hub_rows, multiply_rows, published_rows):
        heading, *body = rows()
        if not body:
            raise RuntimeError(f"docs/performance.md has no measurements for {rows.__name__}")
        lines = heading, ["---"] * len(heading), *body
        texts.append("".join(f"| {' | '.join(line)} |\n" for line in lines))
    return texts


def refreshed(page: str) -> str:
    for table in tables():
        old = re.search(re.escape(table.partition("\n")[0]) + r"\n(?:\|.*\n)*", page)
        if old is None:
            raise RuntimeError(f"docs/plan.md lacks this table:\n{table}")
        page = page.replace(old[0], table)
    return page


def show() -> None:
    print("\n".join(tables()))


def speed() -> None:
    link = machine.Link(latency=20e-6, bandwidth=100 * GIGABIT)
    host = machine.Host(flop_rate=50e9, memory_bandwidth=4e9)
    huge = machine.describe(nodes=8192, ranks_per_node=8, between_nodes=link, host=host)
    training = partial(plan.training, model_bytes=260e6, compute_seconds=0.06, delay=0.005)
    product = partial(plan.multiply, shape=(2**20, 2**20), nonzeros=41 * 2**20, columns=2**16)
    print_heading("a plan for 65,536 ranks", "seconds")
    print_row("training with stragglers", timed(lambda: training(huge))[0])
    print_row("a product", timed(lambda: product(huge))[0])


if __name__ == "__main__":
    if sys.argv[1:] == ["--write"]:
        (DOCS / "plan.md").write_text(refreshed((DOCS / "plan.md").read_text()))
    elif sys.argv[1:] == ["--probe"]:
        print(spmm_links.run_python(16, GIGABIT, "-m", "longgrain", "probe", "-o", str(PROBED)))
    else:
        show()
