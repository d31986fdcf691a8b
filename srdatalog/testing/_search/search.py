"""The main loop: each aim gets turns, until the work is done that `effort` allows."""

from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import NamedTuple

from srdatalog.ir.core import Op

from .._isolation.guard import Guard, Stuck
from .._programs.generator import Generator, background_of
from .._programs.mentions import Mentions
from .aims import Aim, shape_of
from .inquest import Inquest
from .probing import Prober
from .routes import Route
from .subject import Subject
from .trials import Bench, Trial

# Work, as the bench counts it. These scale with `effort`.
_IN_ALL = 20_000_000
_FOR_A_RULE = 300_000, 2_000_000  # At least and at most, whatever that makes in all.
_TURN = 30_000
_MAKING = 300  # One program.
_HANG = 30_000
_LINES_PER_WORK = 10  # Of the evaluator.
_WARMING_UP = 300, 5000  # Programs: usually, and if hardly any is accepted.


class Progress(NamedTuple):
    done: float  # From 0 to 1.
    programs: int
    fired: int
    findings: int


class Search:
    def __init__(self, subject: Subject, guard: Guard) -> None:
        self.subject, self.bench = subject, Bench(subject, guard)
        dialects = subject.driver.compiler.dialects
        background = background_of(dialects, subject.meaning, *subject.config)
        self.generator = Generator(subject.grammar, background, subject.seed)
        self.inquest = Inquest(self.bench, self.generator)
        self.verdicts: Counter[str] = Counter()
        self.fired: Counter[str] = Counter()  # For each rule, on how many programs,
        self.compared: Counter[str] = Counter()  # and how many of those results were judged.
        self.refused: Counter[str] = Counter()  # Why the whole pipeline did not take programs.
        self.unfit_seeds = 0
        self._random = self.generator.random
        self._usual: Counter[str] = Counter()  # The meanings of random programs.

    def run(self, tell: Callable[[Progress], None]) -> None:
        self._warm_up()
        if not self.generator.stock.programs or not self.subject.rules:
            return
        aims = [self._aim_at(rule) for rule in self.subject.rules]
        everything = Mentions(*(rule.apply for rule in self.subject.rules.values()))
        together = Aim(None, [self.bench.routes.whole], everything, self.generator)
        self._take_turns(aims, 0.85, tell)
        together.waiting = [x for aim in aims for x in aim.programs()]
        self._random.shuffle(together.waiting)
        together.waiting += self.subject.seeds
        self._take_turns([together], 1, tell)
        self.inquest.conclude()

    def _warm_up(self) -> None:
        """Find some programs that the verifiers accept and that have a meaning."""
        nowhere = replace(self.bench.routes.required, last=-1)
        for seed in self.subject.seeds:
            self.unfit_seeds += not self._is_accepted(seed, nowhere, is_wanted=True)
        usually, at_most = _WARMING_UP
        for number in range(at_most):
            if (
                number >= usually
                and len(self.generator.stock.programs) > (number < at_most / 2) * 9
            ):
                break
            if self._spent() > self._allowance() / 2 and number >= 20:
                break
            model = self.generator.model() if number % 3 else None
            program = self._guarded(self.generator.make, self.generator.background, model)
            self.generator.judged(accepted=bool(program and self._is_accepted(program, nowhere)))

    def _is_accepted(self, program: Op, nowhere: Route, *, is_wanted: bool = False) -> bool:
        trial = self.bench.attempt(program, nowhere)
        self.verdicts[trial.verdict] += 1
        if trial.verdict == "passed":
            self.generator.offer(program, is_wanted=is_wanted)
            self._usual[str(trial.reading)] += 1
        return trial.verdict == "passed"

    def _aim_at(self, rule: str) -> Aim:
        subject, focus = self.subject, self.subject.mentions[rule]
        wanted = (*focus.classes, subject.rules[rule].matches)
        for name in reversed(list(filter(subject.is_lowering, subject.rules))):
            if any(issubclass(cls, wanted) for cls in subject.mentions[name].classes):
                wanted += () if subject.is_lowering(rule) else (subject.rules[name].matches,)
        focus.classes += [cls for cls in wanted if cls not in focus.classes]
        aim = Aim(rule, self.bench.routes.alone(rule), focus, self.generator)
        aim.leads = Prober(self.bench, self.generator, rule).leads()
        aim.waiting += filter(None, map(self.generator.around, aim.leads[-40:]))
        aim.waiting += subject.seeds
        return aim

    def _allowance(self) -> float:
        least, most = (len(self.subject.rules) * each for each in _FOR_A_RULE)
        return self.subject.effort * max(least, min(most, _IN_ALL), 1)

    def _spent(self) -> int:
        evaluating = self.bench.oracle.lines // _LINES_PER_WORK
        return self.bench.work + evaluating + _HANG * self.bench.guard.hangs

    def _take_turns(self, aims: list[Aim], until: float, tell: Callable[[Progress], None]) -> None:
        """The aim that has had the least goes next. Each has a turn, however little is allowed."""
        most = 3 * self.subject.effort * _FOR_A_RULE[1]
        end = min(until * self._allowance(), self._spent() + most * len(aims))
        end = max(end, self._spent() + 0.1 * self._allowance())
        while aims := [aim for aim in aims if aim.rule not in self.inquest.findings]:
            aim = min(aims, key=lambda aim: aim.work / (1 if aim.recent else 3))
            if aim.work and (self._spent() >= end or aim.work > most):
                break
            started = self._turn_work()
            while self._turn_work() < started + _TURN and aim.rule not in self.inquest.findings:
                self._shoot(aim)
            aim.work += self._turn_work() - started
            done = min(self._spent() / self._allowance(), 1)
            tell(Progress(done, self.verdicts.total(), len(self.fired), len(self.inquest.findings)))

    def _turn_work(self) -> int:
        return self.bench.work + _HANG * self.bench.guard.hangs

    def _shoot(self, aim: Aim) -> None:
        """Try one program."""
        self.bench.work += _MAKING
        self.generator.builder.boldness = max(0.02, 0.8**self.bench.guard.hangs)
        if (program := self._guarded(aim.next_program)) is None:
            self.generator.judged(accepted=False)
            return
        route = self._route(aim)
        if not aim.is_new(program, route):
            return
        with aim.reach.gathering() as points:
            trial = self.bench.attempt(program, route, only_if=aim.rule, observers=[aim.reach])
        self.generator.judged(accepted=trial.verdict not in ("invalid", "undefined"))
        self.verdicts[trial.verdict] += 1
        if trial.verdict not in ("invalid", "undefined"):
            self._learn(aim, trial, sorted(points))
            self._count(trial)
            self.inquest.consider(trial)

    def _route(self, aim: Aim) -> Route:
        route = self._random.choice(aim.routes)
        if self._random.random() < (0.3 if aim.rule not in self.compared else 0.1):
            route = self.bench.routes.after_all(route)
        return self.inquest.adjusted(route)

    def _learn(self, aim: Aim, trial: Trial, points: list[int]) -> None:
        firings = [x for x in trial.log.firings[:50] if aim.rule in (None, x.rule)]
        features: list[Hashable] = [*points, *(x for each in firings for x in shape_of(each))]
        if firings and trial.verdict != "idle" and not self._is_dull(trial):
            features += [(feature, "with a telling meaning") for feature in features]
            aim.note_firing(trial.program)
        gains = aim.gains(trial.program, features)
        if gains and (trial.verdict != "idle" or self.bench.oracle.original(trial.program)):
            aim.keep(trial.program, gains)
            self.generator.offer(trial.program)
            for op in (op for firing in firings for op in firing.result):
                aim.focus.add_names(op)

    def _is_dull(self, trial: Trial) -> bool:
        """A program that prints nothing, say, hides what a rule does to it."""
        [(usual, count)] = self._usual.most_common(1)
        is_dominant = self.subject.meaning is not None and count > self._usual.total() / 2
        return is_dominant and str(trial.reading) == usual

    def _count(self, trial: Trial) -> None:
        rules = dict.fromkeys(firing.rule for firing in trial.log.firings).keys()
        self.fired.update(rules)
        if trial.verdict in ("passed", "failed"):
            self.compared.update(rules)
        if trial.verdict == "refused" and trial.route == self.bench.routes.whole:
            self.refused[trial.log.result.report.diagnostics[-1].message] += 1

    def _guarded(self, make: Callable[..., Op | None], *arguments: object) -> Op | None:
        """An op's own checks are a user's code too."""
        try:
            return self.bench.guard.call(lambda: make(*arguments))
        except Stuck:
            return None
