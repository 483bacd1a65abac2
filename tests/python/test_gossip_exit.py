"""A script's exit status reaches Gossip's exit handler, although Python hides it."""

import os
import subprocess
import sys

import pytest
import torch.distributed as dist

from longgrain._distributed import exit_status
from worker_pool import environment_of

# The module is run alone, since importing torch takes seconds.
SCRIPT = """
import atexit, runpy, sys, threading
status = runpy.run_path(sys.argv[1])
status["watch_exits"]()
atexit.register(lambda: print(repr(status["cause_of_failure"]())))
"""


@pytest.mark.parametrize(
    ("ending", "cause", "code"),
    [
        ("pass", "None", 0),
        ("sys.exit()", "None", 0),
        ("sys.exit(0)", "None", 0),
        ("sys.exit(3)", "SystemExit(3)", 3),
        ("exit('no data')", "SystemExit('no data')", 1),
        ("def f():\n try: sys.exit(1)\n finally: pass\nf()", "SystemExit(1)", 1),
        ("try: sys.exit(1)\nexcept SystemExit: pass", "None", 0),
        ("try: sys.exit(1)\nexcept SystemExit: sys.exit(0)", "None", 0),
        ("threading.Thread(target=sys.exit, args=[1]).start()", "None", 0),
        ("raise KeyError", "KeyError()", 1),
    ],
)
def test_only_a_failure_that_ends_the_process_counts(ending, cause, code):
    command = [sys.executable, "-c", SCRIPT + ending, exit_status.__file__]
    ended = subprocess.run(command, capture_output=True, text=True, check=False, timeout=60)
    assert (ended.stdout.strip(), ended.returncode) == (cause, code), ended.stderr


TRAINING = """
import os, sys, torch, longgrain as lg
model = torch.nn.Linear(2, 2)
optimizer = lg.train.Gossip(model, torch.optim.SGD(model.parameters(), lr=1))
for step in range(50):
    if (os.environ["RANK"], step) == ("1", 2):
        sys.exit(3)
    optimizer.step()
"""


def test_a_script_that_exits_with_a_failure_stops_the_others_and_is_named():
    store = dist.TCPStore("127.0.0.1", 0, is_master=True, wait_for_workers=False)
    ranks = [
        subprocess.Popen(
            [sys.executable, "-c", TRAINING],
            env=os.environ | environment_of(rank, 2, store.port, None),
            stderr=subprocess.PIPE,
            text=True,
        )
        for rank in range(2)
    ]
    try:
        said = [process.communicate(timeout=120)[1] for process in ranks]
    finally:
        for process in ranks:
            process.kill()
    assert [process.returncode for process in ranks] == [1, 3], said
    assert "PeerError: lost rank 1: it raised SystemExit(3)" in said[0]
