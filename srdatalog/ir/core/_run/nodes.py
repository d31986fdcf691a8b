"""An op at one position: its writable operands, and a link upward."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final, Self

from .._base.errors import Misfit
from .._base.op import Op
from .._ops.splicing import Outcome, Row, Slots, Splice, ops_of
from .._ops.traversal import Step
from . import faults
from .binding import BoundRule, Plan
from .origins import Origin, origin_of
from .run import Run
from .signals import Fault

ASIDE: Final = -1  # The slot of an op that is not an operand of the one above it.
WIDE: Final = 32  # From this many operands on, rebuilding an op is worth putting off.

# Where a node stands in its holder: a slot, then its slots in the splices there.
Position = tuple[int, ...]


class Copier:
    """Rebuilds the ops of one stage. It counts its work, and tells a run's witness of each copy."""

    def __init__(self, run: Run, mark: int) -> None:
        self._mark = mark  # A lowering copies an op only when nothing is left to do in it.
        self.stage = object()  # Stands for the stage in the origins of the ops that it makes.
        self.work = 0  # In operands.
        self._unbuilt, self._witness = run.unbuilt, run.witness

    def rebuilt(self, node: Node) -> Op:
        old = node.op
        origin = origin_of(old, self._unbuilt).copied(self.stage, node.changer)
        if node.other_changer is not None:
            origin = origin.copied(self.stage, node.other_changer)
        origin = origin.marked(self._mark)
        self.work += 8 + len(node.operands)
        try:
            if node.row is None:
                new = node.plan.layout.rebuild(old, node.operands, origin)
            else:
                new = node.slots().build(origin)
        except Exception as error:
            raise Fault(faults.copy_refused(old, error), node.changer, error, node) from None
        if self._witness is not None:
            self._witness.rebuilt(old, new)
        return new

    def origin(self, op: object) -> Origin:
        return origin_of(op, self._unbuilt)


