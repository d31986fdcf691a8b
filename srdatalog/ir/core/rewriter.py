"""A rewrite stage: bottom-up, to a fixpoint."""

from . import faults
from .binding import BoundRule, BoundStage
from .budget import BUILT_OP
from .context import Context
from .engine import Engine, Outcome, Splice, Visitor
from .layout import layout_of
from .op import Op
from .run import Run
from .traversal import Link
from .values import is_copy


class Rewriter(Engine):
    def __init__(self, run: Run, bound: BoundStage, program: Op) -> None:
        super().__init__(run, bound, program, Context(run.memory))
        self._sweeps = 0

    def execute(self) -> Op:
        """Sweep once, and again for as long as rules that looked around may see something new."""
        program = self.program
        while True:
            steps, uses = len(self.budget.rules), self.context._uses
            self._sweeps += 1
            program = self.sweep(program)
            if len(self.budget.rules) == steps or self.context._uses == uses:
                return program
            self.context._enclosing.clear()
            if self.budget.fuel < 0 and not self.budget.refuel():
                self.no_fixpoint(program, None)

    def make_visitor(self, cls: type[Op], dialect: str) -> Visitor:
        return self.generate(cls, self.bound.rules_for(cls, dialect), self.rewrite)

    def used_surroundings(self, op: Op, outcome: Outcome) -> Outcome:
        if self._sweeps > 1:
            self.budget.fuel -= BUILT_OP + len(layout_of(type(op)).operands(op))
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
            try:
                result = rule.apply(op, context)
            except Exception as error:
                self.halt(faults.rule_raised(rule, error), op, at, rule, error)
            if result is not None:
                outcome = (
                    result if isinstance(result, Op) else self.as_outcome(result, rule, op, at)
                )
                if type(outcome) is not type(op) or not is_copy(op, outcome):
                    context._reason = None
                    held: list[Op] = []
                    built = len(self.run.built)
                    outcome = self.fire(rule, op, outcome, site, at, held)
                    if held or type(outcome) is Splice:
                        return self._revisit(outcome, held, built, at, room)
                    return self.visitor_for(type(outcome), self.first_visit)(outcome, at, room)  # type: ignore[arg-type]
            if self.observers:
                self.declined(rule, op)
        return op

    def _revisit(
        self, outcome: Outcome, held: list[Op], built: int, at: Link, room: int
    ) -> Outcome:
        """Rewrite the ops that a rule built, and leave the older ones in `held` to the next sweep.

        Those depend on their surroundings. Entering them again after every firing above them
        would take quadratic time.
        """
        new = set(map(id, self.run.built[built:]))  # One that is used twice was met twice.
        held = [op for op in held if id(op) not in new]
        mark = len(self.done)
        self.done.update((id(op), op) for op in held)
        if isinstance(outcome, Splice):
            outcome = self.visit_splice(outcome, lambda: at, room)
        else:
            outcome = self.visit(outcome, at, room)
        if held:
            while len(self.done) > mark:
                self.done.popitem()
            self.context._use_surroundings()
        return outcome
