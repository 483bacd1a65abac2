"""The examples run, draw a picture, and show what they say they show."""

import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run_example(tmp_path, monkeypatch, capsys):
    def run(name, *arguments):
        picture = tmp_path / "picture.png"
        monkeypatch.setattr(sys, "argv", [name, str(picture), *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        with Image.open(picture) as image:
            assert np.asarray(image.convert("L")).std() > 10
        return capsys.readouterr().out

    threads = torch.get_num_threads()
    yield run
    torch.set_num_threads(threads)


def mean_accuracies(output):
    return [float(cell) for cell in re.search(r"^mean +(\d.*)$", output, re.M)[1].split()]


def test_adaptation_helps_on_the_digits(run_example):
    unadapted, adapted = mean_accuracies(run_example("domain_adaptation.py", "--no-pot"))
    assert adapted > max(90, unadapted + 10)


@pytest.mark.parametrize("data", ["office-caltech", "mnist-usps"])
def test_adaptation_helps_on_the_public_sets(run_example, transport_data, data):
    arguments = "--data", data, "--folder", transport_data, "--no-pot"
    unadapted, adapted = mean_accuracies(run_example("domain_adaptation.py", *arguments))
    assert adapted > unadapted + 5


def test_adaptation_is_compared_with_pot(run_example, tmp_path):
    labels = np.arange(40) % 2
    source, target = 99 * labels[:, None] + np.random.default_rng(0).normal(size=(2, 40, 3))
    np.savez(tmp_path / "mnist_usps.npz", xs=source, ys=labels, xt=target + 150, yt=labels)
    output = run_example("domain_adaptation.py", "--data", "mnist-usps", "--folder", tmp_path)
    assert mean_accuracies(output) == [50, 100, 100, 100]


def test_one_step_is_enough_only_for_the_models_trained_by_transport(run_example):
    lines = run_example("flow_matching.py", "--steps", 150).splitlines()
    distance = {line.split(":")[0]: float(line.split()[-1]) for line in lines}
    trained = distance["1-step flow, lg.ot.pair"], distance["generator, lg.ot.loss"]
    assert max(trained) < distance["1-step flow, random pairs"] / 5


def test_the_support_settles_before_the_gap_closes(run_example):
    output = run_example("convergence.py", "--points", 40, "--stops", 12)
    curves = [(int(first), int(last)) for first, last in re.findall(r"(\d+), of (\d+)", output)]
    assert len(curves) == 2
    assert all(1 < settled < last for settled, last in curves)
