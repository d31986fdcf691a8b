"""A frame: one place in the program, and how far the walker has come with it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Final

from .._base.errors import Misfit
from .._base.op import Op
from .._ops.splicing import Outcome, Row, Slots, Splice
from .._ops.traversal import Step
from .binding import FINISHED, BoundRule, Plan
from .signals import Unbuildable

if TYPE_CHECKING:
    from .scopes import Scope
    from .unlowered import Search

NO_OPERANDS: Final[list[object]] = []
ASIDE: Final = -1  # The slot of an op that a lowering built, which has none in the unlowered op.
OUTSIDE: Final = -1  # The reach of a rule whose answer may depend on anything.
NOWHERE: Final = 2**30  # And of one that has not looked around.


class Frame:
    """A place in the program. It holds one op, or the splice that a rule put there.

    The frames from the walker up to the root are a zipper: an op that is finished is written into
    `operands` of the frame above, whose own `op` is rebuilt from them only when it is needed.
    """

    outermost: Frame | None = None  # Of the splices that this one is a part of.
    matched: Op | None = None  # The op on which a rule last fired here.
    reasons: dict[str, Any] | None = None  # What rules have passed to `ctx.decline`.
    again: list[int] | None = None  # Slots to go through, last first, when `next` is at the end.
    kept_reach: int | None = None  # In what a rule built around visited ops: their `reach`.
    in_sweep = False

    # For rules that look around. `zipper` explains these.
    reach: int = NOWHERE  # The least depth that a rule here or below has looked at.
    has_looked = False  # Whether a rule has looked around from the op that is here now.
    farthest: Frame | None = None  # The farthest ancestor that those rules have read.
    changed: dict[int, Frame] | None = None  # Frames below with changes not yet in `operands`.
    watchers: list[Frame] | None = None  # Frames below, to be woken if this one changes.
    parked: dict[int, Frame] | None = None  # Finished frames below that may yet be woken.
    is_parked = False
    flagged: set[int] | None = None  # The slots to go through in the next sweep.
    woken: list[tuple[int, int, int, Frame]] | None = None  # A heap of frames below, to jump to.
    jumped_from: Frame | None = None
    nearest: dict[type, Frame | None] | None = None  # The answers to `ctx.enclosing`.

    # For names, and for values that are handed down.
    scope: Scope | None = None
    handed: dict[tuple[object, str], object] | None = None  # By `@inherited` function and field.
    reads: frozenset[object] | None = None  # What rules here or below have been handed.
    readers: set[int] | None = None  # The finished slots that have such rules.

    # In a lowering.
    place: Frame | None = None  # The same place in the unlowered program.
    met: Op | None = None  # The twin of `first` that was here, if it was one.
    host: Frame | None = None  # For a new op inside a result, the frame whose rule returned it.
    search: Search | None = None  # Of a place: where the ops under it stand.
    inserted: list[object] | None = None  # What `ctx.insert_before` has put before this op,
    inserter: BoundRule | None = None  # and for which rule.
    insertions = 0  # How many the stage had made when the rules were asked here.

    def __init__(self, above: Frame | None, slot: int, op: Op, plan: Plan, fresh: bool) -> None:
        self.above = above
        self.slot = slot
        self.depth: int = 0 if above is None else above.depth + 1
        self.first: Outcome = op  # What was here when the walker came.
        self.fresh = fresh  # Whether that is an op of the input, on which no rule has fired.
        self.op = op
        self.plan = plan
        getter = plan.operands
        self.operands = NO_OPERANDS if getter is None else getter(op)
        self.next = 0  # The slot to visit next.
        self.stale = False  # Whether `operands` differ from those of `op`.
        self.due = plan.is_offered  # Whether the rules are yet to be asked.
        self.splice: Splice | None = None  # If the place holds one. `operands` has its items.
        self.row: Row | None = None  # Where each slot is, once that has been asked.
        self.author: BoundRule | None = None  # The rule that last fired here.
        self.changer: BoundRule | None = None  # The last rule to replace an operand,
        self.other_changer: BoundRule | None = None  # and the one before it.

    def hold(self, op: Op, plan: Plan, operands: list[object]) -> None:
        """Start afresh on another op."""
        self.op = op
        self.plan = plan
        self.operands = operands
        self.next = 0
        self.due = plan.is_offered_anew
        self.row = self.changer = self.other_changer = None

    def hold_splice(self, splice: Splice) -> None:
        self.hold(self.op, FINISHED, list(splice.items))
        self.splice = splice
        self.outermost = None if self.above is None else self.above.outer_splice()
        self.row = Row(self.operands) if splice.is_nested else None

    def put(self, slot: int, outcome: Outcome, author: BoundRule | None) -> None:
        """Write what an operand has become."""
        item = outcome if type(outcome) is not Splice else self._fitted(slot, outcome)
        if self.operands[slot] is not item:
            self.operands[slot] = item
            self.stale = True
            if self.plan.asks_again:
                self.due = True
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
            raise Unbuildable(self, slot, misfit) from None

    def slots(self) -> Slots:
        row = self.row
        if not isinstance(row, Slots):
            row = self.row = Slots(self.op, self.plan.layout, self.operands)
        return row

    def anchor(self) -> Frame:
        """Return the frame that has this place's slot in an op: this one, or a splice around it."""
        return self if self.above is None else self.above.outer_splice() or self

    def outer_splice(self) -> Frame | None:
        return None if self.splice is None else self.outermost or self

    def holder(self) -> Frame | None:
        """Return the frame of the op that has this one as an operand."""
        return self.anchor().above

    def step(self, holder: Frame) -> Step:
        """Tell where this op stands in its holder, which must be up to date."""
        frame, offset = self, 0
        while frame.above is not None and frame.above is not holder:
            row = frame.above.row
            offset += frame.slot if row is None else row.start(frame.slot)
            frame = frame.above
        if frame.slot == ASIDE:
            return holder.op, "", None
        layout = holder.plan.layout
        if layout.is_fixed:
            return holder.op, layout.operand_fields[frame.slot].name, None
        field, at, _ = holder.slots().place_now(holder.op, frame.slot, offset)
        return holder.op, field, at

    def steps(self) -> Iterator[Step]:
        """Yield the way up from here, with indices as they were before any splice."""
        frame = self.anchor()
        while frame.above is not None:
            if frame.slot == ASIDE:
                yield frame.above.op, "", None
            else:
                field, at, _ = frame.above.slots().place(frame.slot)
                yield frame.above.op, field, at
            frame = frame.above.anchor()

    def enclosing(self, cls: type) -> Frame | None:
        """Return the frame of the nearest op of a class above this one."""
        passed: list[Frame] = []
        found = self.holder()
        while found is not None and not isinstance(found.op, cls):
            if found.nearest is not None and cls in found.nearest:
                found = found.nearest[cls]
                break
            passed.append(found)
            found = found.holder()
        for frame in passed:  # This keeps the searches in a deep program linear.
            frame.nearest = {**(frame.nearest or {}), cls: found}
        return found
