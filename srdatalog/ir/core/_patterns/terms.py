"""A pattern as data: a tree of terms, one for each position of its formula."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from .._base.op import Op
from .._ops.containers import parts_of
from .._ops.equality import compared_value
from .._ops.field_types import FieldType
from .._ops.layout import Field

Kind = Literal["op", "record", "tuple", "mapping"]


def is_indirect(field: Field) -> bool:
    """Tell whether a field is compared by identity or by an encoding, and not as it stands."""
    return field.opaque or bool(field.coders)


@dataclass(frozen=True, eq=False)
class Term:
    """What a pattern asks of one position. `holes` has the number of each hole in it."""

    holes: frozenset[int]


@dataclass(frozen=True, eq=False)
class Blank(Term):
    """One use of a hole. If the field is opaque or encoded, `is_plain` is false."""

    number: int
    type: FieldType
    is_plain: bool


@dataclass(frozen=True, eq=False)
class Constant(Term):
    """Data that must be equal. `compared` is `value` in the form that equality looks at."""

    value: object
    compared: object


@dataclass(frozen=True, eq=False)
class Ignored(Term):
    """The value of a field that equality does not look at. It is kept only for building."""

    value: object


@dataclass(frozen=True, eq=False)
class Compound(Term):
    """An op or a container of exactly the class `cls`, with a part for each of `keys`.

    The parts at the positions in `commuting` match the values at those positions in any order.
    `indirect` has the opaque and encoded fields of an op, with their positions.
    """

    kind: Kind
    cls: type
    keys: tuple[object, ...]
    parts: tuple[Term, ...]
    commuting: tuple[int, ...] = ()
    indirect: tuple[tuple[int, Field], ...] = ()

    def items(self, value: object) -> Sequence[object]:
        """Return what a value of `cls` holds, lined up with `parts`."""
        if self.kind == "op" or self.kind == "record":
            return [getattr(value, str(key)) for key in self.keys]
        return value if isinstance(value, tuple) else (parts_of(value) or ((), ()))[1]

    def compared_items(self, op: Op, items: Sequence[object]) -> Sequence[object]:
        """Return the `items` of an op in the form that equality looks at."""
        compared = list(items)
        for position, field in self.indirect:
            compared[position] = compared_value(op, field)
        return compared
