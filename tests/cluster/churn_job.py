"""Runs churn_worker.py on a cluster, and holds what the workers report to a replay."""

import itertools
import json
import sys

import numpy as np

import churn_worker
from churn_worker import LR, MOMENTUM, first_values, gradient, sampled_places
from job import wait_until
from testbed import INTERFACE

TIMEOUT = 4
SLACK = 3  # For a busy machine.
PATIENCE = 120


class Churn:
    """Rank r runs on host r."""

    def __init__(self, cluster, folder, workers=None, **options):
        self.cluster = cluster
        self.options = {
            "folder": str(folder),
            "workers": workers or len(cluster.hosts),
            "size": 1 << 15,
            "momentum": MOMENTUM,
            "chunk_bytes": 4096,
            "probe": False,
            "timeout": TIMEOUT,
            "start_timeout": PATIENCE,
            "interfaces": INTERFACE,
        } | options
        self.processes = {}  # The latest of each rank.
        self._lines = {}  # Of every process that there has been.
        for rank in range(self.options["workers"]):
            self.start(rank)

    def start(self, rank):
        options = json.dumps(self.options | {"rank": rank})
        process = self.cluster.start(rank, [sys.executable, churn_worker.__file__, options])
        self.processes[rank], self._lines[process] = process, []

    def said(self, rank, key):
        """The lines with this key, from the rank's latest process."""
        return [line for line in self._read(self.processes[rank]) if key in line]

    def wait_for(self, condition):
        def ended():
            return all(process.returncode is not None for process in self.processes.values())

        wait_until(lambda: condition() or ended(), PATIENCE)
        assert condition(), self.report()

    def wait_for_steps(self, ranks, count=3):
        """Until each of `ranks` has reported so many more steps, of just those ranks."""
        ranks = sorted(ranks)
        seen = {rank: len(self.said(rank, "ranks")) for rank in ranks}

        def stepped(rank):
            assert self.processes[rank].returncode is None, self.report()
            return [line["ranks"] for line in self.said(rank, "ranks")[seen[rank] :]].count(ranks)

        self.wait_for(lambda: min(map(stepped, ranks)) >= count)

    def goes_on(self, rank):
        """Waits until it has taken three more steps, or has ended."""
        process, goal = self.processes[rank], len(self.said(rank, "ranks")) + 3
        self.wait_for(
            lambda: process.returncode is not None or len(self.said(rank, "ranks")) >= goal
        )
        return process.returncode is None

    def wait_for_error(self, rank):
        self.wait_for(lambda: self.said(rank, "error"))
        return self.said(rank, "error")[0]

    def history(self):
        """Stops the job. Gives each step's line, on which all that reported it must agree."""
        # Read first: the last to be killed may take a step without the state that the others held.
        lines = [line for process in self._lines for line in self._read(process)]
        for process in self.processes.values():
            process.kill()
        steps = {line["steps"]: line for line in lines if "ranks" in line}
        for line in lines:
            if line.get("steps"):
                agreed = steps[line["steps"]]
                assert line["digest"] == agreed["digest"], self.report()
                assert line.get("ranks", agreed["ranks"]) == agreed["ranks"], self.report()
        return [steps[number] for number in range(1, max(steps) + 1)]

    def replay(self, history, forgets=(None, None)):
        """Which sampled parameters are, at every step, those that one process computes.

        With `forgets`, its momentum goes back to that of the first step before it takes the second.
        """
        places = sampled_places(self.options["size"])
        values, momenta, right = first_values(places), [0], np.ones(len(places), bool)
        for step, line in enumerate(history):
            mean = np.mean([gradient(values, places, step, rank) for rank in line["ranks"]], axis=0)
            momentum = momenta[forgets[0] if step + 1 == forgets[1] else -1]
            momenta.append(self.options["momentum"] * momentum + mean)
            values = values - LR * momenta[-1]
            right &= np.abs(values - line["sample"]) < 1e-9
        return right

    def assert_exact(self):
        assert self.replay(self.history()).all(), self.report()

    def longest_pause(self, rank):
        times = [line["time"] for line in self.said(rank, "steps")]
        return max(later - earlier for earlier, later in itertools.pairwise(times))

    def report(self):
        def brief(process):
            lines = process.output.splitlines()
            kept = [line for line in lines[:-1] if '"ranks"' not in line] + lines[-1:]
            return "\n".join(
                line if len(line) < 600 else f"{line[:30]}{line[-400:]}" for line in kept
            )

        return "".join(f"\n--- {p.pid}, exit {p.returncode}\n{brief(p)}" for p in self._lines)

    def _read(self, process):
        known = self._lines[process]
        whole = [line for line in process.output.split("\n")[:-1] if line.startswith("{")]
        known += map(json.loads, whole[len(known) :])
        return known
