"""Gathering programs that are valid and have a meaning, for the aims to start from."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from itertools import count

from srdatalog.ir.core import Op, walk

from .._programs.generator import LARGEST, Generator
from .._programs.spots import size_of
from .._programs.stock import traits_of
from .._programs.trimming import Edit, trimmed
from .oracle import Reading
from .trials import MAKING, Bench
from .windows import Windows

_MOST = 0.5  # Of the allowance.
_PLACES = 2  # In a new telling program, that are tried as windows.


class Stocker:
    def __init__(self, bench: Bench, generator: Generator, windows: Windows) -> None:
        self.unfit_seeds = 0
        self._bench, self._generator, self._windows = bench, generator, windows
        self._subject, self._stock = bench.subject, generator.stock
        self._nowhere = replace(bench.routes.required, last=-1)
        self._chances: Counter[object] = Counter()  # That each trait has had to prove telling.

    def warm_up(self, allowance: float) -> None:
        """Go on until no new kind of program turns up, or a share of `allowance` is spent."""
        for seed in self._subject.seeds:
            self.unfit_seeds += not self._judge(seed, is_seed=True)
        bench, generator, stock, fruitless = self._bench, self._generator, self._stock, 0
        barren = 0  # The work that was spent before any program was telling.
        for number in count():
            patience, share = self._limits()
            barren = barren if stock.telling else bench.spent
            most = min(barren + share * allowance, _MOST * allowance)
            if fruitless > patience or (number >= 20 and bench.spent > most):
                break
            bench.work += MAKING
            known, told = len(stock.programs), len(stock.telling)
            model = generator.model() if number % 8 > 1 or number % 2 else None
            program = bench.guarded(generator.novel) if number % 3 and model else None
            program = program or bench.guarded(generator.make, generator.background, model)
            reading = self._judge(program, is_fresh=not model) if program else None
            self.judged(accepted=bool(reading), reading=reading)
            for new in stock.telling[told:][:1]:
                self._adopt_results(new)
            fruitless = 0 if len(stock.programs) > known else fruitless + 1

    def _limits(self) -> tuple[int, float]:
        """Return how many programs in a row may bring nothing, and what share may be spent."""
        stock = self._stock
        if len(stock.programs) < 6 or not stock.telling:
            return 2500, _MOST
        return (1000, 0.25) if self._windows.is_mostly_dull() else (100, 0.04)

    def _judge(
        self, program: Op, *, is_seed: bool = False, is_fresh: bool = False
    ) -> Reading | None:
        trial = self._bench.attempt(program, self._nowhere, is_patient=is_seed)
        self._bench.verdicts[trial.verdict] += 1
        if trial.verdict != "passed":
            return None
        self._windows.usual[str(trial.reading)] += is_fresh
        if is_seed:
            is_telling = not self._windows.is_dull(trial.reading)
            self._generator.offer(program, is_wanted=True, is_telling=is_telling)
        self.take(program, trial.reading)
        return trial.reading

    def judged(self, *, accepted: bool, reading: Reading | None) -> None:
        """Tell the generator what became of its latest program."""
        oracle, model = self._bench.oracle, self._generator.latest_model
        before = model and reading and oracle.remembered(model)
        has_moved = bool(before and reading and oracle.differ(before, reading))
        self._generator.judged(accepted=accepted, has_moved=has_moved)

    def _adopt_results(self, program: Op) -> None:
        """What the rules build may be a valid input too, and of a kind that chance seldom gives."""
        log = self._bench.attempt(program, self._bench.routes.required).log
        grammar = self._subject.grammar
        for result in dict.fromkeys(end.program for end in log.ends if end.program != program):
            if grammar.root.accepts(result) and all(map(grammar.has, walk(result))):
                self._judge(result)

    def take(self, program: Op, reading: Reading) -> None:
        """Keep what is new in an accepted program, with as little else as may be."""
        generator, oracle = self._generator, self._bench.oracle

        def means_the_same(other: Op) -> bool:
            theirs = oracle.read(other, slack=1)
            return not (theirs.error or oracle.differ(reading, theirs))

        if not self._windows.is_dull(reading):
            new = self._stock.lacks(generator.spots(program), is_telling=True)
            self._chances.update(new)
            # A trait that has so far been dead weight is looked at ever more seldom.
            if any(self._chances[x].bit_count() == 1 for x in new):
                core = self._trimmed(program, means_the_same) if self._subject.meaning else program
                generator.offer(core)
                for _ in range(_PLACES):
                    self._windows.examine(core, reading)
            elif generator.random.random() < 0.3:
                self._windows.examine(program, reading)
        if new := self._stock.lacks(generator.spots(program), is_telling=False):
            core = self._trimmed(program, lambda x: new.issubset(traits_of(generator.spots(x))))
            generator.offer(core, is_telling=False)

    def _trimmed(self, program: Op, will_do: Callable[[Op], bool]) -> Op:
        def attempt(edit: Edit) -> Op | None:
            bench.work += MAKING // 2
            other = bench.guarded(edit)
            if not (other and self._generator.is_well_scoped(other) and will_do(other)):
                return None
            return other if bench.attempt(other, self._nowhere).verdict == "passed" else None

        bench, is_large = self._bench, size_of(program) > LARGEST
        return program if is_large else trimmed(program, self._subject.grammar, attempt)
