"""Taking in what a rule returns: which ops in it are new, and whether it may build them."""

from operator import is_not
from typing import Final

from .._base.op import Location, Op
from .._ops.layout import layout_of, twin
from .._ops.splicing import Outcome, Splice, ops_of, spliced
from .._ops.walks import bottom_up
from . import faults
from .binding import BoundStage, Plan
from .fuel import Fuel
from .memo import Memo
from .nodes import WIDE
from .origins import NEW, SETTLED, UNVISITED, Origin, any_origin, set_origin
from .run import Run
from .signals import Fault

_NO_OPS: Final[list[Op]] = []


class Subtree:
    """Tells whether an op is one of some ops or under them. It searches no further than it must."""

    def __init__(self, roots: list[Op]) -> None:
        self._found: list[object] = list(roots)
        self._seen: set[int] = set()
        self._next = 0

    def holds(self, wanted: Op) -> bool:
        found, seen = self._found, self._seen
        while id(wanted) not in seen and self._next < len(found):
            op = found[self._next]
            self._next += 1
            if isinstance(op, Op) and id(op) not in seen:
                seen.add(id(op))
                found += layout_of(type(op)).operands(op)
        return id(wanted) in seen


class Adopter:
    """Checks and marks the ops that a rule has built.

    An op from outside the program, such as a constant or one from a cache, gets the matched op's
    location as a new one would. For that it is copied, since it may be in use elsewhere.
    """

    def __init__(self, run: Run, bound: BoundStage, memo: Memo, fuel: Fuel) -> None:
        self._run, self._bound, self._memo, self._fuel = run, bound, memo, fuel
        self._names = run.memory.names
        self.old = _NO_OPS  # The last result's unsettled ops that the rule has not built.
        self._shown: list[Op] | None = None  # All that the rule was shown, if that is known.
        self._subtree: Subtree | None = None
        self._constants: dict[int, tuple[Op, Op]] = {}  # Those that were not copied each time.

    def adopt(
        self, origin: Origin, matched: Op, result: Outcome, shown: list[Op] | None, is_result: bool
    ) -> Outcome:
        """Take in a rule's result, or what it hands to `ctx.lower`."""
        location, self._shown, self._subtree, self.old = matched.location, shown, None, _NO_OPS
        found: list[object] = list(result.items) if isinstance(result, Splice) else [result]
        new: list[Op] = []
        is_wide = has_strangers = False
        for op in found:
            if not isinstance(op, Op):
                continue
            built, plan = any_origin(op), self._bound.plan(op)
            if built is origin or (built is not None and self._is_new(built)):
                self._admit(op, plan, origin, built, is_result)
                built = built if op.location is location else built.located()
                set_origin(op, built.marked(SETTLED if plan.is_inert else UNVISITED))
                new.append(op)
                operands = plan.operands(op)
                if len(operands) > WIDE:
                    self._fuel.operands += len(operands)
                    operands, is_wide = [operands[n] for n in self._memo.unsettled(operands)], True
                found += operands
            elif self._is_stranger(op, built, location):
                has_strangers = True
            elif plan.is_inert:
                if is_wide:
                    self._memo.remember(op, op)
            elif self._memo.recall(op) is not op:
                self._note_old(op)
        if has_strangers:
            return self._with_strangers(origin, location, result, set(map(id, new)), is_result)
        if self.old and new and any([self._memo.is_own(op) for op in self.old]):  # noqa: C419
            built_now = set(map(id, new))  # One that stands twice was met again.
            self.old = [op for op in self.old if id(op) not in built_now]
        return result

    def is_constant(self, op: Op) -> bool:
        """Tell whether an op has come from outside the program in this stage."""
        return id(op) in self._constants

    def _note_old(self, op: Op) -> None:
        if self.old is _NO_OPS:
            self.old = []
        self.old.append(op)

    def _is_new(self, built: Origin) -> bool:
        """A rule may also return what an earlier call has built and put aside."""
        return built.mark == NEW and built.stage is not None and built.run is self._run.unbuilt.run

    def _is_stranger(self, op: Op, built: Origin | None, location: Location | None) -> bool:
        if built is None or built.run is not self._run.unbuilt.run:
            return not self._run.is_input(op)
        if built.stage is None:
            return built.builder is not None  # A constant that has been adopted before.
        if op.location is location or self._shown is None or not _takes_location(built):
            return False
        for root in self._shown[:WIDE]:
            if root is op:
                return False
        if self._subtree is None:
            self._subtree = Subtree(self._shown)
        return not (op.__graph__ or self._subtree.holds(op))  # Then it is from a cache.

    def _admit(self, op: Op, plan: Plan, origin: Origin, built: Origin, is_result: bool) -> None:
        rule, builder = origin.builder, built.builder
        assert rule is not None and builder is not None
        is_declared = plan.dialect in builder.produces or plan.dialect in rule.produces
        # What is handed to `ctx.lower` does not outlive that call.
        if not (plan.is_allowed and (is_declared or (plan.is_lowered and not is_result))):
            raise Fault(faults.undeclared_dialect(rule, type(op), plan.dialect or None), rule)
        for name in plan.data:
            self._names.avoid_data(getattr(op, name))
        if self._fuel.is_measuring:
            self._fuel.weigh(op, plan)

    def _with_strangers(
        self,
        origin: Origin,
        location: Location | None,
        result: Outcome,
        new: set[int],
        is_result: bool,
    ) -> Outcome:
        """Go through a result again, operands first, to take in the ops from outside."""
        self.old = _NO_OPS
        copies: dict[int, object] = {}

        def is_done(op: Op) -> bool:
            if id(op) in copies or id(op) in new:
                return id(op) in copies
            built = any_origin(op)
            if (built is not None and self._is_new(built)) or self._is_stranger(
                op, built, location
            ):
                return False
            if not (self._bound.plan(op).is_inert or self._memo.is_settled(op)):
                self._note_old(op)
            return True

        for root in ops_of(result):
            for op in bottom_up(root, skip=is_done):
                plan = self._bound.plan(op)
                old = plan.operands(op)
                operands = [copies.get(id(x), x) for x in old]
                copy = op
                if any(map(is_not, old, operands)):
                    copy = plan.rebuild(op, operands, any_origin(op))
                if id(op) not in new:
                    self._admit(op, plan, origin, origin, is_result)
                    copy = self._stranger(op, copy, origin, location)
                copies[id(op)] = copy
        author = result.author if isinstance(result, Splice) else None
        return spliced([copies.get(id(op), op) for op in ops_of(result)], author)

    def _stranger(self, op: Op, copy: Op, origin: Origin, location: Location | None) -> Op:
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
