"""The manual's code runs, and its links lead somewhere."""

import importlib
import re

import pytest

from manual.page import PAGES, ROOT, Page, blocks_of, pieces_of


def module_of(path):
    return path.stem.lower().replace("-", "_")


def prose_of(path):
    return re.sub(r"^```.*?^```$", "", path.read_text(), flags=re.S | re.M)


def anchors_of(path):
    headings = re.findall(r"^#+ (.*)$", prose_of(path), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("path", [path for path in PAGES if pieces_of(path)], ids=module_of)
def test_the_code_does_what_the_page_says(path, request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = Page(path, request)
    importlib.import_module(f"manual.{module_of(path)}").follow(page)
    assert page.left == set()


def test_the_cpp_tests_include_every_cpp_block():
    blocks = {
        f"{module_of(path)}_{number + 1}"
        for path in PAGES
        for number in range([language for language, _ in blocks_of(path)].count("cpp"))
    }
    source = (ROOT / "tests" / "cpp" / "manual_test.cpp").read_text()
    assert set(re.findall(r'#include "manual/(\w+_\d+)\.inc"', source)) == blocks


def test_links_lead_to_files_and_headings_that_exist():
    broken = []
    for path in PAGES:
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", re.sub("`.*?`", "", prose_of(path))):
            name, _, anchor = link.partition("#")
            target = path.parent / name if name else path
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{path.name}: {link}")
    assert broken == []


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"^\| .*\(docs/([\w-]+\.md)\)", PAGES[0].read_text(), re.M))
    assert listed == {path.name for path in PAGES[1:]}
