"""Going through a program with the bindings that are visible at each op."""

from collections.abc import Iterator
from typing import Literal

from .._base.op import Op
from .containers import parts_of
from .layout import layout_of
from .names import Bound, bound_by, bound_for_siblings, bound_throughout, summary
from .traversal import children

# A binding opens or closes, an operand comes, or the op's own references do.
Event = (
    tuple[Literal["open", "close"], Bound]
    | tuple[Literal["operand"], Op]
    | tuple[Literal["self"], Op]
)


def events(op: Op) -> Iterator[Event]:
    """Yield what happens inside one op, in order. Scopes nest: the last to open closes first."""
    if not summary(op).has_scope:
        yield "self", op
        yield from (("operand", child) for child in children(op))
        return
    own, wide = bound_by(op), bound_throughout(op)
    yield from _within(wide, iter([("self", op)]))
    for field in layout_of(type(op)).operand_fields:
        over = [x for x in own if isinstance(x.mark.over, tuple) and field.name in x.mark.over]
        yield from _within([*over, *wide], _events_in(getattr(op, field.name)))


def _within(bindings: list[Bound], inner: Iterator[Event]) -> Iterator[Event]:
    yield from (("open", bound) for bound in bindings)
    yield from inner
    yield from (("close", bound) for bound in reversed(bindings))


def _events_in(value: object) -> Iterator[Event]:
    if isinstance(value, Op):
        yield "operand", value
    opened: list[Bound] = []
    for item in (parts_of(value) or ((), ()))[1]:
        yield from _events_in(item)
        for bound in bound_for_siblings(item) if isinstance(item, Op) else ():
            if isinstance(value, tuple):
                opened.append(bound)
                yield "open", bound
    yield from (("close", bound) for bound in reversed(opened))
