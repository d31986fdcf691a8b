"""From a trial that failed to the rule at fault. In doubt, no rule is named."""

import traceback
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from srdatalog.ir.core import Op
from srdatalog.ir.core._ops import layout_of
from srdatalog.ir.core._registry import layers

from .. import _tuning as tuning
from .._blame.elimination import Evidence, Failure
from .._blame.locating import Verdict, narrowed, verdict_at
from .._blame.replay import Log, Route
from .._isolation.guard import Stuck
from .._programs.cursors import Cursor, is_graph, size_of
from .._programs.sorts import literals
from ..shrinking import Shrinker
from .seeding import Seeding
from .trials import Fault, Runner, Trial


class Charge(NamedTuple):
    """A failed trial, and the rules that it is put down to."""

    trial: Trial
    fault: Fault
    rules: list[str]
    is_by_elimination: bool = False


class Triage:
    def __init__(self, runner: Runner, seeding: Seeding) -> None:
        self.runner, self.generator, self.seeding = runner, runner.generator, seeding
        self.findings: dict[str, Charge] = {}
        self.unexplained: list[Charge] = []
        self.closed: set[str] = set()  # The rules that need no further search.
        # For each rule, on how many programs it fired, and on how many its result was judged.
        self.programs, self.fired, self.judged = 0, Counter[str](), Counter[str]()
        self.refused: Counter[str] = Counter()  # Why the whole pipeline did not take programs.
        self.given_up: Counter[int] = Counter()  # By stage: runs that exhausted some limit.
        self._replay, self._undecided = runner.replay, dict[Failure, Charge]()
        matters = partial(seeding.is_observable, attempts=2 * tuning.FEW)
        self._evidence = Evidence(runner.replay, matters, self._passing)
        self._doubted: Counter[object] = Counter()
        # The rules that have given what `meaning` cannot read, and that have kept it on their own.
        self.unread, self._stands_alone = set[str](), set[str]()

    def consider(self, trial: Trial) -> None:
        self.programs += trial.outcome != "invalid"
        if trial.outcome not in ("invalid", "undefined"):
            self.fired.update({firing.rule for firing in trial.log.firings})
            self.judged.update({firing.rule for firing in trial.judged})
        if trial.outcome == "refused" and trial.log.route == self._replay.whole:
            self.refused[trial.log.result.report.diagnostics[-1].message] += 1
        if trial.outcome == "unread":
            self.unread.update(firing.rule for firing in trial.log.firings[len(trial.judged) :])
        if trial.outcome == "passed":
            self._evidence.passed(trial.log)
            if len(rules := {firing.rule for firing in trial.log.firings}) == 1:
                self._stands_alone |= rules
        fault = trial.fault
        if not fault or self._is_explained(trial, fault) or self._is_excused(trial, fault):
            return
        if fault.is_exhaustion or fault.kind == "loops":
            self._consider_exhaustion(trial, fault)
        else:
            self._charge(*self._reduced(trial, fault))

    def conclude(self) -> None:
        """Decide the failures in which several rules took part, now that all evidence is in."""
        left = {failure: self._undecided[failure] for failure in self._evidence.failures}
        for failure, charge in left.items():
            if charge.fault.window and self._reads_half_lowered(failure):
                self._charge(charge.trial, charge.fault, trusts=True)
        # An optional rewrite is suspect only if no failure without it explains the same.
        optional = {x for x, y in left.items() if self._replay.optional.intersection(y.rules)}
        for group in (x for x in left if x not in optional), (x for x in left if x in optional):
            unknown = [x for x in group if not self._is_known(left[x].fault)]
            for failure, rules in self._evidence.blames(unknown):
                charge = left[failure]._replace(rules=rules or left[failure].rules)
                if len(rules) == 1:
                    self._convict(charge._replace(is_by_elimination=True))
                else:
                    self.unexplained.append(charge)

    def _charge(self, trial: Trial, fault: Fault, *, trusts: bool = False) -> None:
        firings, rules, is_direct = fault.firings, fault.suspects, True
        with suppress(Stuck):
            if len(rules) > 1 and fault.window:
                judge = partial(self._judge, trial, trusts, len(fault.window.rounds) == 1)
                window = narrowed(self._replay, judge, fault.window)
                firings, rules, is_direct = window.firings, window.rules, window.is_direct
        if (fault.kind == "loops" and fault.diagnostic) or (len(rules) == 1 and is_direct):
            for rule in rules:
                self._convict(Charge(trial, fault, [rule, *(x for x in rules if x != rule)]))
        elif not trusts and not self._is_explained(trial, fault):
            self._evidence.failed(failure := Failure(trial.log, firings))
            self._undecided[failure] = Charge(trial, fault, rules)
            self.closed |= set() if is_direct else self._replay.optional & {rules[0]}

    def _convict(self, charge: Charge) -> None:
        self.findings.setdefault(charge.rules[0], charge)
        self.closed.add(charge.rules[0])

    def _is_known(self, fault: Fault) -> bool:
        known = [self.findings[x].fault for x in fault.suspects if x in self.findings]
        return any(len(fault.suspects) == 1 or x.kind != "raises" for x in known)

    def _is_explained(self, trial: Trial, fault: Fault) -> bool:
        failure = Failure(trial.log, fault.firings if len(fault.suspects) > 1 else ())
        return self._is_known(fault) or self._evidence.explains(failure)

    def _is_excused(self, trial: Trial, fault: Fault) -> bool:
        """A rewrite may count on a required rule, or do one half of a job that another finishes."""
        log, attempt = trial.log, partial(self.runner.attempt, trial.log.program)
        own, whole = log.route.rules[fault.stage], self._replay.whole.rules[fault.stage]
        required = tuple(x for x in whole if x in own or self._replay.rules[x].required)
        whole = tuple(x for x in whole if x in required or x not in self.closed)
        if required != own and not attempt(log.route.with_stage(fault.stage, required)).fault:
            return True
        # Folding may well give an undefined result the old value. That finishes no job.
        is_undefined = fault.comparison is not None and fault.comparison.verdict == "raises"
        if is_undefined and self._stands_alone.issuperset(own):
            return False
        both = attempt(log.route.with_stage(fault.stage, whole)) if whole != required else trial
        return both.outcome == "passed" and all(map(both.log.has_fired, fault.suspects or own))

    def _reduced(self, trial: Trial, fault: Fault) -> tuple[Trial, Fault]:
        """Find the fewest rules and the smallest program that fail in the same way."""
        runner, gist, end = self.runner, _gist(fault), self.runner.work + tuning.WORK_TO_SHRINK

        def fails(program: Op, route: Route | None = None) -> bool:
            nonlocal trial, fault
            if (new := runner.attempt(program, route or trial.log.route)).outcome == "passed":
                self._evidence.passed(new.log)
            if not new.fault or _gist(new.fault) != gist or self._is_excused(new, new.fault):
                return False
            if is_own := self.closed.isdisjoint(set(new.fault.suspects) - set(fault.suspects)):
                trial, fault = new, new.fault
            return is_own

        shrink = partial(Shrinker, fails, grammar=self.generator.grammar, leaves=self._leaves)
        shrinker = shrink(until=lambda: runner.work > end)
        for is_first in (True, False, False):
            route, last = trial.log.route, self._replay.end_of_loop(fault.stage)
            fails(trial.log.program, route.until(min(last, route.last)))
            spare = [x for x in route.used() if x in self._replay.optional]
            for group in ([x for x in spare if not trial.log.has_fired(x)], *([x] for x in spare)):
                if set(group) & set(trial.log.route.used()):
                    fails(trial.log.program, trial.log.route.without(group))
            if is_first or trial.log.route != route:
                shrinker.shrunk(trial.log.program)
        if size_of(trial.log.program) <= tuning.SMALL_PROGRAM and not is_graph(trial.log.program):
            fails(_unshared(trial.log.program))
        return trial, fault

    def _leaves(self, cursor: Cursor) -> Iterator[Op]:
        """Offer small ops for a place: any literal that means what is there, and known leaves."""
        fits, is_small = self.generator.fits, size_of(cursor.op) < tuning.LARGEST_PART
        reading = self.runner.oracle.original(cursor.op) if is_small else None
        numbers = [*reading.values.values()][:1] if reading else []
        for form in self.generator.forms(cursor.sort):
            if form.cls and form.is_literal:
                yield from literals(form.cls, filter(partial(fits, form.parts[0]), numbers))
            known = (x for x in self.generator.corpus.values[cursor.sort] if type(x) is form.cls)
            yield from [x for x in known if isinstance(x, Op) and size_of(x) <= 2][:3]

    def _judge(self, trial: Trial, trusts: bool, is_plain: bool, op: Op, is_half: bool) -> Verdict:
        """Raising counts only within one stage, and half-lowered IR only if one `trusts` it."""
        if is_half and not trusts:
            return "unread"
        verdict = self.runner.oracle.compare(trial.log.program, trial.reading, op).verdict
        return "unread" if verdict == "raises" and (is_half or not is_plain) else verdict

    def _reads_half_lowered(self, failure: Failure) -> bool:
        """The evaluator is trusted with that if it sees no change on the way, in runs that pass."""
        seen: Counter[Verdict] = Counter()
        for log in self._evidence.most_alike(failure):
            judge = partial(self._judge, self.runner.attempt(log.program, log.route), True, True)
            midway = [x for each in log.rounds if each.is_lowering for x in each.firings[-4:-1]]
            with suppress(Stuck):
                seen.update(verdict_at(self._replay, judge, log, x)[0] for x in midway)
        return seen["holds"] >= tuning.DOUBTS and not seen["fails"]

    def _passing(self, program: Op, route: Route) -> Log | None:
        return x.log if (x := self.runner.attempt(program, route)).outcome == "passed" else None

    def _consider_exhaustion(self, trial: Trial, fault: Fault) -> None:
        """The search has tight limits, so try again with generous ones, on a small program."""
        key = fault.stage, *(fault.suspects or trial.log.route.rules[fault.stage])
        self._doubted[key] += 1
        if self._doubted[key] <= tuning.DOUBTS * (2 if _is_modest(trial.log) else 1):
            trial, fault = self._reduced(trial, fault)
            log, is_fair = trial.log, not fault.is_exhaustion or _is_modest(trial.log)
            again = self.runner.attempt(log.program, log.route, None, tuning.PATIENCE * is_fair)
            if is_fair and (last := again.fault) and (last.is_exhaustion or last.kind == "loops"):
                self._doubted[key] = 2 * tuning.DOUBTS
                if fault.is_exhaustion:
                    trial, fault = again, replace(last, running=self._running(again, last))
                if fault.suspects:
                    return self._charge(trial, fault)
        self.given_up[fault.stage] += 1

    def _running(self, trial: Trial, fault: Fault) -> list[str]:
        """Return the rule that was at work. If the process was killed, only its stage is known."""
        rules, stuck = trial.log.route.rules[fault.stage], fault.cause
        if fault.suspects or not isinstance(stuck, Stuck) or stuck.cause is None:
            return [] if fault.suspects else list(rules)
        codes = [frame.f_code for frame, _ in traceback.walk_tb(stuck.cause.__traceback__)]
        own = {x: getattr(layers(self._replay.rules[x].apply)[-1], "__code__", None) for x in rules}
        innermost = next((code for code in reversed(codes) if code in own.values()), None)
        return [rule for rule, code in own.items() if innermost and code is innermost]


def _gist(fault: Fault) -> object:
    """Return what must stay the same while a failure is reduced."""
    cause = type(fault.cause) if fault.kind == "raises" else None
    return fault.kind, fault.diagnostic and fault.diagnostic.code, fault.is_exhaustion, cause


def _is_modest(log: Log) -> bool:
    """A right rule may hang on `10 ** 10 ** 10`, and may fold small numbers into those first."""
    built = [log.program, *(op for x in log.firings[: tuning.SEVERAL] for op in x.result)]
    values = (cursor.value for op in built for cursor in Cursor(op).walk(once=True))
    return all(abs(value) <= tuning.MODEST for value in values if isinstance(value, int))


def _unshared(op: Op) -> Op:
    """Copy a tree so that no op stands in it twice, which reads better."""
    old = layout_of(type(op)).operands(op)
    new = [_unshared(x) if isinstance(x, Op) else x for x in old]
    return layout_of(type(op)).rebuild(op, new, None)
