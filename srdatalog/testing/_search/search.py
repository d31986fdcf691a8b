"""The main loop: each aim gets turns, until the work is done that `effort` allows."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from srdatalog.ir.core import Op, walk

from .._isolation.guard import Guard
from .._programs.generator import Generator, background_of
from .._programs.mentions import Mentions
from .aims import Aim
from .inquest import Inquest
from .probing import Prober
from .routes import Route
from .subject import Subject
from .trials import Bench, Trial
from .windows import Windows

# Work, as the bench counts it. These scale with `effort`.
_IN_ALL = 12_000_000
_FOR_A_RULE = 330_000, 2_000_000  # At least and at most, whatever that makes in all.
_TURN = 30_000
_MAKING = 300  # One program.
_HANG = 30_000
_LINES_PER_WORK = 10  # Of the evaluator.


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
        self._windows = Windows(self.bench, self.generator)
        self.inquest = Inquest(self.bench, self.generator, self._windows)
        self.verdicts: Counter[str] = Counter()
        self.fired: Counter[str] = Counter()  # For each rule, on how many programs,
        self.compared: Counter[str] = Counter()  # and how many of those results were judged.
        self.refused: Counter[str] = Counter()  # Why the whole pipeline did not take programs.
        self.unfit_seeds = 0
        self._random = self.generator.random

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
        """Gather programs that are valid and have a meaning, until no new kind turns up."""
        for seed in self.subject.seeds:
            self.unfit_seeds += not self._is_accepted(seed, is_seed=True)
        generator, guarded, fruitless = self.generator, self.bench.guarded, 0
        for number in count():
            patience, share = self._warming_limits()
            if fruitless > patience or (number >= 20 and self._spent() > share * self._allowance()):
                break
            self.bench.work += _MAKING
            known, model = len(generator.stock.programs), generator.model() if number % 4 else None
            program = guarded(generator.novel) if number % 2 else None
            program = program or guarded(generator.make, generator.background, model)
            is_accepted = program is not None and self._is_accepted(program, is_fresh=not model)
            generator.judged(accepted=is_accepted)
            if generator.stock.telling[-1:] == [program] and program is not None:
                self._adopt_results(program)
            fruitless = 0 if len(generator.stock.programs) > known else fruitless + 1

    def _warming_limits(self) -> tuple[int, float]:
        """Return how many programs in a row may bring nothing new, and what share may be spent."""
        stock = self.generator.stock
        if len(stock.programs) < 6 or not stock.telling:
            return 2500, 0.5
        is_mostly_dull = len(stock.telling) < 0.75 * len(stock.programs)
        return (1000, 0.25) if is_mostly_dull else (100, 0.04)

    def _is_accepted(self, program: Op, *, is_seed: bool = False, is_fresh: bool = False) -> bool:
        nowhere = replace(self.bench.routes.required, last=-1)
        trial = self.bench.attempt(program, nowhere, is_patient=is_seed)
        self.verdicts[trial.verdict] += 1
        if trial.verdict != "passed":
            return False
        self._windows.usual[str(trial.reading)] += is_fresh
        self.generator.offer(
            program, is_wanted=is_seed, is_dull=self._windows.is_dull(trial.reading)
        )
        self._windows.examine(program, trial.reading)
        return True

    def _adopt_results(self, program: Op) -> None:
        """What the rules build may be a valid input too, and of a kind that chance seldom gives."""
        log = self.bench.attempt(program, self.bench.routes.required).log
        for result in dict.fromkeys(end.program for end in log.ends if end.program != program):
            grammar = self.subject.grammar
            if grammar.root.accepts(result) and all(map(grammar.has, walk(result))):
                self._is_accepted(result)

    def _aim_at(self, rule: str) -> Aim:
        subject, focus = self.subject, self.subject.mentions[rule]
        wanted = (*focus.classes, subject.rules[rule].matches)
        for name in reversed(list(filter(subject.is_lowering, subject.rules))):
            if any(issubclass(cls, wanted) for cls in subject.mentions[name].classes):
                wanted += () if subject.is_lowering(rule) else (subject.rules[name].matches,)
        focus.classes += [cls for cls in wanted if cls not in focus.classes]
        prober = Prober(self.bench, self.generator, self._windows, rule)
        aim = Aim(rule, self.bench.routes.alone(rule), focus, self.generator, prober)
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
            aim = min(aims, key=self._served)
            if aim.work and (self._spent() >= end or aim.work > most):
                break
            turn_end = aim.work + _TURN
            while aim.work < turn_end and aim.rule not in self.inquest.findings:
                self._shoot(aim)
            done = min(self._spent() / self._allowance(), 1)
            tell(Progress(done, self.verdicts.total(), len(self.fired), len(self.inquest.findings)))

    def _served(self, aim: Aim) -> float:
        """A lowering needs less, since the runs for the others of its stage check it too."""
        is_lowering = aim.rule is not None and self.subject.is_lowering(aim.rule)
        return aim.work / aim.weight * (1.5 if is_lowering else 1)

    def _turn_work(self) -> int:
        return self.bench.work + _HANG * self.bench.guard.hangs

    def _shoot(self, aim: Aim) -> None:
        """Make one program and try it."""
        started = self._turn_work()
        self.bench.work += _MAKING
        self.generator.builder.boldness = max(0.02, 0.8**self.bench.guard.hangs)
        if aim.prober and aim.should_probe():
            self._try(aim, aim.prober.next_program())
            aim.probing_work += self._turn_work() - started
        else:
            trial = self._try(aim, self.bench.guarded(aim.next_program))
            aim.judged += trial is not None and trial.verdict != "idle"
        aim.work += self._turn_work() - started

    def _try(self, aim: Aim, program: Op | None) -> Trial | None:
        """Return the trial of a program, unless that is old, invalid or undefined."""
        if program is None:
            self.generator.judged(accepted=False)
            return None
        if not aim.is_new(program, route := self._route(aim)):
            return None
        with aim.reach.gathering() as points:
            trial = self.bench.attempt(program, route, only_if=aim.rule, observers=[aim.reach])
        self.verdicts[trial.verdict] += 1
        accepted = trial.verdict not in ("invalid", "undefined")
        if trial.verdict != "idle":  # Nothing has asked for its meaning.
            self.generator.judged(accepted=accepted)
        if not accepted:
            return None
        self._learn(aim, trial, sorted(points))
        self._count(trial)
        self.inquest.consider(trial)
        return trial

    def _route(self, aim: Aim) -> Route:
        route = self._random.choice(aim.routes)
        if self._random.random() < (0.3 if aim.rule not in self.compared else 0.1):
            route = self.bench.routes.after_all(route)
        return self.inquest.adjusted(route)

    def _learn(self, aim: Aim, trial: Trial, points: list[int]) -> None:
        is_idle = trial.verdict == "idle"
        firings = [x for x in trial.log.firings if aim.rule in (None, x.rule)]
        site, shape = aim.site_in(trial.program, firings)
        features = [*points, *shape]
        if firings and not is_idle and self._windows.is_window(site, trial.reading):
            features += [(feature, "in a window") for feature in features]
            aim.note_window(site)
            if aim.prober:
                aim.prober.adopt(site)
        if not (gains := aim.gains(trial.program, features)):
            return
        if reading := self.bench.oracle.original(trial.program) if is_idle else trial.reading:
            aim.keep(site, gains)
            self.generator.offer(trial.program, is_dull=self._windows.is_dull(reading))
            self._windows.examine(trial.program, reading)
            for op in (op for firing in firings[:20] for op in firing.result):
                aim.focus.add_names(op)

    def _count(self, trial: Trial) -> None:
        rules = dict.fromkeys(firing.rule for firing in trial.log.firings).keys()
        self.fired.update(rules)
        if trial.verdict in ("passed", "failed"):
            self.compared.update(rules)
        if trial.verdict == "refused" and trial.route == self.bench.routes.whole:
            self.refused[trial.log.result.report.diagnostics[-1].message] += 1
