"""Places whose value shows in the meaning. Anywhere else, a rule may be wrong and not be seen."""

from collections import Counter, defaultdict
from contextlib import suppress
from operator import itemgetter

from srdatalog.ir.core import Op

from .._programs.generator import Generator
from .._programs.sorts import Sort
from .._programs.spots import Spot, Unfit, size_of
from .oracle import Reading
from .trials import Bench

_KEPT = 6  # For each sort.


class Windows:
    """A *window* is such a place in an accepted program. There are some for each sort."""

    def __init__(self, bench: Bench, generator: Generator) -> None:
        self._bench, self._generator, self._random = bench, generator, generator.random
        self.usual: Counter[str] = Counter()  # The meanings of random programs.
        self._found: defaultdict[Sort, list[tuple[int, Spot]]] = defaultdict(list)
        self._by_class: dict[type[Op], list[Spot]] = {}
        self._examined: Counter[Sort] = Counter()

    def is_dull(self, reading: Reading) -> bool:
        """A program that prints nothing, say, hides what a rule does to it."""
        is_dominant = self.usual[str(reading)] > self.usual.total() / 2
        return self._bench.subject.meaning is not None and is_dominant

    def is_mostly_dull(self) -> bool:
        stock = self._generator.stock
        is_dominant = max(self.usual.values(), default=0) > self.usual.total() / 2
        return is_dominant or len(stock.telling) < 0.6 * len(stock.programs)

    def is_window(self, spot: Spot, reading: Reading) -> bool:
        if spot.above is None:
            return not self.is_dull(reading)
        return self.shows(spot, reading, attempts=2)

    def shows(self, spot: Spot, reading: Reading, attempts: int) -> bool:
        """Tell whether another value at a spot was seen to change the meaning, `reading`."""
        if self._bench.subject.meaning is None:
            return True
        oracle = self._bench.oracle
        for _ in range(attempts):
            self._bench.work += 300
            other = self._bench.guarded(self._generator.other_value, spot)
            if other and oracle.differ(reading, oracle.read(other, slack=1)):
                return True
        return False

    def examine(self, program: Op, reading: Reading) -> None:
        """Try one place of a telling program, of the sort that is known least."""
        places = [x for x in self._generator.spots(program) if isinstance(x.value, Op)]
        spot = min(
            self._random.sample(places, len(places)),
            key=lambda x: (self._examined[x.sort] + 1) * (len(self._found[x.sort]) + 1) ** 2,
        )
        self._examined[spot.sort] += 1
        if self.shows(spot, reading, attempts=2):
            kept = self._found[spot.sort]
            self._generator.offer(program, is_wanted=len(kept) < 2)
            kept.append((_frame_size(spot), spot))
            if len(kept) > _KEPT:
                kept.remove(max(self._random.sample(kept, 3), key=itemgetter(0)))
            self._by_class.clear()

    def for_op(self, op: Op) -> list[Spot]:
        """List the windows in which an op may stand, those with the least around them first."""
        if type(op) not in self._by_class:
            allows = self._generator.grammar.allows
            found = [x for sort, kept in self._found.items() if allows(sort, op) for x in kept]
            self._by_class[type(op)] = [spot for _, spot in sorted(found, key=itemgetter(0))]
        return self._by_class[type(op)]

    def around(self, op: Op, home: Spot | None) -> Op | None:
        """Return a program that holds an op: at `home`, in a window, or else wherever it fits."""
        generator, places = self._generator, self.for_op(op)
        if home and generator.grammar.allows(home.sort, op) and self._random.random() < 0.5:
            places = [home]
        elif not places or self._random.random() < 0.2:
            spots = (x for _ in range(5) if (m := generator.model()) for x in generator.spots(m))
            places = [x for x in spots if generator.grammar.allows(x.sort, op)]
        if places:
            with suppress(Unfit):
                place = min(self._random.choices(places, k=2), key=_frame_size)
                return generator.mended(place.put(op))
        return None


def _frame_size(spot: Spot) -> int:
    return size_of(spot.root()) - (size_of(spot.value) if isinstance(spot.value, Op) else 0)
