"""Taking back what some imports have registered, as if they had never happened."""

import dis
import importlib.util
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from importlib.machinery import SourceFileLoader
from itertools import accumulate
from types import CodeType

_OPEN = ContextVar[tuple["Journal", ...]]("srdatalog.journals", default=())


class Journal:
    """What was registered while it was recording, and which modules did so."""

    def __init__(self) -> None:
        self._undo: list[Callable[[], object]] = []
        self._own: set[object] = set()  # The dialects that were made meanwhile.
        self._registrars: set[str] = set()
        self._imported: set[str] = set()

    @contextmanager
    def recording(self) -> Iterator[None]:
        before, token = set(sys.modules), _OPEN.set((*_OPEN.get(), self))
        try:
            yield
        finally:
            _OPEN.reset(token)
            self._imported |= sys.modules.keys() - before


def note_new(dialect: object) -> None:
    """A new dialect needs no undoing: it goes with the module that made it."""
    for journal in _OPEN.get():
        journal._own.add(dialect)
        journal._registrars.update(_running_modules())


def note_change(changed: object, undo: Callable[[], object]) -> None:
    for journal in _OPEN.get():
        journal._registrars.update(_running_modules())
        if changed not in journal._own:
            journal._undo.append(undo)


def _running_modules() -> Iterator[str]:
    frame = inspect.currentframe()
    while frame is not None:
        if frame.f_code.co_name == "<module>":
            yield str(frame.f_globals.get("__name__"))
        frame = frame.f_back


def take_back(*journals: Journal) -> None:
    """Undo the changes, and unload the modules behind them, so that a later import makes them anew.

    Nothing may have been imported since these journals, other than within them.
    """
    for journal in reversed(journals):
        while journal._undo:
            journal._undo.pop()()
    imported = {name for journal in journals for name in journal._imported}
    unloaded = {name for journal in journals for name in journal._registrars} & imported
    codes = {name: _code_of(name) for name in imported if unloaded}
    needs = {name: set(_imports(name, code)) for name, code in codes.items() if code}
    while more := {name for name in needs if not needs[name].isdisjoint(unloaded)} - unloaded:
        unloaded |= more
    for name in unloaded:
        module, (package, _, last) = sys.modules.pop(name, None), name.rpartition(".")
        if module and getattr(sys.modules.get(package), "__dict__", {}).get(last) is module:
            delattr(sys.modules[package], last)


def _code_of(name: str) -> CodeType | None:
    loader = getattr(sys.modules.get(name), "__dict__", {}).get("__loader__")
    return loader.get_code(loader.name) if isinstance(loader, SourceFileLoader) else None


def _imports(name: str, code: CodeType) -> Iterator[str]:
    """Yield the modules that the top level of one imports, and the packages of all of those."""
    package, found, imported = sys.modules[name].__package__, [name], ""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for number, step in enumerate(steps):
        if step.opname == "IMPORT_NAME":
            level = steps[number - 2].argval
            with suppress(ImportError):  # The statement fails too, if it ever runs.
                imported = importlib.util.resolve_name("." * level + step.argval, package)
                found.append(imported)
        elif step.opname == "IMPORT_FROM":
            found.append(f"{imported}.{step.argval}")
    for each in found:
        yield from accumulate(each.split("."), "{}.{}".format)
