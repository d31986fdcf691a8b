"""Tuples, records and mappings: taking them apart and putting them together, all in one way."""

import dataclasses
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from operator import is_
from typing import TypeVar, cast

from pydantic import BaseModel

from .._base.op import Op

_K = TypeVar("_K")
_V = TypeVar("_V")
Parts = tuple[Sequence[object], Sequence[object]]  # The keys, and the items.


class FrozenMapping(Mapping[_K, _V]):
    """What an op holds where it was given a mapping. It keeps the order, and compares as a dict."""

    __slots__ = ("_items",)

    def __init__(self, items: Iterable[tuple[_K, _V]]) -> None:
        self._items = dict(items)

    def __getitem__(self, key: _K) -> _V:
        return self._items[key]

    def __iter__(self) -> Iterator[_K]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __hash__(self) -> int:
        return hash(frozenset(self._items.items()))

    def __repr__(self) -> str:
        return repr(self._items)

    def __reduce__(self) -> tuple[type, tuple[object]]:
        return FrozenMapping, (list(self._items.items()),)


_BUILT_IN = frozenset({tuple, str, int, bool, float, type(None), frozenset, FrozenMapping})


def is_record(cls: type) -> bool:
    """Tell whether `cls` is a named tuple, or a frozen dataclass or model other than an op."""
    if cls in _BUILT_IN:
        return False
    if issubclass(cls, tuple):
        return hasattr(cls, "_fields")
    if BaseModel in cls.__mro__ and issubclass(cls, BaseModel):  # The first test is the quicker.
        return bool(cls.model_config.get("frozen"))
    options = getattr(cls, "__dataclass_params__", None)
    return options is not None and options.frozen and not issubclass(cls, Op)


def record_fields(cls: type) -> list[str]:
    if dataclasses.is_dataclass(cls):
        return [field.name for field in dataclasses.fields(cls)]
    return list(cls.model_fields if issubclass(cls, BaseModel) else getattr(cls, "_fields", ()))


def record_defaults(cls: type) -> dict[str, tuple[object, object]]:
    """Return the default and the default factory of each field that has either."""
    if issubclass(cls, BaseModel):
        models = cls.model_fields.items()
        return {name: (f.default, f.default_factory) for name, f in models if not f.is_required()}
    if not dataclasses.is_dataclass(cls):
        return {name: (x, None) for name, x in getattr(cls, "_field_defaults", {}).items()}
    found = {f.name: (f.default, f.default_factory) for f in dataclasses.fields(cls)}
    return {name: pair for name, pair in found.items() if pair[0] is not pair[1]}


def record_values(record: object) -> dict[str, object]:
    if isinstance(record, BaseModel):
        return dict(record)
    return {name: getattr(record, name) for name in record_fields(type(record))}


def parts_of(value: object) -> Parts | None:
    """Take a container apart. Anything else, ops included, gives `None`."""
    cls = type(value)
    if is_record(cls):
        values = record_values(value)
        return list(values), list(values.values())
    if isinstance(value, tuple):
        return range(len(value)), value
    if cls is FrozenMapping and isinstance(value, FrozenMapping):
        return list(value), list(value._items.values())
    return None


def assemble(cls: type, keys: Iterable[object], items: Iterable[object]) -> object:
    """Undo `parts_of`. A record is built by its class, which may check or derive its fields."""
    if cls is FrozenMapping:
        return FrozenMapping(zip(keys, items, strict=True))
    if not is_record(cls):
        return tuple(items)
    values = dict(zip(map(str, keys), items, strict=True))
    if issubclass(cls, BaseModel):  # Its validators have run already, and may not run twice.
        return cls.model_construct(None, **values)
    specs: Mapping[str, dataclasses.Field[object]] = getattr(cls, "__dataclass_fields__", {})
    return cls(**{name: x for name, x in values.items() if name not in specs or specs[name].init})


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
    parts = parts_of(value)
    return [found for item in parts[1] for found in gather(item)] if parts else []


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
    return (_with_items(value, parts, [x for item in parts[1] for x in refill(item, take)]),)


def frozen(value: object) -> object:
    """Return a value in which each mapping is a `FrozenMapping`."""
    if isinstance(value, Mapping) and not isinstance(value, FrozenMapping | Op):
        items = cast("Mapping[object, object]", value).items()  # Of whatever types.
        return FrozenMapping((key, frozen(item)) for key, item in items)
    parts = None if isinstance(value, FrozenMapping) else parts_of(value)
    return _with_items(value, parts, list(map(frozen, parts[1]))) if parts else value


def _with_items(value: object, parts: Parts, items: list[object]) -> object:
    if len(items) == len(parts[1]) and all(map(is_, items, parts[1])):
        return value
    return assemble(type(value), parts[0], items)
