"""The symbol table of one node: the bindings whose scopes end there, and their uses."""

from __future__ import annotations

from bisect import bisect_left, bisect_right, insort
from typing import Final

from .._base.op import Op
from .._ops.containers import tuple_ends
from .._ops.counts import Key, count, items
from .._ops.names import Bound, bound_by, references, summary
from .._ops.splicing import Splice
from .nodes import ASIDE, Node, Position, Readers

ITSELF: Final[Position] = (ASIDE,)  # The position of the references that the op itself holds.
_THROUGHOUT: Final[Position] = (-2,)  # Where a binding for all of an op starts,
_FIELDS: Final[Position] = (-3,)  # and one over some of its fields, which is the farther one.
_END: Final = 2**30
_FEW_NAMES: Final = 8
_NO_ENTRIES: Final[list[Entry]] = []


class Entry:
    """One binding. It is visible in its owner after `start`, up to the slot `end`."""

    fields: list[range] | None = None  # If it is over some fields: their slots.
    next: Entry | None = None  # Another that the same binder makes.
    # Those who wait for it to go, be hidden or get another value, and for its binder or its count.
    readers: Readers | None = None
    op_readers: Readers | None = None
    count_readers: Readers | None = None

    def __init__(self, bound: Bound, binder: Node, owner: Node, start: Position, end: int) -> None:
        self.key: Key = bound.key
        self.bound, self.binder, self.owner = bound, binder, owner
        self.start, self.end = start, end
        self.count = 0
        self._value_field = bound.mark.value

    def take_over(self, other: Entry) -> None:
        """Stand for a binding of the same name and scope, which replaces this one."""
        self.bound, self.binder, self._value_field = other.bound, other.binder, other._value_field

    def is_throughout(self) -> bool:
        return self.fields is None and not self.bound.is_following

    def is_visible(self, slot: int) -> bool:
        if self.fields is None:
            return slot < self.end
        return any([slot in span for span in self.fields])  # noqa: C419

    def value_slot(self) -> int | None:
        """Return the binder's slot for the op that the name stands for, if it has one."""
        if (field := self._value_field) is None:
            return None
        if (plan := self.binder.plan).is_fixed:
            return plan.slot_of[field]
        span = self.binder.span(field)
        number = 0 if plan.layout.field(field).kind == "op" else self.bound.number
        return span[number] if number < len(span) else None


class Uses:
    """The positions in one op at which a name is free, in order, and how often it is at each."""

    def __init__(self) -> None:
        self.positions: list[Position] = []
        self.numbers: list[int] = []

    def add(self, position: Position, number: int) -> None:
        at = bisect_left(self.positions, position)
        if at == len(self.positions) or self.positions[at] != position:
            self.positions.insert(at, position)
            self.numbers.insert(at, number)
        elif self.numbers[at] + number:
            self.numbers[at] += number
        else:
            del self.positions[at]
            del self.numbers[at]

    def after(self, position: Position) -> int:
        """Return the index of the first use after a position."""
        return bisect_right(self.positions, position)


