"""Taking in what a rule returns: which ops in it are new, and whether it may build them."""

from operator import is_not
from typing import Any, Final

from .._base.op import Op
from .._base.sites import Site
from .._ops.layout import twin
from .._ops.splicing import Outcome, Splice, ops_of, spliced
from .._ops.walks import OpSet, Subtree, bottom_up
from . import faults
from .binding import NO_OPERANDS, BoundStage, Plan
from .fuel import Fuel
from .memo import Memo
from .nodes import WIDE
from .origins import NEW, SETTLED, UNVISITED, Origin, any_origin, set_origin
from .run import Run
from .signals import Fault

NO_OPS: Final[list[Op]] = []


class Adopter:
    """Checks and marks the ops that a rule has built.

    An op from outside the program, such as a constant or one from a cache, gets the matched op's
    location as a new one would. For that it is copied, since it may be in use elsewhere.
    """

    def __init__(self, run: Run, bound: BoundStage, memo: Memo, fuel: Fuel, site: Site) -> None:
        self._run, self._bound, self._memo, self._fuel, self._site = run, bound, memo, fuel, site
        self._names = run.memory.names
        self.inputs = OpSet()  # The stage's input, if an engine lists that anyway.
        self._constants: dict[int, tuple[Op, Op]] = {}  # Those that were not copied each time.
        # The rest is about the last result.
        self.old = NO_OPS  # Its unsettled ops that the rule has not built.
        self._top: Op | None = None  # The first that it has, unless that is inert,
        self._new = NO_OPS  # and the others.
        self._origin, self._matched, self._is_result = run.unbuilt, run.input, True
        self._shown: list[Op] | None = None  # What else the rule was given, if that is all known.
        self._subtree: Subtree | None = None
        self._is_wide = self._has_strangers = self._has_junk = False

    def adopt(
        self, origin: Origin, matched: Op, result: Outcome, shown: list[Op] | None, is_result: bool
    ) -> Outcome:
        """Take in a rule's result, or what it hands to `ctx.lower`."""
        self._begin(origin, matched, shown, is_result)
        if isinstance(result, Splice):
            self._take_all(list(result.items))
        elif operands := self._take(result):
            self._take_all(operands)
        if self._has_strangers:
            return self._with_strangers(result)
        if self.old and self._new and any(map(self._memo.is_own, self.old)):
            built_now = self._built_now()  # One that stands twice was met again.
            self.old = [op for op in self.old if id(op) not in built_now]
        return result

    def has_work_below(self) -> bool:
        """Tell whether the last result, if it is one op, may have anything to visit under it."""
        return bool(self.old) or bool(self._new) or self._has_strangers or self._has_junk

    def _take_all(self, found: list[object]) -> None:
        for item in found:
            if operands := self._take(item):
                found += operands

    def _begin(self, origin: Origin, matched: Op, shown: list[Op] | None, is_result: bool) -> None:
        self._origin, self._matched = origin, matched
        self._shown, self._subtree, self._is_result = shown, None, is_result
        self.old, self._top, self._new = NO_OPS, None, NO_OPS
        self._is_wide = self._has_strangers = self._has_junk = False

    def _take(self, op: Any) -> list[object]:  # Any: it is an op if its class has a plan.
        """Take in one op, and return the operands that are to be looked at."""
        plan = self._bound.plans.get(type(op))
        if plan is None:
            if not isinstance(op, Op):
                self._has_junk = self._has_junk or op is not None
                return NO_OPERANDS
            plan = self._bound.plan(op)
        built = any_origin(op)
        if built is not None and (built is self._origin or self._is_new(built)):
            return self._take_new(op, plan, built)
        if self._is_stranger(op, plan, built):
            self._has_strangers = True
        elif not plan.is_inert:
            self._note_old(op, built)
        elif self._is_wide:
            self._memo.remember(op, op)
        return NO_OPERANDS

    def _take_new(self, op: Op, plan: Plan, built: Origin) -> list[object]:
        self._admit(op, plan, built)
        built = built if op.location is self._site.location else built.located()
        set_origin(op, built.marked(SETTLED if plan.is_inert else UNVISITED))
        if plan.is_inert:
            return NO_OPERANDS
        if self._top is None:
            self._top = op
        elif self._new is NO_OPS:
            self._new = [op]
        else:
            self._new.append(op)
        operands = plan.operands(op)
        if len(operands) <= WIDE:
            return operands
        self._fuel.operands += len(operands)
        self._is_wide = True
        return [operands[slot] for slot in self._memo.unsettled(op, operands)]

    def _built_now(self) -> set[int]:
        return {id(self._top), *map(id, self._new)}

    def is_constant(self, op: Op) -> bool:
        """Tell whether an op has come from outside the program in this stage."""
        return bool(self._constants) and id(op) in self._constants

    def _note_old(self, op: Op, built: Origin | None) -> None:
        if (built is not None or self._bound.is_rewriting) and self._memo.recall(op) is op:
            return
        if self.old is NO_OPS:
            self.old = []
        self.old.append(op)

    def _is_new(self, built: Origin) -> bool:
        """A rule may also return what an earlier call has built and put aside."""
        return built.mark == NEW and built.stage is not None and built.run is self._run.unbuilt.run

    def _is_stranger(self, op: Op, plan: Plan, built: Origin | None) -> bool:
        if built is None or built.run is not self._run.unbuilt.run:
            return not self._is_input(op, plan, built)
        if built.stage is None:
            return built.builder is not None  # A constant that has been adopted before.
        shown = self._shown
        if shown is None or not _takes_location(built) or op.location is self._site.location:
            return False
        for number in range(min(len(shown), WIDE)):
            if shown[number] is op:
                return False
        if op in self.inputs:
            return False
        if self._subtree is None:
            self._subtree = Subtree([*shown, self._matched])
        return not (plan.is_node or self._subtree.holds(op))  # Then it is from a cache.

    def _is_input(self, op: Op, plan: Plan, built: Origin | None) -> bool:
        """To list a large input takes long, so see first whether anything else answers this."""
        if op in self.inputs:
            return True
        if self._memo.recall(op) is not None and not self.is_constant(op):
            return True
        is_leaf = built is None and not (
            plan.has_operands or self._bound.once or op.location is None
        )
        if is_leaf and self._is_declared(plan, self._origin) and hasattr(op, "__built__"):
            self._admit(op, plan, self._origin)  # A constant of this kind would be kept as it is.
            return True
        return op in self._run.inputs()

    def _is_declared(self, plan: Plan, origin: Origin) -> bool:
        return origin.builder is not None and plan.dialect in origin.builder.produces

    def _admit(self, op: Op, plan: Plan, built: Origin) -> None:
        is_declared = self._is_declared(plan, built) or self._is_declared(plan, self._origin)
        # What is handed to `ctx.lower` does not outlive that call.
        if not (plan.is_allowed and (is_declared or (plan.is_lowered and not self._is_result))):
            rule = self._origin.builder
            assert rule is not None
            raise Fault(faults.undeclared_dialect(rule, type(op), plan.dialect or None), rule)
        for name in plan.texts:
            self._names.avoid_data(getattr(op, name))
        if self._fuel.is_measuring:
            self._fuel.weigh(op, plan)

    def _with_strangers(self, result: Outcome) -> Outcome:
        """Go through a result again, operands first, to take in the ops from outside."""
        self.old, new = NO_OPS, self._built_now()
        copies: dict[int, object] = {}

        def is_done(op: Op) -> bool:
            if id(op) in copies or id(op) in new:
                return id(op) in copies
            built, plan = any_origin(op), self._bound.plan(op)
            if (built is not None and self._is_new(built)) or self._is_stranger(op, plan, built):
                return False
            if not plan.is_inert:
                self._note_old(op, built)
            return True

        for root in ops_of(result):
            for op in bottom_up(root, skip=is_done):
                plan = self._bound.plan(op)
                old = plan.operands(op)
                operands = [copies.get(id(x), x) for x in old]
                copy = op
                if any(map(is_not, old, operands)):
                    copy = plan.layout.rebuild(op, operands, any_origin(op))
                if id(op) not in new:
                    self._admit(op, plan, self._origin)
                    copy = self._stranger(op, copy)
                copies[id(op)] = copy
        author = result.author if isinstance(result, Splice) else None
        return spliced([copies.get(id(op), op) for op in ops_of(result)], author)

    def _stranger(self, op: Op, copy: Op) -> Op:
        origin, location = self._origin, self._site.location
        if op.__graph__ and id(op) in self._constants:  # It is one node, wherever it is used.
            return self._constants[id(op)][1]
        built = any_origin(op)
        moves = op.location is None or (built is not None and _takes_location(built))
        is_constant = hasattr(op, "__built__") and (built is None or built.stage is None)
        if copy is op and is_constant and (not moves or location is None):
            set_origin(op, Origin(origin.run, None, origin.builder))
        else:
            copy = twin(copy, (origin if moves else origin.located()).marked(UNVISITED))
            object.__setattr__(copy, "location", location if moves else op.location)
        if copy is op or op.__graph__:
            self._constants[id(op)] = op, copy
        return copy


def _takes_location(built: Origin) -> bool:
    """Tell whether an op has its location only from the op that its rule had matched."""
    return built.stage is not None and not (built.is_copy or built.has_own_location)
