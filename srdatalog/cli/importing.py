"""Importing what `-m` names: a module, a Python file, or a package's folder."""

import ast
import importlib
import importlib.util
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, SourceFileLoader
from itertools import chain, count
from pathlib import Path
from types import ModuleType


class NotFound(Exception):
    """There is no such module or file, as opposed to one that fails while it is imported."""


def import_given(given: str) -> ModuleType:
    is_name = all(re.fullmatch(r"[\w-]+", part) for part in given.split("."))
    path = Path(os.path.realpath(given))
    if is_name and not (given.endswith(".py") and path.exists()):
        try:
            with _searching(Path.cwd()):
                return importlib.import_module(given)
        except ModuleNotFoundError as error:
            if not f"{given}.".startswith(f"{error.name}."):
                raise
    if path.is_dir():
        path /= "__init__.py"
    if not path.is_file():
        raise NotFound
    return _import_file(path)


def _import_file(path: Path) -> ModuleType:
    """Import a file under the name that `import` would give it, so that it is loaded only once."""
    for module in list(sys.modules.values()):
        file = vars(module).get("__file__") if type(module) is ModuleType else None
        if isinstance(file, str) and file.endswith(path.name) and Path(file).resolve() == path:
            return module
    top = path
    for _ in range(min(_relative_reach(path), len(path.parents) - 1)):
        top = top.parent
    while top.parent != top and (top.parent / "__init__.py").is_file():
        top = top.parent
    below = [part for part in path.with_suffix("").parts[len(top.parts) :] if part != "__init__"]
    with _searching(top.parent, path.parent, Path.cwd()):
        return importlib.import_module(".".join([_mount(top), *below]))


def _relative_reach(path: Path) -> int:
    """Return how many folders above a file its relative imports take for packages."""
    nodes = ast.walk(ast.parse(path.read_bytes(), str(path)))
    return max((node.level for node in nodes if isinstance(node, ast.ImportFrom)), default=0)


def _mount(top: Path) -> str:
    """Load a lone file or an outermost package, under its own name unless that is taken."""
    stem = (top.name if top.is_dir() else top.stem).replace(".", "_")
    for name in chain([stem], (f"{stem}_{number}" for number in count(2))):
        if name not in sys.modules and name not in sys.stdlib_module_names:
            break
        if top in (Path(p).resolve() for p in getattr(sys.modules.get(name), "__path__", ())):
            return name
    file = top / "__init__.py" if top.is_dir() else top
    loader = SourceFileLoader(name, str(file)) if file.is_file() else None
    spec = ModuleSpec(name, loader, origin=loader.path if loader else None)
    spec.has_location = loader is not None
    spec.submodule_search_locations = [str(top)] if top.is_dir() else None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        if loader:
            loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return name


@contextmanager
def _searching(*folders: Path) -> Iterator[None]:
    """Search these folders first. Afterwards they go last, where they shadow nothing of ours."""
    added = list(dict.fromkeys(map(str, folders)))
    sys.path[:0] = added
    importlib.invalidate_caches()
    try:
        yield
    finally:
        for folder in added:
            if folder in sys.path:
                sys.path.remove(folder)
            if folder not in sys.path:
                sys.path.append(folder)
