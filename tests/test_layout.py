"""The rules of docs/architecture.md that import-linter does not hold."""

import ast
import dataclasses
import graphlib
import inspect
import re
from pathlib import Path

import pytest

import hpcsift
from tests.promises.surface import ANALYSES

PACKAGE = Path(hpcsift.__file__).parent
ROLES = ("analysis", "reading", "measurements", "result", "notices", "wording", "view", "figures", "synthetic")
MOST_FILES = 16


def module_name(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)


def imported_by(path):
    """Also inside functions and for annotations alone."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_no_files_import_each_other_in_a_circle():
    imports = {module_name(path): set(imported_by(path)) for path in PACKAGE.rglob("*.py")}
    assert "hpcsift.threads.result" in imports["hpcsift.threads.view"]
    graphlib.TopologicalSorter(imports).prepare()


@pytest.mark.parametrize("analysis", ANALYSES)
def test_the_same_role_has_the_same_file_in_every_analysis(analysis):
    assert [role for role in ROLES if not (PACKAGE / analysis / f"{role}.py").is_file()] == []


def test_no_folder_is_crowded():
    for folder in (path for path in PACKAGE.rglob("*") if path.is_dir() and path.name != "__pycache__"):
        files = [path.name for path in folder.iterdir() if path.is_file() and path.stem != "__init__"]
        assert len(files) <= MOST_FILES, folder


def public_callables():
    for module in (hpcsift, *(getattr(hpcsift, name) for name in ANALYSES)):
        for name in module.__all__:
            thing = getattr(module, name)
            if inspect.isfunction(thing):
                yield f"{module.__name__}.{name}", thing, inspect.getdoc(thing)
            elif inspect.isclass(thing):
                yield from _methods(f"{module.__name__}.{name}", thing)


def _methods(title, kind):
    """A constructor's arguments may be explained with its class."""
    for name, method in inspect.getmembers(kind, inspect.isfunction):
        is_constructor = name in ("__init__", "__new__") and not dataclasses.is_dataclass(kind)
        if method.__module__.startswith("hpcsift") and (is_constructor or not name.startswith("_")):
            class_text = inspect.getdoc(kind) if is_constructor else ""
            yield f"{title}.{name}", method, f"{class_text}\n{method.__doc__ or ''}"


def test_help_explains_every_argument_of_every_public_function():
    pytest.importorskip("mpi4py")
    unexplained = []
    for title, function, text in public_callables():
        for name in inspect.signature(function).parameters.keys() - {"self", "cls"}:
            if not re.search(rf"^\s*\**{name}: \S", text or "", re.MULTILINE):
                unexplained.append(f"{title}({name})")
    assert sorted(unexplained) == []
