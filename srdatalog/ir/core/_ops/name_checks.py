"""Finding the names that are not bound or are bound twice, and binders that bind nothing.

Each search enters only the ops whose summaries show a fault, and enters a shared op again only for
a fault that it has not found there yet.
"""

from collections.abc import Container, Iterator
from typing import Literal, NamedTuple

from .._base.op import Location, Op, is_node
from .counts import NONE, Counts, Key, add, common, count, from_dict, items
from .layout import layout_of
from .names import Bound, bound_by, bound_for_siblings, operands_in, references, repeated, summary
from .scoping import Scopes
from .traversal import Step


class Cursor:
    """An op at one position, and the nearest location on the way there."""

    def __init__(self, op: Op, above: "Cursor | None" = None, step: Step | None = None) -> None:
        self.op, self._above, self._step = op, above, step
        own: object = op.location  # The op may not have passed its field checks.
        self.location: Location | None = own if isinstance(own, Location) else None
        if self.location is None and above is not None:
            self.location = above.location

    def below(self) -> list["Cursor"]:
        op, slots = self.op, layout_of(type(self.op)).slots(self.op)
        return [Cursor(x, self, (op, field, index)) for x, field, index in slots]

    def steps(self) -> Iterator[Step]:
        cursor = self
        while cursor._above is not None and cursor._step is not None:
            yield cursor._step
            cursor = cursor._above


class NameFault(NamedTuple):
    kind: Literal["unbound", "duplicate", "misplaced"]
    key: Key
    place: Cursor  # Of the reference, or of the binder.
    bound: Bound | None = None  # The misplaced binding, or the first of two.


def name_faults(root: Op, closed: Container[str]) -> Iterator[NameFault]:
    """Yield each fault of names. Only in the `closed` namespaces must every name be bound."""
    top = Cursor(root)
    yield from _unbound(top, closed)
    yield from _in_scopes(top)
    missing = [cls for cls in summary(root).exported if not isinstance(root, cls)]
    for bound, place in _binders_below(top, missing, visits=1):
        yield NameFault("misplaced", bound.key, place, bound)


def _unbound(top: Cursor, closed: Container[str]) -> Iterator[NameFault]:
    loose = from_dict({key: 1 for key, _ in items(summary(top.op).free) if key[0] in closed})
    searched: dict[int, Counts] = {}  # For each op, the names that it has been searched for.
    stack = [(top, loose)] if loose else []
    while stack:
        place, loose = stack.pop()
        op, earlier = place.op, searched.get(id(place.op), NONE)
        free = summary(op).free
        if earlier is loose or not common(free, loose, just_one=True):
            continue
        if earlier:
            loose = from_dict({key: 1 for key in common(free, loose) if not count(earlier, key)})
        searched[id(op)] = add(earlier, loose)
        below = place.below()
        tables = [loose] * len(below)
        if summary(op).has_scope:
            loose, tables = Scopes(op).tables(loose, {})
        for key in dict.fromkeys(references(op)):
            if count(loose, key):
                yield NameFault("unbound", key, place)
        stack += reversed(list(zip(below, tables, strict=True)))


def _in_scopes(top: Cursor) -> Iterator[NameFault]:
    """Yield the duplicates, and the binders for later siblings that stand in no tuple."""
    seen: set[int] = set()
    stack = [top]
    while stack:
        place = stack.pop()
        op, known = place.op, summary(place.op)
        if id(op) in seen or not (known.has_duplicates or known.has_misplaced):
            continue
        seen.add(id(op))
        for first, _ in repeated(bound_by(op)):
            yield NameFault("duplicate", first.key, place, first)
        below = place.below()
        classes = {cls for x in below for cls in summary(x.op).exported if isinstance(op, cls)}
        firsts: dict[tuple[Key, object], Bound] = {}
        for bound, at in _binders_below(place, list(classes), visits=2):
            if (first := firsts.setdefault((bound.key, bound.mark.over), bound)) is not bound:
                yield NameFault("duplicate", bound.key, at, first)
        held = [x for field in layout_of(type(op)).operand_fields for x in operands_in(op, field)]
        for at, (operand, is_item) in zip(below, held, strict=True):
            for bound in [] if is_item else bound_for_siblings(operand):
                yield NameFault("misplaced", bound.key, at, bound)
        stack += reversed(below)


def _binders_below(top: Cursor, wanted: list[type], visits: int) -> Iterator[tuple[Bound, Cursor]]:
    """Yield the bindings for those classes that reach up to `top`.

    A shared op is entered `visits` times at most, and a graph node once.
    """
    seen: dict[tuple[int, frozenset[type]], int] = {}
    stack = [(place, frozenset(wanted)) for place in reversed(top.below())] if wanted else []
    while stack:
        place, classes = stack.pop()
        op = place.op
        earlier = seen.get((id(op), classes), 0)
        if classes.isdisjoint(summary(op).exported) or earlier >= (1 if is_node(op) else visits):
            continue
        seen[id(op), classes] = earlier + 1
        for bound in bound_by(op):
            if bound.mark.over in classes:
                yield bound, place
        classes = frozenset([cls for cls in classes if not isinstance(op, cls)])
        stack += [(below, classes) for below in reversed(place.below())]
