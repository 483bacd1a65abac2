"""Names what is missing before the build fails over it less clearly."""

import importlib.util
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path


def compiles_cpp20(compiler: list[str]) -> bool:
    program = b"#include <ranges>\n#include <span>\nstd::span<int> numbers;"
    command = [*compiler, "-std=c++20", "-fsyntax-only", "-x", "c++", "-"]
    return subprocess.run(command, input=program, capture_output=True).returncode == 0


def main() -> None:
    major, minor = sys.version_info[:2]
    python = f"python{major}.{minor}"
    compiler = shlex.split(sys.argv[1])
    missing = []
    if (major, minor) < (3, 10):
        missing.append(f"Python 3.10 or later, not {python}: make PYTHON=python3.12 picks another")
    if importlib.util.find_spec("ensurepip") is None:
        missing.append(f"Python's venv module: on Debian and Ubuntu, install {python}-venv")
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        missing.append(f"Python.h: install {python}-dev (Debian, Ubuntu) or python3-devel (Fedora)")
    if shutil.which(compiler[0]) is None or not compiles_cpp20(compiler):
        missing.append("a C++20 compiler: install g++ 12 or later, or name one with make CXX=...")
    if missing:
        sys.exit("\n".join(f"longgrain needs {item}" for item in missing))


if __name__ == "__main__":
    main()
