"""Modules use only those that docs/architecture.md allows them."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "architecture.md").read_text()
LAYERS = PAGE.partition("## Layers")[2].partition("\n## ")[0]
CPP = {
    module: set(re.findall(r"`(\w+)`", uses))
    for module, uses in re.findall(r"^\| `(\w+)` \|(.*?)\|", LAYERS, re.M)
}
PYTHON = CPP | {"hub": {"machine"}, "train": {"hub", "machine"}, "pot": {"ot"}, "sgd": {"io"}}
PACKAGE = ROOT / "python" / "longgrain"


def folders(parent):
    return sorted(path.name for path in parent.iterdir() if any(path.glob("*.[ch]pp")))


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from (start + alias.name for alias in node.names)


def packages_used_by(paths):
    names = (name.split(".") for path in paths for name in imports_of(path))
    return {name[1] for name in names if name[0] == "longgrain" and name[1:]} & {*PYTHON, "cli"}


@pytest.mark.parametrize("module", folders(ROOT / "src"))
def test_a_cpp_module_includes_what_the_table_says(module):
    files = [*(ROOT / "src" / module).rglob("*.[ch]*"), *ROOT.glob(f"include/*/{module}/*")]
    text = "".join(path.read_text() for path in files)
    assert set(re.findall(r'#include "(?:longgrain/)?(\w+)/', text)) - {module} == CPP[module]


def test_public_headers_include_no_private_one():
    text = "".join(path.read_text() for path in (ROOT / "include").rglob("*.hpp"))
    assert set(re.findall(r'#include "(\w+)', text)) == {"longgrain"}


@pytest.mark.parametrize("package", sorted(name for name in PYTHON if (PACKAGE / name).is_dir()))
def test_a_python_package_imports_only_those_below_it(package):
    assert packages_used_by((PACKAGE / package).rglob("*.py")) - {package} <= PYTHON[package]


def test_the_shared_python_modules_import_no_package():
    shared = [*PACKAGE.glob("_[a-z]*.py"), *PACKAGE.glob("_distributed/*.py")]
    assert packages_used_by(shared) == set()


def test_the_page_names_only_files_that_exist():
    named = re.findall(r"`((?:src|include|python|tests|docs|benchmarks)/[\w./]+)`", PAGE)
    assert len(named) > 40
    assert [name for name in named if not (ROOT / name).exists()] == []
