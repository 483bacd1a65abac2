"""A network namespace that lasts no longer than the process that made it."""

import os
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

PATIENCE = 30  # Seconds for one call of a tool.


def tool(name: str) -> str:
    found = shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin", "/sbin"]))
    if found is None:
        raise RuntimeError(f"{name} is not installed; the test bed needs iproute2 and util-linux")
    return found


class Namespace:
    """An empty network with a host name of its own.

    It is not listed in /run/netns, so runs cannot collide. A process holds it open, and that ends
    when our end of its pipe closes: nothing is left behind even if we are killed.
    """

    def __init__(self, hostname: str) -> None:
        script = 'hostname "$0" && echo ready && exec cat'
        self._holder = subprocess.Popen(
            [tool("unshare"), "--net", "--uts", "sh", "-c", script, hostname],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )
        assert self._holder.stdout is not None
        # Until it answers, the holder may still be in our namespace, which must never be changed.
        if (answer := self._holder.stdout.readline().strip()) != "ready":
            self.close()
            raise RuntimeError(f"cannot make a network namespace: {answer}")
        self.pid = self._holder.pid
        self.identity = str(Path(f"/proc/{self.pid}/ns/net").readlink())

    def command(self, *words: str) -> list[str]:
        """The command line that runs `words` in here."""
        if self._holder.returncode is not None:
            raise RuntimeError("the namespace is closed")
        return [tool("nsenter"), f"--target={self.pid}", "--net", "--uts", "--", *words]

    def configure(self, program: str, lines: Iterable[str]) -> None:
        """Runs a batch of `ip` or `tc` commands in here."""
        done = subprocess.run(
            self.command(tool(program), "-batch", "-"),
            input="".join(f"{line}\n" for line in lines),
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        if done.returncode != 0:
            raise RuntimeError(f"{program} failed: {done.stderr.strip()}")

    def close(self) -> None:
        self._holder.kill()
        self._holder.communicate()
