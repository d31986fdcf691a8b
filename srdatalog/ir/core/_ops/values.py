"""Ops as values: `==`, `hash`, `repr`, `copy` and `pickle`, without recursion.

`@operation` installs these. Each visits a shared subtree once. An operand whose class brings
its own method is left to that method.
"""

from collections.abc import Callable
from typing import NamedTuple

from .._base.op import Op
from .field_types import is_record, record_values
from .layout import layout_of
from .traversal import bottom_up, map_operands

# Past this many pieces of text, `repr` abbreviates an op that it has already shown.
_REPR_PIECES = 100_000


def _uses(value: object, method: str) -> bool:
    return getattr(type(value), method) is METHODS[method]


def equal(left: Op, right: object) -> bool:
    if type(left) is not type(right):
        return NotImplemented  # type: ignore[no-any-return]  # As any `__eq__` may.
    seen: set[tuple[int, int]] = set()
    pairs = [(left, right)]
    while pairs:
        one, other = pairs.pop()
        for field in layout_of(type(one)).fields:
            a, b = getattr(one, field.name), getattr(other, field.name)
            if a is b or not field.spec.compare:
                continue
            many = field.kind == "ops" and isinstance(a, tuple) and isinstance(b, tuple)
            if many and len(a) != len(b):
                return False
            for x, y in zip(a, b, strict=True) if many else ((a, b),):
                if x is y or (id(x), id(y)) in seen:
                    continue
                if type(x) is type(y) and _uses(x, "__eq__"):
                    seen.add((id(x), id(y)))
                    pairs.append((x, y))
                elif x != y:
                    return False
    return True


def hash_op(root: Op) -> int:
    hashes: dict[int, int] = {}

    def known(op: Op) -> int:
        return hashes[id(op)] if _uses(op, "__hash__") else hash(op)

    for op in bottom_up(root) if layout_of(type(root)).operand_fields else (root,):
        operands = iter(map_operands(op, known))
        parts: list[object] = [type(op)]
        for field in layout_of(type(op)).fields:
            value = getattr(op, field.name) if field.kind == "data" else next(operands)
            if field.spec.compare:
                parts.append(value)
        hashes[id(op)] = hash(tuple(parts))
    return hashes[id(root)]


def represent(root: Op) -> str:
    def piece(value: object) -> Op | str:
        return value if isinstance(value, Op) and _uses(value, "__repr__") else repr(value)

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
            if field.kind == "ops" and isinstance(value, tuple) and value:
                items = [part for item in value for part in (", ", piece(item))]
                pieces += ["(", *items[1:], ",)" if len(value) == 1 else ")"]
            else:
                pieces.append(piece(value))
        stack += [")", *reversed(pieces)]
    return "".join(text)


class _Row(NamedTuple):
    """In a pickled table of ops, a reference to an earlier row."""

    number: int


_Table = list[tuple[type[Op], dict[str, object]]]


def flatten(root: Op) -> tuple[Callable[[_Table], Op], tuple[_Table]]:
    rows: dict[int, _Row] = {}
    table: _Table = []
    for op in bottom_up(root):
        names = [name for name, _ in layout_of(type(op)).operand_fields]
        operands = zip(names, map_operands(op, lambda x: rows[id(x)]), strict=True)
        rows[id(op)] = _Row(len(table))
        table.append((type(op), record_values(op) | dict(operands)))
    return unflatten, (table,)


def unflatten(table: _Table) -> Op:
    ops: list[Op] = []

    def restore(value: object) -> object:
        return ops[value.number] if isinstance(value, _Row) else value

    for cls, values in table:
        op = object.__new__(cls)
        tuples = {name for name, many in layout_of(cls).operand_fields if many}
        for name, value in values.items():
            if name in tuples and isinstance(value, tuple):
                value = tuple(map(restore, value))
            object.__setattr__(op, name, restore(value))
        ops.append(op)
    return ops[-1]


def shallow_copy(op: Op) -> Op:
    layout = layout_of(type(op))
    return layout.with_operands(op, *(getattr(op, name) for name, _ in layout.operand_fields))


METHODS: dict[str, object] = {
    "__eq__": equal,
    "__hash__": hash_op,
    "__repr__": represent,
    "__reduce__": flatten,
    "__copy__": shallow_copy,
}


def is_copy(op: Op, other: Op) -> bool:
    """Tell whether two ops of one class have the very same operands and indistinguishable data."""
    for field in layout_of(type(op)).fields:
        if not _same(getattr(op, field.name), getattr(other, field.name)):
            return False
    return True


def _same(a: object, b: object) -> bool:
    if a is b:
        return True
    if type(a) is not type(b) or isinstance(a, Op):
        return False
    if isinstance(a, int | str | bytes):
        return a == b
    if isinstance(a, tuple) and isinstance(b, tuple):
        return len(a) == len(b) and all(map(_same, a, b))
    if isinstance(a, frozenset) and isinstance(b, frozenset):
        twins = {item: item for item in b}
        return a == b and all(_same(item, twins[item]) for item in a)
    if is_record(type(a)):
        return all(map(_same, record_values(a).values(), record_values(b).values()))
    return repr(a) == repr(b)  # Unlike `==`, this tells 0.0 from -0.0 and finds NaN equal to NaN.
