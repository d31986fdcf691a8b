"""What has been learned from the programs that were accepted, and from those that were not."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from enum import Enum
from random import Random

from srdatalog.ir.core import Op
from srdatalog.ir.core._ops import exact, layout_of

from .sorts import Sort, is_opaque
from .spots import Spot, size_of

_VALUES_KEPT = 100  # For each sort.
_LEAVES_KEPT = 30  # For each class.
_LARGEST_PART = 15


class Odds:
    """Which choices of the builder have led to an accepted program, and which never do."""

    def __init__(self) -> None:
        self._tried: Counter[Hashable] = Counter()
        self._accepted: set[Hashable] = set()

    def record(self, choices: Sequence[Hashable], *, accepted: bool) -> None:
        self._tried.update(choices)
        if accepted:
            self._accepted.update(choices)

    def of(self, choice: Hashable) -> float:
        """What is merely hard to get right is not avoided, since rules go wrong on that too."""
        return 1 if choice in self._accepted else 2 / (self._tried.get(choice, 0) + 2)


class Stock:
    """Accepted programs, each with some trait that those before it lacked, and their parts."""

    def __init__(self, random: Random) -> None:
        self.programs: list[Op] = []
        self.telling: list[Op] = []  # Those of them that are not dull.
        self.values: defaultdict[Sort, list[object]] = defaultdict(list)
        # Leaves with words in them, such as a table and its columns, are hard to get right.
        self.leaves: defaultdict[type | None, list[Op]] = defaultdict(list)
        self._random = random
        self._known: set[Hashable] = set()
        self._traits: set[object] = set()

    def offer(self, program: Op, spots: Sequence[Spot], *, is_wanted: bool, is_dull: bool) -> bool:
        """Keep a program if it has a new trait or `is_wanted`, and tell whether it was kept."""
        for leaf in filter(None, map(_wordy_leaf, spots)):
            if leaf not in (leaves := self.leaves[type(leaf)]):
                leaves.append(leaf)
                if len(leaves) > _LEAVES_KEPT:
                    del leaves[self._random.randrange(len(leaves))]
        traits = {(trait, dull) for trait in _traits(spots) for dull in (True, is_dull)}
        if traits <= self._traits and not is_wanted:
            return False
        self._traits |= traits
        self.programs.append(program)
        if not is_dull:
            self.telling.append(program)
        for spot in spots:
            value, kept = spot.value, self.values[spot.sort]
            if is_opaque(spot.sort) or (isinstance(value, Op) and size_of(value) > _LARGEST_PART):
                continue
            if (key := (spot.sort, exact(value))) not in self._known:
                self._known.add(key)
                kept.append(value)
                if len(kept) > _VALUES_KEPT:
                    kept.pop(self._random.randrange(len(kept)))
        return True


def _wordy_leaf(spot: Spot) -> Op | None:
    op = spot.above.value if spot.above and spot.sort.is_text and not spot.sort.mark else None
    return op if isinstance(op, Op) and not layout_of(type(op)).operand_fields else None


def _traits(spots: Sequence[Spot]) -> Iterator[object]:
    """A trait is the kind of value at a place: an op's class, a length, or a word."""
    for spot in spots:
        value = spot.value
        if isinstance(value, tuple):
            yield spot.sort, min(len(value), 3)
        elif isinstance(value, Enum | bool) or (isinstance(value, str) and not spot.sort.mark):
            yield spot.sort, value
        else:
            yield spot.sort, type(value)
