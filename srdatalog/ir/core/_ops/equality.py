"""The one equality: two values are the same if no rule could tell them apart by compared fields.

`_scalar_key` says when two scalars are the same, and `opened` what counts in an op or a container.
`is_same` and `exact` apply those two at any depth, in time linear in the objects. An op's `==` is
`is_same`, with the first steps in generated code.
"""

import threading
from collections.abc import Callable, Hashable
from datetime import datetime, time
from decimal import Decimal
from enum import Enum
from functools import lru_cache
from itertools import compress
from numbers import Number
from operator import is_not
from pathlib import PurePath

from .._base.op import Op, facts_of
from . import codegen
from .containers import FrozenMapping, Parts, is_record, parts_of
from .encoding import Cell, view, view_by_name
from .layout import Field, Layout, layout_of
from .records import is_unique, uncompared_fields
from .scalars import PLAIN, as_call, bits, is_scalar
from .traversal import bottom_up

_Pending = list[tuple[object, object]]  # Pairs of values that are yet to be compared.
_Step = Callable[[Op, object, _Pending, int], bool]
_DEPTH = 2  # The levels of operands that a step enters by calls, which are quicker than the loop.
_HASH_DEPTH = 16
_set_hash = getattr(Op, "__hashed__").__set__  # noqa: B009  (The slot, not its value.)
_NO_FACTS: dict[object, object] = {}
_LONG = 32  # A comparison of more pairs than this is worth not repeating.


def is_same(left: object, right: object, *, every_field: bool = False) -> bool:
    """Compare any two values. With `every_field`, those with `compare=False` count too."""
    if left is right:
        return True
    pending: _Pending = []
    if not isinstance(left, Op):
        pending.append((left, right))
    elif not left.__compare__(right, pending, _DEPTH):
        return False
    if every_field:  # The first steps have passed over those fields.
        pending = [(left, right)]
    return not pending or _settle(left, right, pending, every_field)


def _settle(left: object, right: object, pending: _Pending, every_field: bool = False) -> bool:
    """Compare the pairs that are open in `left` and `right`, those nearest to the root first."""
    merged: dict[int, int] = {}
    cells: list[tuple[Cell, Cell]] = []
    for number, (a, b) in enumerate(pending):
        if a is b:
            continue
        if type(a) is type(b) in PLAIN:
            is_alike = a == b
        elif not _merge(merged, id(a), id(b)):
            continue
        elif isinstance(a, Op):
            is_alike = not (number > _LONG and _outlines_differ(a, b))
            is_alike = is_alike and a.__compare__(b, pending, 0 if every_field else 1)
            if is_alike and every_field and isinstance(b, Op):
                pending += _uncompared(a, b)
        elif type(a) is Cell and type(b) is Cell:
            cells.append((a, b))
            continue
        else:
            is_alike = _open_pair(a, b, pending, every_field)
        if not is_alike:
            if number > 2 * _LONG:
                _keep_outlines(left)
                _keep_outlines(right)
            return False
    return all(a.value is b.value or exact(a) == exact(b) for a, b in cells)  # Encode last of all.


def _merge(merged: dict[int, int], a: int, b: int) -> bool:
    """Take two objects to be the same from now on, and tell whether that is news (union-find)."""
    while a in merged:
        merged[a] = above = merged.get(merged[a], merged[a])
        a = above
    while b in merged:
        merged[b] = above = merged.get(merged[b], merged[b])
        b = above
    if a != b:
        merged[a] = b
    return a != b


def _open_pair(a: object, b: object, pending: _Pending, every_field: bool) -> bool:
    if a.__class__ is not b.__class__:  # Not `type`, so that a proxy can stand for an int.
        return False
    ours, theirs = opened(a, every_field), opened(b, every_field)
    if ours is None or theirs is None:
        return exact(a) == exact(b)
    if len(ours[1]) != len(theirs[1]):
        return False
    if type(a) is not tuple:
        pending += zip(ours[0], theirs[0], strict=True)
    pending += compress(zip(ours[1], theirs[1], strict=True), map(is_not, ours[1], theirs[1]))
    return True


