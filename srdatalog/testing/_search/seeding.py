"""Gathering programs that are valid and have a meaning, for the targets to start from."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import count

from srdatalog.ir.core import Op

from .. import _tuning as tuning
from .._programs.corpus import traits_of
from .._programs.cursors import Cursor, size_of
from .._programs.generator import Generator
from .._programs.naming import mended
from ..shrinking import Shrinker
from .oracle import Reading, shortened
from .trials import Runner


class Seeding:
    def __init__(self, runner: Runner, generator: Generator) -> None:
        self.seeds: list[Op] = []  # Those that are valid and have a meaning.
        self.obstacles: Counter[str] = Counter()  # Why the first programs were of no use.
        self._runner, self._generator, self._corpus = runner, generator, generator.corpus
        self._usual: Counter[str] = Counter()  # The meanings of random programs.
        self._chances: Counter[object] = Counter()  # That each trait has had to prove interesting.

    def warm_up(self, allowance: float) -> None:
        """Go on until no new kind of program turns up, or a share of `allowance` is spent."""
        runner, generator, corpus = self._runner, self._generator, self._corpus
        for seed in sorted(runner.subject.seeds, key=size_of):
            if self.accepted(seed, tuning.PATIENCE):
                self.seeds.append(seed)
                corpus.add(generator.cursors(seed))
        for seed in self.seeds[: tuning.DOUBTS]:  # What is left if all is dropped is dull too.
            bare = self._trimmed(seed, lambda _: True)
            if bare is not seed and (reading := self.accepted(bare)):
                self._usual[shortened(reading.values)] += 1
        fruitless, started = 0, runner.work
        for number in count():
            is_barren = len(corpus.programs) < tuning.FEW or not corpus.interesting
            kind = (
                "easy"
                if self.seeds
                else "barren"
                if is_barren
                else "hard"
                if self._dull()
                else "easy"
            )
            is_late = runner.work > started + tuning.WARM_UP[kind] * allowance
            if fruitless > tuning.FRUITLESS[kind] or (is_late and number > tuning.SEVERAL):
                break
            known, model = len(corpus.programs), corpus.model() if number % 8 else None
            make = partial(generator.make, generator.builder.background, model)
            fill = partial(generator.fill_a_gap, model) if model and number % 3 else make
            if (program := runner.made(fill, tuning.WORK_TO_MAKE)) and (
                reading := self.accepted(program)
            ):
                self._usual[shortened(reading.values)] += model is None
                self.take(program, reading)
            fruitless = 0 if len(corpus.programs) > known else fruitless + 1

    def accepted(self, program: Op, seconds: float = 0) -> Reading | None:
        trial = self._runner.attempt(program, self._runner.replay.whole.until(-1), None, seconds)
        if trial.outcome != "passed" and not self._corpus.programs:
            self.obstacles[self._runner.oracle.obstacle()] += 1
        return trial.reading if trial.outcome == "passed" else None

    def _dull(self) -> str | None:
        """Return any meaning that most programs have. It hides what a rule does to them."""
        common = (
            x
            for x, times in self._usual.most_common(1)
            if 2 * times > self._usual.total() + bool(self.seeds)
        )
        return next(common, None) if self._runner.subject.meaning else None

    def _is_dull(self, reading: Reading) -> bool:
        return (dull := self._dull()) is not None and shortened(reading.values) == dull

    def is_observable(self, cursor: Cursor, reading: Reading, attempts: int = 2) -> bool:
        """Tell whether another value in a place was seen to change the meaning, `reading`."""
        runner, builder = self._runner, self._generator.builder
        is_whole = cursor.parent is None or isinstance(cursor.value, builder.grammar.scopes)
        if is_whole or not runner.subject.meaning:
            return not self._is_dull(reading)
        for _ in range(attempts):
            builder.start(builder.background, self._generator.cursors(cursor.root()))
            other = runner.made(lambda: mended(builder, cursor.put(builder.value(cursor.sort, 1))))
            if other and runner.oracle.differ(reading, runner.oracle.original(other) or reading):
                return True
        return False

    def take(self, program: Op, reading: Reading) -> None:
        """Keep what is new in an accepted program, with as little else as may be."""
        cursors, corpus, oracle = self._generator.cursors, self._corpus, self._runner.oracle

        def means_the_same(other: Op) -> bool:
            theirs = oracle.original(other) if self._runner.subject.meaning else None
            return bool(theirs and not oracle.differ(reading, theirs))

        traits = set(traits_of(cursors(program)))
        if self.seeds and not traits <= corpus.traits[False]:  # The seeds have better parts.
            corpus.add(cursors(program), is_interesting=False)
        if self.seeds:
            return
        if (new := traits - corpus.traits[True]) and not self._is_dull(reading):
            self._chances.update(new)
            # A trait that has so far been dead weight is looked at ever more seldom.
            if any(self._chances[trait].bit_count() == 1 for trait in new):
                core = cursors(self._trimmed(program, means_the_same))
                if not corpus.traits[True].issuperset(traits_of(core)):
                    corpus.add(core)
        if new := traits - corpus.traits[False]:
            core = cursors(self._trimmed(program, lambda x: new.issubset(traits_of(cursors(x)))))
            corpus.add(core, is_interesting=False)

    def _trimmed(self, program: Op, will_do: Callable[[Op], bool]) -> Op:
        def is_kept(other: Op) -> bool:
            return bool(
                self._runner.made(lambda: other) and will_do(other) and self.accepted(other)
            )

        shrinker = Shrinker(is_kept, grammar=self._generator.grammar)
        return program if size_of(program) > tuning.LARGEST_PROGRAM else shrinker.trimmed(program)
