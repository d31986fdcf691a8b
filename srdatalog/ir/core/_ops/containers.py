"""Tuples, records and mappings: taking them apart and putting them together, all in one way."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import Enum
from operator import is_

from .._base.op import Op
from .mappings import FrozenMapping
from .records import build_record, is_record, record_defaults, record_values

__all__ = [
    "FrozenMapping",
    "Parts",
    "assemble",
    "frozen",
    "gather",
    "is_record",
    "parts_of",
    "record_defaults",
    "refill",
    "spell_step",
    "tuple_ends",
    "with_items",
]

Parts = tuple[Sequence[object], Sequence[object]]  # The keys, and the items.


def parts_of(value: object) -> Parts | None:
    """Take a container apart. Anything else, ops included, gives `None`."""
    if type(value) is tuple:
        return range(len(value)), value
    if type(value) is FrozenMapping:
        return list(value._items), list(value._items.values())
    if is_record(type(value)):
        values = record_values(value)
        return list(values), list(values.values())
    if isinstance(value, tuple) and not isinstance(value, Enum):
        return range(len(value)), value
    return None


def assemble(cls: type, keys: Iterable[object], items: Iterable[object]) -> object:
    """Undo `parts_of`."""
    if cls is FrozenMapping:
        return FrozenMapping(zip(keys, items, strict=True))
    if is_record(cls):
        return build_record(cls, dict(zip(map(str, keys), items, strict=True)))
    return tuple(items)


def spell_step(container: object, key: object) -> str:
    """Write the step to an item as Python would take it: `[0]`, `["total"]` or `.name`."""
    cls = type(container)
    if is_record(cls):
        return f".{key}"
    return f"[{json.dumps(key, ensure_ascii=False) if type(key) is str else repr(key)}]"


def gather(value: object) -> list[object]:
    """List the places in a value where an op stands or may stand: its ops and its `None`s."""
    if value is None or isinstance(value, Op):
        return [value]
    found: list[object] = []
    if (parts := parts_of(value)) is not None:
        for item in parts[1]:
            if isinstance(item, Op):
                found.append(item)
            else:
                found += gather(item)
    return found


def tuple_ends(fields: Iterable[object]) -> list[int | None]:
    """For each place that `gather` finds in some fields, tell where its tuple ends."""
    ends: list[int | None] = []

    def visit(value: object) -> None:
        own = []
        for item in (parts_of(value) or ((), ()))[1]:
            if item is None or isinstance(item, Op):
                own.append(len(ends))
                ends.append(None)
            else:
                visit(item)
        for place in own if isinstance(value, tuple) else ():
            ends[place] = len(ends)

    for value in fields:
        if value is None or isinstance(value, Op):
            ends.append(None)
        visit(value)
    return ends


def refill(value: object, take: Callable[[], Sequence[object]]) -> Sequence[object]:
    """Undo `gather`, with what `take` gives for each place. A tuple takes any number of them."""
    if value is None or isinstance(value, Op):
        return take()
    if (parts := parts_of(value)) is None:
        return (value,)
    return (with_items(value, parts, [x for item in parts[1] for x in refill(item, take)]),)


def frozen(value: object) -> object:
    """Return a value in which each mapping is a `FrozenMapping`."""
    if type(value) is FrozenMapping or isinstance(value, Op):
        return value
    if isinstance(value, Mapping):
        return FrozenMapping([(key, frozen(item)) for key, item in value.items()])
    parts = parts_of(value)
    return with_items(value, parts, list(map(frozen, parts[1]))) if parts else value


def with_items(value: object, parts: Parts, items: list[object]) -> object:
    if len(items) == len(parts[1]) and all(map(is_, items, parts[1])):
        return value
    return assemble(type(value), parts[0], items)
