"""A lowering stage: top-down, until no op of the lowered dialects is left.

The input never changes, so no rule is asked again. A `Task` is a node of the output, and its
`Source` leads to the position in the input that its rules are shown.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, Final

from .._base.op import Op
from .._base.report import VerificationError
from .._ops.splicing import Outcome, Splice, ops_of
from .._ops.traversal import Step
from . import faults
from .adoption import NO_OPS
from .binding import NO_OPERANDS, BoundRule
from .engine import Engine
from .memo import ContextDependent, Keys, Values
from .nodes import ASIDE, Node
from .questions import NO_KEYS, NOWHERE, Questions, merged
from .signals import Abandoned, Fault, Halt, OutOfStack, UnexpectedInput
from .stacks import Stacks
from .tasks import Block, Task, joined, require_within, statement_for
from .unlowered import IN_PLACE, INSIDE, Source, SourceQuestions

_NO_REASONS: Final[dict[BoundRule, object]] = {}


class Lowerer(Engine):
    """Offers each op of the lowered dialects to its rules, and goes on in what they return."""

    def __init__(self, questions: SourceQuestions) -> None:
        super().__init__(dispatcher := questions.dispatcher)
        self._memo, self._copier, self._fuel = dispatcher.memo, dispatcher.copier, dispatcher.fuel
        self.tree, self.unlowered = questions, questions.unlowered
        self.task = self.stand_at(Source(dispatcher.program, None, INSIDE))
        self.is_closed = False
        self._leftovers: list[VerificationError] = []
        self._stacks = Stacks()
        self._nesting = 0  # Of the calls of `ctx.lower`.
        self._insertions: list[Task] = []  # Where each op was inserted.
        self._emitted: dict[int, tuple[Op, dict[object, Block]]] = {}  # By node.
        self._handed_over: list[tuple[Op, Outcome]] = []  # By `ctx.lower`, while observed.

    def stand_at(self, source: Source) -> Task:
        """Make a task that is never walked, for the op under which all others stand."""
        task = Task(None, ASIDE, source.op, self.dispatcher.bound.plan(source.op), NO_OPERANDS)
        task.source = source
        return task

    def questions(self) -> Questions:
        return self.tree

    def cursor(self) -> Node:
        return self.task

    def first(self) -> object:
        return self.task.first

    def steps(self, node: Node) -> Iterator[Step]:
        assert isinstance(node, Task)
        if node.above is not None and node.above.open is not node:  # It was made for a fault.
            node.source = self._source(node.above, node.slot, node.op)
        return self.unlowered.position(node.source, is_strict=False).steps()

    def walk(self) -> Outcome:
        unlowered, dispatcher = self.unlowered, self.dispatcher
        if not unlowered.take_input():
            raise UnexpectedInput
        unlowered.make_tree()
        top = self.task = self.stand_at(Source(unlowered.program, None, INSIDE))
        try:
            outcome = self._lowered(top, unlowered.program)
        except OutOfStack:
            self._fuel.check_nesting(self._nesting)
            raise Fault(faults.too_deep(), None, None, top) from None
        finally:
            self.is_closed = True
        if self._leftovers:
            raise Halt(*self._leftovers)
        unlowered.close()
        return dispatcher.original(outcome) if isinstance(outcome, Op) else outcome

    def _lowered(self, above: Task, op: Op) -> Outcome:
        """Lower an op that is no operand of `above`."""
        top = task = self._enter(above, ASIDE, op)
        while task is not None:
            self.task = task
            if task.is_due:
                self._offer(task)
            elif task.next < len(task.operands):
                task.next += 1
                task = self._enter(task, task.next - 1, task.operands[task.next - 1]) or task
            elif task is top or (parent := task.above) is None:
                return self._leave(task, above)
            else:
                self._write(task, parent, self._leave(task, parent))
                task = parent
        return op

    def _source(self, above: Task, slot: int, op: Op) -> Source:
        if slot == ASIDE or above.splice is not None:
            return Source(op, above.source, IN_PLACE)
        return Source(op, above.source, slot if above.source.op is above.arrived else INSIDE)

    def _enter(self, above: Task, slot: int, op: Any) -> Task | None:
        """Return a task for an op, unless nothing in it is left to lower. `plan_of` checks it."""
        if op is None:
            return None
        plan = self.plan_of(above, slot, op)
        first = self.dispatcher.original(op)
        if plan.is_inert or (note := self._memo.recall(first)) is first:
            return None
        self._fuel.visits += 1
        task = Task(above, slot, op, plan, NO_OPERANDS if plan.is_lowered else plan.operands(op))
        above.open, task.first, task.is_due = task, first, plan.is_lowered
        is_placed = plan.is_lowered or not self._memo.is_own(op)
        task.source = self._source(above, slot, op) if is_placed else above.source
        if note is not None:
            self._come_again(task, first, note)
        return task

    def _come_again(self, task: Task, first: Op, note: object) -> None:
        """Make use of what an op has become elsewhere."""
        self.task, dispatcher = task, self.dispatcher
        if isinstance(note, ContextDependent):
            is_node = task.plan.is_node and bool(note.last or note.filed)
            note = self._memo.outcome_for(note, self._values_here, is_node)
            if note is None and is_node:
                rule = dispatcher.looker
                raise Fault(faults.ambiguous_node(rule, first, "what was given"), rule)
            if note is None and self._fuel.count_repeat(task.plan):
                ops = [dispatcher.original(x.arrived) for x in task.path()]
                self._fuel.forecast([dispatcher.program, *ops], dispatcher.looker)
        if isinstance(note, (Op, Splice)):
            if id(first) in self._emitted:
                task.blocks = self._emitted[id(first)][1]
                require_within(task.blocks.values(), first, self.unlowered)
            task.first, task.is_due, task.has_looked = None, False, bool(task.blocks)
            if isinstance(note, Splice):
                task.hold_splice(note)
            else:
                task.hold(note, task.plan, NO_OPERANDS)
            origin = self._copier.origin(note)
            task.next, task.author = len(task.operands), None if origin.is_copy else origin.builder

    def _values_here(self, keys: Keys) -> Values | None:
        self.task.keys, self.tree.source = merged(self.task.keys, keys), self.task.source
        return self.tree.values_for(keys)

    def _offer(self, task: Task) -> None:
        if self.is_closed:  # Another thread of this run has been interrupted.
            raise Halt(cause=KeyboardInterrupt())
        task.is_due, dispatcher, self.tree.source = False, self.dispatcher, task.source
        if task.plan.has_operands:
            task.op = self.unlowered.with_own_operands(task.source)
        op, insertions, emitted = task.op, len(self._insertions), len(self._emitted)
        reasons = _NO_REASONS
        first = dispatcher.original(op)
        for rule in dispatcher.rules_for(op, task.plan):
            try:
                new = dispatcher.apply(rule, op, first, self._nesting)
            except Fault as fault:
                if isinstance(fault.cause, MemoryError) and self._stacks.are_many():
                    raise OutOfStack from None
                raise
            self._take_reads(task)
            if new is not None:
                return self._fire(task, rule, new)
            if dispatcher.reason is not None:
                reasons = {**reasons, rule: dispatcher.reason}
            self._take_back(insertions, emitted)
        if dispatcher.run.stopped:  # Show what has been lowered below it by now.
            while self._handed_over:
                self._memo.remember(*self._handed_over.pop())
            task.hold(op, task.plan, task.plan.operands(op))
        else:
            error = faults.not_lowered(op, [(x, reasons.get(x)) for x in task.plan.rules])
            self._leftovers.append(self.locate(error, task, self._copier.origin(op).builder))
        return None

    def _take_reads(self, task: Task) -> None:
        if (reads := self.tree.reads) is not None:
            self.tree.reads = None
            task.has_looked = task.has_looked or reads.reach != NOWHERE
            task.keys = merged(task.keys, reads.handed)

    def _take_back(self, insertions: int, emitted: int) -> None:
        """A rule that declines leaves nothing inserted."""
        while len(self._insertions) > insertions:
            (self._insertions.pop().inserted or []).pop()
        while len(self._emitted) > emitted:
            self._memo.forget(self._emitted.popitem()[1][0])

    def _fire(self, task: Task, rule: BoundRule, new: Outcome) -> None:
        task.matched, task.author, adopter = task.op, rule, self.dispatcher.adopter
        if isinstance(new, Splice):
            task.hold_splice(new)
        elif adopter.old and adopter.old[0] is new:  # It is entered as an operand is.
            task.hold_splice(Splice([new]))
        else:
            plan = self.dispatcher.bound.plan(new)
            is_done = plan.is_lowered or not adopter.has_work_below()
            task.hold(new, plan, NO_OPERANDS if is_done else plan.operands(new))
            if plan.is_lowered:
                last = task.source
                is_passing = last.slot == IN_PLACE and last.host and task.matched is not task.first
                is_passing = is_passing and last.op not in self.unlowered.inputs
                task.source = Source(new, last.host if is_passing else last, IN_PLACE)
                task.is_due = True

    def _leave(self, task: Task, above: Task) -> Outcome:
        held, outcome = task.op, task.built(self._copier)
        if task.first is not None:
            self._remember(task, task.first, outcome)
        if outcome is held and held is not task.first and not task.plan.is_inert:
            self._memo.remember(held, held)
        above.open, above.has_looked = None, above.has_looked or task.has_looked
        if task.keys:
            above.keys = merged(above.keys, task.keys)
        if task.blocks:
            outer = [block for block in task.blocks.values() if block.holder is not above]
            above.blocks = joined(above.blocks, outer)
        return Splice([*task.inserted, outcome], task.inserter) if task.inserted else outcome

    def _remember(self, task: Task, first: Op, outcome: Outcome) -> None:
        """A graph node is lowered once, whatever its rule has asked: that had one answer."""
        keys, is_node = task.keys, first.__graph__
        if is_node:
            keys = tuple([key for key in keys if isinstance(key, type)])
            if task.blocks:
                self._emitted[id(first)] = first, task.blocks
        if task.has_looked and not is_node:
            self._memo.remember_dependent(first, self._memo.recall(first) is not None)
        elif not keys:
            self._memo.remember(first, outcome)
        elif (values := self._values_here(keys)) is not None:
            self._memo.remember_for(first, keys, values, outcome)

    def _write(self, task: Task, above: Task, outcome: Outcome) -> None:
        try:
            above.put(task.slot, outcome, task.author)
        except Fault:  # A stopped run drops what has no place yet.
            if not self.dispatcher.run.stopped:
                raise

    def lower(self, op: object, given: object, number: int) -> list[Op]:
        if not isinstance(op, Op):
            raise TypeError(f"ctx.lower takes an op, not {type(op).__name__}; see ctx.lower_all")
        if self.is_closed:
            raise RuntimeError("ctx.lower was called after the stage of its rule had ended")
        caller, dispatcher, stacks = self.task, self.dispatcher, self._stacks
        rule, reason, site = dispatcher.rule, dispatcher.reason, dispatcher.site
        origin, location, keys, outer = site.origin, site.location, NO_KEYS, self.tree.given
        self._take_reads(caller)
        caller.calls += not number
        if rule is not None:
            op = self._adopted(op, rule, caller)
        shown, last, depth = dispatcher.shown, stacks.last, stacks.depth
        if given is not None:
            self.tree.given, keys, caller.keys = handing_down(outer, given), caller.keys, NO_KEYS
        self._nesting += 1
        outcome = self._on_new_stack(caller, op) if stacks.is_full() else self._lowered(caller, op)
        self._nesting -= 1
        if given is not None:  # What the rule has given does not come from above it.
            rest = [x for x in caller.keys if not (isinstance(x, type) and isinstance(given, x))]
            self.tree.given, caller.keys = outer, merged(keys, tuple(rest))
        self.task, self.tree.source, stacks.last, stacks.depth = caller, caller.source, last, depth
        dispatcher.rule, dispatcher.reason, dispatcher.shown = rule, reason, shown
        site.origin, site.location = origin, location
        results = ops_of(outcome) if isinstance(outcome, Splice) else [outcome]
        if shown is NO_OPS:
            dispatcher.shown = list(results)
        elif shown is not None:
            shown += results
        if self._leftovers:
            raise Halt(*self._leftovers)
        if dispatcher.run.observers:
            if dispatcher.run.stopped:
                raise Abandoned
            self._handed_over.append((dispatcher.original(op), outcome))
        return results

    def _adopted(self, op: Op, rule: BoundRule, caller: Task) -> Op:
        dispatcher = self.dispatcher
        if op not in self.unlowered.inputs:
            new = dispatcher.adopter.adopt(
                dispatcher.origin(rule), caller.op, op, dispatcher.shown, False
            )
            op = ops_of(new)[0]
            if (witness := dispatcher.run.witness) is not None:
                witness.handed(rule.id, dispatcher.original(caller.op), op)
        if not dispatcher.bound.plan(op).is_inert:
            self._fuel.count_call(op, rule, self._nesting)
        return op

    def _on_new_stack(self, caller: Task, op: Op) -> Outcome:
        return self._stacks.run(lambda: self._lowered(caller, op), self._interrupt)

    def _interrupt(self) -> None:
        self.is_closed = True

    def insert_before(self, cls: type, ops: Sequence[Op]) -> None:
        caller, target = self.task, statement_for(self.task, cls, self.unlowered)
        self.tree.depend_on_run(False)
        for op in ops:
            for lowered in self.lower(op, None, 0):
                target.inserted = target.inserted or []
                target.inserted.append(lowered)
                target.inserter = self.dispatcher.rule
                self._insertions.append(target)
        if self.dispatcher.bound.has_graphs and target.above is not None:
            caller.blocks = joined(caller.blocks, [Block(target, self.unlowered)])


def handing_down(outer: dict[type, object], value: object) -> dict[type, object]:
    """Add a value to those that are given, of which the nearest comes last."""
    return {cls: x for cls, x in outer.items() if cls is not type(value)} | {type(value): value}
