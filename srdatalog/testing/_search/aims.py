"""Aiming programs at one rule: keep those that get furthest into it, and vary them."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import Enum
from itertools import accumulate

from srdatalog.ir.core import Firing, Op, children, exact_key
from srdatalog.ir.core._ops import layout_of

from .._programs.generator import Generator
from .._programs.mentions import Mentions
from .._programs.spots import Spot, changed, cost_of, size_of
from .probing import Prober
from .reach import Reach
from .routes import Route

_RECENT = 30
_SMALL = 7  # Ops in a site.


class Aim:
    """The search for one rule or, with none, for the whole pipeline.

    A *site* is the place in a program where the rule fired, or else its root. A *feature* is
    something that a run did, such as passing a point in the rule's code. For each feature the site
    in the smallest program is kept, and the rarer a feature is, the more that is varied.
    """

    def __init__(
        self,
        rule: str | None,
        routes: list[Route],
        focus: Mentions,
        generator: Generator,
        prober: Prober | None = None,
    ) -> None:
        self.rule, self.routes, self.focus, self.prober = rule, routes, focus, prober
        self.reach = Reach(rule or "", focus.codes, calls=3)
        self.waiting: list[Op] = []  # Programs to try as they are.
        self.work = self.probing_work = 0
        self.judged = 0  # The firings in programs that were not the prober's.
        self._generator, self._random = generator, generator.random
        self._tried: dict[tuple[Op, Route], list[Op]] = {}
        self._near: list[Iterator[Op]] = []
        self._recent: list[Spot] = []  # Some sites that show in the meaning.
        self._smallest: dict[object, Spot] = {}
        self._points = 0
        self._hits: Counter[object] = Counter()
        self._table: tuple[list[Spot], list[float]] | None = None

    @property
    def weight(self) -> float:
        """A rule with more code has more ways to be wrong, and one that hides needs finding."""
        if self._recent:
            return math.sqrt(min(max(self._points, 25), 150))
        return 6 if self.prober and self.prober.is_of_use and not self.prober.is_hunting else 15

    def programs(self) -> list[Op]:
        roots = (site.root() for site in (*self._smallest.values(), *self._recent))
        return list({id(root): root for root in roots}.values())

    def should_probe(self) -> bool:
        """Of probing and of varying whole programs, what yields more gets more of the work."""
        if self.prober is None or not self.prober.is_of_use:
            return False
        probing, varying = self.probing_work + 1, self.work - self.probing_work + 1
        odds: float = (self.prober.gain / probing / ((self.judged + 1) / varying)) ** 0.5
        # Only in a whole program can a rule get its names wrong.
        most = 0.5 if self._recent and self._generator.grammar.has_references else 8
        return probing / varying <= min(max(odds, 1 / 8), most)

    def next_program(self) -> Op | None:
        if self.waiting:
            return self.waiting.pop()
        generator, roll = self._generator, self._random.random()
        while roll < (0.1 if self._recent else 0.35) and self._near:
            if program := next(self._near[-1], None):
                return program
            self._near.pop()
        if roll > 0.85 or not self._smallest:
            return generator.make(self.focus, generator.model() if roll < 0.95 else None)
        site = self._some_site()
        return generator.make(
            self.focus, site.root(), site if self._random.random() < 0.5 else None
        )

    def is_new(self, program: Op, route: Route) -> bool:
        """`==` is the quicker, but only `exact_key` tells `0.0` from `-0.0`."""
        equal = self._tried.setdefault((program, route), [])
        if any(exact_key(other) == exact_key(program) for other in equal):
            return False
        equal.append(program)
        return True

    def _some_site(self) -> Spot:
        if self._recent and self._random.random() < 0.35:
            return min(self._random.choices(self._recent, k=2), key=_size)
        if self._table is None or self._random.random() < 0.05:
            weights = (1 / self._hits[x] / _size(site) for x, site in self._smallest.items())
            self._table = list(self._smallest.values()), list(accumulate(weights))
        sites, sums = self._table
        return self._random.choices(sites, cum_weights=sums)[0]

    def site_in(self, program: Op, firings: Sequence[Firing]) -> tuple[Spot, list[object]]:
        """Return the site of the rarest kind of firing, and the features of that."""
        spots = self._generator.spots(program)
        shapes = [(firing.op, list(_shape_of(firing))) for firing in firings[:20]]
        if not shapes:
            return spots[0], []
        op, shape = min(shapes, key=lambda pair: min(self._hits[x] for x in pair[1]))
        equal = [x for x in spots if type(x.value) is type(op) and x.value == op]
        return next((x for x in equal if x.value is op), (equal or spots)[0]), shape

    def worth_varying(self, site: Spot, model: Op | None) -> Spot:
        """Of a large site, such as a function, that is the part around the latest change."""
        if model is None or size_of(_op(site)) <= _SMALL:
            return site
        place = changed(model, self._generator.spots(site.root())[0])
        around = (x for x in place.upwards() if isinstance(x.value, Op))
        return [place, *(x for x in around if size_of(_op(x)) <= _SMALL // 2)][-1]

    def gains(self, program: Op, features: Sequence[object]) -> list[object]:
        """Count the features of a run, and return those for which its program is the best yet."""
        self._hits.update(features)
        size = cost_of(program) - (self._random.random() < 0.05)  # At times an equal one will do.
        known = map(self._smallest.get, features)
        return [
            x for x, site in zip(features, known, strict=True) if not site or size < _size(site)
        ]

    def keep(self, site: Spot, features: Sequence[object]) -> None:
        if new := sum(isinstance(x, int) and x not in self._smallest for x in features):
            self._points += new
            self._near.append(self._generator.near(self.focus, site))
        self._smallest.update(dict.fromkeys(features, site))
        self._table = None

    def note_window(self, site: Spot) -> None:
        self._recent.append(site)
        if len(self._recent) > _RECENT:
            self._recent.remove(max(self._random.sample(self._recent, 3), key=_size))


def _op(site: Spot) -> Op:
    assert isinstance(site.value, Op)
    return site.value


def _size(site: Spot) -> int:
    return cost_of(site.root())


def _shape_of(firing: Firing) -> Iterator[object]:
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
