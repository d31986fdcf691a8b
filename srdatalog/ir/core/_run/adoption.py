"""Taking in what a rule returns: which ops in it are new, and whether it may build them."""

from itertools import compress, count, islice
from operator import is_not
from typing import Final

from .._base.op import Op
from .._ops.layout import layout_of, replaced
from .._ops.splicing import Outcome, Splice, ops_of, spliced
from .._ops.traversal import bottom_up
from .binding import BoundRule, BoundStage, Plan
from .frames import NO_OPERANDS
from .limits import Limits
from .memo import MET, OP_WEIGHT, Memo
from .origins import Origin, origin_of, set_origin
from .run import Run
from .signals import Undeclared

WIDE: Final = 32  # From this many operands on, it pays to pass over the settled ones in bulk.
_NO_IDS: Final[set[int]] = set()


class Adopter:
    def __init__(self, run: Run, bound: BoundStage, memo: Memo, limits: Limits) -> None:
        self._run, self._bound, self._memo, self._limits = run, bound, memo, limits
        self.plan: Plan | None = None  # That of the last result, if it is one new op.
        self.operands = NO_OPERANDS  # And those of its operands that the walker is to visit.
        self.shared: set[int] = set()  # Ops that stand twice in the input, or in an op to lower.
        self._settled: list[object] = []  # The settled operands of the last wide op, by slot.
        self._wide: tuple[Op, list[int]] | None = None

    def adopt(
        self, rule: BoundRule, origin: Origin, matched: Op, result: Outcome, is_result: bool
    ) -> Outcome:
        """Check and mark the new ops in a rule's result, or in what it hands to `ctx.lower`."""
        if result is matched and is_result:  # A lowering that gives back its op is asked again.
            self.plan, self.operands = self._bound.plan_for(type(matched)), NO_OPERANDS
            return result
        memo, known, limits = self._memo, self._memo.known, self._limits
        inputs, is_measuring = memo.input_ids or _NO_IDS, limits.is_measuring()
        found: list[object] = list(result.items) if isinstance(result, Splice) else [result]
        new_ops: list[Op] = []
        lacks_location = has_source = is_wide = False
        self.plan = None
        for op in found:
            key = id(op)
            if key in known or (key in inputs and not is_wide) or not isinstance(op, Op):
                continue
            plan = rule.builds.get(type(op))
            if plan is None or getattr(op, "__built__", None) is not origin:
                inputs = memo.inputs()
                if key in inputs:
                    if is_wide and (plan := self._bound.plan_for(type(op))) and plan.is_inert:
                        known[key] = op
                    continue
                plan = self._admit(op, rule, origin, is_result)
                is_copy = origin_of(op, self._run.unbuilt).is_copy
                lacks_location = lacks_location or (op.location is None and not is_copy)
            new_ops.append(op)
            has_source = has_source or plan.is_lowered
            operands = NO_OPERANDS if plan.all_operands is None else plan.all_operands(op)
            if op is result and is_result:
                self.plan, self.operands = plan, NO_OPERANDS if plan.is_lowered else operands
            elif is_wide or not plan.is_inert:
                memo.mark(op, op if plan.is_inert else MET)
            if is_measuring:
                limits.discard(OP_WEIGHT + limits.weigh(op) // 8)
            if len(operands) > WIDE:
                limits.discard(len(operands))
                limits.operands += len(operands)
                operands, is_wide = [operands[n] for n in self.unsettled(op, operands)], True
            found += operands
        if has_source and len(found) > 2:
            self._note_shared(found)
        if lacks_location and matched.location is not None:
            located = self._with_location(result, new_ops, matched, origin)
            return self.adopt(rule, origin, matched, located, is_result)
        return result

    def unsettled(self, op: Op, operands: list[object]) -> list[int]:
        """Return the slots of a wide op in which something may be left to do."""
        if self._wide is None or self._wide[0] is not op:
            # Such an op is often the last one with a few operands changed, as in sorting.
            get, older = self._memo.known.get, self._settled
            moved = [
                *islice(compress(count(), map(is_not, operands, older)), WIDE + 1),
                *range(len(older), len(operands)),
            ]
            if len(moved) > WIDE:
                moved = list(compress(count(), map(is_not, map(get, map(id, operands)), operands)))
            slots = [slot for slot in moved if get(id(operands[slot])) is not operands[slot]]
            self._wide, self._settled = (op, slots), list(operands)
            for slot in slots:
                self._settled[slot] = None
        return self._wide[1]

    def _admit(self, op: Op, rule: BoundRule, origin: Origin, is_result: bool) -> Plan:
        """Check an op that is the first of its class, or that the rule did not build just now."""
        run, cls = self._run, type(op)
        dialect, plan = run.owners.get(cls), self._bound.plan_for(cls)
        earlier = origin_of(op, run.unbuilt)
        if plan is not None and dialect in rule.produces:
            rule.builds[cls] = plan
        elif plan is None or not (
            earlier.is_copy
            or (earlier.builder is not None and dialect in earlier.builder.produces)
            or (plan.is_lowered and not is_result)  # It does not outlive the call of `ctx.lower`.
            or run.is_input(op)
        ):
            raise Undeclared(cls)
        if earlier is run.unbuilt:
            set_origin(op, origin.adopted())
        return plan

    def _with_location(
        self, result: Outcome, new_ops: list[Op], matched: Op, origin: Origin
    ) -> Outcome:
        """Give a location to ops that were there before the rule ran, and so on copies."""
        new_ids = set(map(id, new_ops))
        for key in new_ids:
            self._memo.known.pop(key, None)
        copies: dict[int, object] = {}
        for root in ops_of(result):
            for op in bottom_up(root, skip=lambda x: id(x) not in new_ids or id(x) in copies):
                layout, copy = layout_of(type(op)), op
                old = layout.operands(op)
                operands = [copies.get(id(x), x) for x in old]
                if any(map(is_not, old, operands)):
                    copy = layout.rebuild(op, operands, origin)
                if op.location is None and not origin_of(op, self._run.unbuilt).is_copy:
                    copy = replaced(copy, {"location": matched.location}, origin)
                copies[id(op)] = copy
        author = result.author if isinstance(result, Splice) else None
        return spliced([copies.get(id(op), op) for op in ops_of(result)], author)

    def _note_shared(self, found: list[object]) -> None:
        seen: set[int] = set()
        for op in found:
            (self.shared if id(op) in seen and op is not None else seen).add(id(op))
