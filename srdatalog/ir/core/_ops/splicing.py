"""Putting any number of ops in the place of one."""

from bisect import bisect_right
from collections.abc import Iterable
from typing import TypeAlias

from .._base.errors import Misfit
from .._base.op import Op, display_name
from .containers import gather, refill
from .field_types import Many
from .layout import Index, Layout, Place, place_in_tuple, places_in, replaced


class Splice:
    """The ops that take the place of one. `size` is how many there are.

    A splice keeps the splices among its items whole: to flatten them at each level would be
    quadratic where a deep tree becomes flat code.
    """

    __slots__ = ("author", "is_nested", "items", "size")

    def __init__(self, items: list[object], author: object = None) -> None:
        self.items = items
        self.author = author  # Whoever is to blame if it does not fit.
        self.size: int = len(items)
        self.is_nested = False
        for item in items:
            if isinstance(item, Splice):
                self.size, self.is_nested = self.size + item.size - 1, True


Outcome: TypeAlias = Op | Splice


def spliced(items: Iterable[object], author: object = None) -> Outcome:
    listed = list(items)
    return listed[0] if len(listed) == 1 and isinstance(listed[0], Op) else Splice(listed, author)


def ops_of(outcome: object) -> list[Op]:
    ops: list[Op] = []
    stack = [outcome]
    while stack:
        if isinstance(part := stack.pop(), Splice):
            stack += part.items[::-1]
        elif isinstance(part, Op):
            ops.append(part)
    return ops


def as_outcome(result: object, author: object = None) -> Outcome | None:
    """Make sense of what a rule returned. Anything but ops gives `None`."""
    if not isinstance(result, (list, tuple)):
        return result if isinstance(result, Op) else None
    for item in result:
        if not isinstance(item, Op):
            return None
    return result[0] if len(result) == 1 else Splice(list(result), author)


class Row:
    """Slots that keep their numbers whatever is spliced into them.

    `items` belongs to the caller, who calls `changed` after each write. What they flatten to is
    kept up to the first change, since it may be needed after each of many changes in a row.
    """

    def __init__(self, items: list[object]) -> None:
        self.items = items
        kinds = list(map(type, items))
        self._last_splice = len(kinds) - kinds[::-1].index(Splice) - 1 if Splice in kinds else -1
        self._head: list[object] = []  # What the first slots flatten to,
        self._starts = [0]  # and where each of them starts in that.

    def changed(self, slot: int) -> None:
        if slot > self._last_splice and isinstance(self.items[slot], Splice):
            self._last_splice = slot
        if slot < len(self._starts) - 1:
            del self._head[self._starts[slot] :], self._starts[slot + 1 :]

    def start(self, slot: int) -> int:
        """Tell how many operands now come before a slot."""
        head, starts = self._head, self._starts
        while len(starts) <= self._last_splice + 1:
            if isinstance(item := self.items[len(starts) - 1], Splice):
                head += ops_of(item) if item.is_nested else item.items
            else:
                head.append(item)
            starts.append(len(head))
        return starts[slot] if slot < len(starts) else len(head) + slot - (len(starts) - 1)


class Slots(Row):
    """The slots of one op."""

    def __init__(self, op: Op, layout: Layout, items: list[object]) -> None:
        super().__init__(items)
        self.op, self.layout = op, layout
        self._now: tuple[Op, dict[str, list[Place]]] = op, {}
        self._ends: list[int] = []  # The slot after each field.
        self._nested: dict[str, list[Place]] = {}
        self._resizes: list[bool] = []  # Whether each field is a tuple of any length.
        for field in layout.operand_fields:
            value = getattr(op, field.name)
            is_tuple = field.kind == "ops" and isinstance(value, tuple)
            self._resizes.append(is_tuple and isinstance(field.type, Many))
            width = len(value) if is_tuple else 1
            width = len(gather(value)) if field.kind == "nested" else width
            self._ends.append(width + (self._ends[-1] if self._ends else 0))

    def field_of(self, slot: int) -> tuple[int, int]:
        """Return the number of a slot's operand field, and the first slot of that."""
        number = bisect_right(self._ends, slot)
        return number, self._ends[number - 1] if number else 0

    def span(self, name: str) -> range:
        """Return the slots of a field."""
        number = [field.name for field in self.layout.operand_fields].index(name)
        return range(self._ends[number - 1] if number else 0, self._ends[number])

    def place(self, slot: int) -> Place:
        """Tell where a slot was before any splice."""
        number, first = self.field_of(slot)
        field = self.layout.operand_fields[number]
        if field.kind == "op":
            return self.layout.single_places[number]
        value = getattr(self.op, field.name)
        if field.kind == "ops" and isinstance(value, tuple):
            return place_in_tuple(field, value, slot - first)
        if field.name not in self._nested:
            self._nested[field.name] = places_in(field, value)
        return self._nested[field.name][slot - first]

    def place_now(self, op: Op, slot: int, offset: int) -> tuple[str, Index]:
        """Tell where an op stands in `op`, the last one built: `offset` ops into a slot."""
        number, first = self.field_of(slot)
        field, index = self.layout.operand_fields[number], self.start(slot) - self.start(first)
        if field.kind != "nested":
            is_item = field.kind == "ops" and isinstance(getattr(self.op, field.name), tuple)
            return field.name, index + offset if is_item else None
        if self._now[0] is not op:
            self._now = op, {}
        if field.name not in self._now[1]:
            self._now[1][field.name] = places_in(field, getattr(op, field.name))
        return field.name, self._now[1][field.name][index + offset].at

    def fit(self, slot: int, splice: Splice) -> Outcome | None:
        """Return what a splice leaves in a slot, or raise `Misfit`."""
        if self._resizes[self.field_of(slot)[0]]:
            return splice
        place = self.place(slot)
        if place.fit == "any":
            return splice
        if place.fit == "optional" and not splice.size:
            return None
        return the_one(splice, f"{display_name(type(self.op))}.{place.field}")

    def build(self, origin: object) -> Op:
        """Return a copy of the op with the operands as they now are."""
        if self._last_splice < 0:
            return self.layout.rebuild(self.op, self.items, origin)
        self.start(0)
        flat = self._head + self.items[len(self._starts) - 1 :]
        values: dict[str, object] = {}
        first = 0
        for field, end in zip(self.layout.operand_fields, self._ends, strict=True):
            old = getattr(self.op, field.name)
            if field.kind == "nested":
                groups = [
                    ops_of(x) if isinstance(x, Splice) else [x] for x in self.items[first:end]
                ]
                values[field.name] = refill(old, iter(groups).__next__)[0]
            elif field.kind == "ops" and isinstance(old, tuple):
                values[field.name] = tuple(flat[self.start(first) : self.start(end)])
            else:
                values[field.name] = self.items[first]
            first = end
        return replaced(self.op, values, origin)


def the_one(outcome: Outcome, place: str) -> Op:
    if isinstance(outcome, Splice) and outcome.size != 1:
        raise Misfit(outcome.size, place, outcome.author)
    return outcome if isinstance(outcome, Op) else ops_of(outcome)[0]


def with_operands(op: Op, layout: Layout, items: list[object], origin: object = None) -> Op:
    """Copy an op with an op, `None` or a splice in each slot."""
    if Splice not in map(type, items):
        return layout.rebuild(op, items, origin)
    slots = Slots(op, layout, items)
    for slot, item in enumerate(items):
        if isinstance(item, Splice):
            items[slot] = slots.fit(slot, item)
    return slots.build(origin)
