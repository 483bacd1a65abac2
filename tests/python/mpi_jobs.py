"""Real MPI jobs on this machine, under PyPI's MPICH."""

import importlib.metadata
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from subprocess import PIPE, CompletedProcess, Popen

# MPICH stays on this machine, and yields instead of spinning: there may be more ranks than cores.
ENVIRONMENT = {
    "HYDRA_IFACE": "lo",
    "MPIR_CVAR_CH4_NETMOD": "ofi",
    "FI_PROVIDER": "tcp",
    "FI_TCP_IFACE": "lo",
    "MPIR_CVAR_ENABLE_HEAVY_YIELD": "1",
    "MPIR_CVAR_CH4_PROGRESS_THROTTLE": "1",
    "MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT": "1",
    "OPENBLAS_NUM_THREADS": "1",
}


def mpich_file(name: str) -> str:
    files = importlib.metadata.files("mpich") or []
    return str(Path(str(next(file for file in files if file.name == name).locate())).resolve())


def mpi_environment() -> dict[str, str]:
    """With mpi4py held to the MPI of our launcher, whatever else is installed."""
    return {**ENVIRONMENT, "MPI4PY_LIBMPI": mpich_file("libmpi.so.12")}


def run_ranks(
    ranks: int,
    *arguments: str | Path,
    timeout: float = 120,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
) -> CompletedProcess[str]:
    """Runs `python arguments...` on so many ranks, such as a script or "-m", "longgrain", ..."""
    command = [mpich_file("mpiexec"), "-n", str(ranks), sys.executable, *map(str, arguments)]
    environment = {**os.environ, **mpi_environment(), **(env or {})}
    with Popen(
        command, stdin=PIPE, stdout=PIPE, stderr=PIPE, text=True, env=environment, cwd=cwd
    ) as job:
        try:
            output, errors = job.communicate(timeout=timeout)
        finally:
            job.terminate()  # The launcher then ends its ranks, which a kill would leave running.
    return CompletedProcess(command, job.returncode, output, errors)
