"""Loading the dialects that installed packages offer as entry points."""

import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from types import FrameType, ModuleType
from typing import TYPE_CHECKING, TypeVar

from .._base.wording import describe_exception

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

_T = TypeVar("_T")


@dataclass(frozen=True, eq=False)
class Plugin:
    """An entry point, with what it gave or the exception that it raised."""

    entry: "EntryPoint"
    found: object = None
    error: BaseException | None = None

    def __str__(self) -> str:
        package = f" of {self.entry.dist.name}" if self.entry.dist else ""
        return f'the entry point "{self.entry.name} = {self.entry.value}"{package}'

    def failure(self) -> str:
        return f"cannot load {self}: {describe_exception(self.error) if self.error else ''}"

    def failed_frames(self) -> set[FrameType]:
        return {
            frame
            for frame, _ in traceback.walk_tb(self.error.__traceback__ if self.error else None)
        }


def load_plugins(group: str) -> list[Plugin]:
    """Import all before any is registered, since one may add to the dialects of another."""
    from importlib.metadata import entry_points  # It takes longer to import than the core.

    plugins = []
    for entry in sorted(entry_points(group=group), key=lambda entry: (entry.name, entry.value)):
        try:
            plugins.append(Plugin(entry, entry.load()))
        except (Exception, SystemExit) as error:
            plugins.append(Plugin(entry, error=error))
    return plugins


def offered(found: object, cls: type[_T]) -> Iterator[_T]:
    """Yield the dialects of an object or a module: bare, in a list or tuple, or in a compiler."""
    for value in list(vars(found).values()) if isinstance(found, ModuleType) else [found]:
        if hasattr(type(value), "register_dialect"):
            value = getattr(value, "dialects", ())
        items = value if isinstance(value, list | tuple) else [value]
        yield from (item for item in items if isinstance(item, cls))
