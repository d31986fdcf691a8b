"""Gathering programs that are valid and have a meaning, for the targets to start from."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import count

from srdatalog.ir.core import Op

from .. import _tuning as tuning
from .._programs.building import traits_of
from .._programs.cursors import Cursor, size_of
from ..shrinking import Shrinker
from .oracle import Reading, shortened
from .trials import Runner


class Seeding:
    def __init__(self, runner: Runner) -> None:
        self.seeds: list[Op] = []  # Those that are valid and have a meaning.
        self.obstacles: Counter[str] = Counter()  # Why the first programs were of no use.
        self._runner, self._generator = runner, runner.generator
        self._corpus, self._cursors = runner.generator.corpus, runner.generator.cursors
        self._usual: Counter[str] = Counter()  # The meanings of random and of emptied programs.
        self._dull: str | None = None  # One that most have, and that so hides what a rule does.
        self._chances: Counter[object] = Counter()  # That each trait has had to prove interesting.

    def warm_up(self, allowance: float) -> None:
        """Go on until no new kind of program turns up, or a share of `allowance` is spent."""
        runner, generator, corpus = self._runner, self._generator, self._corpus
        for seed in sorted(runner.subject.seeds, key=size_of):
            if self.accepted(seed, tuning.PATIENCE):
                self.seeds.append(seed)
                corpus.add(self._cursors(seed))
        for seed in self.seeds[: tuning.DOUBTS]:
            self._note(self.accepted(self._trimmed(seed, lambda _: True)))
        fruitless, started, kind = 0, runner.work, "seeded"
        for number in count():
            if not self.seeds:
                is_barren = len(corpus.programs) < tuning.FEW or not corpus.interesting
                started = runner.work if kind == "barren" and not is_barren else started
                kind = "barren" if is_barren else "hard" if self._dull else "easy"
            is_late = runner.work > started + tuning.WARM_UP[kind] * allowance
            if fruitless > tuning.FRUITLESS[kind] or (is_late and number > tuning.SEVERAL):
                break
            known, model = len(corpus.programs), corpus.model() if number % 8 else None
            make = partial(generator.make, generator.background, model)
            fill = generator.fill_a_gap if model and number % 3 else make
            if (program := runner.made(fill)) and (reading := self.accepted(program)):
                self._note(None if model else reading)
                self.take(program, reading)
            fruitless = 0 if len(corpus.programs) > known else fruitless + 1

    def accepted(self, program: Op, seconds: float = 0) -> Reading | None:
        trial = self._runner.attempt(program, self._runner.replay.whole.until(-1), None, seconds)
        if trial.outcome != "passed" and not self._corpus.programs:
            self.obstacles[self._runner.oracle.obstacle()] += 1
        return trial.reading if trial.outcome == "passed" else None

    def _note(self, reading: Reading | None) -> None:
        if reading and self._runner.subject.meaning:
            self._usual[shortened(reading.values)] += 1
            [(commonest, times)] = self._usual.most_common(1)
            self._dull = commonest if 2 * times > self._usual.total() + bool(self.seeds) else None

    def _is_dull(self, reading: Reading) -> bool:
        return self._dull is not None and shortened(reading.values) == self._dull

    def is_observable(self, cursor: Cursor, attempts: int = tuning.FEW) -> bool:
        """Tell whether another value in a place was seen to change the program's meaning."""
        runner, generator, oracle = self._runner, self._generator, self._runner.oracle
        reading = oracle.original(cursor.root())
        if cursor.parent is None or not (reading and runner.subject.meaning):
            return bool(reading and not self._is_dull(reading))
        if isinstance(cursor.value, generator.grammar.scopes):  # A function is emptied instead.
            bodies = [x for x in cursor.inside() if x.sort.holds_ops and x.may_resize()]
            other = runner.made(lambda: bodies[-1].put(())) if bodies else None
            theirs = oracle.original(other) if other else None
            return not self._is_dull(reading) and (not theirs or oracle.differ(reading, theirs))
        for _ in range(attempts):
            generator.start(generator.background, self._cursors(cursor.root()))
            other = runner.made(lambda: cursor.put(generator.value(cursor.sort, 1)))
            if other and oracle.differ(reading, oracle.original(other) or reading):
                return True
        return False

    def take(self, program: Op, reading: Reading) -> None:
        """Keep what is new in an accepted program. Without seeds, trim all else from it."""
        cursors, corpus, oracle = self._cursors, self._corpus, self._runner.oracle

        def keeps(other: Op) -> bool:
            if not (is_interesting and self._runner.subject.meaning):
                return new.issubset(traits_of(cursors(other)))
            return bool((theirs := oracle.original(other)) and not oracle.differ(reading, theirs))

        for is_interesting in (False,) if self._is_dull(reading) else (True, False):
            new = set(traits_of(cursors(program))) - corpus.traits[is_interesting]
            self._chances.update(new if is_interesting else ())
            # A trait that has so far been dead weight is looked at ever more seldom.
            if any(not is_interesting or self._chances[x].bit_count() == 1 for x in new):
                core = cursors(program if self.seeds else self._trimmed(program, keeps))
                if not new.isdisjoint(traits_of(core)):
                    corpus.add(core, is_interesting=is_interesting)

    def _trimmed(self, program: Op, will_do: Callable[[Op], bool]) -> Op:
        def is_kept(other: Op) -> bool:
            self._runner.charged += tuning.WORK_TO_RUN
            return will_do(other) and self.accepted(other) is not None

        grammar, budget = self._generator.grammar, tuning.MANY * tuning.LARGEST_PROGRAM
        return Shrinker(is_kept, grammar, budget=budget).trimmed(program)
