"""What a machine with no GPU can know of the build for one, and of its benchmarks."""

import ctypes
import os
import subprocess
import sys
from pathlib import Path

import pytest

from longgrain import _core

BENCHMARK = Path(__file__).parents[2] / "benchmarks" / "gpu.py"


def test_the_extension_exports_no_cuda_runtime():
    extension = ctypes.CDLL(_core.__file__)
    assert hasattr(extension, "PyInit__core")
    assert not any(hasattr(extension, name) for name in ("cudaMalloc", "__cudaRegisterFatBinary"))


@pytest.mark.usefixtures("emulator")
def test_the_benchmarks_run_on_the_emulator():
    library = Path(os.environ["LONGGRAIN_EMULATOR"])
    program = library.with_name("emulated_dense_step")
    command = sys.executable, BENCHMARK, program, "--emulator", library
    tables = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    assert tables.count("\n## ") == 4
    assert "iterations) |" in tables  # A peer found a good plan.
