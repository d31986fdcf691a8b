"""The one traversal. A rewrite stage is a `Walker`; `lowerer` adds what a lowering stage needs.

`walk` is a loop over a stack of frames. It *enters* each operand, *offers* each op to the rules,
and *leaves* it with an outcome. When a rule *fires*, its result takes over the frame, and is walked
in turn down to the ops that the memo knows.
"""

from __future__ import annotations

from typing import Any, Final, NoReturn

from .._base.errors import Misfit
from .._base.op import SITE, Op, Site
from .._ops.equality import is_same
from .._ops.splicing import Outcome, Splice, as_outcome, ops_of, the_one
from . import faults
from .adoption import WIDE, Adopter
from .binding import FINISHED, BoundRule, BoundStage, Plan
from .calling import first_result
from .frames import ASIDE, NO_OPERANDS, Frame
from .limits import LARGE_RUN
from .lookout import Lookout
from .memo import MET, PLACED
from .observers import Firing
from .origins import Origin, origin_of
from .run import Run
from .sieve import Sieve
from .signals import Abandoned, Exceeded, Halt, Unbuildable, Undeclared

_UNKNOWN: Final = "unknown"
_SMALL_PROGRAM: Final = 10_000


class Walker(Lookout):
    """One stage of one run."""

    __slots__ = (
        "_sieves", "adopter", "context", "is_closed", "is_observed", "is_rewriting", "known",
        "origins", "plans", "site", "top_down",
    )  # fmt: skip

    def __init__(self, run: Run, bound: BoundStage, program: Op) -> None:
        super().__init__(run, bound, program)
        self.plans, self.top_down, self.is_rewriting = (
            bound.plans,
            bound.top_down,
            bound.is_rewriting,
        )
        self.known = self.memo.known
        self.adopter = Adopter(run, bound, self.memo, self.limits)
        self.context: object = None
        self.site = Site()
        self.is_observed = bool(run.observers)
        self.is_closed = False
        self.is_careful = self.is_observed
        self._sieves: dict[Plan, Sieve] = {}
        self.origins: list[Origin | None] = [None] * len(bound.rules)

    def execute(self, context: object, *, is_whole: bool = True) -> Outcome:
        self.context = context
        token = SITE.set(self.site)
        try:
            return self.result(is_whole)
        except Unbuildable as error:
            self.cannot_build(error)
        except Exceeded as error:
            self.stop_loop(error)
        finally:
            SITE.reset(token)
            self.site.location = self.site.origin = self.context = None
            self.is_closed = True
            self.known.clear()
            if self.scopes is not None:
                self.scopes.close()
                self.scopes = None

    def result(self, is_whole: bool) -> Outcome:
        program = self.memo.program
        if self.run.after_firing is not None and self.is_rewriting:
            self.is_tracking = True
            self.note_look(None)
        if (root := self.visit(None, ASIDE, program)) is None:
            return program
        outcome = self.walk(root)
        if self.run.stopped and isinstance(outcome, Splice) and outcome.size != 1:
            return program
        return self._whole(root, outcome) if is_whole else outcome

    def walk(self, top: Frame) -> Outcome:
        """Finish a frame and all that is below it, and return what it has become."""
        frame, known = top, self.known
        op: Any  # An op, unless its class has no plan.
        while True:
            # Go down, until a frame is through its operands, or is to be offered before them.
            while (slot := frame.next) < len(frame.operands):
                if frame.due and self.top_down and slot == 0:
                    break
                frame.next = slot + 1
                op = frame.operands[slot]
                plan = self.plans.get(type(op))
                if plan is not None and plan.is_inert:
                    continue
                if (entry := known.get(id(op))) is None and plan is not None:
                    frame = Frame(frame, slot, op, plan, True)
                elif entry is not op:
                    frame = self.enter(frame, slot, op, plan) or frame
            if self.comes_back and (below := self._come_back(frame)) is not None:
                frame = below
                continue
            if frame.due and self.offer(frame):
                continue

            # Go up. What an op has become holds wherever it stands, unless a rule looked around.
            above = frame.above
            if self.has_looked:
                outcome = self.leave_looked(frame)
            else:
                outcome = self.rebuilt(frame) if frame.stale or frame.splice else frame.op
                known[id(frame.first)] = outcome
                if self.is_rewriting and not frame.plan.is_inert:
                    known[id(outcome)] = outcome
            if frame is top or above is None:
                return outcome
            if outcome is not above.operands[frame.slot]:
                try:
                    above.put(frame.slot, outcome, frame.author)
                except Unbuildable:  # A stopped run drops what has no place yet.
                    if not self.run.stopped:
                        raise
            frame = self.back_from(frame, above) if self.has_looked else above

    def enter(self, above: Frame | None, slot: int, op: object, plan: Plan | None) -> Frame | None:
        """Return a frame for an op, unless it is settled. `plan` is what `plans` has for it."""
        if plan is None or not isinstance(op, Op):
            return self._enter_unusual(above, slot, op)
        known = self.known.get(id(op))
        if known is None:
            return Frame(above, slot, op, plan, True)
        return None if known is op else self.reenter(Frame(above, slot, op, plan, False), op, known)

    def visit(self, above: Frame | None, slot: int, op: object) -> Frame | None:
        plan = self.plans.get(type(op))
        return self.enter(above, slot, op, plan) if plan is None or not plan.is_inert else None

    def reenter(self, frame: Frame, op: Op, known: object) -> Frame | None:
        """Enter an op that the memo knows, but not as settled."""
        self.limits.visits += 1
        above, kept_reach = frame.above, None
        if above is not None:
            kept_reach, frame.in_sweep = above.kept_reach, above.in_sweep
        if known is MET:
            frame.kept_reach, frame.due = kept_reach, frame.plan.is_offered_anew
            self._skip_settled(frame)
            return frame
        if kept_reach is not None and not self.asks_again:
            return None
        if known is PLACED:
            known = self.outcome_here(frame, op)
        if isinstance(known, (Op, Splice)):
            if known is not op:
                self.replace(frame, known)
                origin = origin_of(known, self.unbuilt)
                frame.author = None if origin.is_copy else origin.builder
            self._finish(frame, known)
        elif kept_reach is not None and above is not None:
            # To visit it again after each firing on the way up would take quadratic time.
            above.reach = min(above.reach, kept_reach)
            self.flag(above, frame.slot)
            return None
        else:
            self.frame = frame
            self.limits.repeat(frame)
            frame.due = frame.plan.is_offered_anew or self._is_in_input(frame, op)
        return frame

    def _is_in_input(self, frame: Frame, op: Op) -> bool:
        """Tell whether an op is one of the input, and not inside what a rule has made of it."""
        inputs, above = self.memo.inputs(), frame.above
        if id(op) not in inputs:
            return False
        while above is not None and id(above.first) not in inputs:
            above = above.above
        return above is None or above.first is not op

    def offer(self, frame: Frame) -> bool:
        """Ask each rule in turn, until one fires. Tell whether the frame may have work left."""
        frame.due = False
        self.frame = frame
        if self.is_careful:
            self.prepare(frame)
        elif frame.stale:
            self.rebuilt(frame)
        op, site = frame.op, self.site
        site.location = op.location
        rules, number = frame.plan.rules, 0
        while number < len(rules):
            if self.is_careful and self.should_stop():
                break
            rule = rules[number]
            number += 1
            result: Any  # It may be anything, until it is checked.
            try:
                if frame.plan.has_many_rules and number == 1 and not self.is_observed:
                    calls = self._sieve(frame.plan).calls_for(op)
                    if (result := first_result(calls, op, self.context, site)) is None:
                        break
                    origin, rule = self._last_asked()
                    number = rules.index(rule) + 1
                else:
                    site.origin = origin = self.origins[rule.number] or self._new_origin(rule)
                    apply = rule.apply
                    result = apply(op, self.context)
            except Exception as error:
                self.rule_raised(frame, self._last_asked()[1], error)
            except Abandoned:
                break
            if result is None:
                if self.is_careful:
                    self.declined(frame, rule)
                continue

            # Most results are plain: one op that the rule has just built, of a class it has before.
            plan = rule.builds.get(type(result))
            if (
                self.is_careful
                or plan is frame.plan
                or getattr(result, "__built__", 0) is not origin
            ):
                plan = None
            if plan is None and (result := self._as_change(frame, rule, result)) is None:
                self.declined(frame, rule)
                continue

            limits = self.limits
            limits.steps = steps = limits.steps + 1
            origin.firings += 1
            frame.author = rule
            if frame.fresh:
                frame.fresh = False
                limits.progress_at = steps
            else:
                limits.idle_step(frame, rule)
            if plan is not None and plan.is_inert:
                frame.op, frame.plan, frame.operands = result, plan, NO_OPERANDS
                has_work = False
            elif plan is None or limits.progress_at < steps or not self._hold(frame, result, plan):
                self._take_over(frame, rule, origin, result)
                has_work = True
            else:
                has_work = frame.due or frame.next < len(frame.operands)
            if steps > limits.next_check:
                self._take_stock(frame)
            return has_work
        if self.is_careful or frame.plan.is_lowered:
            self.pass_over(frame)
        return self.comes_back or frame.next < len(frame.operands)

    def _as_change(self, frame: Frame, rule: BoundRule, result: object) -> Outcome | None:
        """Give `None` if a rewrite has changed nothing, or a lowering was stopped halfway."""
        op, new = frame.op, as_outcome(result, rule)
        if new is None:
            self.halt(faults.not_an_op(rule, result), frame, rule)
        if not self.is_rewriting:
            return None if self.is_careful and self.should_stop() else new
        try:
            is_copy = type(new) is type(op) and isinstance(new, Op) and is_same(op, new)
        except RecursionError as error:
            self.halt(faults.data_too_deep(rule, op), frame, rule, error)
        return None if is_copy else new

    def _hold(self, frame: Frame, new: Op, plan: Plan) -> bool:
        """Have a frame walk a plain result, unless there is more than its top to adopt."""
        known, getter = self.known, plan.operands
        operands = NO_OPERANDS if getter is None else getter(new)
        if plan.is_lowered or len(operands) > WIDE:
            return False
        settled = 0
        for operand in operands:
            if (entry := known.get(id(operand), _UNKNOWN)) is operand:
                settled += 1
            elif entry is not None:
                return False
        known[id(frame.first)], frame.matched = MET, frame.op
        frame.hold(new, plan, operands)
        frame.next = settled if settled == len(operands) else 0
        return True

    def _take_over(self, frame: Frame, rule: BoundRule, origin: Origin, result: Outcome) -> None:
        """Have a frame walk any result."""
        new, plan = self.adopt(frame, rule, origin, result, is_result=True), self.adopter.plan
        if self.has_looked:
            self.replace(frame, new)
        was_visited, frame.matched = frame.next > 0, (op := frame.op)
        if plan is not None and isinstance(new, Op):
            frame.hold(new, plan, self.adopter.operands)
        elif self.known.get(id(new)) is new:
            self._finish(frame, new)
        else:  # Each of its ops is entered as an operand would be.
            frame.hold_splice(new if isinstance(new, Splice) else Splice([new], rule))
        if self.is_rewriting and frame.operands:
            self._skip_settled(frame)
            kept = frame.kept_reach
            if kept is not None or was_visited or not self.top_down:
                frame.kept_reach = frame.reach if kept is None else min(kept, frame.reach)
        if self.is_careful:
            self._announce(frame, rule, op, new)

    def adopt(
        self, frame: Frame, rule: BoundRule, origin: Origin, new: Outcome, *, is_result: bool
    ) -> Outcome:
        self.known[id(frame.first)] = MET
        try:
            return self.adopter.adopt(rule, origin, frame.op, new, is_result)
        except Undeclared as error:
            owner = self.run.owners.get(error.cls)
            self.halt(faults.undeclared_dialect(rule, error.cls, owner), frame, rule)

    def prepare(self, frame: Frame) -> None:
        """The rules are about to be asked."""
        if frame.plan.rules and (frame.stale or frame.changed):
            self.current(frame)

    def declined(self, frame: Frame, rule: BoundRule) -> None:
        if self.is_observed and not self.run.stopped:
            self.site.location = self.site.origin = None
            reasons = frame.reasons or {}
            reason = reasons.pop(rule.id, None) if self.is_rewriting else reasons.get(rule.id)
            self.run.declined(rule.id, self.shown(frame.op), reason)
            self.site.location = frame.op.location

    def pass_over(self, frame: Frame) -> None:
        """No rule has fired on an op."""
        if self.is_tracking and self.asks_again:
            self.wait(frame)

    def should_stop(self) -> bool:
        if self.is_closed:  # Another thread of this run has been interrupted.
            raise Halt(cause=KeyboardInterrupt())
        return self.is_observed and self.run.should_stop()

    def _come_back(self, frame: Frame) -> Frame | None:
        """Return the frame to go on with, if one that is through its operands has work left."""
        if frame.again:
            slot = frame.again.pop()
            if frame.parked and slot in frame.parked:
                self.start_sweep(below := self.unpark(frame.parked[slot]))
                return below
            return self.visit(frame, slot, frame.operands[slot]) or frame
        if frame.woken:
            return self.jump(frame) or frame
        if frame.flagged and (frame.reach >= frame.depth or frame.above is None):
            self.start_sweep(frame)
            return frame
        return None

    def _enter_unusual(self, above: Frame | None, slot: int, op: object) -> Frame | None:
        """Enter a splice, junk, or the first op of its class."""
        if isinstance(op, Op):
            if self.bound.plan_for(type(op)) is not None:
                return self.visit(above, slot, op)
            owner = self.run.owners.get(type(op))
            fault = faults.unknown_op(type(op), owner, "source", self.bound.before)
            self.halt(fault, Frame(above, slot, op, FINISHED, False), None)
        assert above is not None
        if not isinstance(op, Splice):
            field = above.plan.layout.field(above.slots().place(slot).field)
            builder = origin_of(above.op, self.unbuilt).builder
            self.halt(faults.field_type(above.op, field), above, builder)
        frame = Frame(above, slot, above.op, FINISHED, False)
        frame.hold_splice(op)
        frame.first, frame.in_sweep = op, True
        self.memo.keep(op)
        return frame

    def _finish(self, frame: Frame, outcome: Outcome) -> None:
        """Have a frame hold an outcome in which nothing is left to do."""
        if isinstance(outcome, Splice):
            frame.hold_splice(outcome)
            frame.next = len(frame.operands)
        else:
            frame.hold(outcome, FINISHED, NO_OPERANDS)

    def _skip_settled(self, frame: Frame) -> None:
        if len(frame.operands) > WIDE and frame.splice is None and not self.top_down:
            frame.again = self.adopter.unsettled(frame.op, frame.operands)[::-1]
            frame.next, self.comes_back = len(frame.operands), True

    def _sieve(self, plan: Plan) -> Sieve:
        if (sieve := self._sieves.get(plan)) is None:
            origins = [self.origins[rule.number] or self._new_origin(rule) for rule in plan.rules]
            sieve = self._sieves[plan] = Sieve([(x, x.builder.apply) for x in origins if x.builder])
        return sieve

    def rule_at_work(self) -> BoundRule | None:
        origin = self.site.origin
        return origin.builder if isinstance(origin, Origin) else None

    def _last_asked(self) -> tuple[Origin, BoundRule]:
        origin = self.site.origin
        assert isinstance(origin, Origin) and origin.builder is not None
        return origin, origin.builder

    def _new_origin(self, rule: BoundRule) -> Origin:
        self.origins[rule.number] = origin = Origin(self.unbuilt.run, rule)
        return origin

    def _take_stock(self, frame: Frame) -> None:
        """Do what is due now and then."""
        self.limits.check_steps()
        if self.memo.garbage > self.memo.most_garbage and self._prune(frame) < _SMALL_PROGRAM:
            self.run.resume_collection()  # The rules of a long chain may leave cycles behind.
        elif self.limits.steps >= LARGE_RUN:
            self.run.pause_collection()

    def _announce(self, frame: Frame, rule: BoundRule, op: Op, new: Outcome) -> None:
        self.site.location = self.site.origin = None
        if self.run.observers:
            step = self.run.steps + self.limits.steps
            self.run.fired(Firing(step, rule.id, self.shown(op), tuple(ops_of(new))))
        if self.run.after_firing is not None and self.is_rewriting:
            while frame.above is not None:
                frame = frame.above
            self.run.after_firing(self._whole(frame, self.current(frame)), rule)

    def _prune(self, frame: Frame) -> int:
        """Forget the ops that have left the program, and tell how large that is."""
        roots: list[object] = []
        path, gone = [frame], [ASIDE]
        while (above := path[-1].above) is not None:
            gone.append(path[-1].slot)
            path.append(above)
        for number, each in enumerate(path):
            slot = gone[number] if number < len(gone) else ASIDE
            roots += [x for n, x in enumerate(each.operands) if n != slot] or [each.op]
            roots += each.inserted or ()
            path += each.parked.values() if each.parked else ()
        return self.memo.prune(roots, [op for each in path for op in (each.first, each.op)])

    def _whole(self, root: Frame, outcome: Outcome) -> Op:
        try:
            return the_one(outcome, "the root")
        except Misfit as misfit:
            raise Unbuildable(root, ASIDE, misfit) from None

    def rule_raised(self, frame: Frame, rule: BoundRule, error: Exception) -> NoReturn:
        self.halt(faults.rule_raised(rule, error), frame, rule, error)

    def looping_rules(self) -> list[BoundRule]:
        """Return the rules that fired in the later half of the steps since any progress."""
        start, idle = self.limits.progress_at, self.limits.steps - self.limits.progress_at
        since = start + idle // 2 if idle > 8 else 0
        steps = self.limits.idle_steps
        rules = sorted([rule for rule in steps if steps[rule] >= since], key=steps.__getitem__)
        return rules or list(filter(None, [self.frame.author]))

    def stop_loop(self, error: Exceeded) -> NoReturn:
        is_exploding = error.limit == "positions" or self.limits.is_exploding()
        if error.limit != "max_steps" and self.looker and is_exploding:
            fault = faults.too_many_positions(self.looker, error.limit, error.value)
            self.halt(fault, self.frame, self.looker)
        rules, steps = self.looping_rules(), self.limits.steps + self.limits.calls
        fault = faults.no_fixpoint(rules, steps, error.limit, error.value)
        self.halt(fault, self.limits.start or self.frame, rules[-1] if rules else None)

    def cannot_build(self, error: Unbuildable) -> NoReturn:
        frame, cause = error.frame, error.cause
        if not isinstance(cause, Misfit):
            self.halt(
                faults.copy_refused(frame.op, cause),
                frame,
                frame.changer or self.frame.author,
                cause,
            )
        rule = cause.author if isinstance(cause.author, BoundRule) else None
        if error.slot is not None and error.slot != ASIDE:
            old = frame.operands[error.slot]
            frame = Frame(frame, error.slot, ops_of(old)[0], FINISHED, False)
        self.halt(faults.not_one_op(rule, cause), frame, rule)
