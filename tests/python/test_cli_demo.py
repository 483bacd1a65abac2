"""Each demo draws a picture, and shows what it says it shows."""

import json

import numpy as np
import pytest
from PIL import Image

from longgrain.cli import main

CLAIMS = {
    "ot": lambda found: found["status"] == "optimal" and found["gap"] < 1e-9 * found["value"],
    "sgd": lambda found: found["planted_weights_found"] > 0.95 and found["others_kept"] < 0.05,
    "factorize": lambda found: found["error_from_truth"] < found["noise"] / 2,
    "cut": lambda found: found["status"] == "optimal" and 0.25 < found["share_inside"] < 0.6,
    "spmm": lambda found: found["difference_from_scipy"] < 1e-12,
    "concord": lambda found: (
        found["found"] > 0.9 * found["true_edges"]
        and found["false"] < found["false_by_correlation"]
    ),
    "gossip": lambda found: found["accuracy_with_gossip"] > 0.8 > 0.4 > found["accuracy_alone"],
    "hub": lambda found: found["steps_missed"] >= 100 and found["largest_difference"] == 0,
}


@pytest.fixture
def demo(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main(["demo", *arguments])
        return ended.value.code, *capsys.readouterr()

    return run


@pytest.mark.parametrize("name", CLAIMS)
def test_a_demo_shows_what_it_says(demo, name):
    status, printed, _ = demo(name, "--json")
    found = json.loads(printed)
    assert status == 0
    assert CLAIMS[name](found), found
    with Image.open(f"longgrain-{name}.png") as picture:
        assert np.asarray(picture.convert("L")).std() > 10


def test_with_no_name_all_are_listed(demo):
    assert [line.split()[2] for line in demo()[1].splitlines()] == list(CLAIMS)


def test_the_report_names_the_picture(demo, tmp_path):
    status, printed, _ = demo("concord", "-o", "graph.svg")
    assert (status, printed.splitlines()[-1].split(":")[0]) == (0, "graph.svg")
    assert "<svg" in (tmp_path / "graph.svg").read_text()


def test_an_unknown_name_lists_the_known(demo):
    status, _, error = demo("digits")
    assert status == 2
    assert "there is no demo 'digits'; there are ot, sgd" in error
