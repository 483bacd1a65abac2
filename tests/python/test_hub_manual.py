"""The code in the manual's section on any array library, as it stands there."""

import json
import re
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose

from hub_members import DEADLINE, in_thread, no_launcher  # noqa: F401

MANUAL = Path(__file__).parents[2] / "docs" / "hub.md"


def test_the_code_in_the_manual_does_what_it_says(tmp_path, monkeypatch):
    section = MANUAL.read_text().partition("\n## Any array library\n")[2].partition("\n## ")[0]
    loop, groups, sums, checkpoint, snapshot = re.findall(r"```python\n(.*?)```", section, re.S)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LONGGRAIN_INTERFACE", "127.0.0.1")

    def gradients_of(model, x, y):
        return {name: np.full(array.shape, x - y) for name, array in model.items()}

    def run_loop(rank):
        names = {"rank": rank, "batches": [(rank, 1)] * 3, "gradients_of": gradients_of}
        exec(loop.replace("/shared/", ""), names)
        return names

    for worker in [in_thread(run_loop, rank) for rank in range(4)]:
        names = worker.result(DEADLINE)
        assert_allclose(names["model"]["w"], -3e-3, rtol=1e-4)

    model = {"w": np.ones((64, 10)), "b": np.ones(10)}
    names.update(model=model, gradients=gradients_of(model, 0.0, 0.0), lr=1, json=json)
    exec(groups, names)
    names["progress"] = ("epoch", 7)
    exec(checkpoint, names)
    assert (set(model["w"].flat), set(model["b"])) == ({0.99}, {1})
    assert names["progress"] == ["epoch", 7]

    names["progress"] = ("epoch", 8)
    exec(snapshot, names)
    assert names["progress"] == ["epoch", 8]

    names["gradients"] = list(gradients_of(model, 3.0, 1.0).values())
    exec(sums, names)
    with names["hub"] as client:
        assert (client.status().steps, set(names["gradients"][1])) == (1, {2})