def _uncompared(a: Op, b: Op) -> _Pending:
    fields = [field for field in layout_of(type(a)).fields if not field.spec.compare]
    return [(compared_value(a, field), compared_value(b, field)) for field in fields]


def opened(value: object, every_field: bool = False) -> Parts | None:
    """Return the keys and items by which an op or a container is compared."""
    if isinstance(value, Op):
        fields = layout_of(type(value)).compared_fields
        return [field.name for field in fields], [compared_value(value, field) for field in fields]
    parts, cls = parts_of(value), type(value)
    if parts is None or not is_record(cls):
        return parts
    if is_unique(cls):
        return None
    if every_field or not (skipped := uncompared_fields(cls)):
        return parts
    counts = [key not in skipped for key in parts[0]]
    return list(compress(parts[0], counts)), list(compress(parts[1], counts))


def compared_value(op: Op, field: Field) -> object:
    """Return what equality looks at in a field."""
    return Identity(getattr(op, field.name)) if field.opaque else view(op, field)


def exact(value: object) -> Hashable:
    """Return a key that two values share only if they are the same."""
    cls: type = value.__class__
    if cls in PLAIN:
        return cls, value
    if isinstance(value, Op):
        return value if _is_ours(cls.__eq__) and _is_ours(cls.__hash__) else _OpKey(value)
    if type(value) is tuple:
        return cls, *map(exact, value)
    if isinstance(value, Cell):
        return Cell, value.name, exact(value.data)
    if parts := opened(value):
        return cls, *map(exact, parts[0]), *map(exact, parts[1])
    if isinstance(value, frozenset | set):
        return cls, len(value), frozenset(map(exact, value))
    if isinstance(value, list | dict):
        return cls, *map(exact, value.items() if isinstance(value, dict) else value)
    return cls, _scalar_key(value)


def _scalar_key(value: object) -> Hashable:
    """Python's `==` is wrong for -0.0 and NaN, `Decimal("1.0")`, time zones and Windows paths."""
    if isinstance(value, Enum):  # It may have an `==` of its own, and any value.
        return value._name_ or exact(value._value_)
    if isinstance(value, float | complex):
        return bits(value.real), bits(value.imag)
    if isinstance(value, Decimal):
        return value.as_tuple()
    if isinstance(value, datetime | time | PurePath) and (call := as_call(value)):
        return tuple(call[1])
    if is_scalar(value) or isinstance(value, int | str | bytes | Identity):
        return value
    if is_record(type(value)) or not isinstance(value, Hashable):
        return Identity(value)
    return (value, repr(value)) if isinstance(value, Number | datetime | time) else value


def exact_key(value: object) -> Hashable:
    """Return a dict key for any data, which is equal exactly when two ops that held it would be.

    It tells `1`, `1.0` and `True` apart, and `0.0` from `-0.0`. An op is such a key by itself.
    """
    return exact(value)


def is_immutable(value: object) -> bool:
    """Tell whether a value is made of ops and data alone, so that `exact` says all about it."""
    if type(value) is frozenset:
        return all(map(is_immutable, value))
    if (parts := parts_of(value)) is None:
        return isinstance(value, Op) or is_scalar(value)
    keys = parts[0] if type(value) is FrozenMapping else ()
    return not uncompared_fields(type(value)) and all(map(is_immutable, (*keys, *parts[1])))


class Identity:
    """Stands for a value that equals only itself."""

    __slots__ = ("value",)

    def __init__(self, value: object) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Identity) and self.value is other.value

    def __hash__(self) -> int:
        return id(self.value)


class _OpKey:
    """Stands for an op whose class has an `==` or a hash of its own."""

    __slots__ = ("op",)

    def __init__(self, op: Op) -> None:
        self.op = op

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _OpKey) and is_same(self.op, other.op)

    def __hash__(self) -> int:
        return hash_op(self.op)


def hash_op(op: Op) -> int:
    """`hash`, which is computed once for each op."""
    known: int | None = getattr(op, "__hashed__", None)
    return _first_hash(op, _HASH_DEPTH) if known is None else known


