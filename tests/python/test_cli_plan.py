"""`longgrain plan`, and the page that documents it."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import pytest
from PIL import Image

import longgrain as lg
from longgrain.cli import _units, main
from longgrain.machine import Link

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "plan.md").read_text()
TRAIN = "train --parameters 65M --compute 60ms"
MULTIPLY = "multiply --rows 1M --nonzeros 40M --columns 4096"

needs_hub = pytest.mark.skipif(not hasattr(lg._core, "HubMember"), reason="built without the hub")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("LONGGRAIN_PROFILE", raising=False)
    shutil.copy(Path(__file__).parent / "fixtures" / "profile_v1.json", "cluster.json")

    def run_command(line):
        with pytest.raises(SystemExit) as ended:
            main(["plan", *shlex.split(line)])
        return ended.value.code, *capsys.readouterr()

    return run_command


def test_json_has_the_python_results_fields(run):
    status, out, _ = run(f"{TRAIN} --profile cluster.json --nodes 6 --bandwidth 1GB/s --json")
    faster = Link(latency=2e-5, bandwidth=1e9)
    cluster = lg.machine.describe("cluster.json", nodes=6, between_nodes=faster)
    plan = lg.plan.training(cluster, model_bytes=260e6, compute_seconds=0.06)
    assert status == 0
    assert json.loads(out).items() >= json.loads(json.dumps(asdict(plan))).items()


@pytest.mark.parametrize("job", [f"{TRAIN} --delay 9ms", f"{MULTIPLY} --memory-limit 10GiB"])
def test_the_chart_shows_communication(run, job):
    assert run(f"{job} --profile cluster.json --plot chart.png")[0] == 0
    with Image.open("chart.png") as chart:
        counts = {colour: count for count, colour in chart.convert("RGB").getcolors(2**20)}
    assert counts[0xD5, 0x5E, 0x00] > 5000


def test_a_product_that_cannot_fit_fails(run):
    status, out, error = run(f"{MULTIPLY} --profile cluster.json --memory-limit 1MB")
    assert (status, out.count("(too much)")) == (1, 6)
    assert "no choice fits" in error


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (TRAIN, "a plan needs a cluster"),
        (f"{TRAIN} --nodes 1", "has one rank; describe more"),
        (f"{TRAIN} --nodes 4", "needs --bandwidth"),
        (f"{TRAIN} --ranks-per-node 4", "needs --within-node"),
        (f"{TRAIN} --nodes 4 --bandwidth 1Gbit --nodes-per-rack 2", "needs --uplink"),
        (f"{TRAIN} --nodes 4 --bandwidth 1Gbit --uplink 1Gbit", "needs several racks"),
        (f"{TRAIN} --nodes 4 --bandwidth 25", "--bandwidth is '25', but must be a rate"),
        (f"{TRAIN} --nodes 0 --bandwidth 1Gbit", "nodes is 0"),
        (f"{TRAIN} --profile absent.json", "absent.json: No such file"),
        (f"{TRAIN} --profile cluster.json --model-size 1GB", "one of --parameters and"),
        (f"{TRAIN} --profile cluster.json --plot chart.bmp", "must end in one of"),
        (f"{MULTIPLY} --profile cluster.json --depth 4", "A has only 4,000,000 entries"),
    ],
)
def test_bad_input_gets_one_line(run, line, message):
    status, out, error = run(line)
    assert (status, out, error.count("\n")) == (2, "", 1)
    assert message in error


@pytest.mark.parametrize(
    ("read", "value", "texts", "refused"),
    [
        (
            _units.read_bandwidth,
            3.125e9,
            "25Gbit|25 Gb/s|25Gbps|3.125GB/s|25000mbit/s",
            "25|25gb/s|0Gbit",
        ),
        (_units.read_time, 0.06, "60ms|.06 s|6e4us|60000\u00b5s|60MS", "60|-1s|1,5ms|1e999s|ms"),
        (_units.read_size, 2**30, "1GiB|1G|1024 mib|1073741824|1,073.741824MB", "1Gbit|"),
        (_units.read_count, 1.3e9, "1.3B|1300M|1.3e9|1,300,000,000|1_300_000k", "1.5|nan|3x"),
    ],
)
def test_quantities_are_read_as_people_write_them(read, value, texts, refused):
    for text in texts.split("|"):
        assert read(text, "--flag") == pytest.approx(value), text
    for text in refused.split("|"):
        with pytest.raises(ValueError, match="--flag is"):
            read(text, "--flag")


@pytest.mark.parametrize(
    ("layout", "call"),
    [
        ("whole", "multiply(A, B, comm=comm, algorithm="),
        ("rows", "multiply(A_rows, B_rows, comm=comm, sharded=True, algorithm="),
        ("blocks", ").multiply_block(B_block, n)"),
    ],
)
def test_the_call_that_is_shown_has_the_layout_that_was_predicted(run, layout, call):
    assert (
        call in run(f"multiply --rows 1k --columns 8 --profile cluster.json --layout {layout}")[1]
    )


def test_with_no_job_both_are_listed(run):
    status, out, _ = run("")
    assert (status, re.findall(r"^  (train|multiply) ", out, re.M)) == (0, ["train", "multiply"])


@needs_hub
def test_the_manuals_errors_are_those_of_todays_models_and_measurements():
    script = ROOT / "benchmarks" / "plan_accuracy.py"
    for table in subprocess.check_output([sys.executable, script], text=True).strip().split("\n\n"):
        assert f"\n{table}\n\n" in PAGE + "\n", "run python benchmarks/plan_accuracy.py --write"
