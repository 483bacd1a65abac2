"""The C++ reference. It relies on clang-format, which starts each declaration in column 0."""

import re
from pathlib import Path

MODULES = ("base", "ot", "sgd", "io", "spmm", "concord", "train", "hub", "comm", "machine", "plan")
HEAD = """\
# C++ reference

Every public declaration, by header. `make reference` writes this page from the headers, which also
describe each field and member. [C++](cpp.md) says how to build and link.

A module's names are in `longgrain::MODULE`, and those of `base` in `longgrain`.
"""

_COMMENT = r"(?P<comment>(?:///.*\n)*)(?:template <.*>\n)?"
_TYPE = r"(?:struct|class|enum class) (?:\[\[\w+\]\] )?(?P<type>\w+)(?P<base>[^;{]*)\{"
_BODY = r"(?P<body>.*(?=\};)|(?s:.*?)^)\};"
_OTHER = r"(?!namespace|extern|enum class|struct|class)(?P<other>[\w\[][^;]*);"
_DECLARATION = re.compile(rf"^{_COMMENT}(?:{_TYPE}{_BODY}|{_OTHER})(?P<aside> +///< .*)?", re.M)


def cpp_reference(include: Path) -> str:
    modules = sorted((folder.name for folder in include.iterdir()), key=MODULES.index)
    parts = [HEAD, " · ".join(f"[{module}](#{module})" for module in modules) + "\n"]
    for module in modules:
        parts.append(f"## {module}\n")
        for header in sorted((include / module).glob("*.hpp")):
            name = f"{module}/{header.name}"
            parts.append(f"### [{name}](../include/longgrain/{name})\n")
            rows = (f"| {' | '.join(cells)} |\n" for cells in _rows(header))
            parts.append(
                "".join(["| declaration | about | members |\n| --- | --- | --- |\n", *rows])
            )
    return "\n".join(parts)


def _rows(header: Path) -> list[list[str]]:
    # A function's body would look like more declarations.
    source = re.sub(r"^([\w\[].*\)) \{\n(?s:.*?)^\}$", r"\1;", header.read_text(), flags=re.M)
    rows: list[list[str]] = []
    end = 0
    for found in _DECLARATION.finditer(source):
        about = _prose(found["comment"] or found["aside"] or "")
        if found["type"]:
            code = _code(found["type"] + re.sub(r"public |: std::uint8_t", "", found["base"]))
            members = ", ".join(f"`{member}`" for member in _members(found))
        else:
            code = _code(re.sub(r"\[\[nodiscard\]\]|inline |constexpr ", "", found["other"]))
            members = ""
        if about:
            rows.append([code, about, members])
        elif found.start() == end + 1 and not members:  # It shares the comment of the one above.
            rows[-1][0] += f"<br>{code}"
        else:
            raise ValueError(f"{header}: {code} is public, but has no comment")
        end = found.end()
    return rows


def _members(found: re.Match[str]) -> list[str]:
    body = re.sub(r"//.*", "", found["body"]).partition(" private:")[0]
    if "enum class" in found[0].partition("{")[0]:
        return re.findall(r"\bk[A-Z]\w*", body)
    body = re.sub(r"\[\[\w+\]\]|template .*|requires .*|public:|<< ?\w+", "", body)
    body = re.sub(r"(enum class \w+) :[^{]*", r"\1", body)
    for brackets, left in (r"<[^<>;]*>", ""), (r"\([^()]*\)", "@"), (r"\{[^{}]*\}", "#"):
        while re.search(brackets, body):
            body = re.sub(brackets, left, body)
    names = []
    for member in re.split(r"[;#]", body):
        declared, is_function, _ = member.partition("=")[0].partition("@")
        if re.search(r"operator|~|using ", declared):
            continue
        for part in declared.split(","):
            if words := re.findall(r"\w+", part):
                names.append(words[-1] + "()" * bool(is_function))
    return [name for name in dict.fromkeys(names) if name != f"{found['type']}()"]


def _prose(comment: str) -> str:
    """Its first paragraph, with all that Markdown would take for its own escaped."""
    text = " ".join(re.sub(r"///<?", "", comment.partition("///\n")[0]).split())
    pieces = text.split("`")
    pieces[::2] = [re.sub(r"([*<_])", r"\\\1", piece) for piece in pieces[::2]]
    return "`".join(pieces).replace("|", r"\|")


def _code(text: str) -> str:
    return (
        "`"
        + " ".join(text.replace("std::", "").split()).replace("( ", "(").replace("|", r"\|")
        + "`"
    )
