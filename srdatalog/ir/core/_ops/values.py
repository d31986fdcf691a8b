"""What makes an op a value: its `==`, `hash`, `repr`, `copy` and `pickle`, at any depth."""

from collections.abc import Callable
from operator import is_
from typing import NamedTuple

from .._base.op import Op
from .codegen import is_made_by_dataclass
from .containers import assemble, parts_of
from .encoding import Cell, decoded, view
from .equality import equal, first_step, hash_op
from .layout import Field, layout_of, twin
from .records import record_values
from .representing import represent
from .traversal import bottom_up

# A pickle holds a table of ops, operands first. In their fields, a list is an instruction:
# `["op", row]`, `["encoded", name, data]`, `["set", items]`, `["box", cls, keys, items]`, or
# `["list", value]` for a list that a faulty op holds.
_Table = list[tuple[type[Op], dict[str, object]]]


def _flatten(root: Op) -> tuple[Callable[[_Table], Op], tuple[_Table]]:
    packed: dict[int, object] = {}
    table: _Table = []
    for op in bottom_up(root):
        values = record_values(op)
        for field in filter(_is_packed, layout_of(type(op)).fields):
            values[field.name] = _pack(view(op, field), packed)
        packed[id(op)] = ["op", len(table)]
        table.append((type(op), values))
    return restore_op, (table,)


def _is_packed(field: Field) -> bool:
    return field.kind != "data" or bool(field.coders)


def _pack(value: object, packed: dict[int, object]) -> object:
    """Each object is packed once, so that what was shared is shared again."""
    if id(value) in packed:
        return packed[id(value)]
    result = value
    if isinstance(value, Cell):
        result = ["encoded", value.name, value.data]
    elif isinstance(value, list):
        result = ["list", value]
    elif type(value) is frozenset:
        result = ["set", [_pack(item, packed) for item in value]]
    elif type(value) is tuple:
        result = tuple([_pack(item, packed) for item in value])
    elif parts := parts_of(value):
        keys, items = ([_pack(x, packed) for x in each] for each in parts)
        is_plain = all(map(is_, (*keys, *items), (*parts[0], *parts[1])))
        result = value if is_plain else ["box", type(value), keys, items]
    if result is not value:
        packed[id(value)] = result
    return result


def restore_op(table: _Table) -> Op:
    """Rebuild an op from its pickle."""
    ops: list[Op] = []
    unpacked: dict[int, object] = {}

    def unpack(value: object, field: Field) -> object:
        if type(value) is tuple:
            return tuple([unpack(item, field) for item in value])
        if isinstance(value, list | _Row | _Box) and id(value) not in unpacked:
            unpacked[id(value)] = follow(value, field)
        return unpacked.get(id(value), value)

    def follow(instruction: object, field: Field) -> object:
        match instruction:
            case _Row(row) | ["op", int(row)]:
                return ops[row]
            case _Box(cls, keys, items) | ["box", type() as cls, list(keys), list(items)]:
                return assemble(cls, *([unpack(x, field) for x in each] for each in (keys, items)))
            case ["encoded", str(name), data]:
                return decoded(field, name, data)
            case ["set", list(items)]:
                return frozenset(unpack(item, field) for item in items)
            case ["list", value]:
                return value
        return instruction

    for cls, stored in table:
        op, values = object.__new__(cls), {**dict(stored), "__built__": None}
        for field in layout_of(cls).fields:
            if field.name not in values:  # The class has gained it since.
                values[field.name] = field.default()
            elif _is_packed(field):
                values[field.name] = unpack(values[field.name], field)
        for name, value in values.items():
            object.__setattr__(op, name, value)
        ops.append(op)
    return ops[-1]


# Older pickles name these three, for `restore_op` and its instructions "op" and "box".
unflatten = restore_op


class _Row(NamedTuple):
    number: int


class _Box(NamedTuple):
    cls: type
    keys: list[object]
    items: list[object]


def _shallow_copy(op: Op) -> Op:
    return twin(op, None)


METHODS: dict[str, object] = {
    "__eq__": equal,
    "__hash__": hash_op,
    "__repr__": represent,
    "__reduce__": _flatten,
    "__copy__": _shallow_copy,
}


def adopt(cls: type[Op]) -> None:
    """Give a plain dataclass these methods, in the place of those that `dataclass` made."""
    for name, method in METHODS.items():
        if is_made_by_dataclass(getattr(cls, name)):
            type.__setattr__(cls, name, method)


for _name, _method in (*METHODS.items(), ("__compare__", first_step)):
    type.__setattr__(Op, _name, _method)