class Node:
    """One position in a program. It holds an op, or the splice that a rule put there.

    What an operand becomes is written into `operands`, and `op` is rebuilt from those only when
    someone needs it. A splice stays in its one slot until then, so slots never shift.
    """

    splice: Splice | None = None  # If the node holds one. `operands` then has its items.
    is_stale = False  # Whether `operands` have been written since the op or splice was built.
    row: Row | None = None  # Where each slot is, once that has been asked.
    author: BoundRule | None = None  # The rule that last fired here.
    changer: BoundRule | None = None  # The last rule to replace an operand,
    other_changer: BoundRule | None = None  # and the one before it.
    open: Self | None = None  # The node below that the cursor is in.
    kept: list[Self | None] | None = None  # Other nodes below, by slot.
    dirty: dict[int, Self] | None = None  # Those with changes that `operands` do not have yet.
    is_pinned = False  # Whether a symbol table needs it, for a binder here or below.
    is_dropped = False
    table: object = None  # These two belong to `Scopes`: the bindings whose scopes end here,
    entry: object = None  # and the first of those that this op makes.
    _position: Position | None = None
    nearest: dict[type, Self | None] | None = None  # The answers of `enclosing`.
    handed: dict[tuple[object, str], object] | None = None  # By `@inherited` function and field.

    def __init__(
        self, above: Self | None, slot: int, op: Op, plan: Plan, operands: list[object]
    ) -> None:
        self.above = above
        self.slot = slot
        self.depth: int = 0 if above is None else above.depth + 1
        self.op = op
        self.plan = plan
        self.operands = operands
        self.arrived = op  # The op as it came to stand here, before any of its operands changed.
        self.holder = above  # The node of the op that has this one as an operand.
        self.held_in = slot  # And its slot there, which is another if it is in a splice.
        if above is not None and above.splice is not None:
            self.holder, self.held_in = above.holder, above.held_in

    def position(self) -> Position:
        if self._position is None:
            node: Node = self
            slots: list[int] = []
            while node._position is None and node.above is not node.holder and node.above:
                if len(node.above.operands) > 1:
                    slots.append(node.slot)
                node = node.above
            node._position = node._position or (node.slot,)
            self._position = node._position + tuple(slots[::-1]) if slots else node._position
        return self._position

    def path(self) -> list[Node]:
        """Return this node, and all that are above it."""
        found: list[Node] = [self]
        while (above := found[-1].above) is not None:
            found.append(above)
        return found

    def below(self, slot: int, op: Op, plan: Plan) -> Self:
        """Make a node of the same class under this one."""
        return type(self)(self, slot, op, plan, plan.operands(op))

    def child(self, slot: int) -> Self:
        """Return the node for a slot that holds an op or a splice. A new one is kept."""
        if self.open is not None and self.open.slot == slot:
            return self.open
        node = self.kept[slot] if self.kept else None
        if node is None:
            item = self.operands[slot]
            op = item if isinstance(item, Op) else self.op
            node = self.below(slot, op, self.plan.stage.plan(op))
            if isinstance(item, Splice):
                node.hold_splice(item)
            self.keep(node)
        return node

    def keep(self, node: Self) -> None:
        if self.kept is None:
            self.kept = [None] * len(self.operands)
        self.kept[node.slot] = node

    def release(self) -> None:
        """Let go of the nodes that are kept under this one, and of all their symbol tables."""
        self.table = self.entry = self.dirty = None
        found = [self] if self.kept else None
        while found:
            node = found.pop()
            for below in node.kept or []:
                if below is not None:
                    below.table = below.entry = below.dirty = None
                    below.is_dropped = True
                    if below.kept:
                        found.append(below)
            node.kept = None

    def hold(self, op: Op, plan: Plan, operands: list[object]) -> None:
        """Start afresh on another op."""
        self.op = self.arrived = op
        self.plan, self.operands, self.is_stale = plan, operands, False
        self.splice = self.row = self.changer = self.other_changer = self.handed = None

    def hold_splice(self, splice: Splice) -> None:
        self.hold(self.op, self.plan, list(splice.items))
        self.splice = splice
        self.row = Row(self.operands) if splice.is_nested else None

    def put(self, slot: int, outcome: Outcome, author: BoundRule | None) -> None:
        """Write what an operand has become."""
        item = self._fitted(slot, outcome) if isinstance(outcome, Splice) else outcome
        if self.operands[slot] is not item:
            self.operands[slot] = item
            self.is_stale = True
            if self.row is not None:
                self.row.changed(slot)
            if author is not self.changer and author is not None:
                self.other_changer = self.changer
                self.changer = author

    def _fitted(self, slot: int, splice: Splice) -> Outcome | None:
        if self.splice is not None:
            self.row = self.row or Row(self.operands)
            return splice
        try:
            return self.slots().fit(slot, splice)
        except Misfit as misfit:
            rule = misfit.author if isinstance(misfit.author, BoundRule) else None
            op = ops_of(self.operands[slot])[0]
            at = self.below(slot, op, self.plan.stage.plan(op))
            raise Fault(faults.not_one_op(rule, misfit), rule, None, at) from None

    def mark_dirty(self) -> None:
        """Tell the nodes above that this one has changed. It stops where they know."""
        node = self
        while (above := node.above) is not None:
            if above.dirty is None:
                above.dirty = {}
            elif node.slot in above.dirty:
                return
            above.dirty[node.slot] = node
            node = above

    def current(self, copier: Copier) -> Outcome:
        """Return what the node holds, with all changes below it."""
        if self.dirty:
            found = list(self.dirty.values())
            self.dirty = None
            for node in found:
                if node.dirty:
                    found += node.dirty.values()
                    node.dirty = None
            for node in reversed(found):
                if node.above is not None:
                    node.above.put(node.slot, node.built(copier), node.author)
        return self.built(copier)

    def operand(self, slot: int, copier: Copier) -> object:
        """Return what stands in one slot, with all changes below it."""
        node = self.dirty.pop(slot, None) if self.dirty else None
        if node is not None:
            self.put(slot, node.current(copier), node.author)
        return self.operands[slot]

    def built(self, copier: Copier) -> Outcome:
        """Return what the node holds, with the operands that have been written into it."""
        splice = self.splice
        if splice is None:
            if self.is_stale:
                self.op, self.is_stale = copier.rebuilt(self), False
            return self.op
        if len(self.operands) == 1 and isinstance(only := self.operands[0], (Op, Splice)):
            return only
        if self.is_stale:
            splice = self.splice = Splice(list(self.operands), splice.author)
            self.is_stale = False
        return splice

    def slots(self) -> Slots:
        row = self.row
        if not isinstance(row, Slots):
            row = self.row = Slots(self.op, self.plan.layout, self.operands)
        return row

    def field_of(self, slot: int) -> str:
        number = slot if self.plan.is_fixed else self.slots().field_of(slot)[0]
        return self.plan.layout.operand_fields[number].name

    def span(self, field: str) -> range:
        """Return the slots of a field."""
        if not self.plan.is_fixed:
            return self.slots().span(field)
        slot = self.plan.slot_of[field]
        return range(slot, slot + 1)

    def step(self, holder: Node) -> Step:
        """Tell where the op stands now in its holder, which must be current."""
        node, offset = self, 0
        while node.above is not None and node.above is not holder:
            row = node.above.row
            offset += node.slot if row is None else row.start(node.slot)
            node = node.above
        if node.slot == ASIDE:
            return holder.op, "", None
        if holder.plan.is_fixed:
            return holder.op, holder.field_of(node.slot), None
        field, at = holder.slots().place_now(holder.op, node.slot, offset)
        return holder.op, field, at

    def steps(self) -> Iterator[Step]:
        """Yield the way up from here, with indices as they were before any splice."""
        node = self
        while (holder := node.holder) is not None:
            if node.held_in == ASIDE:
                yield holder.op, "", None
            else:
                field, at, _ = holder.slots().place(node.held_in)
                yield holder.op, field, at
            node = holder

    def enclosing(self, cls: type) -> Self | None:
        """Return the node of the nearest op of a class above this one."""
        found = self.holder
        if found is None or isinstance(found.op, cls):
            return found
        if found.nearest is not None and cls in found.nearest:
            return found.nearest[cls]
        passed: list[Self] = []
        while found is not None and not isinstance(found.op, cls):
            if found.nearest is not None and cls in found.nearest:
                found = found.nearest[cls]
                break
            passed.append(found)
            found = found.holder
        for node in passed:  # This keeps the searches in a deep program linear.
            if node.nearest is None:
                node.nearest = {}
            node.nearest[cls] = found
        return found


class Readers:
    """The nodes whose rules declined after they had read one thing, until that changes."""

    _first: Node | None = None  # Most have only one.
    _others: list[Node] | None = None
    _most: int = 16

    def add(self, node: Node) -> None:
        if self._first is None or self._first is node:
            self._first = node
        elif self._others is None:
            self._others = [node]
        else:
            self._others.append(node)
            if len(self._others) > self._most:  # Memory must not follow the number of calls.
                self._others = list(dict.fromkeys([x for x in self._others if not x.is_dropped]))
                self._most = 2 * len(self._others) + 16

    def wake(self, woken: list[Node]) -> None:
        """Move all to a list of the nodes that are to be asked again."""
        if self._first is not None:
            woken.append(self._first)
        if self._others is not None:
            woken += self._others
        self._first = self._others = None
