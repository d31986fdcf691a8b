"""The check that every target makes of its names."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator

from srdatalog.ir.core import Op, VerificationError, children

_IDENTIFIER = re.compile("[A-Za-z_][A-Za-z0-9_]*")


def name_errors(
    root: Op,
    predefined: Iterable[str],
    uses: Callable[[Op], str | None],
    defines: Callable[[Op], Collection[str]],
    opens_scope: Callable[[Op], bool],
) -> Iterator[VerificationError]:
    """Each name is a plain identifier, and is defined earlier in a scope around its use."""
    scope = set(predefined)
    added: list[str] = []
    stack: list[Op | int] = [root]
    while stack:
        op = stack.pop()
        if isinstance(op, int):  # The end of a scope.
            scope.difference_update(added[op:])
            del added[op:]
            continue
        if opens_scope(op):
            stack.append(len(added))
        for name in defines(op):
            if not _IDENTIFIER.fullmatch(name):
                yield VerificationError(
                    op=op, code="bad-name", message=f"{name!r} is no identifier"
                )
            if name not in scope:
                scope.add(name)
                added.append(name)
        if (used := uses(op)) is not None and used not in scope:
            yield VerificationError(op=op, code="unbound", message=f"{used} is not defined")
        stack += reversed(children(op))
