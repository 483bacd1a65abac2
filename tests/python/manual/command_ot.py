"""The part of docs/command.md that is about `longgrain ot`."""

import re
from pathlib import Path

import pytest

FILES = {
    "costs.csv": "depot,Lyon,Nice,Metz\nnorth,2,4,5\nsouth,3,1,7\n",
    "supply.csv": "30\n40\n",
    "demand.csv": "20\n30\n20\n",
    "lanes.csv": "0.2,0.2,0.2\n0.2,0.2,0.2\n",
    "train.csv": "x,y,class\n0,0,cat\n1,0,cat\n8,0,dog\n9,0,dog\n",
    "test.csv": "x,y\n0,1\n1,1\n8,1\n9,1\n",
    "day1.csv": "x,y\n0,0\n4,0\n",
    "day2.csv": "x,y\n0,0\n4,0\n40,0\n",
}


def follow(page):
    for name, text in FILES.items():
        Path(name).write_text(text)
    command, report = re.search(
        r"^\$ (longgrain ot .*?)\n(.*?)^gap", page.text, re.S | re.M
    ).groups()
    assert page.run(command.split()).startswith(report)

    assert "2 classes from column class: cat (2), dog (2)" in page.shell("--group-lasso 0.1")
    assert Path("plan.csv").read_text().split()[1:] == [f"{k},{k},0.25" for k in range(4)]
    value = re.search(r"^value +(.*)", page.shell("--capacity lanes.csv"), re.M)[1]
    assert float(value) == pytest.approx(2.2, rel=1e-3)
    assert "status  converged" in page.shell("--unbalanced 1")
