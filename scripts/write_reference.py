"""Writes the manual's two reference pages, from the installed package and the public headers."""

from pathlib import Path

from reference_cpp import cpp_reference
from reference_python import python_reference

ROOT = Path(__file__).parents[1]


def pages() -> dict[Path, str]:
    return {
        ROOT / "docs" / "python-reference.md": python_reference(),
        ROOT / "docs" / "cpp-reference.md": cpp_reference(ROOT / "include" / "longgrain"),
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
