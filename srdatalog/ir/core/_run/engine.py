"""What the driver and a `Context` need of an engine."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Final, NoReturn

from .._base.errors import Misfit
from .._base.op import Op
from .._base.report import VerificationError
from .._base.sites import SITE
from .._ops.splicing import Outcome, the_one
from .._ops.traversal import Step
from . import faults
from .binding import BoundRule, Plan
from .dispatch import Dispatcher
from .locating import Locator
from .nodes import Node
from .questions import Questions
from .signals import Fault, Halt

_ONLY_A_LOWERING: Final = "only a lowering can call ctx.{}; register this rule with @lowering"


class Engine(ABC):
    """Runs one stage of one run. A subclass supplies the loop; this reports what that meets."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self.dispatcher = dispatcher
        self._locator: Locator | None = None
        self._reported: dict[object, object] = {}  # With the ops whose ids are in the keys.

    @abstractmethod
    def questions(self) -> Questions: ...

    @abstractmethod
    def walk(self) -> Outcome:
        """Return what the stage's input becomes."""

    @abstractmethod
    def cursor(self) -> Node:
        """Return the node that the loop is at."""

    def lower(self, op: object, given: object, number: int) -> list[Op]:
        """Lower an op for the rule at work, handing down `given` unless that is `None`.

        `number` is its place among the ops of one call.
        """
        raise RuntimeError(_ONLY_A_LOWERING.format("lower"))

    def insert_before(self, cls: type, ops: Sequence[Op]) -> None:
        raise RuntimeError(_ONLY_A_LOWERING.format("insert_before"))

    def first(self) -> object:
        """Return what stood at the cursor before its operands changed."""
        return self.cursor().arrived

    def steps(self, node: Node) -> Iterator[Step]:
        return node.steps()

    def execute(self, context: object) -> Op:
        dispatcher = self.dispatcher
        dispatcher.context = context
        token = SITE.set(dispatcher.site)
        try:
            result = self.whole(self.walk())
        except Fault as fault:
            self.halt(fault)
        finally:
            SITE.reset(token)
            dispatcher.site.origin = dispatcher.site.location = dispatcher.context = None
        for warning, rule in dispatcher.advice(result):
            dispatcher.run.reported.append(self.locator.complete(warning, None, None, rule))
        return result

    def whole(self, outcome: Outcome) -> Op:
        """Return the one op that the root has become."""
        try:
            return the_one(outcome, "the root")
        except Misfit as misfit:
            if self.dispatcher.run.stopped:  # A stopped run drops what has no place yet.
                return self.dispatcher.program
            rule = misfit.author if isinstance(misfit.author, BoundRule) else None
            error = faults.not_one_op(rule, misfit)
            raise Halt(self.locator.complete(error, self.dispatcher.program, (), rule)) from None

    def plan_of(self, above: Node | None, slot: int, item: object) -> Plan:
        """Return the plan for what stands in a slot, if it is an op that may be in this stage."""
        dispatcher, bound = self.dispatcher, self.dispatcher.bound
        if (plan := bound.plans.get(type(item))) is not None and plan.is_allowed:
            return plan
        if not isinstance(item, Op):
            assert above is not None
            field = above.plan.layout.field(above.field_of(slot))
            builder = dispatcher.copier.origin(above.op).builder
            raise Fault(faults.field_type(above.op, field), builder, None, above)
        plan = bound.plan(item)
        if not plan.is_allowed:
            error = faults.unknown_op(type(item), plan.dialect or None, "source", bound.before)
            at = above.below(slot, item, plan) if above else Node(None, slot, item, plan, [])
            raise Fault(error, None, None, at)
        return plan

    @property
    def locator(self) -> Locator:
        if self._locator is None:
            self._locator = Locator(self.dispatcher.run.owners, self.dispatcher.bound.name)
        return self._locator

    def locate(
        self, error: VerificationError, node: Node, rule: BoundRule | None
    ) -> VerificationError:
        return self.locator.complete(
            error, self.dispatcher.original(node.op), self.steps(node), rule
        )

    def halt(self, fault: Fault) -> NoReturn:
        node = fault.at if isinstance(fault.at, Node) else self.cursor()
        raise Halt(self.locate(fault.error, node, fault.rule), cause=fault.cause) from None

    def report(self, finding: VerificationError) -> None:
        """Record a rule's finding, but only once however often it is asked about that op."""
        node, op, rule, first = self.cursor(), finding.op, self.dispatcher.rule, self.first()
        about = [first, node.op] if op is None or op is node.op else [op]
        keys = [(None if rule is None else rule.id, finding, id(each)) for each in about]
        if not any([key in self._reported for key in keys]):  # noqa: C419
            if op is None or op is node.op:
                found = self.locate(finding, node, rule)
            else:
                found = self.locator.complete_below(finding, op, node.op, self.steps(node), rule)
            self.dispatcher.run.reported.append(found)
        self._reported.update(dict.fromkeys(keys, about))