class Table:
    """The entries of one owner, by name. Those of one name are in the order of their starts."""

    def __init__(self, node: Node) -> None:
        self.node, self.depth = node, node.depth
        self.entries: dict[Key, list[Entry]] = {}
        self.at: Position = ITSELF  # Where the way down to the cursor leaves the node.
        self.is_listed = False  # Whether `Scopes` finds it by its names.
        self.is_uniform = True  # Whether each of its entries is visible at every position.
        self.is_trusted = False  # Whether an answer rests on that.
        self.uses: dict[Key, Uses] | None = None  # Kept only once a binder has come or gone.
        self._ends: list[int | None] | None = None

    def add(self, entry: Entry) -> None:
        self.is_uniform = self.is_uniform and entry.is_throughout()
        entries = self.entries.get(entry.key)
        if entries is None:
            self.entries[entry.key] = [entry]
        else:
            insort(entries, entry, key=start_of)

    def remove(self, entry: Entry) -> None:
        entries = self.entries[entry.key]
        if len(entries) == 1:
            del self.entries[entry.key]
        else:
            del entries[entries.index(entry, bisect_left(entries, entry.start, key=start_of))]

    def resolve(self, key: Key, position: Position) -> Entry | None:
        """Return the entry that is visible at a position."""
        entries = self.entries.get(key)
        if entries is None:
            return None
        number = bisect_left(entries, position, key=start_of) if len(entries) > 1 else 1
        while number:
            number -= 1
            entry = entries[number]
            if entry.is_throughout():
                return entry
            if (entry.fields or entry.start < position) and entry.is_visible(position[0]):
                return entry
        return None

    def starting_at(self, key: Key, start: Position) -> Entry | None:
        entries = self.entries.get(key, _NO_ENTRIES)
        number = bisect_right(entries, start, key=start_of) if len(entries) > 1 else len(entries)
        entry = entries[number - 1] if number else None
        return entry if entry and (entry.start is start or entry.start == start) else None

    def throughout(self, key: Key) -> Entry | None:
        return self.starting_at(key, _THROUGHOUT)

    def fill(self) -> list[Entry]:
        """Enter all bindings of a node whose operands are current, and return them."""
        node, op = self.node, self.node.op
        found: list[Entry] = []
        for bound in bound_by(op):
            if isinstance(over := bound.mark.over, tuple):
                found.append(Entry(bound, node, node, _FIELDS, _END))
                found[-1].fields = [node.span(name) for name in over]
        below = positions_in(node.operands)
        classes = {cls for child, _ in below for cls in summary(child).exported}
        for bound, binder in wide_binders(node, [cls for cls in classes if isinstance(op, cls)]):
            found.append(self.entry_for_all(bound, binder))
        for child, position in below:
            if summary(child).following:
                found += self.entries_for_following(descend(node, position), position)
        for entry in found:
            self.add(entry)
        return found

    def count_uses(self) -> None:
        for key in references(self.node.op):
            if (own := self.resolve(key, ITSELF)) is not None:
                own.count += 1
        is_few = len(self.entries) <= _FEW_NAMES
        for child, position in positions_in(self.node.operands):
            free = summary(child).free
            for key, n in [(x, count(free, x)) for x in self.entries] if is_few else items(free):
                if n and (found := self.resolve(key, position)) is not None:
                    found.count += n

    def list_uses(self) -> dict[Key, Uses]:
        """Note where each name is free in a node whose operands are current."""
        uses: dict[Key, Uses] = {}
        found = [(key, ITSELF, 1) for key in references(self.node.op)]
        for child, position in positions_in(self.node.operands):
            found += [(key, position, n) for key, n in items(summary(child).free)]
        for key, position, number in found:
            if key not in uses:
                uses[key] = Uses()
            uses[key].add(position, number)
        self.uses = uses
        return uses

    def entry_for_all(self, bound: Bound, binder: Node) -> Entry:
        return Entry(bound, binder, self.node, _THROUGHOUT, _END)

    def entries_for_following(self, binder: Node, position: Position) -> list[Entry]:
        """Return what an operand binds for the later items of its tuple, if it is in one."""
        if self._ends is None:
            slots = self.node.slots()
            self._ends = tuple_ends(
                [getattr(slots.op, x.name) for x in slots.layout.operand_fields]
            )
        if (end := self._ends[position[0]]) is None:
            return []
        following = [bound for bound in bound_by(binder.op) if bound.is_following]
        return [Entry(bound, binder, self.node, position, end) for bound in following]


def start_of(entry: Entry) -> Position:
    return entry.start


def positions_in(slots: list[object]) -> list[tuple[Op, Position]]:
    """Return the ops in some slots, in order, with their positions."""
    found: list[tuple[Op, Position]] = []
    for slot, item in enumerate(slots):
        if isinstance(item, Op):
            found.append((item, (slot,)))
        elif isinstance(item, Splice) and item.size:
            found += positions_under(item, (slot,))
    return found


def positions_under(outcome: object, position: Position) -> list[tuple[Op, Position]]:
    found: list[tuple[Op, Position]] = []
    stack = [(outcome, position)]
    while stack:
        item, at = stack.pop()
        if isinstance(item, Op):
            found.append((item, at))
        elif isinstance(item, Splice):
            stack += [(x, (*at, n)) for n, x in enumerate(item.items)][::-1]
    return found


def descend(node: Node, slots: Position) -> Node:
    """Return the node of the op at a position below a node."""
    for slot in slots:
        node = _unwrapped(node.child(slot))
    return node


def _unwrapped(node: Node) -> Node:
    while node.splice is not None and len(node.operands) == 1:
        node = node.child(0)
    return node


def wide_binders(top: Node, classes: list[type]) -> list[tuple[Bound, Node]]:
    """Return the bindings below a node that are for all of an op of those classes, last first."""
    found: list[tuple[Bound, Node]] = []
    stack = [(top, classes)] if classes else []
    seen: set[Node] = set()  # A graph node may be reached twice.
    while stack:
        node, wanted = stack.pop()
        if node.splice is None and node is not top:
            for bound in bound_by(node.op):
                if bound.mark.over in wanted:
                    found.append((bound, node))
            if _is_one_of(node.op, wanted):
                wanted = [cls for cls in wanted if not isinstance(node.op, cls)]
        slot = len(node.operands)
        while (slot := slot - 1) >= 0:
            if _exports(node.operands[slot], wanted) and (child := node.child(slot)) not in seen:
                stack.append((child, wanted))
                if child.plan.is_node:
                    seen.add(child)
    found.reverse()
    return found


def _is_one_of(op: Op, classes: list[type]) -> bool:
    for cls in classes:  # noqa: SIM110  (Compiled, a loop is quicker.)
        if isinstance(op, cls):
            return True
    return False


def _exports(item: object, classes: list[type]) -> bool:
    if not isinstance(item, Op):
        return isinstance(item, Splice) and item.size > 0
    if exported := summary(item).exported:
        for cls in classes:
            if cls in exported:
                return True
    return False
