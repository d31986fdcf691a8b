"""Literals for `bisect` to try in the place of a subtree. The predicate decides which will do."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import TypeGuard

from srdatalog.ir.core import Compiler, Op, walk
from srdatalog.ir.core._ops import layout_of

from ._programs.mentions import Mentions
from ._programs.spots import ANY_OP, Spot

_MENTIONED = 12  # Constants of one class, from the predicate and again from the program.
_MOST = 48  # Values for one class of literal.


class Literals:
    """They hold the constants of the predicate and of the program, and small numbers."""

    def __init__(self, compiler: Compiler, program: Op, predicate: object) -> None:
        owners = compiler._op_owners()
        used = dict.fromkeys(map(type, walk(program)))
        dialects = set(map(owners.get, used))
        classes = dict.fromkeys([*used, *(cls for cls in owners if owners[cls] in dialects)])
        values = [
            value
            for found in (Mentions(predicate), Mentions(program))
            for cls in (int, float, str, bool)
            for value in found.values(cls)[:_MENTIONED]
        ]
        values += range(24)
        self._all = [
            op for cls in classes if _value_field(cls) for op in islice(_made(cls, values), _MOST)
        ]

    def for_spot(self, spot: Spot) -> Iterator[Op]:
        return filter(spot.sort.accepts, self._all)


def is_literal(value: object) -> TypeGuard[Op]:
    return isinstance(value, Op) and _value_field(type(value)) is not None


def value_of(literal: Op) -> object:
    return getattr(literal, _value_field(type(literal)) or "")


def like(literal: Op) -> list[Op]:
    """List a literal, and those from which one operation might make it."""
    value = value_of(literal)
    if not isinstance(value, int | float):
        return [literal]
    values = [0, 1, value + 1, value - 1, 2, value + 2, value - 2, 3, -1, -value]
    return [literal, *(op for op in _made(type(literal), values) if op != literal)]


def _value_field(cls: type[Op]) -> str | None:
    """A literal has no operands, and needs only one value, which is no name."""
    layout = layout_of(cls)
    required = [field for field in layout.fields if field.required]
    if layout.operand_fields or len(required) != 1 or required[0].mark or required[0].opaque:
        return None
    return required[0].name


def _made(cls: type[Op], values: Iterable[object]) -> Iterator[Op]:
    name = _value_field(cls) or ""
    build: Callable[..., Op] = cls
    for _, value in dict.fromkeys((type(value), value) for value in values):
        with suppress(Exception):  # The op's own checks may refuse the value.
            op = build(**{name: value})
            if all(field.sort.accepts(field.value) for field in Spot(op, ANY_OP).inside()):
                yield op
