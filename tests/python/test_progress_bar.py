"""The progress bar, as a terminal receives it."""

import os
import pty
import re
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest

from longgrain._progress_bar import share_done

HIDE_CURSOR, SHOW_CURSOR, ERASE_LINE = "\x1b[?25l", "\x1b[?25h", "\x1b[2K"


def on_a_terminal(*arguments):
    """What the process shows on standard error, and what it prints."""
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs, env=environment) as child:
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # Linux reports the other end's closing as an error.
            while chunk := os.read(ours, 4096):
                shown += chunk
        os.close(ours)
        return shown.decode(), child.stdout.read().decode()


@pytest.fixture
def endless(tmp_path):
    np.save(tmp_path / "costs.npy", np.random.default_rng(0).random((300, 290)) ** 8)
    options = ["--method=drot-dense", "--tol=0", "--time-limit=1", "--threads=1"]
    return ["-m", "longgrain", "ot", "--cost", tmp_path / "costs.npy", *options]


def test_the_command_shows_a_bar_with_the_gap_and_erases_it(endless):
    shown, printed = on_a_terminal(*endless)
    during, after = shown.split(SHOW_CURSOR)
    frames = re.findall(r"splitting .*?━.*? (\d+\.\d) s, relative gap \d\.\de[-+]\d+", during)
    assert during.startswith(HIDE_CURSOR)
    assert min(map(float, frames)) >= 0.5
    assert ERASE_LINE in after
    assert "status  time_limit" in printed
    assert "\x1b" not in printed


def test_a_pipe_gets_no_bar(endless):
    ran = subprocess.run([sys.executable, *endless], capture_output=True, text=True, check=False)
    assert ran.stderr.startswith("longgrain: stopped at --time-limit")


def test_a_quick_solve_shows_nothing_and_an_interrupted_one_restores_the_cursor():
    script = """if True:
        import sys
        from longgrain._progress_bar import ProgressBar
        bar = ProgressBar(1e-4, None)
        bar.show("starting", 0, 0.4, None)
        print("rich" in sys.modules)
        import signal, numpy as np, longgrain as lg
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        drawn = ProgressBar.show
        def show(self, *report):
            drawn(self, *report)
            if self._display is not None:
                signal.raise_signal(signal.SIGALRM)
        ProgressBar.show = show
        cost = np.random.default_rng(0).random((300, 290)) ** 8
        lg.ot.solve(cost, method="drot-dense", tol=0, progress=True, threads=1)
    """
    shown, printed = on_a_terminal("-c", script)
    assert printed == "False\n"
    assert shown.index(HIDE_CURSOR) < shown.index(SHOW_CURSOR) < shown.index("KeyboardInterrupt")


@pytest.mark.parametrize(
    ("gap", "tol", "time_limit", "share"),
    [
        (None, 1e-4, None, None),
        (np.inf, 1e-4, np.inf, None),
        (1e-2, 1e-8, None, 0.25),
        (3, 1e-4, None, 0),
        (0, 0, None, 1),
        (0.5, 2, None, 1),
        (None, 1e-4, 4, 0.5),
        (1e-3, 1e-4, 4, 0.75),
        (1e-1, 1e-4, 4, 0.5),
        (None, 1e-4, 0, 1),
    ],
)
def test_the_bar_fills_with_the_digits_of_the_gap_or_with_time(gap, tol, time_limit, share):
    assert share_done(gap, tol, 2, time_limit) == pytest.approx(share)