def _first_hash(op: Op, depth: int) -> int:
    """Hash the operands first: by recursion to `depth` levels, and below that in a loop."""
    layout = layout_of(type(op))
    for operand in layout.operands(op) if layout.operand_fields else ():
        if isinstance(operand, Op) and not hasattr(operand, "__hashed__"):
            if depth:
                _first_hash(operand, depth - 1)
            else:
                for each in bottom_up(operand, skip=lambda x: hasattr(x, "__hashed__")):
                    _first_hash(each, 0)
    known: int = _hasher(layout)(op)
    _set_hash(op, known)
    return known


@lru_cache(maxsize=512)
def _hasher(layout: Layout) -> codegen.Generated:
    values = {"exact": exact, "viewed": view_by_name, "salt": layout.cls.__name__}
    return codegen.hasher(_ways(layout), **values)


# Two long chains may differ only at their ends, and be compared again at each link. So a long
# comparison that fails leaves an *outline* on each op: a hash for which nothing is encoded.


def _keep_outlines(root: object) -> None:
    def outline(value: object) -> object:
        if isinstance(value, Op):
            return facts_of(value).get(_keep_outlines)
        if parts := opened(value):
            return tuple(map(outline, parts[1]))
        return None if isinstance(value, Cell | frozenset) else exact(value)

    if isinstance(root, Op):
        for op in bottom_up(root, skip=lambda op: _keep_outlines in facts_of(op)):
            fields = layout_of(type(op)).compared_fields
            parts = [
                (exact if field.kind == "data" and not field.coders else outline)(
                    compared_value(op, field)
                )
                for field in fields
            ]
            facts_of(op)[_keep_outlines] = hash((type(op).__name__, *parts))


def _outlines_differ(a: Op, b: object) -> bool:
    ours = getattr(a, "__facts__", _NO_FACTS).get(_keep_outlines)
    return ours is not None and getattr(b, "__facts__", _NO_FACTS).get(_keep_outlines, ours) != ours


def equal(left: Op, right: object) -> object:
    """`==`, until the first call replaces it with one that is fitted to the class.

    Through `super()` too, it compares all the fields of the op's own class.
    """
    if right.__class__ is not (cls := type(left)):
        return NotImplemented
    fitted: Callable[[Op, object], bool] = _comparer(layout_of(cls), _DEPTH)
    if vars(cls).get("__eq__") is equal:
        type.__setattr__(cls, "__eq__", fitted)
    return fitted(left, right)


def first_step(left: Op, right: object, pending: _Pending, depth: int) -> bool:
    """`__compare__`, likewise."""
    cls = type(left)
    if "__compare__" in vars(cls):  # The classes differ, unless these are two bare `Op`s.
        return right.__class__ is cls
    step: _Step = _comparer(layout_of(cls), None)
    if not (_is_ours(cls.__eq__) or codegen.is_made_by_dataclass(cls.__eq__)):
        step = _with_veto(step)
    type.__setattr__(cls, "__compare__", step)
    return step(left, right, pending, depth)


@lru_cache(maxsize=512)
def _comparer(layout: Layout, depth: int | None) -> codegen.Generated:
    return codegen.comparer(
        _ways(layout),
        depth,
        cls=layout.cls,
        otherwise=first_step if depth is None else equal,
        settle=_settle,
        viewed=view_by_name,
    )


def _ways(layout: Layout) -> dict[str, codegen.Way]:
    def way(field: Field) -> codegen.Way:
        if field.opaque or field.coders:
            return "opaque" if field.opaque else "encoded"
        return "op" if field.kind == "op" else "other"

    return {field.name: way(field) for field in layout.compared_fields}


def _is_ours(method: object) -> bool:
    return method is equal or method is hash_op or codegen.is_generated(method)


class _Asking(threading.local):
    is_asking = False


_own_eq = _Asking()


def _with_veto(step: _Step) -> _Step:
    """Let an `__eq__` of the user's tell more ops apart, as by identity, but never fewer."""

    def step_unless_vetoed(left: Op, right: object, pending: _Pending, depth: int) -> bool:
        # It may compare operands, which are not asked then: each of them gets its own turn.
        if type(left) is type(right) and not _own_eq.is_asking:
            _own_eq.is_asking = True
            try:
                verdict = left == right
            finally:
                _own_eq.is_asking = False
            if verdict is False:
                return False
        return step(left, right, pending, depth)

    return step_unless_vetoed
