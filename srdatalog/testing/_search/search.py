"""The main loop: each rule's target gets turns, until the work is done that `effort` allows."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple

from srdatalog.ir.core import Firing, Op, walk
from srdatalog.ir.core._patterns import commutative_fields, commuted

from .. import _tuning as tuning
from .._blame.replay import Log
from .._isolation.guard import Guard, Stuck
from .._programs.cursors import size_of
from .._programs.dictionary import Dictionary, background_of
from .._programs.generator import Generator
from .._solver import Problem, Solver
from ..shrinking import Shrinker
from .oracle import Subject
from .seeding import Seeding
from .targets import Target, shape_of
from .triage import Triage
from .trials import Runner


class Progress(NamedTuple):
    done: float  # From 0 to 1.
    programs: int
    fired: int
    findings: int


class Search:
    def __init__(self, subject: Subject, guard: Guard, tell: Callable[[Progress], None]) -> None:
        self.subject, replay = subject, subject.replay
        background = background_of(replay.driver.compiler.dialects, subject.meaning, *replay.config)
        self.generator = Generator(subject.grammar, background, subject.seed)
        self.runner = Runner(subject, guard, self.generator)
        self.seeding = Seeding(self.runner)
        self.triage = Triage(self.runner, self.seeding)
        self.uncommuting: dict[type[Op], tuple[Op, Op]] = {}  # Two programs that should agree.
        rules, kind = len(replay.rules), subject.grammar.kind
        least, most = rules * tuning.LEAST_FOR_A_RULE[kind], rules * tuning.MOST_FOR_A_RULE
        usual = max(least, min(most, tuning.WORK_IN_ALL[kind]), 1)
        self._allowance = self._left = subject.effort * usual
        self._targets = {rule: Target(rule, self.triage, self._share) for rule in replay.rules}
        self._tell, self._shapes = tell, set[object]()

    def run(self) -> None:
        self.seeding.warm_up(self._allowance)
        self._left = max(self._allowance - self.runner.work, self._allowance / 2)
        if not (self.generator.corpus.programs and self._targets):
            return
        together, targets = Target(None, self.triage, self._share), list(self._targets.values())
        together.share = tuning.SHARE_OF_THE_WHOLE * sum(target.share for target in targets)
        self._survey(together)
        everyone = targets + [together] * bool(self.seeding.seeds)
        self._take_turns(everyone, tuning.BEFORE_SOLVING)
        self._solve(targets if self.subject.solver else [])
        self._take_turns(everyone, tuning.AFTER_SOLVING)
        kept = [program for target in targets for program in target.examples()]
        self.generator.random.shuffle(kept)
        together.seeds += kept
        self._take_turns([together], tuning.TOGETHER)
        self.triage.conclude()
        for cls in filter(commutative_fields, self.subject.grammar.classes):
            self._check_commutative(cls)

    def _survey(self, together: Target) -> None:
        """Run the whole pipeline on the seeds and the corpus, to see where each rule fires."""
        seeds, end = self.seeding.seeds, self.runner.work + tuning.SURVEY * self._left
        others = sorted(self.generator.corpus.interesting, key=size_of)
        for number, program in enumerate([*seeds, *others]):
            if number < len(seeds) or self.runner.work < end:
                known = len(self._shapes)
                trial = together.check(program, is_seed=True)
                if trial and number < len(seeds):
                    together.sweep(trial, waits=int(len(self._shapes) == known))
                self._report()
        for target in self._targets.values():
            target.seeds += () if target.seeds else seeds

    def _share(self, log: Log) -> None:
        """Hand each rule the programs on which it has fired in a new way, in another's turn."""
        for firing in log.firings:
            if not self._shapes.issuperset(shape := shape_of(firing)):
                self._shapes.update(shape)
                if firing.rule != log.needs:
                    self._targets[firing.rule].seeds.append(self._before(log, firing))

    def _before(self, log: Log, firing: Firing) -> Op:
        """Return the program as it stood before a firing, if that can be an input."""
        own, admits = log.round_of(firing), self.subject.grammar.admits
        program, steps = own.before, firing.step - own.firings[0].step
        with suppress(Stuck):
            if steps and not own.is_lowering and admits(program):
                route = replace(log.route, first=own.number, last=own.number)
                program = self.subject.replay.run(program, route, steps).result.program
        return program if admits(program) else log.program

    def _take_turns(self, targets: Sequence[Target], share: float) -> None:
        """The one that has had the least goes next. Each has a turn, however little is allowed."""
        end = self.runner.work + share * self._left
        most = self.subject.effort * tuning.MOST_FOR_A_RULE
        while waiting := self._open(targets):
            target = min(waiting, key=lambda x: x.work.total() / x.share)
            spent = target.work.total()
            if spent and (self.runner.work >= end or spent > most * target.share):
                break
            while target.work.total() < spent + tuning.TURN and self._open([target]):
                target.step()
            self._report()

    def _solve(self, targets: Sequence[Target]) -> None:
        """The solver has a budget of its own. What it proposes is tried like any other program."""
        solvers = {target: self._solver_for(target) for target in self._open(targets)}
        effort, most = self.subject.effort, self.subject.effort * tuning.SOLVING_FOR_A_RULE
        in_all = effort * tuning.SOLVING_IN_ALL[self.subject.grammar.kind]
        while sum(x.work for x in solvers.values()) < in_all:
            busy = (x for x in self._open(solvers) if not solvers[x].is_idle)
            busy = (x for x in busy if solvers[x].work < most)
            if not (target := min(busy, key=lambda x: solvers[x].served, default=None)):
                break
            spent = (solver := solvers[target]).work
            while solver.work < spent + tuning.TURN and not solver.is_idle and self._open([target]):
                target.check(solver.step())
            self._report()

    def _solver_for(self, target: Target) -> Solver:
        """It gets the user's functions with nothing around them, since its numbers are proxies."""
        subject, replay, grammar = self.subject, self.subject.replay, self.subject.grammar
        rule, route = target.rule or "", self.runner.readable(target.routes[0])

        def run(program: Op) -> Op | None:
            if (result := replay.execute(log := Log(program, route), "none", tuning.STEPS)).cause:
                raise result.cause
            return result.program if result.report.ok and log.has_fired(rule) else None

        def is_valid(program: Op) -> object:
            report = replay.driver.verify(program, config=replay.config)
            return report.ok and (subject.valid is None or subject.valid(program))

        meaning = subject.meaning or (lambda *_: 0)
        fixed = {(sort.owner, sort.field): values for sort, values in grammar.given.items()}
        how = replay.rules[rule], run, meaning, subject.inputs, subject.agree, is_valid
        what = grammar.classes, grammar.roots, fixed, replay.config, replay.state, subject.seed
        solver = Solver(Problem(*how, *what), self.runner.guard)
        for program in target.examples()[: 2 * tuning.FEW]:
            solver.offer(program)
        return solver

    def _check_commutative(self, cls: type[Op]) -> None:
        """A pattern matches such operands in any order, so their order must not show."""
        runner, generator, focus = self.runner, self.generator, Dictionary(cls)

        def shows(program: Op) -> bool:
            sites = [x for x in generator.cursors(program) if type(x.value) is cls][: tuning.FEW]
            reading = self.seeding.accepted(program) if sites else None
            others = (runner.made(partial(x.put, new)) for x in sites for new in commuted(x.op))
            for other in filter(None, others) if reading else ():
                if reading and runner.oracle.compare(program, reading, other).verdict == "fails":
                    self.uncommuting[cls] = program, other
                    return True
            return False

        known = [x for x in generator.corpus.programs if any(type(y) is cls for y in walk(x))]
        models = (known or generator.corpus.programs) * tuning.MANY
        varied = (runner.made(partial(generator.make, focus, x)) for x in models[: tuning.COMMUTED])
        if found := next(filter(shows, chain(known, filter(None, varied))), None):
            Shrinker(shows, generator.grammar, budget=tuning.OPS_TO_SHRINK).shrunk(found)

    def _open(self, targets: Iterable[Target]) -> list[Target]:
        is_over = self.triage.closed.issuperset(self._targets)
        return [] if is_over else [x for x in targets if x.rule not in self.triage.closed]

    def _report(self) -> None:
        triage, done = self.triage, min(self.runner.work / self._allowance, 1)
        self._tell(Progress(done, triage.programs, len(triage.fired), len(triage.findings)))
