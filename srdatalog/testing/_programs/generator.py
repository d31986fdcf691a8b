"""Programs that are well typed and well scoped. The caller says which of them it could use."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from inspect import isfunction
from itertools import islice
from random import Random
from typing import cast

from srdatalog.ir.core import Dialect, Op
from srdatalog.ir.core._base import describe_exception

from .building import Builder
from .gaps import Gaps
from .grammar import Grammar
from .mentions import Mentions
from .mutation import Mutation
from .naming import Mender
from .neighbours import neighbours
from .sorts import Sort
from .spots import Spot, Unfit, below, cost_of, size_of
from .stock import Stock

LARGEST = 40  # Ops in a program, unless it comes from a larger seed.
_MOST_SPOTS = 5000  # Of one program.
_SPOTS_KEPT = 500  # For so many programs.


def background_of(dialects: Sequence[Dialect], *others: object) -> Mentions:
    """Gather what the verifiers, the ops' own methods and the rules mention, and `others`."""
    methods = [x for d in dialects for cls in d.ops for x in vars(cls).values() if isfunction(x)]
    rules = [rule.apply for d in dialects for rule in (*d.rewrites, *d.lowerings)]
    found = Mentions(*others, *(dialect.verifier for dialect in dialects), *rules, *methods)
    found.classes.clear()  # No class is to be preferred to another.
    return found


class Generator:
    def __init__(self, grammar: Grammar, background: Mentions, seed: int) -> None:
        self.grammar, self.random = grammar, Random(seed)
        self.background, self.stock = background, Stock(self.random)
        self.builder = Builder(grammar, background, self.stock, self.random)
        self.obstacles: Counter[str] = Counter()  # Why programs could not be made.
        self.latest_model: Op | None = None  # What the latest program was made from.
        self._gaps = Gaps(self.builder)
        self._mender = Mender(self.builder)
        self._spots: dict[int, list[Spot]] = {}

    def make(self, focus: Mentions, model: Op | None = None, site: Spot | None = None) -> Op | None:
        """Vary `model`, first within any `site`, or make a new program. It may come to nothing."""
        self.latest_model = model
        try:
            program = self._fresh(focus) if model is None else self._varied(focus, model, site)
            if size_of(program) <= max(LARGEST, size_of(model) + 5 if model else 0):
                return self._mender.mended(program)
        except Unfit as error:
            for cause in error.args:
                self.obstacles[cause if isinstance(cause, str) else describe_exception(cause)] += 1
        return None

    def novel(self) -> Op | None:
        """Make a program with some kind of op where no telling one has it yet."""
        self.latest_model = None
        self.builder.start(self.background, ())
        program = self._gaps.filled()
        return program and self._mender.mended(program)

    def some(self, sort: Sort, focus: Mentions) -> Iterator[Op]:
        """Yield a few small ops of a sort: of each class, those of accepted programs first."""
        for form in self.builder.forms(sort):
            known = (
                x for values in self.stock.values.values() for x in values if type(x) is form.cls
            )
            yield from sorted((x for x in known if isinstance(x, Op)), key=size_of)[:2]
            self.builder.start(focus, ())
            with suppress(Unfit):
                yield from (x for x in [self.builder.of_form(form, 1)] if isinstance(x, Op))

    def mended(self, program: Op) -> Op:
        """Return a well-scoped program that differs little, or raise `Unfit`."""
        self.builder.start(self.background, ())
        return self._mender.mended(program)

    def is_well_scoped(self, program: Op) -> bool:
        return self._mender.is_sound(program)

    def near(self, focus: Mentions, site: Spot) -> Iterator[Op]:
        """Yield the variations of a site that a rule's patterns could be asking for."""
        inside = list(below(site, closed=self.grammar.given))
        for other in neighbours(self.builder, focus, inside):
            with suppress(Unfit):
                yield self._mender.mended(other)

    def judged(self, *, accepted: bool, has_moved: bool = False) -> None:
        """Learn from what became of the latest program, and whether its meaning is another."""
        builder = self.builder
        builder.odds.record(builder.choices, accepted=accepted)
        if builder.changes:
            builder.yields.record(builder.changes, 1 if has_moved else 0.25 * accepted)
        builder.start(self.background, ())
        self._gaps.judged(is_dull=accepted)
        self.latest_model = None

    def offer(self, program: Op, *, is_wanted: bool = False, is_telling: bool = True) -> None:
        """Keep an accepted program as a source of parts, if it is new in some way or wanted."""
        spots = self.spots(program)
        if self.stock.offer(program, spots, is_wanted=is_wanted, is_telling=is_telling):
            self._gaps.note(spots, is_telling=is_telling)

    def model(self) -> Op | None:
        """Choose a program to vary, with a leaning to small ones and away from dull ones."""
        stock = self.stock
        programs = (
            stock.telling if stock.telling and self.random.random() < 0.85 else stock.programs
        )
        return min(self.random.choices(programs, k=2), key=cost_of) if programs else None

    def leaves(self, spot: Spot) -> Iterator[Op]:
        """Yield some of the smallest ops that accepted programs have had at a place."""
        known = (x for x in self.stock.values.get(spot.sort, ()) if isinstance(x, Op))
        counts: Counter[type] = Counter()
        for op in sorted(known, key=size_of):
            counts[type(op)] += 1
            if counts[type(op)] <= 3 and size_of(op) <= 2:
                yield op

    def literals(self) -> Iterator[Op]:
        """Yield the leaves that hold only a number, each with many numbers."""
        forms = {x.cls: x for forms in self.grammar.forms.values() for x in forms if x.is_leaf}
        for cls, form in forms.items():
            for sort in form.parts if len(form.parts) == 1 else ():
                for number in self.builder.numbers(sort):
                    with suppress(Exception):  # The op's own checks may refuse it.
                        yield cast("Callable[..., Op]", cls)(**{sort.field: number})

    def other_value(self, spot: Spot) -> Op | None:
        """Return the program with some small value at a spot."""
        self.builder.start(self.background, ())
        with suppress(Unfit):
            return self._mender.mended(spot.put(self.builder.value(spot.sort, 1)))
        return None

    def spots(self, program: Op) -> list[Spot]:
        """List the spots that may change, which those inside a value from `data=` may not."""
        if id(program) not in self._spots:
            if len(self._spots) > _SPOTS_KEPT:
                self._spots.clear()
            found = below(Spot(program, self.grammar.root), closed=self.grammar.given)
            self._spots[id(program)] = list(islice(found, _MOST_SPOTS))  # They keep it alive.
        return self._spots[id(program)]

    def _fresh(self, focus: Mentions) -> Op:
        self.builder.start(focus, ())
        program = self.builder.value(self.grammar.root, self.random.choice((2, 3, 4, 5, 7, 9, 12)))
        assert isinstance(program, Op)
        return program

    def _varied(self, focus: Mentions, program: Op, site: Spot | None) -> Op:
        self.builder.start(focus, [spot.value for spot in self.spots(program)[1:200]])
        for _ in range(self.random.choice((1, 1, 1, 1, 2, 2, 3))):
            spots = list(below(site, closed=self.grammar.given)) if site else self.spots(program)
            program, site = Mutation(self.builder, spots).apply(), None
        return program
