"""Runs clang-tidy on all cores: run_clang_tidy.py [--deep] BUILD_FOLDER FILE..."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# At its default budget the path analyser takes most of the time. --deep allows that on the sources,
# but never on tests, where each assertion doubles the paths.
FEWER_PATHS = ("-Xclang", "-analyzer-config", "-Xclang", "max-nodes=30000")


def keep_one_command_per_file(database: Path) -> None:
    """A kernel file is compiled for several instruction sets, and would be linted for each."""
    commands = json.loads(database.read_text())
    commands.sort(key=lambda command: "LONGGRAIN_ISA=avx2" in command["command"])
    database.write_text(json.dumps(list({entry["file"]: entry for entry in commands}.values())))


def main() -> None:
    deep = sys.argv[1] == "--deep"
    build, *files = sys.argv[1 + deep :]
    keep_one_command_per_file(Path(build, "compile_commands.json"))

    def passes(file: str) -> bool:
        command = ["clang-tidy", "-p", build, "--quiet", file]
        if not deep or file.startswith(("tests/", "benchmarks/")):
            command += [f"--extra-arg={flag}" for flag in FEWER_PATHS]
        run = subprocess.run(command, capture_output=True, text=True)
        print(run.stdout + run.stderr if run.returncode else "", end="", flush=True)
        return run.returncode == 0

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        passed = sum(pool.map(passes, files))
    print(f"clang-tidy: {passed} of {len(files)} files pass")
    sys.exit(passed < len(files))


if __name__ == "__main__":
    main()
