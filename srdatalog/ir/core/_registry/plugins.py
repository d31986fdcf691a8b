"""Loading the dialects that installed packages offer as entry points."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from .._base.wording import describe_exception
from .journal import Journal, take_back

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

_T = TypeVar("_T")


@dataclass(frozen=True, eq=False)
class Plugin:
    """An entry point, with what it gave and what loading it has registered."""

    entry: "EntryPoint"
    found: object
    journal: Journal

    def __str__(self) -> str:
        package = f" of {self.entry.dist.name}" if self.entry.dist else ""
        return f'the entry point "{self.entry.name} = {self.entry.value}"{package}'


class Rejection(NamedTuple):
    """A plugin to do without. If it is at fault, `failure` has a name for it and the cause."""

    plugin: Plugin
    failure: tuple[str, str] | None


def is_shipped(entry: "EntryPoint") -> bool:
    return entry.module.startswith("srdatalog.")


def entry_points_of(group: str) -> list["EntryPoint"]:
    from importlib.metadata import entry_points  # It takes longer to import than the core.

    return sorted(entry_points(group=group), key=lambda x: (not is_shipped(x), x.name, x.value))


def load_plugins(
    entries: Iterable["EntryPoint"], register: Callable[[Sequence[Plugin]], Rejection | None]
) -> dict[str, str]:
    """Load plugins and register them. Return what went wrong, by name.

    All are imported before any is registered, since one may add to the dialects of another. One
    that fails leaves nothing behind. Later ones may build on its modules, so they are loaded anew.
    """
    failures: dict[str, str] = {}
    plugins = list(_load(entries, failures))
    while True:
        with (registration := Journal()).recording():
            rejection = register(plugins)
        if rejection is None:
            return failures
        failures.update([rejection.failure] if rejection.failure else [])
        first = plugins.index(rejection.plugin)
        take_back(*(plugin.journal for plugin in plugins[first:]), registration)
        plugins[first:] = list(_load([plugin.entry for plugin in plugins[first + 1 :]], failures))


def _load(entries: Iterable["EntryPoint"], failures: dict[str, str]) -> Iterator[Plugin]:
    for entry in entries:
        journal = Journal()
        try:
            with journal.recording():
                found = entry.load()
        except (Exception, SystemExit) as error:
            cause = describe_exception(error)
            failures[entry.name] = f"cannot load {Plugin(entry, None, journal)}: {cause}"
            take_back(journal)
        else:
            yield Plugin(entry, found, journal)


def offered(found: object, cls: type[_T]) -> Iterator[_T]:
    """Yield the dialects of an object or a module: bare, in a list or tuple, or in a compiler."""
    for value in list(vars(found).values()) if isinstance(found, ModuleType) else [found]:
        if hasattr(type(value), "register_dialect"):
            value = getattr(value, "dialects", ())
        items = value if isinstance(value, list | tuple) else [value]
        yield from (item for item in items if isinstance(item, cls))
