"""Comparing and hashing ops at any depth: as Python does, and exactly.

Each visits a shared subtree once. An operand whose class brings its own `==` or `hash` is left to
that.
"""

from collections.abc import Callable, Hashable, Iterator
from functools import lru_cache
from itertools import compress
from operator import is_not

from .._base.op import Op, facts_of, require_op
from . import codegen
from .containers import FrozenMapping, is_record, parts_of
from .field_types import SCALARS
from .layout import Layout, layout_of
from .traversal import bottom_up, children

_Equal = Callable[[Op, object], bool]
_Pairs = list[tuple[Op, Op]]
_Rest = list[Iterator[tuple[object, object]]]  # Of wide containers, the items yet to compare.

# A small op is compared and hashed quickest as a tuple of its fields, which recurses. This list has
# an item for each such call under way. Other threads' only make a call take the loop sooner.
_calls: list[None] = []
_MOST_CALLS, _MOST_OPERANDS = 2, 4
_PAIRS_BEFORE_HASHING = 32


def equal(left: Op, right: object) -> bool:
    """`==`, until the first call replaces it with one that is fitted to the class.

    Through `super()` too, it compares all the fields of the op's own class.
    """
    _fit(type(left), "__eq__", _comparer)
    return _comparer(layout_of(type(left)))(left, right)


def hash_op(op: Op) -> int:
    """`hash`, likewise."""
    _fit(type(op), "__hash__", _hasher)
    return _hasher(layout_of(type(op)))(op)


def _fit(cls: type[Op], method: str, make: Callable[[Layout], object]) -> None:
    if vars(cls).get(method) in (equal, hash_op):
        type.__setattr__(cls, method, make(layout_of(cls)))


def _is_ours(cls: type[Op], method: str) -> bool:
    function = getattr(cls, method)
    return codegen.is_generated(function) or getattr(function, "__module__", None) == __name__


def _compared(layout: Layout) -> tuple[list[str], list[str]]:
    """Return the names of the fields that count, and of the opaque ones."""
    fields = [field for field in layout.fields if field.spec.compare]
    return [field.name for field in fields], [field.name for field in fields if field.opaque]


@lru_cache(maxsize=256)
def _comparer(layout: Layout) -> _Equal:
    (names, opaque), most = _compared(layout), _MOST_CALLS if layout.operand_fields else None
    values = {"calls": _calls, "deeply": _equal_trees} if most else {}
    compare: _Equal = codegen.comparer(
        names, opaque, most, cls=layout.cls, otherwise=equal, **values
    )
    if layout.is_fixed and len(layout.operand_fields) <= _MOST_OPERANDS:
        return compare
    operands = layout.operands

    def compare_wide(left: Op, right: object) -> bool:
        if right.__class__ is left.__class__ and len(operands(left)) > _MOST_OPERANDS:
            return _equal_trees(left, right)
        return compare(left, right)

    return compare_wide


@lru_cache(maxsize=256)
def _hasher(layout: Layout) -> Callable[[Op], int]:
    compute: Callable[[Op], int] = codegen.hasher(
        *_compared(layout), cls=layout.cls, salt=layout.cls.__name__, otherwise=hash_op
    )
    keep = object.__setattr__

    def hash_once(op: Op) -> int:
        known: int | None = getattr(op, "__hashed__", None)
        if known is None:
            if len(_calls) >= _MOST_CALLS:
                _hash_operands(op)
            _calls.append(None)
            try:
                keep(op, "__hashed__", known := compute(op))
            finally:
                _calls.pop()
        return known

    return hash_once if layout.keeps_hash else compute


def _hash_operands(root: Op) -> None:
    def is_quick(op: Op) -> bool:
        return getattr(op, "__hashed__", None) is not None or not layout_of(type(op)).keeps_hash

    for op in bottom_up(root, skip=is_quick) if not all(map(is_quick, children(root))) else ():
        if op is not root and _is_ours(type(op), "__hash__"):
            hash(op)


def _equal_trees(left: Op, right: Op) -> bool:
    pairs = [(left, right)]
    for one, other in _each_once(pairs):
        if one is not left and not _is_ours(type(one), "__eq__"):
            if one != other:
                return False
            continue
        for field in layout_of(type(one)).fields:
            a, b = getattr(one, field.name), getattr(other, field.name)
            if a is not b and field.spec.compare:
                is_data = field.kind == "data"
                if field.opaque or not (a == b if is_data else _equal(a, b, pairs)):
                    return False
    return True


def _equal(a: object, b: object, pairs: _Pairs) -> bool:
    """Compare two values as `==` does, but leave the ops in them to the caller."""
    if a is b:
        return True
    if isinstance(a, Op) and isinstance(b, Op) and type(a) is type(b):
        pairs.append((a, b))
        return True
    if isinstance(a, tuple) and isinstance(b, tuple):
        return len(a) == len(b) and all(_equal(x, y, pairs) for x, y in zip(a, b, strict=True))
    if isinstance(a, FrozenMapping) and isinstance(b, FrozenMapping):
        return a.keys() == b.keys() and all(_equal(a[key], b[key], pairs) for key in a)
    specs = getattr(a, "__dataclass_fields__", None)
    if specs and type(a) is type(b) and getattr(a, "__dataclass_params__").eq:  # noqa: B009
        names = [name for name in (parts_of(a) or [()])[0] if specs[name].compare]
        return all(_equal(getattr(a, str(x)), getattr(b, str(x)), pairs) for x in names)
    return a == b


