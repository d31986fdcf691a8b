"""From a trial that failed to the rule at fault. In doubt, no rule is named."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from srdatalog.ir.core import Op

from .._programs.generator import Generator
from .._programs.spots import Spot, size_of, unshared
from ..shrinking import Shrinker
from .elimination import Ledger
from .exhaustion import confirmed, is_modest
from .routes import Route
from .stepping import faulty_step
from .trials import Bench, Fault, Trial
from .windows import Windows

_DOUBTS = 3  # How often a rule is given the benefit of the doubt before that is taken as its way.
_SHRINKING = 30_000  # Ops in all the candidates for one finding.
_VARIATIONS = 150


class Charge(NamedTuple):
    """A failed trial, and the rules that it is put down to."""

    trial: Trial
    rules: list[str]
    is_by_elimination: bool = False


class Inquest:
    def __init__(self, bench: Bench, generator: Generator, windows: Windows) -> None:
        self.findings: dict[str, Charge] = {}
        self.unexplained: list[Charge] = []
        self.given_up: Counter[str] = Counter()  # By stage: runs that exhausted some limit.
        self._bench, self._generator, self._subject = bench, generator, bench.subject
        self._ledger = Ledger(bench, generator, windows)
        self._excused: Counter[str] = Counter()
        self._doubted: Counter[object] = Counter()
        self._dropped: set[str] = set()

    def adjusted(self, route: Route) -> Route:
        """Leave out the faulty rewrites, and give its stage back to a rule that leans on others."""
        if any(self._leans(rule) for rule in route.rules[route.last]):
            route = route.with_stage(route.last, self._bench.routes.whole.rules[route.last])
        return route.without(self._dropped) if self._dropped else route

    def consider(self, trial: Trial) -> None:
        if trial.verdict == "passed":
            self._ledger.passed(trial)
        if trial.fault is None or self._is_explained(trial.fault):
            return
        if self._is_excused(trial):
            self._excused.update(trial.fault.suspects)
        elif trial.fault.is_exhaustion or trial.fault.kind == "loops":
            self._consider_exhaustion(trial, trial.fault)
        else:
            self._charge(self._reduced(trial))

    def conclude(self) -> None:
        """Decide the failures in which several rules took part, now that all evidence is in."""
        undecided = []
        for trial in self._ledger.failures:
            assert trial.fault is not None
            if self._is_explained(trial.fault, by_ledger=False):
                continue
            suspects = trial.fault.suspects
            if trial.fault.kind == "loops" and trial.fault.diagnostic:
                for rule in suspects:
                    self._convict(Charge(trial, [rule, *(x for x in suspects if x != rule)]))
            elif faulty := faulty_step(self._bench, trial, self._ledger.samples(trial)):
                self._convict(Charge(trial, [faulty]))
            else:
                undecided.append(trial)
        left = [
            x for x in undecided if x.fault and not self._is_explained(x.fault, by_ledger=False)
        ]
        for trial, rules, is_certain in self._ledger.eliminate(left):
            if is_certain:
                self._convict(Charge(trial, rules, is_by_elimination=True))
            else:
                self.unexplained.append(Charge(trial, rules))

    def _charge(self, trial: Trial) -> None:
        assert trial.fault is not None
        if self._is_explained(trial.fault):
            return
        if len(suspects := trial.fault.suspects) == 1:
            self._convict(Charge(trial, suspects))
        else:
            self._ledger.failed(trial)

    def _convict(self, charge: Charge) -> None:
        self.findings.setdefault(rule := charge.rules[0], charge)
        if self._subject.is_optional(rule):
            self._dropped.add(rule)
            self._excused.clear()  # It may have been what hid another rule's fault.

    def _is_explained(self, fault: Fault, *, by_ledger: bool = True) -> bool:
        known = [self.findings[x].trial.fault for x in fault.suspects if x in self.findings]
        if any(len(fault.suspects) == 1 or (x and x.kind != "raises") for x in known):
            return True
        return by_ledger and len(fault.suspects) > 1 and self._ledger.explains(fault)

    def _leans(self, rule: str) -> bool:
        return self._excused[rule] >= _DOUBTS

    def _is_excused(self, trial: Trial) -> bool:
        """A rewrite may count on a required rule, or do one half of a job that another finishes."""
        assert trial.fault is not None
        number = self._bench.routes.number_of(trial.fault.stage)
        own, whole = trial.route.rules[number], self._bench.routes.whole.rules[number]
        required = tuple(x for x in whole if x in own or self._subject.rules[x].required)
        whole = tuple(x for x in whole if x in own or x not in self._dropped)
        if required != own and self._with_stage(trial, number, required).fault is None:
            return True
        if whole == required:
            return False
        together = self._with_stage(trial, number, whole)
        suspects = trial.fault.suspects or own
        return together.verdict == "passed" and all(map(together.has_fired, suspects))

    def _with_stage(self, trial: Trial, number: int, rules: tuple[str, ...]) -> Trial:
        return self._bench.attempt(trial.program, trial.route.with_stage(number, rules))

    def _again(self, trial: Trial, program: Op, route: Route) -> Trial | None:
        """Return the trial of another program or route, if that fails in the same way."""
        new = self._bench.attempt(program, route)
        if not (new.fault and trial.fault and _gist(new.fault) == _gist(trial.fault)):
            return None
        is_known = any(
            rule in self.findings for rule in set(new.fault.suspects) - set(trial.fault.suspects)
        )
        return None if is_known or self._is_excused(new) else new

    def _reduced(self, trial: Trial) -> Trial:
        """Find the fewest rules and the smallest program."""
        trial = self._shrunk(self._with_fewest_rules(trial))
        assert trial.fault is not None
        for _ in range(0 if trial.fault.is_exhaustion else _VARIATIONS):
            other = self._bench.guarded(
                self._generator.make, self._generator.background, trial.program
            )
            if other and size_of(other) < size_of(trial.program):
                trial = (
                    self._shrunk(new) if (new := self._again(trial, other, trial.route)) else trial
                )
        trial = self._with_fewest_rules(trial)
        return self._again(trial, unshared(trial.program), trial.route) or trial

    def _with_fewest_rules(self, trial: Trial) -> Trial:
        assert trial.fault is not None
        while shorter := trial.route.shorter():
            new = self._again(trial, trial.program, shorter)
            if new is None or new.route != shorter:  # A run goes on until its result can be read.
                break
            trial = new
        spare = [
            x for x in trial.route.used() if self._subject.is_optional(x) and not self._leans(x)
        ]
        fired = dict.fromkeys(firing.rule for firing in trial.log.firings)
        for group in ([x for x in spare if x not in fired], *([x] for x in spare)):
            if set(group) & set(trial.route.used()):
                trial = self._again(trial, trial.program, trial.route.without(group)) or trial
        return trial

    def _shrunk(self, trial: Trial) -> Trial:
        found = [trial]

        def fails(program: Op) -> bool:
            if new := self._again(trial, program, trial.route):
                found.append(new)
            return new is not None

        grammar, leaves = self._generator.grammar, self._leaves
        Shrinker(fails, grammar=grammar, leaves=leaves, budget=_SHRINKING).shrunk(trial.program)
        return found[-1]

    def _leaves(self, spot: Spot) -> Iterator[Op]:
        """Offer small ops for a spot, and first any literal that means what is there."""
        if isinstance(op := spot.value, Op) and 1 < size_of(op) < 10 and self._subject.meaning:
            reading = self._bench.oracle.read(op)
            if not reading.error and (same := self._literals.get(str(reading))):
                yield same
        yield from self._generator.leaves(spot)

    @cached_property
    def _literals(self) -> dict[str, Op]:
        """Many literals by their meanings, if the evaluator reads an op on its own."""
        read = self._bench.oracle.read
        return {str(read(op)): op for op in self._generator.literals()}

    def _consider_exhaustion(self, trial: Trial, fault: Fault) -> None:
        """The search has tight limits, so try again with generous ones, on a small program."""
        key = fault.stage, *(fault.suspects or trial.route.rules[trial.route.last])
        if self._doubted[key] < _DOUBTS * (2 if is_modest(trial.program) else 1):
            self._doubted[key] += 1
            if certain := confirmed(self._bench, self._reduced(trial)):
                self._doubted[key] = 2 * _DOUBTS
                self._charge(certain)
                return
        self.given_up[fault.stage] += 1


def _gist(fault: Fault) -> object:
    """Return what must stay the same while a failure is reduced."""
    code = fault.diagnostic.code if fault.diagnostic else None
    return (
        fault.kind,
        code,
        fault.is_exhaustion,
        type(fault.cause) if fault.kind == "raises" else None,
    )
