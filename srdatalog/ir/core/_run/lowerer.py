"""A lowering stage: top-down, until no op of the lowered dialects is left."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NoReturn

from .._base.op import Op
from .._base.report import VerificationError
from .._ops import codegen
from .._ops.traversal import Link
from . import faults
from .binding import BoundRule, BoundStage
from .budget import LONG_CHAIN, STEP
from .context import Context, mismatch
from .engine import Engine, Outcome, Splice, Visitor, ops_of
from .run import Halt, Run
from .surroundings import REPLACING, Surroundings
from .verification import Inspection


class _Abandoned(BaseException):
    """Takes a rule out of `ctx.lower` when an observer has stopped the run."""


class LoweringContext(Context):
    __slots__ = ("_engine", "_room", "_rule", "_surroundings")

    _engine: "Lowerer"
    _rule: BoundRule
    _room: int
    _surroundings: Surroundings

    def _links(self, op: Op, at: Link) -> Iterator[tuple[Op, str, int | None, Link]]:
        return self._surroundings.links(op, at)

    def _lower(self, op: Op) -> Sequence[Op]:
        if not isinstance(op, Op):
            raise TypeError(f"ctx.lower takes an op, not {type(op).__name__}; see ctx.lower_all")
        here = self._rule, self._op, self._at, self._room, self._reason
        outcome = self._engine.lower_for(op, *here[:4])
        self._rule, self._op, self._at, self._room, self._reason = here
        return ops_of(outcome) if isinstance(outcome, Splice) else (outcome,)

    def _mismatch(self, op: Op, became: str, cls: type[Op], hint: str) -> NoReturn:
        message = f"in {self._rule.name}, {mismatch(op, became, cls)}"
        fault = VerificationError(code="bad-result", message=message, hint=hint)
        self._engine.halt(fault, op, (self._op, REPLACING, None, self._at), self._rule)


class Lowerer(Engine):
    context: LoweringContext

    def __init__(self, run: Run, bound: BoundStage, program: Op) -> None:
        super().__init__(run, bound, program, LoweringContext(run.memory))
        self.context._engine = self
        self.context._surroundings = Surroundings(run, bound.stage)
        self._lowered = frozenset(bound.stage.dialects)
        # Only through the dialects that the stage's own rules produce can its results loop.
        self._rebuilt = {d for rules in bound.rules.values() for r in rules for d in r.produces}
        self._unmet: set[int] = set()  # If there are any: the input's ops that are yet to be met,
        self._chain = 0  # and how many others are being lowered, one inside the other.
        self._leftovers: list[VerificationError] = []
        self._waiting: list[BoundRule] = []  # The rules that are inside `ctx.lower`.
        self._lenient: dict[BoundRule, BoundRule] = {}
        self._handed_over: dict[int, Outcome] = {}  # What `ctx.lower` gave, while observed.

    def execute(self) -> Op:
        if any(self.run.owners.get(cls) not in self.bound.before for cls in self.enter_input()):
            inspection = Inspection(self.program, self.run.owners)
            inspection.check_dialects("source", self.bound.before)
            raise Halt(*inspection.diagnostics())
        self.budget.expect(len(self.done))
        if self._rebuilt & self._lowered:
            self._unmet.update(self.done)
        program = self.sweep(self.program)
        if self._leftovers:
            raise Halt(*self._leftovers)
        return program

    def used_surroundings(self, op: Op, outcome: Outcome) -> Outcome:
        if outcome is not op and not isinstance(outcome, Splice):
            self.done[id(outcome)] = outcome  # Lowered is lowered, wherever it goes.
        return outcome

    def make_visitor(self, cls: type[Op], dialect: str) -> Visitor | None:
        if dialect not in self._lowered:
            return self.generate(cls, ())
        rules = self.bound.rules_for(cls, dialect)
        done, context, observers = self.done, self.context, self.observers
        log, budget = self.provenance, self.budget
        visitors, first_visit = self.visitors, self.first_visit

        def lower(op: Op, at: Link, room: int) -> Outcome:
            key = id(op)
            if (known := done.get(key)) is not None:
                return known
            if not room:
                return self.stacks.deeper(lower, op, at)
            room -= 1
            uses = context._uses
            context._op, context._at, context._room = op, at, room
            outcome: Outcome
            reasons: tuple[str | None, ...] = ()
            for rule in rules:
                if observers and self.run.should_stop():
                    break
                context._rule, context._reason, apply = rule, None, rule.apply
                try:
                    result = apply(op, context)
                except Exception as error:
                    self.halt(faults.rule_raised(rule, error), op, at, rule, error)
                except _Abandoned:
                    result = None
                if observers and self.run.should_stop():
                    break
                if result is None:
                    reasons += (context._reason,)
                    if observers:
                        self.declined(rule, op)
                    continue
                # A lowering fires for every op, so the common case of `fire` is spelled out here.
                is_shallow = rule.builds.get(type(result))
                is_plain = is_shallow and op.location is None and is_shallow(result, done)
                if is_plain and budget.fuel >= STEP and not observers:
                    outcome = result
                    log.rules.append(rule)
                    log.sites.append(key)
                    log.results.append(outcome)
                    budget.fuel -= STEP
                else:
                    outcome = self.fire(rule, op, self.as_outcome(result, rule, op, at), key, at)
                if visit := visitors.get(type(outcome), first_visit):
                    outcome = visit(outcome, (op, REPLACING, None, at), room)
                if context._uses == uses:
                    done[key] = outcome
                return outcome
            return self._left_over(op, rules, reasons, at, room)

        def weigh_and_lower(op: Op, at: Link, room: int) -> Outcome:
            if id(op) in self._unmet:
                self._unmet.remove(id(op))
                return lower(op, at, room)
            self._chain += 1
            self.budget.weigh(op, self._chain)
            outcome = lower(op, at, room)
            self._chain -= 1
            return outcome

        codegen.specialize(lower)
        return weigh_and_lower if dialect in self._rebuilt else lower

    def lower_for(self, op: Op, rule: BoundRule, matched: Op, at: Link, room: int) -> Outcome:
        """Lower an op that `rule` handed to `ctx.lower`."""
        given: Outcome = op
        waiting = self._waiting
        waiting.append(rule)
        if is_new := id(op) not in self.done:
            if self.closed:
                raise RuntimeError("ctx.lower was called after the stage of its rule had ended")
            given = self.adopt(self._as_lenient(rule), matched, op, at)
            self.provenance.built_aside(rule, given)
            self.budget.weigh(op, 0)
        if (is_new or len(waiting) > LONG_CHAIN) and self.budget.nests_for_ever(len(waiting)):
            fault = faults.no_fixpoint(waiting[len(waiting) // 2 :], len(waiting))
            self.halt(fault, matched, at, rule)
        outcome = self.visit(given, (matched, REPLACING, None, at), room)
        waiting.pop()
        if not isinstance(outcome, Splice):
            self.done[id(outcome)] = outcome
        if self._leftovers:
            raise Halt(*self._leftovers)
        if self.observers:
            if self.run.stopped:
                raise _Abandoned
            self._handed_over[id(op)] = outcome
        return outcome

    def _as_lenient(self, rule: BoundRule) -> BoundRule:
        """A rule may build the stage's source ops for `ctx.lower`: none outlives the call."""
        if rule not in self._lenient:
            produces = tuple(dict.fromkeys((*rule.produces, *self.bound.stage.dialects)))
            self._lenient[rule] = replace(rule, produces=produces, builds={})
        return self._lenient[rule]

    def _left_over(
        self,
        op: Op,
        rules: tuple[BoundRule, ...],
        reasons: tuple[str | None, ...],
        at: Link,
        room: int,
    ) -> Outcome:
        if self.observers and self.run.should_stop():
            self.done.update(self._handed_over)
            self._handed_over.clear()
            descend = self.generate(type(op), ())
            return descend(op, at, room) if descend else op
        fault = faults.not_lowered(op, zip(rules, reasons, strict=True))
        self._leftovers.append(self.locate(fault, op, at, self.provenance.builder(op)))
        self.done[id(op)] = op
        return op
