"""The only way in which a rule fires. It walks nothing."""

from collections.abc import Callable
from typing import Final

from .._base.op import Op
from .._base.report import VerificationError
from .._base.sites import Site
from .._ops.differences import Sharing
from .._ops.equality import is_same
from .._ops.splicing import Outcome, as_outcome, ops_of
from . import faults
from .adoption import NO_OPS, Adopter
from .binding import BoundRule, BoundStage, Plan
from .fuel import Fuel, size_of
from .memo import Memo
from .nodes import Copier, Node
from .observers import Firing
from .origins import NEW, SETTLED, UNVISITED, Origin, any_origin
from .run import Run
from .signals import Abandoned, Fault

_LEAST_REBUILDING: Final = 50_000  # Operands, from which on a rule may be warned of,
_REBUILDING_PER_VISIT: Final = 50  # if they are most of the stage's work.
_LEAST_REPEATS: Final = 16


class Dispatcher:
    """Calls a rule, checks and adopts its result, counts the firing and tells the observers.

    Each stage of a run has one. It also holds the parts that every engine needs.
    """

    def __init__(self, run: Run, bound: BoundStage, program: Op) -> None:
        self.run, self.bound, self.program = run, bound, program
        self.copier = Copier(run, UNVISITED if bound.is_rewriting else SETTLED)
        self.memo = Memo(self.copier.stage)
        self.fuel = Fuel(program, run.max_steps, self.memo, self.copier)
        self.site = Site()
        self.adopter = Adopter(run, bound, self.memo, self.fuel, self.site)
        self.context: object = None  # What rules are called with.
        self.rule: BoundRule | None = None  # The one that is at work, or was last.
        self.reason: object = None  # What it has passed to `ctx.decline`.
        self.shown: list[Op] | None = None  # What `ctx.lower` gave it, until it asks for more.
        self.looker: BoundRule | None = None  # The last rule that asked where it stands.
        self.originals: dict[int, Op] = {}  # By the ids of the copies that stand in for them.
        # Where there are nodes: whether a result that equals the matched op is a change even so.
        self.shares_differently: Callable[[Op, Op], bool] | None = None
        self._is_observed = bool(run.observers)
        self.origins: list[Origin | None] = [None] * len(bound.rules)
        self._rebuilding: dict[BoundRule, int] = {}
        self._dropped: BoundRule | None = None  # A rule whose result only shared more.

    def rules_for(self, op: Op, plan: Plan) -> list[BoundRule]:
        """Return the rules to ask about an op. Observers hear of each one that declines."""
        return plan.rules if self._is_observed else plan.candidates(op)

    def apply(self, rule: BoundRule, op: Op, first: object, depth: int) -> Outcome | None:
        """Ask one rule about an op, and return its result if it fires.

        `first` is what stood at the op's place before any firing, and `depth` how deep that is.
        """
        if self._is_observed and self.run.should_stop():
            return None
        origin, site, function = self.origin(rule), self.site, rule.apply
        site.origin, site.location = origin, op.location
        self._begin(rule)
        try:
            result = function(op, self.context)
        except Exception as error:
            raise Fault(faults.rule_raised(rule, error), rule, error) from None
        except Abandoned:
            return None
        new = None if result is None else self._as_change(rule, op, result)
        if new is None:
            if self._is_observed and not self.run.stopped:
                site.origin = site.location = None
                self.run.declined(rule.id, self.original(op), self.reason)
            return None
        origin.firings += 1
        self.fuel.count_firing(first, rule, depth)
        new = self.adopter.adopt(origin, op, new, self.shown, True)
        if self._is_observed:
            site.origin = site.location = None
            step = self.run.steps + self.fuel.firings
            self.run.fired(Firing(step, rule.id, self.original(op), tuple(ops_of(new))))
        return new

    def _begin(self, rule: BoundRule) -> None:
        """Not inline: mypyc would hold these to their narrowed types, which the rule may change."""
        self.rule, self.reason, self.shown = rule, None, NO_OPS

    def origin(self, rule: BoundRule) -> Origin:
        """Return what the ops that a rule builds in this stage are marked with."""
        origin = self.origins[rule.number]
        if origin is None:
            origin = self.origins[rule.number] = Origin(
                self.run.unbuilt.run, self.copier.stage, rule
            )
        return origin

    def original(self, op: Op) -> Op:
        """Return a matched op as reports and observers know it."""
        return self.originals.get(id(op), op) if self.originals else op

    def _as_change(self, rule: BoundRule, op: Op, result: object) -> Outcome | None:
        """Give `None` if a rewrite has changed nothing, or a lowering was stopped halfway."""
        new = result if isinstance(result, Op) else as_outcome(result, rule)
        if new is None:
            raise Fault(faults.not_an_op(rule, result), rule)
        if not self.bound.is_rewriting:
            return None if self._is_observed and self.run.should_stop() else new
        if type(new) is not type(op) or not isinstance(new, Op):
            return new
        try:
            if not is_same(op, new, every_field=True):
                return new
        except RecursionError as error:
            raise Fault(faults.data_too_deep(rule, op), rule, error) from None
        if new is op:
            return None
        if self.shares_differently is not None and self.shares_differently(op, new):
            return new
        if self._dropped is None:
            gainers = Sharing(op, new, self._is_in_program).gainers()
            if any([self.bound.plan(x).has_operands for x in gainers]):  # noqa: C419
                self._dropped = rule
        return None

    def _is_in_program(self, op: Op) -> bool:
        origin = any_origin(op)
        if origin is None or origin.run is not self.run.unbuilt.run:
            return op in self.run.inputs()
        return origin.mark != NEW

    def note_question(self) -> None:
        """The rule at work has asked something whose answer depends on where it stands."""
        self.looker = self.rule

    def note_shown(self) -> None:
        """It has been given something that may hold any op of the program."""
        self.shown = None

    def read(self, node: Node) -> Op:
        """Rebuild an op for the rule at work, and charge the rule with that."""
        self.fuel.visits += 1
        if self.bound.is_rewriting:  # A lowering is shown only the input, which is known.
            self.note_shown()
        if node.dirty or node.is_stale:
            before = self.copier.work
            node.current(self.copier)
            self.charge(self.copier.work - before)
        return node.op

    def charge(self, work: int) -> None:
        if (rule := self.rule) is not None:
            self._rebuilding[rule] = self._rebuilding.get(rule, 0) + work

    def advice(self, result: Op) -> list[tuple[VerificationError, BoundRule | None]]:
        """Return the warnings about how a finished stage has gone, each with its rule."""
        found: list[tuple[VerificationError, BoundRule | None]] = []
        for rule, work in self._rebuilding.items():
            if work > _LEAST_REBUILDING and work > _REBUILDING_PER_VISIT * self.fuel.visits:
                found.append((faults.rebuilds_ancestors(rule, work), rule))
        if self._dropped is not None:
            found.append((faults.sharing_dropped(self._dropped), self._dropped))
        if self.fuel.repeats > _LEAST_REPEATS and self.fuel.is_repetitive():
            before, after = self.fuel.size(), size_of(result)
            if min(after, self.fuel.repeats) > 2 * before:
                found.append((faults.sharing_lost(self.looker, before, after), self.looker))
        return found
