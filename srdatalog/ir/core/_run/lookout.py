"""What rules see of the program, and what the walker must note because they have seen it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NoReturn

from .._base.op import Op
from .._base.report import VerificationError
from .._ops.analysis import Inherited
from .._ops.equality import exact, is_immutable
from .._ops.splicing import Outcome, Splice
from .._ops.traversal import Step
from .binding import FINISHED, BoundRule, BoundStage
from .frames import ASIDE, OUTSIDE, Frame
from .limits import Limits
from .locating import Locator
from .memo import PLACED, Memo
from .run import Run
from .signals import Halt
from .zipper import Zipper

if TYPE_CHECKING:
    from .scopes import Scopes


class Lookout(Zipper):
    __slots__ = (
        "_locator", "_reported", "bound", "comes_back", "frame", "given", "has_looked",
        "is_careful", "looker", "run", "scopes",
    )  # fmt: skip

    def __init__(self, run: Run, bound: BoundStage, program: Op) -> None:
        memo = Memo(program)
        super().__init__(run.unbuilt, memo, Limits(run.max_steps, memo), bound.asks_again)
        self.run, self.bound, self.witness = run, bound, run.witness
        self.frame = Frame(None, ASIDE, program, FINISHED, False)  # Where a rule was last called.
        self.has_looked = False  # Whether any rule has looked around, or been handed a value.
        self.is_careful = False  # Whether that, or anything else, rules out the shortcuts.
        self.comes_back = False  # Whether any frame may have slots to go through again.
        self.looker: BoundRule | None = None  # The last rule that looked around.
        self.scopes: Scopes | None = None
        self.given: dict[type, object] = {}  # What the calls of `ctx.lower` under way hand down.
        self._locator: Locator | None = None
        self._reported: dict[object, object] = {}  # With the ops whose ids are in the keys.

    def position(self, frame: Frame) -> Frame:
        """Return the frame whose holders are the ancestors that a rule at `frame` is shown."""
        self.track(frame)
        return frame

    def shown(self, op: Op) -> Op:
        """Return a matched op as reports and observers know it."""
        return op

    def note_look(self, rule: BoundRule | None) -> None:
        self.has_looked = self.comes_back = self.is_careful = True
        self.looker = rule

    def look(self, rule: BoundRule | None) -> Frame:
        """Note that the rule at work looks around, and return its position."""
        self.note_look(rule)
        self.frame.has_looked = True
        return self.position(self.frame)

    def read(self, asker: Frame, holder: Frame) -> Op:
        """Show an ancestor to the rule at `asker`."""
        self.limits.visits += 1
        asker.reach = min(asker.reach, holder.depth)
        if asker.farthest is None or holder.depth < asker.farthest.depth:
            asker.farthest = holder
        if holder.changed or holder.stale:
            self.current(holder)
        return holder.op

    def climb(self, asker: Frame, frame: Frame) -> Iterator[Step]:
        while (holder := frame.holder()) is not None:
            self.read(asker, holder)
            yield frame.step(holder)
            frame = holder
        asker.reach = OUTSIDE

    def depend_on_anything(self, rule: BoundRule | None, *, may_change: bool) -> None:
        """Note that the rule at work is given something that belongs to the whole run."""
        frame = self.frame
        self.note_look(rule)
        frame.has_looked, frame.reach = True, OUTSIDE
        if may_change and self.asks_again:
            self.track(frame)
            self.wait_for_anything(frame)

    def handed(self, key: object, rule: BoundRule | None) -> object:
        """Hand the rule the value of an `@inherited` function, or a given one of a class."""
        frame = self.frame
        self.note_look(rule)
        if frame.reads is None or key not in frame.reads:
            frame.reads = frozenset((key, *(frame.reads or ())))
        return self._value_at(frame, key)

    def _value_at(self, frame: Frame, key: object) -> object:
        if isinstance(key, type):
            return next((x for x in reversed(self.given.values()) if isinstance(x, key)), None)
        assert isinstance(key, Inherited)
        frame, value = self.position(frame), key.root
        way: list[tuple[Frame, Frame, str]] = []
        while (holder := (anchor := frame.anchor()).above) is not None:
            if anchor.slot != ASIDE:
                field = holder.slots().place(anchor.slot).field
                if holder.handed is not None and (key, field) in holder.handed:
                    value = holder.handed[key, field]
                    break
                way.append((holder, anchor, field))
            frame = holder
        for holder, below, field in reversed(way):
            self.current(holder, below)
            value = key.function(holder.op, field, value)
            holder.handed = {**(holder.handed or {}), (key, field): value}
        return value

    def outcome_here(self, frame: Frame, op: Op) -> Outcome | None:
        """Return what an op became at another position, where it was handed equal values."""
        for asked, outcomes in self.memo.outcomes(op).items():
            values = self._values_at(frame, asked)
            if values is not None and (outcome := outcomes.get(exact(values))) is not None:
                given = [x for key, x in zip(asked, values, strict=True) if isinstance(key, type)]
                if all(map(is_immutable, given)):
                    frame.reads = frozenset(asked)
                    return outcome
        return None

    def _values_at(self, frame: Frame, asked: tuple[object, ...]) -> tuple[object, ...] | None:
        try:
            return tuple([self._value_at(frame, key) for key in asked])
        except Exception:  # A rule will meet this too, and be named for it.
            return None

    def replace(self, frame: Frame, new: Outcome) -> None:
        """Note that something else is about to take the place of a frame's op."""
        if self.scopes is not None and self.bound.is_rewriting:
            self.scopes.replace(frame, new)
        self.release(frame)
        if self.is_tracking:
            self.touch(frame)

    def leave_looked(self, frame: Frame) -> Outcome:
        """Leave a frame, remembering no more than holds whatever the rules in it have looked at."""
        outcome, memo, first, above = self.current(frame), self.memo, frame.first, frame.above
        is_local = frame.reach >= frame.depth
        has_work = frame.has_looked or frame.parked or frame.flagged or frame.woken
        waits = self.asks_again and not is_local and bool(has_work)
        asked = tuple(sorted(frame.reads, key=id)) if frame.reads else ()
        values = self._values_at(frame, asked) if asked and is_local else None
        if not isinstance(first, Splice):
            if is_local and not asked:
                memo.known[id(first)] = outcome
            else:
                memo.mark(first, PLACED)
            if values is not None:
                memo.remember(first, (asked, values), outcome)
        if not isinstance(outcome, Splice) and outcome is not first and not frame.plan.is_inert:
            memo.mark(outcome, PLACED if waits or (asked and self.asks_again) else outcome)
            if values is not None and self.asks_again:
                memo.remember(outcome, (asked, values), outcome)
        if above is not None:
            self._pass_up(frame, above)
            if above.changed:
                above.changed.pop(frame.slot, None)
        if waits and above is not None:
            self.park(frame, above)
        elif frame.parked or frame.scope or frame.watchers:
            self.release(frame)
        return Splice([*frame.inserted, outcome], frame.inserter) if frame.inserted else outcome

    def _pass_up(self, frame: Frame, above: Frame) -> bool:
        """Let a frame depend on all that one below it does, and tell whether that is news."""
        is_news = frame.reach < above.reach
        above.reach = min(above.reach, frame.reach)
        if frame.reads:
            is_news = is_news or above.readers is None or frame.slot not in above.readers
            if above.readers is None:
                above.readers = set()
            above.readers.add(frame.slot)
            if above.reads is None or not frame.reads <= above.reads:
                above.reads, is_news = frame.reads.union(above.reads or ()), True
        return is_news

    def back_from(self, frame: Frame, above: Frame) -> Frame:
        """Return the frame to go on with, once `frame` is left."""
        if (owner := frame.jumped_from) is None:
            return above
        frame.jumped_from = None
        if above.due:
            self.wake_for(owner, above, is_ancestor=True)
        while above is not owner and above.above and self._pass_up(above, above.above):
            above = above.above
        return owner

    def steps(self, frame: Frame) -> Iterator[Step]:
        return frame.steps()

    def locate(
        self, fault: VerificationError, frame: Frame, rule: BoundRule | None
    ) -> VerificationError:
        return self._located().complete(fault, self.shown(frame.op), self.steps(frame), rule)

    def _located(self) -> Locator:
        if self._locator is None:
            self._locator = Locator(self.run.owners, self.bound.name)
        return self._locator

    def report(self, finding: VerificationError, rule: BoundRule | None) -> None:
        """Record a rule's finding, but only once however often it is asked about that op."""
        frame, op, reported = self.frame, finding.op, self.run.reported
        is_other = op is not None and op is not frame.op
        key = rule and rule.id, finding, id(op if is_other else frame.first)
        again = rule and rule.id, finding, id(op if is_other else frame.op)
        if key not in self._reported and again not in self._reported:
            if op is not None and is_other:
                found = self._located().complete_below(
                    finding, op, frame.op, self.steps(frame), rule
                )
            else:
                found = self.locate(finding, frame, rule)
            reported.append(found)
        self._reported[key] = self._reported[again] = frame.first, frame.op, op

    def halt(
        self,
        fault: VerificationError,
        frame: Frame,
        rule: BoundRule | None,
        cause: Exception | None = None,
    ) -> NoReturn:
        raise Halt(self.locate(fault, frame, rule), cause=cause) from None
