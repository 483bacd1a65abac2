"""Each way of installing, into a new environment outside the checkout."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]
ROOT = Path(__file__).parents[2]


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.mark.parametrize("route", ["sdist", "wheel", "git"])
def test_installs_and_solves(tmp_path, route):
    if route == "git":
        source = f"git+{ROOT.as_uri()}"
    else:
        run(sys.executable, "-m", "build", f"--{route}", "--outdir", tmp_path / "dist", ROOT)
        (source,) = (tmp_path / "dist").iterdir()
    run(sys.executable, "-m", "venv", tmp_path / "env")
    programs = tmp_path / "env" / "bin"
    run(programs / "pip", "install", "--no-cache-dir", source, cwd=tmp_path)

    (tmp_path / "cost.csv").write_text("0,2\n3,1\n")
    arguments = "ot", "--cost", "cost.csv", "--json", "--plot", "plan.png"
    assert json.loads(run(programs / "longgrain", *arguments, cwd=tmp_path))["value"] == 0.5
