"""The Python reference, from signatures and docstrings."""

import dataclasses
import enum
import importlib
import inspect
import re
import textwrap
from collections.abc import Iterator
from types import ModuleType
from typing import Any

MODULES = ("ot", "pot", "sgd", "io", "spmm", "concord", "train", "hub", "machine", "plan")
HEAD = """\
# Python reference

Every public name, after `import longgrain as lg`. `make reference` writes this page from the
docstrings. Estimators also have scikit-learn's methods, and optimizers PyTorch's.
"""


def python_reference() -> str:
    package = importlib.import_module("longgrain")
    contents = " · ".join(f"[lg.{name}](#lg{name})" for name in MODULES)
    parts = [HEAD, contents + "\n", *_module(package)]
    for name in MODULES:
        parts += _module(getattr(package, name))
    return "\n".join(parts)


def _module(module: ModuleType) -> Iterator[str]:
    path = module.__name__.replace("longgrain", "lg")
    yield f"## {path}\n\n{_first_paragraph(module)}\n"
    members = {name: getattr(module, name) for name in sorted(module.__all__, key=str.lower)}
    for name, member in members.items():
        if callable(member):
            yield f"### {path}.{name}\n\n```text\n{_entry(name, member)}\n```\n"
    for name, member in members.items():
        if inspect.ismodule(member) and name not in MODULES:
            yield from _submodule(f"{path}.{name}", member, members)


def _submodule(path: str, module: ModuleType, parents: dict[str, Any]) -> Iterator[str]:
    """Those of `lg.pot` repeat some of its names, as POT's do."""
    entries = [
        f"{name}: as above." if parents.get(name) is member else _entry(name, member)
        for name in module.__all__
        if callable(member := getattr(module, name))
    ]
    yield f"### {path}\n\n```text\n" + "\n\n".join(entries) + "\n```\n"


def _entry(name: str, thing: Any) -> str:
    about = inspect.cleandoc(thing.__doc__ or "")
    if dataclasses.is_dataclass(thing) and about.startswith(f"{name}("):  # Made up by Python.
        about = ""
    if not about:
        raise ValueError(f"{name} is public, but has no docstring")
    parts = [about, *_members(thing)] if inspect.isclass(thing) else [about]
    return _call(name, thing) + "\n" + textwrap.indent("\n\n".join(parts), "    ")


def _members(kind: type) -> Iterator[str]:
    if issubclass(kind, enum.Enum):
        yield ", ".join(member.name for member in kind)
        return
    ours = [base for base in kind.__mro__ if base.__module__.startswith("longgrain")]
    for name in dict.fromkeys(name for base in ours for name in vars(base) if name[0] != "_"):
        member = getattr(kind, name, None)
        if getattr(member, "__module__", "longgrain").startswith(("sklearn", "torch")):
            continue
        if inspect.isroutine(member) and callable(member):
            about = inspect.cleandoc(member.__doc__ or "")
            yield (_call(f".{name}", member) + "\n" + textwrap.indent(about, "    ")).rstrip()
        elif hasattr(member, "fget") or hasattr(member, "func"):
            yield (f".{name}\n" + textwrap.indent(inspect.getdoc(member) or "", "    ")).rstrip()


def _call(name: str, thing: Any) -> str:
    if inspect.isclass(thing) and issubclass(thing, BaseException | enum.Enum):
        return f"{name}, a {thing.__bases__[0].__name__}"
    signature = inspect.signature(thing)
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in signature.parameters.values()
        if parameter.name != "self" and parameter.name[0] != "_"
    ]
    call = name + re.sub(r"<function (\w+) at \w+>", r"\1", str(inspect.Signature(parameters)))
    call = call.replace("<factory>", "...")
    return textwrap.fill(call, 92, subsequent_indent=" " * 8, break_on_hyphens=False)


def _first_paragraph(thing: Any) -> str:
    return " ".join((thing.__doc__ or "").partition("\n\n")[0].split())
