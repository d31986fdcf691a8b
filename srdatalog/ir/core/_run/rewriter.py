"""A rewrite stage: bottom-up, to a fixpoint."""

from collections.abc import Callable

from .._base.op import Op
from .._ops.layout import layout_of
from .._ops.traversal import Link, children
from .._ops.values import is_copy
from . import faults
from .binding import BoundRule, BoundStage
from .budget import BUILT_OP
from .context import Context
from .engine import Engine, Outcome, Splice, Visitor, ops_of
from .run import Run

_SHORT_CHAIN = 8  # Firings, each on the result of the last, that raise no suspicion of a loop.


class RewriteContext(Context):
    __slots__ = ("_enter_input",)

    _enter_input: Callable[[], object]

    def _use_surroundings(self) -> None:
        if not self._uses:  # From here on, a rule may return ops that no visitor has passed.
            self._enter_input()
        self._uses += 1


class Rewriter(Engine):
    def __init__(self, run: Run, bound: BoundStage, program: Op) -> None:
        context = RewriteContext(run.memory)
        context._enter_input = self.enter_input
        super().__init__(run, bound, program, context)
        self._sweeps = 0
        self._nesting = 0  # How many rules' results are being rewritten, one inside the other.

    def execute(self) -> Op:
        """Sweep once, and again for as long as rules that looked around may see something new."""
        program = self.program
        while True:
            steps, uses = self.budget.steps, self.context._uses
            self._sweeps += 1
            program = self.sweep(program)
            if self.budget.steps == steps or self.context._uses == uses:
                return program
            self.context._enclosing.clear()
            if self.budget.fuel < 0 and not self.budget.refuel(progressing=False):
                self.no_fixpoint(program, None)

    def make_visitor(self, cls: type[Op], dialect: str) -> Visitor | None:
        return self.generate(cls, self.bound.rules_for(cls, dialect))

    def is_progressing(self) -> bool:
        return self._sweeps == 1 and not self._nesting

    def used_surroundings(self, op: Op, outcome: Outcome) -> Outcome:
        if not isinstance(outcome, Splice):
            self.done.setdefault(id(outcome))
        if self._sweeps > 1:
            self.budget.fuel -= BUILT_OP + 2 * len(layout_of(type(op)).operands(op))
        return outcome

    def rewrite(
        self, rules: tuple[BoundRule, ...], op: Op, site: int, at: Link, room: int
    ) -> Outcome:
        """Offer `op`, whose operands are rewritten, to each rule until one changes it."""
        context = self.context
        context._op, context._at = op, at
        for rule in rules:
            if self.observers and self.run.should_stop():
                break
            apply = rule.apply
            try:
                result = apply(op, context)
            except Exception as error:
                self.halt(faults.rule_raised(rule, error), op, at, rule, error)
            if result is not None:
                new = result if isinstance(result, Op) else self.as_outcome(result, rule, op, at)
                if type(new) is not type(op) or self._differs(op, new, rule, at):
                    held = self._unsettled(new, op) if context._uses else None
                    new = self.fire(rule, op, new, site, at)
                    visit = self.visitors.get(type(new), self.first_visit)
                    return self._revisit(visit, new, held, at, room) if visit else new
            if self.observers:
                self.declined(rule, op)
        return op

    def _differs(self, op: Op, new: Op, rule: BoundRule, at: Link) -> bool:
        try:
            return not is_copy(op, new)
        except RecursionError as error:
            self.halt(faults.data_too_deep(rule, op), op, at, rule, error)

    def _revisit(
        self, visit: Visitor, new: Outcome, held: set[int] | None, at: Link, room: int
    ) -> Outcome:
        """Rewrite the ops that a rule built, and leave those in `held` to the next sweep."""
        self._nesting += 1
        if self._nesting + self._sweeps > _SHORT_CHAIN:
            self.budget.weigh(new, self._nesting)
        if held:
            self.held |= held
        outcome = visit(new, at, room)
        if held:
            self.held -= held
        self._nesting -= 1
        return outcome

    def _unsettled(self, outcome: Outcome, matched: Op) -> set[int]:
        """Find the older ops in a rule's result that depend on their surroundings.

        Entering those again after every firing above them would take quadratic time.
        """
        held, seen = set(), {id(matched)}
        found = ops_of(outcome)
        for op in found:
            if id(op) not in seen:
                seen.add(id(op))
                if id(op) not in self.done:
                    found += children(op)
                elif self.done[id(op)] is None:
                    held.add(id(op))
        return held - self.held
