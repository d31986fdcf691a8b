"""Making variants of a program, whatever its dialect."""

import dataclasses
from collections.abc import Callable, Mapping

from srdatalog.ir.core import Op, Position, children
from srdatalog.ir.core._ops import bottom_up, layout_of, with_operands


class Editor:
    """Replaces ops, and remembers which op each copy above them came from."""

    def __init__(self) -> None:
        self._copies: dict[int, tuple[Op, Op]] = {}  # The copy, to keep its id, and its origin.

    def origin(self, op: Op) -> Op:
        return self._copies.get(id(op), (op, op))[1]

    def put(self, position: Position, new: Op | None) -> Op | None:
        """Return the program with `new` at that position. `None` deletes from a tuple."""
        for parent, field, index in position.ancestors():
            value: object = new
            if index is not None:
                items = getattr(parent, field)
                value = (*items[:index], *(() if new is None else (new,)), *items[index + 1 :])
            elif new is None:
                return None
            new = dataclasses.replace(parent, **{field: value})  # type: ignore[arg-type]
            self._copies[id(new)] = new, self.origin(parent)
        return new


def substitute(root: Op, replacements: Mapping[int, Op]) -> Op:
    """Replace leaves, given by id."""
    new = dict(replacements)
    for op in bottom_up(root):
        if children(op):
            layout = layout_of(type(op))
            new[id(op)] = with_operands(
                op, layout, [new.get(id(x), x) for x in layout.operands(op)]
            )
    return new.get(id(root), root)


def may_be_literal(cls: type[Op]) -> bool:
    layout = layout_of(cls)
    return not layout.operand_fields and sum(field.required for field in layout.fields) == 1


def value_of(literal: Op) -> object:
    return next(getattr(literal, f.name) for f in layout_of(type(literal)).fields if f.required)


def make_literal(cls: type[Op], value: object) -> Op | None:
    field = next(field for field in layout_of(cls).fields if field.required)
    build: Callable[..., Op] = cls
    try:
        return build(**{field.name: value}) if field.type.accepts(value) else None
    except Exception:  # The op's own checks may refuse the value.
        return None
