"""Builds for this machine's GPU, runs the device tests on it, and prints the benchmark tables.

It installs nothing and needs no network. With --emulated, the emulator stands in for the GPU.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PYTHON_TESTS = ROOT / "tests" / "python"
TRAINING_TESTS = PYTHON_TESTS / "test_cuda_gossip.py", PYTHON_TESTS / "test_cuda_hub.py"
PROGRAMS = ("cmake", "ninja")
MODULES = ("nanobind", "numpy", "pytest", "pytest_timeout", "scipy", "sklearn", "torch")


def passes(title: str, *command: object, environment: dict[str, str] | None = None) -> bool:
    print(f"\n# {title}\n", flush=True)
    start = time.monotonic()
    run = subprocess.run(list(map(str, command)), cwd=ROOT, env=os.environ | (environment or {}))
    verdict = "FAILED" if run.returncode else "done"
    print(f"\n{title}: {verdict} after {time.monotonic() - start:.0f} s", flush=True)
    return run.returncode == 0


def require_tools() -> None:
    missing = [name for name in PROGRAMS if shutil.which(name) is None]
    missing += [name for name in MODULES if find_spec(name) is None]
    if missing:
        sys.exit(f"gpu-check needs {', '.join(missing)}; PYTHON=... chooses another Python")


def build(folder: Path, options: dict[str, str], targets: list[str]) -> None:
    options = options | {"LONGGRAIN_PYTHON": "ON", "Python_EXECUTABLE": sys.executable}
    definitions = (f"-D{name}={value}" for name, value in options.items())
    if not (
        passes("Configuring", "cmake", "-S", ROOT, "-B", folder, "-G", "Ninja", *definitions)
        and passes("Building", "cmake", "--build", folder, "--target", "_core", *targets)
    ):
        sys.exit(1)


def stage_package(folder: Path) -> Path:
    """A folder from which Python can import the package with the extension just built."""
    staged = folder / "package"
    shutil.rmtree(staged, ignore_errors=True)
    ignored = shutil.ignore_patterns("*.so", "__pycache__")
    shutil.copytree(ROOT / "python" / "longgrain", staged / "longgrain", ignore=ignored)
    for extension in (folder / "python" / "bindings").glob("_core*.so"):
        shutil.copy(extension, staged / "longgrain")
    return staged


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--emulated", action="store_true")
    emulated = parser.parse_args().emulated
    require_tools()
    if emulated:
        folder = ROOT / "build" / "gpu-check-emulated"
        tests, step = "tests/device/device_tests", "tests/emulator/emulated_dense_step"
        library = folder / "tests" / "emulator" / "liblonggrain_emulator.so"
        options = {"LONGGRAIN_TESTS": "ON", "LONGGRAIN_CUDA": "OFF"}
        build(folder, options, [tests, step, "longgrain_emulator_library"])
        environment, flags = {"LONGGRAIN_EMULATOR": str(library)}, ["--emulator", library]
    else:
        folder = ROOT / "build" / "gpu-check"
        tests, step = "tests/device/device_tests_gpu", "benchmarks/gpu_dense_step"
        options = {f"LONGGRAIN_{name}": "ON" for name in ("CUDA", "GPU_TESTS", "BENCHMARKS")}
        options["CMAKE_CUDA_ARCHITECTURES"] = os.environ.get("CUDAARCHS", "native")
        build(folder, options, [tests, step])
        environment, flags = {"LONGGRAIN_REQUIRE_GPU": "1"}, []

    # -S keeps an editable install of longgrain from taking the place of this build.
    python = [sys.executable, "-u", *(["-S"] if find_spec("longgrain") else [])]
    environment["PYTHONPATH"] = os.pathsep.join([str(stage_package(folder)), *sys.path[1:]])
    pytest = *python, "-m", "pytest", "-q"
    files = sorted(set(PYTHON_TESTS.glob("test_cuda*.py")) - set(TRAINING_TESTS))
    passed = passes("C++ tests", folder / tests)
    passed &= passes("Python tests", *pytest, *files, environment=environment)
    if not passed:
        sys.exit("The tests failed, so nothing was timed.")
    benchmark = *python, "benchmarks/gpu.py", folder / step, *flags
    passed = passes("Benchmarks", *benchmark, environment=environment)
    passed &= passes("Tests of training", *pytest, *TRAINING_TESTS, environment=environment)
    sys.exit(not passed)


if __name__ == "__main__":
    main()
