"""The reference pages are those that `make reference` would write."""

import runpy
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parents[2] / "scripts"

HEADER = """\
namespace longgrain::ot {

/// A |shape|.
///
/// More.
template <class T>
struct Box : Shape {
  std::map<int, T> sides{{1, 2}}, corners;  ///< Not (this); nor that.
  enum class Lid : std::uint8_t { kOn, kOff };
  Index most = Index{1} << 20;
  Box(int size = 1);
  [[nodiscard]] int area() const { return f(1); }
  bool operator==(const Box&) const = default;

 private:
  int secret_ = 0;
};

/// Opens `a_box`.
void open(Box<float> box,
          int how = {});
void open(Box<double> box) {
  return;
}

enum class Side : std::uint8_t { kIn, kOut };  ///< Of a box.

}  // namespace longgrain::ot
"""


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(SCRIPTS)
    return runpy.run_path(str(SCRIPTS / "write_reference.py"))


def test_the_pages_are_current(script):
    stale = [path.name for path, text in script["pages"]().items() if path.read_text() != text]
    assert stale == [], "run `make reference`"


def test_a_header_becomes_rows(script, tmp_path):
    header = tmp_path / "ot" / "box.hpp"
    header.parent.mkdir()
    header.write_text(HEADER)
    assert script["cpp_reference"](tmp_path).splitlines()[-3:] == [
        r"| `Box : Shape` | A \|shape\|. | `sides`, `corners`, `Lid`, `most`, `area()` |",
        "| `void open(Box<float> box, int how = {})`<br>`void open(Box<double> box)` "
        "| Opens `a_box`. |  |",
        "| `Side` | Of a box. | `kIn`, `kOut` |",
    ]
    header.write_text(HEADER.replace("  ///< Of a box.", ""))
    with pytest.raises(ValueError, match="`Side` is public, but has no comment"):
        script["cpp_reference"](tmp_path)
