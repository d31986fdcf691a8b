"""When a search may resume where the last one ended."""

from collections.abc import Iterable

from srdatalog.ir.core import Ancestor

from ...iir import cf
from .ops import SaGroups, SaKeys, SaRows


def why_no_hint(rows: str, key: str, ancestors: Iterable[Ancestor]) -> str | None:
    """A hint needs a loop in which `key` only ascends, while the range `rows` stays the same."""
    for op, field, index in ancestors:
        if field != "body":
            continue
        earlier = getattr(op, field)[:index]
        bound = [statement.name for statement in earlier if isinstance(statement, cf.Let)]
        names = op.names if isinstance(op, cf.For) else ()
        if rows in bound or rows in names:
            return "the range is not the same throughout a loop over the key"
        if key in bound or key in names:
            ascends = isinstance(op, cf.For) and _ascends(op.items)
            return None if ascends and key == names[0] else "the key does not ascend"
    return "no loop binds the key"


def _ascends(items: cf.Sequence) -> bool:
    return (
        not items.descending if isinstance(items, SaKeys) else isinstance(items, SaGroups | SaRows)
    )
