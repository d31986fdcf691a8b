"""The main loop: each aim gets turns, until the work is done that `effort` allows."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from srdatalog.ir.core import Op, walk
from srdatalog.ir.core._ops import references

from .._isolation.guard import Guard
from .._programs.generator import Generator, background_of
from .._programs.mentions import Mentions
from .._programs.spots import Spot
from .aims import Aim
from .inquest import Inquest
from .probing import Prober
from .routes import Route
from .stocking import Stocker
from .subject import Subject
from .trials import MAKING, Bench, Trial
from .windows import Windows

# Work, as the bench counts it. These scale with `effort`.
_IN_ALL = 20_000_000
_FOR_A_RULE = 330_000, 6_000_000  # At least and at most, whatever that makes in all.
_TURN = 30_000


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
        self.stocker = Stocker(self.bench, self.generator, self._windows)
        self.fired: Counter[str] = Counter()  # For each rule, on how many programs,
        self.compared: Counter[str] = Counter()  # and how many of those results were judged.
        self.refused: Counter[str] = Counter()  # Why the whole pipeline did not take programs.
        self._random = self.generator.random

    def run(self, tell: Callable[[Progress], None]) -> None:
        self.stocker.warm_up(self._allowance())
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

    def _take_turns(self, aims: list[Aim], until: float, tell: Callable[[Progress], None]) -> None:
        """The aim that has had the least goes next. Each has a turn, however little is allowed."""
        most = self.subject.effort * _FOR_A_RULE[1]
        end = min(until * self._allowance(), self.bench.spent + most * len(aims))
        end = max(end, self.bench.spent + 0.1 * self._allowance())
        while aims := [aim for aim in aims if aim.rule not in self.inquest.findings]:
            aim = min(aims, key=self._served)
            if aim.work and (self.bench.spent >= end or aim.work > most):
                break
            turn_end = aim.work + _TURN
            while aim.work < turn_end and aim.rule not in self.inquest.findings:
                self._shoot(aim)
            done = min(self.bench.spent / self._allowance(), 1)
            programs = self.bench.verdicts.total()
            tell(Progress(done, programs, len(self.fired), len(self.inquest.findings)))

    def _served(self, aim: Aim) -> float:
        """A lowering needs less, since the runs for the others of its stage check it too."""
        is_lowering = aim.rule is not None and self.subject.is_lowering(aim.rule)
        return aim.work / aim.weight * (1.5 if is_lowering else 1)

    def _shoot(self, aim: Aim) -> None:
        """Make one program and try it."""
        started = self.bench.spent
        self.bench.work += MAKING
        self.generator.builder.boldness = max(0.02, 0.8**self.bench.guard.hangs)
        if aim.prober and aim.should_probe():
            self._try(aim, aim.prober.next_program())
            aim.probing_work += self.bench.spent - started
        else:
            trial = self._try(aim, self.bench.guarded(aim.next_program))
            aim.judged += trial is not None and trial.verdict != "idle"
        aim.work += self.bench.spent - started

    def _try(self, aim: Aim, program: Op | None) -> Trial | None:
        """Return the trial of a program, unless that is old, invalid or undefined."""
        if program is None:
            self.generator.judged(accepted=False)
            return None
        if not aim.is_new(program, route := self._route(aim)):
            return None
        with aim.reach.gathering() as points:
            trial = self.bench.attempt(program, route, only_if=aim.rule, observers=[aim.reach])
        self.bench.verdicts[trial.verdict] += 1
        accepted = trial.verdict not in ("invalid", "undefined")
        model = self.generator.latest_model
        if trial.verdict != "idle":  # Nothing has asked for its meaning.
            self.stocker.judged(accepted=accepted, reading=trial.reading if accepted else None)
        if not accepted:
            return None
        self._learn(aim, trial, sorted(points), model)
        self._count(trial)
        self.inquest.consider(trial)
        return trial

    def _route(self, aim: Aim) -> Route:
        route = self._random.choice(aim.routes)
        if self._random.random() < (0.3 if aim.rule not in self.compared else 0.1):
            route = self.bench.routes.after_all(route)
        return self.inquest.adjusted(route)

    def _learn(self, aim: Aim, trial: Trial, points: list[int], model: Op | None) -> None:
        is_idle = trial.verdict == "idle"
        firings = [x for x in trial.log.firings if aim.rule in (None, x.rule)]
        site, shape = aim.site_in(trial.program, firings)
        features = [*points, *shape]
        if firings and (names := _names_in(site)):  # A smallest program would seldom have any.
            features += [(feature, min(names, 2)) for feature in features]
        if firings and not is_idle and self._windows.is_window(site, trial.reading):
            features += [(feature, "in a window") for feature in features]
            aim.note_window(site)
            if aim.prober:
                aim.prober.adopt(site)
        if not (gains := aim.gains(trial.program, features)):
            return
        if reading := self.bench.oracle.original(trial.program) if is_idle else trial.reading:
            aim.keep(aim.worth_varying(site, model), gains)
            self.stocker.take(trial.program, reading)
            for op in (op for firing in firings[:20] for op in firing.result):
                aim.focus.add_names(op)

    def _count(self, trial: Trial) -> None:
        rules = dict.fromkeys(firing.rule for firing in trial.log.firings).keys()
        self.fired.update(rules)
        if trial.verdict in ("passed", "failed"):
            self.compared.update(rules)
        if trial.verdict == "refused" and trial.route == self.bench.routes.whole:
            self.refused[trial.log.result.report.diagnostics[-1].message] += 1


def _names_in(site: Spot) -> int:
    ops = walk(site.value) if isinstance(site.value, Op) else ()
    return len({key for op in ops for key in references(op)})