def _each_once(pairs: _Pairs) -> Iterator[tuple[Op, Op]]:
    seen: set[tuple[int, int]] = set()
    while pairs:
        one, other = pair = pairs.pop()
        if (key := (id(one), id(other))) not in seen:
            seen.add(key)
            yield pair


def is_same(left: Op, right: Op, *, every_field: bool = True) -> bool:
    """Tell whether two ops of one class differ in nothing but locations and sharing."""
    if left is right:
        return True
    pairs: _Pairs = []
    rest: _Rest = []
    seen: set[tuple[int, int]] = set()
    if not _same_fields(left, right, pairs, rest, every_field):
        return False
    while pairs or rest:
        if not pairs:
            if (items := next(rest[-1], None)) is None:
                rest.pop()
            elif not _same(*items, pairs, rest):
                return False
            continue
        one, other = pairs.pop()
        if (key := (id(one), id(other))) in seen:
            continue
        # Two long chains may differ only at their ends, and be compared again at each link.
        if len(seen) == _PAIRS_BEFORE_HASHING and _exact_hash(left) != _exact_hash(right):
            return False
        seen.add(key)
        if not _same_fields(one, other, pairs, rest, every_field):
            return False
    return True


def _same_fields(one: Op, other: Op, pairs: _Pairs, rest: _Rest, every_field: bool) -> bool:
    for field in layout_of(type(one)).fields:
        a, b = getattr(one, field.name), getattr(other, field.name)
        counts = a is not b and (every_field or field.spec.compare)
        if counts and (field.opaque or not _same(a, b, pairs, rest)):
            return False
    return True


def _same(a: object, b: object, pairs: _Pairs, rest: _Rest) -> bool:
    if type(a) is not type(b):
        return False
    if type(a) is int or type(a) is str:
        return a == b
    if isinstance(a, Op) and isinstance(b, Op):
        pairs.append((a, b))
        return True
    ours, theirs = parts_of(a), parts_of(b)
    if ours is None or theirs is None:
        return exact(a) == exact(b)
    if len(ours[1]) != len(theirs[1]) or (
        not isinstance(a, tuple) and exact(tuple(ours[0])) != exact(tuple(theirs[0]))
    ):
        return False
    differ = compress(zip(ours[1], theirs[1], strict=True), map(is_not, ours[1], theirs[1]))
    if len(ours[1]) > _MOST_OPERANDS:  # Most likely the first of these settles it.
        rest.append(differ)
        return True
    return all(_same(x, y, pairs, rest) for x, y in differ)


def exact(value: object) -> Hashable:
    """Return a key that two values share only if nothing tells them apart."""
    cls: type = type(value)
    if isinstance(value, int | str | bytes):
        return cls, value
    if isinstance(value, Op):
        return _Key(value)
    if isinstance(value, frozenset | set):
        return cls, frozenset(map(exact, value))
    if isinstance(value, list | dict):
        return cls, *map(exact, value.items() if isinstance(value, dict) else value)
    if parts := parts_of(value):
        keys = () if isinstance(value, tuple) or is_record(cls) else parts[0]
        return cls, *map(exact, keys), *map(exact, parts[1])
    if isinstance(value, float | complex):  # Their `==` is wrong for -0.0, and for NaN.
        return cls, repr(value)
    if cls.__module__ in (
        "decimal",
        "datetime",
        "_pydatetime",
    ):  # Likewise for 1.0, and time zones.
        return cls, repr(value)
    return (cls, value) if isinstance(value, Hashable) else _Identity(value)


def is_immutable(value: object) -> bool:
    """Tell whether a value is made of ops and data alone."""
    if isinstance(value, frozenset):
        return all(map(is_immutable, value))
    parts = parts_of(value)
    return all(map(is_immutable, parts[1])) if parts else isinstance(value, (Op, *SCALARS))


class _Identity:
    __slots__ = ("value",)

    def __init__(self, value: object) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and self.value is other.value

    def __hash__(self) -> int:
        return id(self.value)


class _Key:
    __slots__ = ("op",)

    def __init__(self, op: Op) -> None:
        self.op = op

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, _Key) or type(self.op) is not type(other.op):
            return False
        return is_same(self.op, other.op, every_field=False)

    def __hash__(self) -> int:
        return _exact_hash(self.op)

    def __repr__(self) -> str:
        return f"exact_key({self.op!r})"


def exact_key(op: Op) -> Hashable:
    """Return a key for value numbering.

    Unlike the op itself, it tells `1`, `1.0` and `True` apart, and `0.0` from `-0.0`. NaN equals
    itself.
    """
    require_op(op)
    return _Key(op)


def _exact_hash(root: Op) -> int:
    if _Key not in facts_of(root):
        for op in bottom_up(root, skip=lambda op: _Key in facts_of(op)):
            keys = [
                id(getattr(op, field.name)) if field.opaque else exact(getattr(op, field.name))
                for field in layout_of(type(op)).fields
                if field.spec.compare
            ]
            facts_of(op)[_Key] = hash((type(op), *keys))
    return hash(facts_of(root)[_Key])
