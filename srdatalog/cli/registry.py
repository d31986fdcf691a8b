"""Finding the dialects that a command works on."""

from collections.abc import Callable, Collection, Sequence
from types import ModuleType

from srdatalog.ir.core import Compiler, Dialect
from srdatalog.ir.core._base import suggest, with_hint
from srdatalog.ir.core._registry import import_path, installed_compiler, offered

from .conventions import UsageError, tell
from .importing import NotFound, import_given
from .user_code import running, user_traceback

DATALOG = ("hir",)  # What a command wants if it reads a .dl file.


def load_compiler(
    modules: Sequence[str] | None,
    wanted: Collection[str] = (),
    *,
    keep_faulty: bool = False,
    needs_all: bool = False,
) -> Compiler:
    """Register the dialects of `modules`, or else those of the installed entry points.

    A broken plugin is a warning, unless the command names it among the `wanted` dialects, or
    `needs_all` of them.
    """
    if not modules:
        with running("importing a plugin"):
            compiler, failures = installed_compiler(
                "srdatalog.dialects", wanted, keep_faulty=keep_faulty
            )
        for name, failure in failures.items():
            if needs_all:
                raise UsageError(with_hint(failure, "repair that package, or name the dialects"))
            if name in wanted and name not in (dialect.name for dialect in compiler.dialects):
                raise UsageError(failure)
            tell(f"warning: {failure}")
        return compiler
    # All are imported before any is registered, since one may add to the dialects of another.
    loaded = {given: load_module(given) for given in modules}
    dialects = dict.fromkeys(d for module in loaded.values() for d in offered(module, Dialect))
    for given, module in loaded.items():
        if not any(offered(module, Dialect)) and not _adds_rules(module, list(dialects)):
            hint = "name the module that defines or imports your Dialect objects"
            raise UsageError(with_hint(f'"{given}" holds no dialect', hint))
    compiler = Compiler()
    for dialect in dialects:
        compiler.register_dialect(dialect)
    return compiler


def load_module(given: str) -> ModuleType:
    with running(f'importing "{given}"'):
        try:
            return import_given(given)
        except NotFound:
            hint = "give an importable module, a Python file, or a folder with an __init__.py"
            raise UsageError(with_hint(f'no module or file is named "{given}"', hint)) from None
        except Exception as error:
            raise UsageError(f'cannot import "{given}"\n{user_traceback(error)}') from None


def load_function(option: str, given: str) -> Callable[..., object]:
    """Import what an option names as `MODULE:FUNCTION`."""
    module, _, name = given.rpartition(":")
    if not (module and name):
        raise UsageError(with_hint(f"{option} {given}", f"write {option} MODULE:FUNCTION"))
    found: object = load_module(module)
    for part in name.split("."):
        if not hasattr(found, part):
            known = (each for each in dir(found) if callable(getattr(found, each, None)))
            raise UsageError(
                with_hint(f'{option}: "{module}" has no "{name}"', suggest(part, known))
            )
        found = getattr(found, part)
    if not callable(found):
        raise UsageError(f"{option}: {given} is not a function")
    return found


def _adds_rules(module: ModuleType, dialects: list[Dialect]) -> bool:
    functions: list[object] = [rule.apply for d in dialects for rule in (*d.lowerings, *d.rewrites)]
    functions += [dialect.verifier for dialect in dialects if dialect.verifier]
    return module.__name__ in {import_path(function).partition(":")[0] for function in functions}
