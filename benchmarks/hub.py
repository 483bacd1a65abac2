"""Steps of the parameter hub beside Gloo's all-reduce, on shaped links of the cluster test bed.

`python benchmarks/hub.py --network "two racks" --trials sum` runs a part of it.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median
from typing import Any

from harness import print_heading, print_row
from longgrain import _core

sys.path.append(str(Path(__file__).parents[1] / "tests" / "cluster"))
from testbed import GIGABIT, Cluster, why_no_cluster

WORKERS = 4
MODEL_BYTES = 25_000_000
WARM_UP, ROUNDS = 2, 7
MARK = "report: "
GLOO = "Gloo"
LATENCY = 50e-6  # What the model is told. The test bed adds none to the kernel's.


@dataclass(frozen=True)
class Trial:
    label: str
    sum_only: bool = False
    replicate: bool = False
    rounded: bool = False


TRIALS = {
    "sum": Trial("hub, sum only", sum_only=True),
    "step": Trial("hub, AdamW"),
    "replicated": Trial("hub, AdamW, replicated", replicate=True),
    "bfloat16": Trial("hub, AdamW, bfloat16", rounded=True),
}


@dataclass(frozen=True)
class Scenario:
    name: str
    racks: tuple[int, ...]  # Of each worker's host, and then of each server's.
    rate: float = GIGABIT  # Of each host's link, and of the uplinks.

    @property
    def servers(self) -> int:
        return len(self.racks) - WORKERS

    def predict(self, trial: Trial) -> tuple[float, float]:
        """The seconds of the hub's step, and of a ring's."""
        link = _core.Link(LATENCY, self.rate)
        places = [_core.Place(host, rack) for host, rack in enumerate(self.racks)]
        return _core.predict_hub(
            _core.Network(places, between_nodes=link, uplink=link),
            workers=WORKERS,
            model_bytes=MODEL_BYTES,
            sum_only=trial.sum_only,
            replicate=trial.replicate,
            rounded=trial.rounded,
        )


SCENARIOS = (
    Scenario("servers apart", (0,) * (2 * WORKERS), GIGABIT / 2),  # Two cores barely fill 1 Gbit/s.
    Scenario("two racks", (0, 1, 0, 1)),
    Scenario("flat", (0,) * WORKERS),
)


def measure(scenario: Scenario, trials: Sequence[str]) -> dict[str, list[float]]:
    """For each side and round, the time from the first worker's start to the last one's end."""
    hosts, rate = len(scenario.racks), scenario.rate
    member = Path(__file__).with_name("hub_member.py")
    with (
        tempfile.TemporaryDirectory() as folder,
        Cluster(hosts, rate=rate, racks=scenario.racks, uplink_rate=rate) as cluster,
    ):
        command = [sys.executable, str(member), folder, str(scenario.servers), *trials]
        job = cluster.launch(command, hosts=range(WORKERS))
        job += [cluster.start(host, command, {"RANK": ""}) for host in range(WORKERS, hosts)]
        outputs = job.outputs(timeout=300)[:WORKERS]
    reports: list[Any] = [json.loads(out.partition(MARK)[2].splitlines()[0]) for out in outputs]
    return {
        side: [
            max(end for _, end in spans) - min(start for start, _ in spans)
            for spans in zip(*(report[side] for report in reports), strict=True)
        ][WARM_UP:]
        for side in (GLOO, *trials)
    }


def speed(scenarios: Sequence[Scenario] = SCENARIOS, trials: Sequence[str] = tuple(TRIALS)) -> None:
    if reason := why_no_cluster():
        print(f"skipped: {reason}")
        return
    print_heading(
        "network", "Gbit/s", "side", "ms", "slowest", "times Gloo", "predicted", "over it"
    )
    for scenario in scenarios:
        times = measure(scenario, trials)
        sides = {GLOO: (GLOO, scenario.predict(TRIALS["sum"])[1])}
        for name in trials:
            sides[name] = TRIALS[name].label, scenario.predict(TRIALS[name])[0]
        for side, (label, predicted) in sides.items():
            gain = median(
                theirs / own for theirs, own in zip(times[GLOO], times[side], strict=True)
            )
            usual, slowest = median(times[side]), max(times[side])
            figures = 1e3 * usual, 1e3 * slowest, gain, 1e3 * predicted
            print_row(
                scenario.name,
                scenario.rate / GIGABIT,
                label,
                *figures,
                f"{usual / predicted - 1:.1%}",
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--network", choices=[scenario.name for scenario in SCENARIOS])
    parser.add_argument("--trials", nargs="+", choices=TRIALS, default=tuple(TRIALS))
    parser.add_argument("--gigabits", type=float, help="the rate of every link")
    options = parser.parse_args()
    chosen = [each for each in SCENARIOS if options.network in (None, each.name)]
    if options.gigabits:
        chosen = [replace(each, rate=options.gigabits * GIGABIT) for each in chosen]
    speed(chosen, options.trials)


if __name__ == "__main__":
    main()
