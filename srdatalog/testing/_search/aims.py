"""Aiming programs at one rule: keep those that get furthest into it, and vary them."""

from collections import Counter
from collections.abc import Hashable, Iterator
from enum import Enum
from itertools import accumulate

from srdatalog.ir.core import Firing, Op, children, exact_key
from srdatalog.ir.core._ops import layout_of

from .._programs.generator import Generator
from .._programs.mentions import Mentions
from .._programs.spots import size_of
from .probing import Prober
from .reach import Reach
from .routes import Route

_RECENT = 30


class Aim:
    """The search for one rule or, with none, for the whole pipeline.

    A *feature* is something that a run did, such as passing a point in the rule's code. For each
    feature the smallest program is kept, and the rarer a feature is, the more that is varied.
    """

    def __init__(
        self,
        rule: str | None,
        routes: list[Route],
        focus: Mentions,
        generator: Generator,
        prober: Prober | None = None,
    ) -> None:
        self.rule, self.routes, self.focus = rule, routes, focus
        self.reach = Reach(rule or "", focus.codes, calls=3)
        self.waiting: list[Op] = []  # Programs to try as they are.
        self.prober, self.probing_work = prober, 0
        self.judged = 0  # The firings in programs that were not the prober's.
        self.work = 0
        self.recent: list[Op] = []  # Some on which the rule has fired.
        self._generator, self._random = generator, generator.random
        self._tried: dict[tuple[Op, Route], list[Op]] = {}
        self._near: list[Iterator[Op]] = []
        self._smallest: dict[Hashable, Op] = {}
        self._hits: Counter[Hashable] = Counter()
        self._table: tuple[list[Op], list[float]] | None = None

    def programs(self) -> list[Op]:
        return list({id(x): x for x in (*self._smallest.values(), *self.recent)}.values())

    def should_probe(self) -> bool:
        """Of probing and of varying whole programs, what yields more gets more of the work."""
        if self.prober is None or not self.prober.is_of_use:
            return False
        probing, varying = self.probing_work + 1, self.work - self.probing_work + 1
        odds = ((self.prober.judged + 1) / probing / ((self.judged + 1) / varying)) ** 0.5
        return probing / varying <= min(max(odds, 1 / 8), 8)

    def next_program(self) -> Op | None:
        if self.waiting:
            return self.waiting.pop()
        roll = self._random.random()
        while roll < (0.15 if self.recent else 0.5) and self._near:
            if program := next(self._near[-1], None):
                return program
            self._near.pop()
        return self._generator.make(self.focus, self._model())

    def is_new(self, program: Op, route: Route) -> bool:
        """`==` is the quicker, but only `exact_key` tells `0.0` from `-0.0`."""
        equal = self._tried.setdefault((program, route), [])
        if any(exact_key(other) == exact_key(program) for other in equal):
            return False
        equal.append(program)
        return True

    def _model(self) -> Op | None:
        roll = self._random.random()
        if roll < 0.07:
            return None
        if roll < 0.14 or not self._smallest:
            return self._generator.model()
        if roll < 0.55 and self.recent:
            return self._random.choice(self.recent)
        if self._table is None or self._random.random() < 0.02:
            weights = (1 / self._hits[x] / size_of(op) for x, op in self._smallest.items())
            self._table = list(self._smallest.values()), list(accumulate(weights))
        programs, sums = self._table
        return self._random.choices(programs, cum_weights=sums)[0]

    def gains(self, program: Op, features: list[Hashable]) -> list[Hashable]:
        """Count the features of a run, and return those for which its program is the best yet."""
        self._hits.update(features)
        size = size_of(program) - (self._random.random() < 0.05)  # At times an equal one will do.
        known = map(self._smallest.get, features)
        return [x for x, op in zip(features, known, strict=True) if not op or size < size_of(op)]

    def keep(self, program: Op, features: list[Hashable]) -> None:
        if any(isinstance(x, int) and x not in self._smallest for x in features):
            self._near.append(self._generator.near(self.focus, program))
        self._smallest.update(dict.fromkeys(features, program))
        self._table = None

    def note_firing(self, program: Op) -> None:
        self.recent.append(program)
        if len(self.recent) > _RECENT:
            self.recent.remove(max(self._random.sample(self.recent, 3), key=size_of))


def shape_of(firing: Firing) -> Iterator[Hashable]:
    """Yield the features of a firing: what sort of op it took, with what operands, and gave."""
    op = firing.op
    data = (getattr(op, field.name) for field in layout_of(type(op)).data_fields if not field.mark)
    kind = firing.rule, type(op), *(x for x in data if isinstance(x, Enum | str | bool))
    yield kind, *map(type, firing.result[:1])
    for new in firing.result[:1]:
        yield kind, type(new), *_lengths(op), *_lengths(new)
    for number, child in enumerate(children(op)[:4]):
        yield kind, number, type(child)


def _lengths(op: Op) -> Iterator[int]:
    values = (getattr(op, field.name) for field in layout_of(type(op)).fields)
    return (min(len(value), 3) for value in values if isinstance(value, tuple))
