"""`longgrain hub serve`, and the NumPy example."""

import json
import re
import runpy
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from hub_members import DEADLINE, alone, in_thread, no_launcher, summed_ranks  # noqa: F401
from longgrain import _core, hub
from longgrain.cli import main
from longgrain.cli._hub import _read_secret
from longgrain.cli._hub_serving import describe_interval

EXAMPLE = Path(__file__).parents[2] / "examples" / "hub_numpy.py"
LOCAL = "--interface", "127.0.0.1", "--threads", "1", "--no-pin"


@pytest.fixture
def serve(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main(["hub", "serve", *LOCAL, *map(str, arguments)])
        return ended.value.code, *capsys.readouterr()

    return run


@contextmanager
def serving(folder):
    command = [sys.executable, "-m", "longgrain", "hub", "serve", "--rendezvous", folder, *LOCAL]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, "--json", "--interval", "0.01"], **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def read_log_until(process, pattern):
    assert any(re.search(pattern, line) for line in process.stderr)


def test_it_serves_a_job_to_its_end(serve, tmp_path):
    (tmp_path / "key").write_bytes(b"\xef\xbb\xbfsesame\r\n")
    place = {"rendezvous": tmp_path / "run", "job": "run 7", "secret": "sesame", "servers": 1}
    workers = in_thread(lambda: summed_ranks(2, **place))
    options = "--job", "run 7", "--secret-file", tmp_path / "key", "--json"
    status, printed, logged = serve("--rendezvous", tmp_path / "run", *options)
    assert workers.result(DEADLINE) == [3, 3]
    report = json.loads(printed)
    assert (status, report["status"], report["steps"]) == (0, "ended", 1)
    assert report["bytes_received"] > 800
    assert "the job has ended" in logged
    assert "sesame" not in printed + logged


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 0), (signal.SIGINT, 130)])
def test_on_a_signal_it_hands_the_optimizer_state_over(tmp_path, number, status):
    weights, rule = np.zeros(500), hub.SGD(1, momentum=0.5)
    with (
        serving(tmp_path) as server,
        alone([weights], rendezvous=tmp_path, servers=1, replicate=False) as client,
    ):
        client.step(rule, [np.ones(500)])
        read_log_until(server, r"step 1: ")
        server.send_signal(number)
        printed, logged = server.communicate(timeout=DEADLINE)
        client.step(rule, [np.ones(500)])
    assert set(weights) == {-2.5}
    assert (server.returncode, json.loads(printed)["status"]) == (status, "stopped"), logged


def test_the_state_of_a_killed_server_comes_from_the_last_checkpoint(tmp_path, caplog):
    weights, rule = np.zeros(500), hub.SGD(1, momentum=0.5)
    with (
        serving(tmp_path) as server,
        alone([weights], rendezvous=tmp_path, servers=1, replicate=False) as client,
    ):
        client.step(rule, [np.ones(500)])
        client.save(tmp_path / "run.hub")
        server.kill()
        server.wait()
        client.step(rule, [np.ones(500)])
    assert set(weights) == {-2.5}
    assert f"recovered from the checkpoint {tmp_path / 'run.hub'}" in caplog.text


def test_sigterm_ends_the_wait_for_a_job(tmp_path):
    with serving(tmp_path) as server:
        read_log_until(server, "waiting for the job")
        server.terminate()
        printed, _ = server.communicate(timeout=DEADLINE)
    assert (server.returncode, json.loads(printed)["steps"]) == (0, 0)


def test_failures_and_bad_options_have_their_exit_codes(serve, tmp_path):
    for arguments, expected, message in [
        ((), 2, "--rendezvous"),
        (("--rendezvous", "http://host"), 2, "starts with http://"),
        (("--rendezvous", tmp_path, "--interval", "0"), 2, "--interval is 0"),
        (("--rendezvous", tmp_path, "--threads", "0"), 2, "threads"),
        (("--rendezvous", tmp_path, "--secret-file", tmp_path / "none"), 2, "No such file"),
        (("--rendezvous", tmp_path, "--secret", "sesame"), 2, "--secret"),
        (("--rendezvous", tmp_path, "--start-timeout", "0.1"), 1, "0.1 s"),
    ]:
        status, printed, logged = serve(*arguments)
        assert (status, printed) == (expected, "")
        assert message in logged.splitlines()[-1]
    assert "longgrain hub serve --rendezvous" in serve("--help")[1]


@pytest.mark.parametrize("contents", [b"\n", b"two\nlines", "wide".encode("utf-16"), b"x" * 5000])
def test_a_file_that_holds_no_plain_secret_is_refused(tmp_path, contents):
    (tmp_path / "key").write_bytes(contents)
    with pytest.raises(ValueError, match="key: a secret must be one line"):
        _read_secret(tmp_path / "key")


def test_throughput_and_lateness_are_those_of_the_interval():
    def status(steps, megabytes, lateness):
        workers = [hub.Member(True, rank, "h", 0, 0, late) for rank, late in lateness.items()]
        server = hub.Member(False, 0, "h", 0, 1, 0)
        return hub.Status(steps, 1, (*workers, server), megabytes * 10**6, megabytes * 2 * 10**6)

    before, after = status(10, 5, {0: 1.0, 1: 9.0}), status(14, 25, {2: 0.0, 0: 1.2, 1: 0.004})
    assert describe_interval(before, after, 2.0) == (
        "step 14: 2 steps/s, 20.0 MB/s in, 10.0 MB/s out; "
        "ms late a step: rank 0 50.0, rank 1 1.0, rank 2 0.0"
    )
    assert describe_interval(after, after, 2.0) == "step 14: 0 steps/s, 0.0 MB/s in, 0.0 MB/s out"


def assert_all_learned_the_same(output, workers):
    results = re.findall(r"rank \d: ([\d.]+)% right, parameters (\w+)", output)
    assert (len(results), len(set(results))) == (workers, 1)
    assert float(results[0][0]) > 90


def test_the_numpy_example_on_threads(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["hub_numpy.py", "--steps", "60"])
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    assert_all_learned_the_same(capsys.readouterr().out, 3)


@pytest.mark.slow
def test_the_numpy_example_under_torchrun():
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    local = [
        "--rdzv-backend",
        "c10d",
        "--rdzv-endpoint",
        "127.0.0.1:0",
        "--local-addr",
        "127.0.0.1",
    ]
    command = [*launcher, *local, EXAMPLE, "--steps", "80"]
    assert_all_learned_the_same(subprocess.check_output(command, text=True, timeout=DEADLINE), 2)


def test_a_build_without_the_hub_says_so(serve, tmp_path, monkeypatch):
    for name in [name for name in dir(_core) if "hub" in name.lower()]:
        monkeypatch.delattr(_core, name)
    for call in (lambda: hub.Client([(3,)]), hub.Server, lambda: hub.read_checkpoint("run.hub")):
        with pytest.raises(RuntimeError, match="built without the parameter hub"):
            call()
    status, _, logged = serve("--rendezvous", tmp_path)
    assert status == 1
    assert "LONGGRAIN_HUB=ON" in logged
