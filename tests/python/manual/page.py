"""A page of the manual, which knows what code of it has yet to be run."""

import io
import os
import re
import runpy
import shlex
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path
from unittest import mock

import pytest

import longgrain as lg
from longgrain.cli import main
from mpi_jobs import run_ranks

ROOT = Path(__file__).parents[3]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MOST_RANKS = 2  # Of a launcher's line, whatever number the page gives.


def blocks_of(path):
    """Pairs of language and code."""
    return re.findall(r"^```(\w*)\n(.*?)^```$", path.read_text(), re.S | re.M)


def pieces_of(path):
    """What `follow` must account for: whole blocks, but a shell's one command at a time."""
    pieces = []
    for language, code in blocks_of(path):
        if language == "sh":
            pieces += filter(None, code.replace("\\\n", "").splitlines())
        elif language not in ("", "text", "cpp"):
            pieces.append(code)
    return pieces


class Page:
    """Each method finds its piece by `mark`: text that stands in that piece, and in no other."""

    def __init__(self, path, request):
        self.text = path.read_text()
        self.fixture = request.getfixturevalue
        self.names = {"lg": lg}  # The blocks of a page share their variables.
        self._path = path
        self._pieces = pieces_of(path)
        self.left = set(self._pieces)

    def code(self, mark):
        """The piece itself, for the caller to run on ranks or threads, or to parse."""
        found = {piece for piece in self._pieces if piece == mark}
        found = found or {piece for piece in self._pieces if mark in piece}
        assert len(found) == 1, f"{mark!r} stands in {len(found)} pieces of {self._path.name}"
        self.left -= found
        return found.pop()

    def python(self, mark, **given):
        """Runs a block, and gives the variables after it."""
        self.names.update(given)
        exec(compile(self.code(mark), self._path.name, "exec"), self.names)
        return self.names

    def python_on_ranks(self, mark, before, after):
        """Runs a block under MPI, between two other pieces of code, and gives what they print."""
        Path("ranks.py").write_text("\n".join([before, self.code(mark), after]))
        return _succeeded(run_ranks(MOST_RANKS, "ranks.py"))

    def shell(self, mark, replace=None):
        """Runs a command that must succeed, with some words replaced, and gives what it prints."""
        words = shlex.split(self.code(mark), comments=True)
        return self.run([str((replace or {}).get(word, word)) for word in words])

    def excuse(self, mark, why):
        """Passes over a piece that cannot run here. `why` names what tests it instead."""
        self.code(mark)

    def run(self, words):
        """As `shell`, for a command that is no piece of the page."""
        match words:
            case ["export", setting]:
                self.fixture("monkeypatch").setenv(*setting.split("=", 1))
                return ""
            case ["longgrain", *arguments]:
                with redirect_stdout(io.StringIO()) as output, pytest.raises(SystemExit) as ended:
                    main(arguments)
                assert ended.value.code == 0, words
                return output.getvalue()
            case ["python", script, *arguments]:
                path = str(ROOT / script if script.startswith("examples/") else script)
                with (
                    redirect_stdout(io.StringIO()) as output,
                    mock.patch.object(sys, "argv", [path, *arguments]),
                ):
                    runpy.run_path(path, run_name="__main__")
                return output.getvalue()
            case ["mpirun", "-n", _, "longgrain", *arguments]:
                return _succeeded(run_ranks(MOST_RANKS, "-m", "longgrain", *arguments))
            case ["mpirun", "-n", _, "python", *arguments]:
                return _succeeded(run_ranks(MOST_RANKS, *arguments))
            case ["torchrun", "--nproc-per-node", _, *arguments]:
                return _succeeded(_torchrun(arguments))
        raise AssertionError(f"no way to run {words}")


def _torchrun(arguments):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--standalone"]
    return subprocess.run(
        [*launcher, "--local-addr=127.0.0.1", f"--nproc-per-node={MOST_RANKS}", *arguments],
        env={**os.environ, "GLOO_SOCKET_IFNAME": "lo", "LONGGRAIN_INTERFACE": "127.0.0.1"},
        capture_output=True,
        text=True,
        timeout=300,
    )


def _succeeded(job):
    assert job.returncode == 0, job.stderr
    return job.stdout
