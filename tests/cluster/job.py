"""Processes on the test bed: their output, their end, and no survivors."""

import contextlib
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence

from namespace import tool


def wait_until(condition: Callable[[], object], timeout: float) -> bool:
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.01)
    return True


class Process:
    """A command in a process group of its own. It dies with the thread that started it."""

    def __init__(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (a pipe would fill, and block it)
        self._process = subprocess.Popen(
            [tool("setpriv"), "--pdeathsig=KILL", "--", *command],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        self.pid = self._process.pid

    @property
    def output(self) -> str:
        """Standard output and error so far."""
        log = self._log.fileno()
        return os.pread(log, os.fstat(log).st_size, 0).decode(errors="replace")

    @property
    def returncode(self) -> int | None:
        """None while it runs, and minus the signal if one ended it."""
        if self._process.returncode is not None:
            return self._process.returncode
        # It is left unreaped, so that its id stays ours until `kill` has ended its children.
        end = os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        if end is None:
            return None
        return end.si_status if end.si_code == os.CLD_EXITED else -end.si_status

    def wait(self, timeout: float = 60) -> int:
        wait_until(lambda: self.returncode is not None, timeout)
        if (code := self.returncode) is None:
            raise TimeoutError(f"still running after {timeout} s; it printed:\n{self.output}")
        return code

    def wait_for_output(self, text: str, timeout: float = 60) -> None:
        wait_until(lambda: text in self.output or self.returncode is not None, timeout)
        if text not in self.output:
            raise TimeoutError(f"{text!r} did not come; the process printed:\n{self.output}")

    def kill(self) -> None:
        """Ends it and its process group at once, with no chance to say goodbye."""
        if self._process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
            self._process.wait()

    def close(self) -> None:
        self.kill()
        self._log.close()


class Job(list[Process]):
    """The processes of one launch, by rank."""

    def wait(self, timeout: float = 60) -> list[int | None]:
        """The exit codes, once all have ended."""
        if not wait_until(lambda: None not in self._codes(), timeout):
            raise TimeoutError(f"still running after {timeout} s\n{self.report()}")
        return self._codes()

    def outputs(self, timeout: float = 60) -> list[str]:
        """What each printed, once all have succeeded. Raises as soon as one fails."""
        wait_until(lambda: None not in self._codes() or any(self._codes()), timeout)
        if any(code != 0 for code in self._codes()):
            raise RuntimeError(f"the job failed or outlasted {timeout} s\n{self.report()}")
        return [process.output for process in self]

    def report(self) -> str:
        return "\n".join(
            f"--- rank {rank}, exit code {process.returncode}\n{process.output}"
            for rank, process in enumerate(self)
        )

    def _codes(self) -> list[int | None]:
        return [process.returncode for process in self]
