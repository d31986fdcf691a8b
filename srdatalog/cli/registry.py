"""Finding the dialects that a command works on."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib.metadata import entry_points
from types import ModuleType

from srdatalog.ir.core import Compiler, Dialect
from srdatalog.ir.core._base import with_hint
from srdatalog.ir.core._registry import import_path

from .conventions import UsageError
from .importing import NotFound, import_given
from .user_code import running, user_traceback


def load_compiler(modules: Sequence[str] | None) -> Compiler:
    """Register the dialects of `modules`, or else those of the installed entry points."""
    loaders = {f'"{m}"': partial(import_given, m) for m in modules} if modules else _installed()
    # All are imported before any is registered, since one may add to the dialects of another.
    loaded = {what: _load(what, loader) for what, loader in loaders.items()}
    dialects = dict.fromkeys(dialect for found in loaded.values() for dialect in _dialects(found))
    for what, found in loaded.items():
        if not any(_dialects(found)) and not _adds_rules(found, list(dialects)):
            hint = "name the module that defines or imports your Dialect objects"
            raise UsageError(with_hint(f"{what} holds no dialect", hint))
    compiler = Compiler()
    for dialect in dialects:
        compiler.register_dialect(dialect)
    return compiler


def _installed() -> dict[str, Callable[[], object]]:
    entries = sorted(entry_points(group="srdatalog.dialects"), key=lambda e: (e.name, e.value))
    return {
        f'the entry point "{e.name} = {e.value}"{f" of {e.dist.name}" if e.dist else ""}': e.load
        for e in entries
    }


def _load(what: str, loader: Callable[[], object]) -> object:
    with running(f"importing {what}"):
        try:
            return loader()
        except NotFound:
            hint = "give an importable module, a Python file, or a folder with an __init__.py"
            raise UsageError(with_hint(f"no module or file is named {what}", hint)) from None
        except Exception as error:
            raise UsageError(f"cannot import {what}\n{user_traceback(error)}") from None


def _dialects(found: object) -> Iterator[Dialect]:
    """Yield the dialects of an object or a module: bare, in a list or tuple, or in a compiler."""
    for value in list(vars(found).values()) if isinstance(found, ModuleType) else [found]:
        if isinstance(value, Compiler):
            value = value.dialects
        items = value if isinstance(value, list | tuple) else [value]
        yield from (item for item in items if isinstance(item, Dialect))


def _adds_rules(found: object, dialects: list[Dialect]) -> bool:
    functions: list[object] = [rule.apply for d in dialects for rule in (*d.lowerings, *d.rewrites)]
    functions += [dialect.verifier for dialect in dialects if dialect.verifier]
    homes = {import_path(function).partition(":")[0] for function in functions}
    return isinstance(found, ModuleType) and found.__name__ in homes
