"""Ops as values: `repr`, `copy` and `pickle`, without recursion. `@operation` installs these."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from .._base.op import Op
from .containers import FrozenMapping, assemble, gather, is_record, parts_of, record_values
from .equality import equal, hash_op
from .layout import layout_of, twin
from .traversal import bottom_up

# Past this many pieces of text, `repr` abbreviates an op that it has already shown.
_REPR_PIECES = 100_000


def represent(root: Op) -> str:
    text: list[str] = []
    shown: set[int] = set()
    stack: list[Op | str] = [root]
    while stack:
        op = stack.pop()
        if isinstance(op, str):
            text.append(op)
            continue
        layout = layout_of(type(op))
        if id(op) in shown and layout.operand_fields and len(text) > _REPR_PIECES:
            text.append(f"{type(op).__name__}(...)")
            continue
        shown.add(id(op))
        pieces: list[Op | str] = [f"{type(op).__name__}("]
        for number, field in enumerate(f for f in layout.fields if f.spec.repr):
            pieces.append(f"{', ' if number else ''}{field.name}=")
            value = getattr(op, field.name)
            pieces += [repr(value)] if field.kind == "data" else _pieces(value)
        stack += [")", *reversed(pieces)]
    return "".join(text)


def _pieces(value: object) -> Iterator[Op | str]:
    """Spell a value as its own `repr` would, but leave the ops in it to the caller."""
    cls = type(value)
    if isinstance(value, Op) and getattr(cls, "__repr__", None) is represent:
        yield value
    elif (parts := parts_of(value)) and any(isinstance(x, Op) for x in gather(value)):
        label, start, end = "", "(", ",)" if len(parts[1]) == 1 else ")"
        if is_record(cls):
            label, start, end = "{}=", f"{cls.__name__}(", ")"
        elif cls is FrozenMapping:
            label, start, end = "{!r}: ", "{", "}"
        for number, (key, item) in enumerate(zip(*parts, strict=True)):
            yield (", " if number else start) + label.format(key)
            yield from _pieces(item)
        yield end
    else:
        yield repr(value)


class _Row(NamedTuple):
    """In a pickled table of ops, a reference to an earlier row."""

    number: int


class _Box(NamedTuple):
    """In that table, a record or mapping that holds such references."""

    cls: type
    keys: list[object]
    items: list[object]


_Table = list[tuple[type[Op], dict[str, object]]]


def flatten(root: Op) -> tuple[Callable[[_Table], Op], tuple[_Table]]:
    rows: dict[int, _Row] = {}
    table: _Table = []
    for op in bottom_up(root):
        values = record_values(op)
        for field in layout_of(type(op)).operand_fields:
            values[field.name] = _pack(values[field.name], rows)
        rows[id(op)] = _Row(len(table))
        table.append((type(op), values))
    return unflatten, (table,)


def _pack(value: object, rows: Mapping[int, _Row]) -> object:
    if isinstance(value, Op):
        return rows.get(id(value), value)
    if (parts := parts_of(value)) is None:
        return value
    items = [_pack(item, rows) for item in parts[1]]
    return tuple(items) if type(value) is tuple else _Box(type(value), list(parts[0]), items)


def unflatten(table: _Table) -> Op:
    ops: list[Op] = []

    def unpack(value: object) -> object:
        if isinstance(value, _Row):
            return ops[value.number]
        if isinstance(value, _Box):
            return assemble(value.cls, value.keys, map(unpack, value.items))
        return tuple(map(unpack, value)) if isinstance(value, tuple) else value

    for cls, values in table:
        op = object.__new__(cls)
        for field in layout_of(cls).fields:
            if field.name not in values:  # The class has gained it since.
                values[field.name] = field.default()
            elif field.kind != "data":
                values[field.name] = unpack(values[field.name])
        for name, value in values.items():
            object.__setattr__(op, name, value)
        ops.append(op)
    return ops[-1]


def shallow_copy(op: Op) -> Op:
    return twin(op, None)


METHODS: dict[str, object] = {
    "__eq__": equal,
    "__hash__": hash_op,
    "__repr__": represent,
    "__reduce__": flatten,
    "__copy__": shallow_copy,
}
