"""Steps of Gossip beside DDP and decent-dp, on four hosts of the cluster test bed.

`python benchmarks/gossip.py --network stragglers --trials DDP:1 Gossip:auto` runs a part of it.
"""

import argparse
import json
import random
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from harness import print_heading, print_row
from longgrain import _core

sys.path.append(str(Path(__file__).parents[1] / "tests" / "cluster"))
from testbed import GIGABIT, Cluster, why_no_cluster

HOSTS = 4
LAYERS, WIDTH = 24, 512
MODEL_BYTES = 4 * LAYERS * WIDTH**2
COMPUTE = 0.24  # Seconds of forward and backward.
MARK = "report: "

LATENCY = 50e-6  # What the model is told. The test bed adds none to the kernel's.
GOSSIP_BUCKETS = 16  # What lg.train.Gossip aims at.
WARM_UP = 3
AUTO_WARM_UP = 24 + WARM_UP  # The choice that "auto" makes from timed steps starts at step 24.
TRAINED = 0.5  # Alone, a rank's loss on the others' data would stay near 1.

# A peer's setting is its bucket size in MiB, and only its best is shown.
Trial = tuple[str, int | str]
TRIALS: tuple[Trial, ...] = (
    ("DDP", 1),
    ("decent-dp", 1),
    ("Gossip", "exponential"),
    ("DDP", 4),
    ("decent-dp", 4),
    ("Gossip", "auto"),
    ("DDP", 25),
    ("decent-dp", 25),
)


@dataclass(frozen=True)
class Scenario:
    name: str
    rate: float = GIGABIT  # Of each host's link, and of the uplinks.
    racks: tuple[int, ...] = (0,) * HOSTS
    mean_delay: float = 0
    steps: int = 16

    def computes(self, warm_up: int) -> list[list[float]]:
        """Each rank's compute times. Every side is timed on the same ones."""

        def draw(rank: int, step: int) -> float:
            return COMPUTE + self.mean_delay * random.Random(f"{rank} {step}").expovariate(1)

        return [[draw(rank, step) for step in range(-warm_up, self.steps)] for rank in range(HOSTS)]

    def network(self) -> _core.Network:
        link = _core.Link(LATENCY, self.rate)
        places = [_core.Place(host, rack) for host, rack in enumerate(self.racks)]
        return _core.Network(places, between_nodes=link, uplink=link)


SCENARIOS = (
    Scenario("1 Gbit/s"),
    Scenario("stragglers", mean_delay=COMPUTE / 4, steps=24),
    Scenario("two racks", racks=(0, 0, 1, 1)),
    Scenario("10 Gbit/s", rate=10 * GIGABIT),
)


@dataclass(frozen=True)
class Outcome:
    side: str
    setting: int | str
    topology: str
    seconds: float  # Of a step.
    update_seconds: float
    loss: float


def measure(scenario: Scenario, chosen: Sequence[Trial]) -> list[Outcome]:
    trials = []
    for side, setting in chosen:
        warm_up = AUTO_WARM_UP if setting == "auto" else WARM_UP
        computes = scenario.computes(warm_up)
        trials.append({"side": side, "setting": setting, "warm_up": warm_up, "computes": computes})
    worker = [sys.executable, str(Path(__file__).with_name("gossip_worker.py")), json.dumps(trials)]
    rate = scenario.rate
    with Cluster(HOSTS, rate=rate, racks=scenario.racks, uplink_rate=rate) as cluster:
        outputs = cluster.launch(worker).outputs(timeout=600)
    by_rank = [
        [json.loads(line[len(MARK) :]) for line in output.splitlines() if line.startswith(MARK)]
        for output in outputs
    ]
    by_trial = zip(chosen, zip(*by_rank, strict=True), strict=True)
    return [summarise(*trial, reports, scenario.steps) for trial, reports in by_trial]


def summarise(side: str, setting: int | str, reports: tuple[Any, ...], steps: int) -> Outcome:
    if not all(report["loss"] < TRAINED for report in reports):
        raise RuntimeError(f"{side} at {setting} did not learn from its peers: {reports}")
    return Outcome(
        side,
        setting,
        topology=reports[0].get("topology", "exponential"),
        seconds=fmean(report["end"] - report["start"] for report in reports) / steps,
        update_seconds=fmean(report["update"] for report in reports),
        loss=max(report["loss"] for report in reports),
    )


def floor_and_prediction(scenario: Scenario, outcome: Outcome) -> tuple[float, float]:
    computes, network = scenario.computes(0), scenario.network()
    compute = fmean(map(fmean, computes))
    peer_buckets = -(-LAYERS // outcome.setting) if isinstance(outcome.setting, int) else None
    model = _core.StepModel(
        network,
        model_bytes=MODEL_BYTES,
        compute_seconds=compute,
        update_seconds=outcome.update_seconds,
        buckets=peer_buckets or GOSSIP_BUCKETS,
        all_reduce_buckets=peer_buckets,
        compute_samples=computes,
    )
    if outcome.side == "DDP":
        seconds, _, bytes_sent = model.all_reduce()
    else:
        seconds, _, bytes_sent = model.gossip(_core.topology_on(outcome.topology, network))
    return max(compute, bytes_sent / scenario.rate), seconds


def best_by_label(outcomes: list[Outcome]) -> dict[str, Outcome]:
    rows = {}
    for peer in ("DDP", "decent-dp"):
        if theirs := [outcome for outcome in outcomes if outcome.side == peer]:
            best = min(theirs, key=lambda outcome: outcome.seconds)
            rows[f"{peer}, {best.setting} MiB buckets"] = best
    for ours in (outcome for outcome in outcomes if outcome.side == "Gossip"):
        chosen = f" ({ours.topology})" if ours.setting == "auto" else ""
        rows[f"Gossip, {ours.setting}{chosen}"] = ours
    return rows


def speed(scenarios: Sequence[Scenario] = SCENARIOS, trials: Sequence[Trial] = TRIALS) -> None:
    if reason := why_no_cluster():
        print(f"skipped: {reason}")
        return
    print_heading("network", "side", "ms a step", "times DDP", "floor", "predicted", "loss")
    for scenario in scenarios:
        rows = best_by_label(measure(scenario, trials))
        ddp = next((outcome for outcome in rows.values() if outcome.side == "DDP"), None)
        for label, outcome in rows.items():
            floor, predicted = floor_and_prediction(scenario, outcome)
            gain = ddp.seconds / outcome.seconds if ddp else ""
            figures = 1e3 * outcome.seconds, gain, 1e3 * floor, 1e3 * predicted, outcome.loss
            print_row(scenario.name, label, *figures)


def read_trial(text: str) -> Trial:
    side, _, setting = text.partition(":")
    if side not in ("DDP", "decent-dp", "Gossip"):
        raise argparse.ArgumentTypeError(f"{side!r} is not DDP, decent-dp or Gossip")
    return side, setting if side == "Gossip" else int(setting)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--network", choices=[scenario.name for scenario in SCENARIOS])
    parser.add_argument(
        "--trials", nargs="+", type=read_trial, default=TRIALS, metavar="SIDE:SETTING"
    )
    options = parser.parse_args()
    speed([each for each in SCENARIOS if options.network in (None, each.name)], options.trials)


if __name__ == "__main__":
    main()
