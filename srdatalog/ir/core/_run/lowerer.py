"""A lowering stage: top-down, until no op of the lowered dialects is left."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

from .._base.op import Op
from .._base.report import VerificationError
from .._ops.splicing import Outcome, ops_of
from .._ops.traversal import Step
from . import faults
from .binding import FINISHED, BoundRule, BoundStage
from .frames import ASIDE, OUTSIDE, Frame
from .memo import MET, TWIN
from .origins import Origin, origin_of
from .run import Run
from .signals import Abandoned, Ambiguous, Exceeded, Halt, OutOfStack
from .stacks import Stacks
from .unlowered import Unlowered
from .verification import Inspection
from .walker import Walker


class Lowerer(Walker):
    __slots__ = (
        "_handed_over", "_insertions", "_originals", "_shared", "_stacks", "_waiting",
        "inserted_outside", "leftovers", "unlowered",
    )  # fmt: skip

    def __init__(self, run: Run, bound: BoundStage, program: Op) -> None:
        super().__init__(run, bound, program)
        self.unlowered = Unlowered(bound, self.memo, self.adopter.shared, run.witness)
        self.leftovers: list[VerificationError] = []
        self.inserted_outside: list[Op] | None = None  # If the root is part of a larger program.
        self._shared, self._originals = self.adopter.shared, self.unlowered.originals
        self._stacks = Stacks()
        self._waiting: list[BoundRule] = []  # The rules that are inside `ctx.lower`.
        self._handed_over: dict[int, object] = {}  # What it has given them, while observed.
        self._insertions: list[Frame] = []  # Where each op was inserted.

    def result(self, is_whole: bool) -> Outcome:
        given = self.memo.program
        self.take_input()
        try:
            program = super().result(is_whole)
        except Ambiguous as error:
            fault = faults.ambiguous_position(self.looker, error.op, error.host.author)
            self.halt(fault, self.frame, self.looker)
        except OutOfStack:
            if self.limits.calls > len(self._waiting) // 2:
                raise Exceeded("nesting", self.limits.calls) from None
            self.halt(faults.too_deep(), Frame(None, ASIDE, given, FINISHED, False), None)
        if self.leftovers:
            raise Halt(*self.leftovers)
        return self.shown(program) if isinstance(program, Op) else program

    def take_input(self) -> None:
        """Note the ops of the input, check their dialects, and tell apart those that are shared."""
        program, plans, known, shared = self.memo.program, self.plans, self.known, self._shared
        found: list[Any] = [program]  # Ops, and whatever else stands in their places.
        is_expected = True
        for op in found:
            plan = plans.get(type(op))
            if plan is None and isinstance(op, Op):
                plan = self.bound.plan_for(type(op))
                is_expected = is_expected and plan is not None
            if plan is None or plan is FINISHED:
                continue
            if (key := id(op)) in known:
                shared.add(key)
                continue
            known[key], getter = None, plan.any_operands
            is_expected = is_expected and plan.is_expected
            if getter is not None:
                found += getter(op)
        if not is_expected:
            inspection = Inspection(program, self.run.owners)
            inspection.check_dialects("source", self.bound.before)
            raise Halt(*inspection.diagnostics())
        if shared:
            self.memo.program = self.unlowered.as_tree(program)
            self.is_careful = self.is_careful or bool(shared)

    def reenter(self, frame: Frame, op: Op, known: object) -> Frame | None:
        if known is not TWIN:
            return super().reenter(frame, op, known)
        frame.first = original = self._originals[id(op)]
        frame.met, known = op, self.known.get(id(original))
        frame.fresh = known is None
        return frame if known is None else super().reenter(frame, original, known)

    def adopt(
        self, frame: Frame, rule: BoundRule, origin: Origin, new: Outcome, *, is_result: bool
    ) -> Outcome:
        adopted = super().adopt(frame, rule, origin, new, is_result=is_result)
        self.is_careful = self.is_careful or bool(self._shared)
        return adopted

    def prepare(self, frame: Frame) -> None:
        if self._shared and frame.plan.is_lowered and frame.plan.all_operands is not None:
            frame.op = self.unlowered.with_own_operands(frame.op)
        frame.insertions = len(self._insertions)

    def declined(self, frame: Frame, rule: BoundRule) -> None:
        """A rule that declines leaves nothing inserted."""
        while len(self._insertions) > frame.insertions:
            (self._insertions.pop().inserted or []).pop()
        super().declined(frame, rule)

    def pass_over(self, frame: Frame) -> None:
        if not frame.plan.is_lowered:
            return
        if self.is_observed and self.should_stop():  # Show what is lowered below it by now.
            self.known.update(self._handed_over)
            self._handed_over.clear()
            if frame.plan.all_operands is not None:
                frame.operands = frame.plan.all_operands(frame.op)
            return
        reasons = frame.reasons or {}
        fault = faults.not_lowered(frame.op, [(x, reasons.get(x.id)) for x in frame.plan.rules])
        self.leftovers.append(self.locate(fault, frame, origin_of(frame.op, self.unbuilt).builder))

    def lower(self, op: Op, given: object) -> Outcome:
        """Lower an op for the rule at work, handing down `given` unless that is `None`."""
        caller, site, known, outer = self.frame, self.site, self.known, self.given
        origin, location = site.origin, site.location
        if self.is_closed or not isinstance(origin, Origin) or origin.builder is None:
            raise RuntimeError("ctx.lower was called after the stage of its rule had ended")
        if given is not None:
            self.given = handing_down(outer, given)
        known[id(caller.first)], plan = MET, self.plans.get(type(op))
        self._waiting.append(origin.builder)
        outcome: Outcome = op
        if plan is not None and plan.is_lowered and known.get(id(op), MET) is None:
            frame: Frame | None = Frame(caller, ASIDE, op, plan, True)
        else:
            outcome = self.adopt(caller, origin.builder, origin, op, is_result=False)
            if self.witness is not None:
                self.witness.handed(origin.builder.id, self.shown(caller.op), ops_of(outcome)[0])
            if (frame := self.visit(caller, ASIDE, outcome)) and frame.due and not frame.fresh:
                self.limits.idle_call(frame, len(self._waiting))
        stacks = self._stacks
        last, depth = stacks.last, stacks.depth
        if frame is not None and stacks.is_full():
            outcome = self._walk_on_new_stack(frame)
        elif frame is not None and frame.due and not self.offer(frame) and not self.is_careful:
            outcome = known[id(frame.first)] = frame.op  # As `walk` would, in one frame less.
        elif frame is not None:
            outcome = self.walk(frame)
        self._waiting.pop()
        stacks.last, stacks.depth = last, depth
        self.frame, self.given = caller, outer
        site.origin, site.location = origin, location
        if self.is_careful or self.leftovers:
            self._hand_over(op, outcome)
        if isinstance(outcome, Op):
            known[id(outcome)] = outcome
        return outcome

    def _hand_over(self, op: Op, outcome: Outcome) -> None:
        if self.leftovers:
            raise Halt(*self.leftovers)
        if self.is_observed:
            if self.run.stopped:
                raise Abandoned
            self._handed_over[id(self.shown(op))] = outcome
            self.memo.keep(op)

    def _walk_on_new_stack(self, frame: Frame) -> Outcome:
        return self._stacks.run(lambda: self.walk(frame), self._interrupt)

    def _interrupt(self) -> None:
        self.is_closed = self.is_careful = True

    def insert_before(self, cls: type, ops: Sequence[Op], rule: BoundRule | None) -> None:
        caller, place = self.frame, self.look(rule)
        target = _nearest(caller, cls)
        unlowered = place if isinstance(place.op, cls) else place.enclosing(cls)
        if target is None and self.inserted_outside is not None:
            self.inserted_outside += [new for op in ops for new in ops_of(self.lower(op, None))]
            return
        was_taken_apart = unlowered is not None and (
            target is None
            or (
                target.host is None
                and target.place is not None
                and unlowered.depth > target.place.depth
            )
        )
        if target is None or was_taken_apart:
            raise LookupError(faults.nowhere_to_insert(cls, was_taken_apart=was_taken_apart))
        for op in ops:
            for lowered in ops_of(self.lower(op, None)):
                if target.inserted is None:
                    target.inserted = []
                target.inserted.append(lowered)
                target.inserter = rule
                self._insertions.append(target)

    def look(self, rule: BoundRule | None) -> Frame:
        self.frame.reach = OUTSIDE
        return super().look(rule)

    def position(self, frame: Frame) -> Frame:
        return self.unlowered.place(frame, is_strict=True)

    def steps(self, frame: Frame) -> Iterator[Step]:
        return self.unlowered.place(frame, is_strict=False).steps()

    def shown(self, op: Op) -> Op:
        return self._originals.get(id(op), op)

    def mismatch(self, op: Op, fault: VerificationError, rule: BoundRule | None) -> NoReturn:
        """Halt because an op was not lowered to what `ctx.lower` was asked for."""
        frame = Frame(self.frame, ASIDE, op, self.plans.get(type(op), FINISHED), False)
        self.halt(fault, frame, rule)

    def rule_raised(self, frame: Frame, rule: BoundRule, error: Exception) -> NoReturn:
        if isinstance(error, MemoryError) and self._stacks.are_many():
            raise OutOfStack
        super().rule_raised(frame, rule, error)

    def looping_rules(self) -> list[BoundRule]:
        calls = min(self.limits.calls, len(self._waiting))
        waiting = self._waiting[len(self._waiting) - calls // 2 :]
        fired = (
            super().looping_rules() if calls <= self.limits.steps - self.limits.progress_at else []
        )
        return fired + waiting


def handing_down(outer: dict[type, object], value: object) -> dict[type, object]:
    """Add a value to those that are given, of which the nearest comes last."""
    if value is None:
        return outer
    return {cls: x for cls, x in outer.items() if cls is not type(value)} | {type(value): value}


def _nearest(frame: Frame, cls: type) -> Frame | None:
    """Return the nearest frame, this one included, that holds a `cls` or the result for one."""
    passed: list[Frame] = []
    found: Frame | None = frame
    while found is not None and not (isinstance(found.op, cls) or isinstance(found.matched, cls)):
        if found.nearest is not None and cls in found.nearest:
            found = found.nearest[cls]
            break
        passed.append(found)
        found = found.above
    for each in passed:
        each.nearest = {**(each.nearest or {}), cls: found}
    return found
