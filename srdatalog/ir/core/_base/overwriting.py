"""Keeping a command from writing over what it reads, or twice to one file."""

import os
import stat
import sys
from collections.abc import Hashable, Iterable, Iterator
from typing import TypeAlias

from .errors import FormatError
from .wording import with_hint

# What a message calls a file, such as "--html" or "the program", and its path or descriptor.
# With `None`, as for an option that was not given, there is no file.
Role: TypeAlias = tuple[str, str | os.PathLike[str] | int | None]

STDOUT: Role = ("stdout", 1)


def refuse_overwriting(outputs: Iterable[Role], inputs: Iterable[Role] = ()) -> None:
    """Raise `FormatError` if an output is an input, an imported module, or another output.

    Files are compared by identity, so links and other spellings of a path count. A terminal or
    `/dev/null` keeps nothing, and may have any number of roles.
    """
    written: dict[Hashable, Role] = {}
    for output in outputs:
        if (key := identity(output[1])) is None:
            continue
        if key in written:
            problem = f"{_named(written[key])} and {_named(output)} would be written to one file"
            raise FormatError(with_hint(problem, "give each a file of its own"))
        written[key] = output
    for source in (*inputs, *_modules()) if written else ():
        if (key := identity(source[1])) in written:
            problem = f"{_named(written[key])} would overwrite {_named(source)}"
            raise FormatError(with_hint(problem, "write to another file"))


def identity(file: str | os.PathLike[str] | int | None) -> Hashable:
    """Return a value that is equal for all names of one file or pipe, or `None` for a device."""
    if file is None:
        return None
    if not isinstance(file, int) and not os.path.exists(file):  # noqa: PTH110  (`Path` may raise.)
        file = os.path.realpath(file)  # `new/../p.dl` is `p.dl` to a writer that makes folders.
    try:
        found = os.stat(file)  # noqa: PTH116  (`Path` takes no descriptor.)
    except OSError:
        return None if isinstance(file, int) else os.path.normcase(file)
    keeps_data = stat.S_ISREG(found.st_mode) or stat.S_ISFIFO(found.st_mode)
    return (found.st_dev, found.st_ino) if keeps_data else None


def _modules() -> Iterator[Role]:
    for module in list(sys.modules.values()):
        names = getattr(module, "__dict__", {})
        file = getattr(names.get("__loader__"), "archive", None) or names.get("__file__")
        if isinstance(file, str):
            yield "the imported module", file


def _named(role: Role) -> str:
    name, file = role
    return name if isinstance(file, int) else f"{name} {file}"
