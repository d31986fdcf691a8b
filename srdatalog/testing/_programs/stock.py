"""What has been learned from the programs that were accepted, and from those that were not."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from enum import Enum
from random import Random
from typing import TypeVar

from srdatalog.ir.core import Op
from srdatalog.ir.core._ops import exact, layout_of

from .sorts import Sort, is_opaque
from .spots import Spot, cost_of, size_of

_T = TypeVar("_T")
_VALUES_KEPT = 100  # For each sort.
_LEAVES_KEPT = 30  # For each class.
_LARGEST_PART = 15
_LEAST_CHANCE = 0.1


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


class Yields:
    """How much has come of each kind of change, at each kind of place."""

    def __init__(self) -> None:
        self._tried: Counter[Hashable] = Counter()
        self._gained: defaultdict[Hashable, float] = defaultdict(float)

    def record(self, changes: Sequence[Hashable], gain: float) -> None:
        for key in (*changes, None):
            self._tried[key] += 1
            self._gained[key] += gain

    def of(self, change: Hashable) -> float:
        """Return the chance that a change should get: 1 if it is well above the average."""
        average = (self._gained[None] + 1) / (self._tried[None] + 1)
        own = (self._gained[change] + 4 * average) / (self._tried[change] + 3)
        return max(own / average / 1.5, _LEAST_CHANCE)


class Stock:
    """Accepted programs, each with some trait that those before it lacked, and their parts.

    A program is *telling* if it has an uncommon meaning, and no item that this can do without.
    """

    def __init__(self, random: Random) -> None:
        self.programs: list[Op] = []
        self.telling: list[Op] = []
        self.values: defaultdict[Sort, list[object]] = defaultdict(list)
        self.parts: defaultdict[Sort, list[Op]] = defaultdict(list)  # Of the telling programs.
        # Leaves with words in them, such as a table and its columns, are hard to get right.
        self.leaves: defaultdict[type | None, list[Op]] = defaultdict(list)
        self._random = random
        self._known: set[Hashable] = set()
        self._traits: dict[bool, set[object]] = {False: set(), True: set()}

    def lacks(self, spots: Sequence[Spot], *, is_telling: bool) -> set[object]:
        """Return the traits of a program that no kept one has, or no telling one."""
        return set(traits_of(spots)) - self._traits[is_telling]

    def offer(
        self, program: Op, spots: Sequence[Spot], *, is_wanted: bool, is_telling: bool
    ) -> bool:
        """Keep a program if it has a new trait or `is_wanted`, and tell whether it was kept."""
        for leaf in filter(None, map(_wordy_leaf, spots)):
            if leaf not in self.leaves[type(leaf)]:
                self._add(self.leaves[type(leaf)], leaf, _LEAVES_KEPT)
        is_wanted = is_wanted and not any(x is program for x in self.telling)
        if not ((new := self.lacks(spots, is_telling=is_telling)) or is_wanted):
            return False
        self._traits[False] |= new
        self._traits[is_telling] |= new
        self.programs.append(program)
        self.telling += [program] * is_telling
        for spot in spots:
            value, sort = spot.value, spot.sort
            if is_opaque(sort) or (isinstance(value, Op) and size_of(value) > _LARGEST_PART):
                continue
            if self._is_new(sort, exact(value)):
                self._add(self.values[sort], value, _VALUES_KEPT)
            if is_telling and isinstance(value, Op) and self._is_new(sort, exact(value), "part"):
                self._add(self.parts[sort], value, _VALUES_KEPT)
        return True

    def _is_new(self, *key: Hashable) -> bool:
        is_new = key not in self._known
        self._known.add(key)
        return is_new

    def _add(self, kept: list[_T], value: _T, most: int) -> None:
        kept.append(value)
        if len(kept) > most:
            del kept[self._random.randrange(len(kept))]


def _wordy_leaf(spot: Spot) -> Op | None:
    op = spot.above.value if spot.above and spot.sort.is_text and not spot.sort.mark else None
    return op if isinstance(op, Op) and _is_full_leaf(op) else None


def _is_full_leaf(op: Op) -> bool:
    return not layout_of(type(op)).operand_fields and cost_of(op) == 1


def traits_of(spots: Sequence[Spot]) -> Iterator[object]:
    """A trait is the kind of value at a place: an op's class, a length, or a word."""
    for spot in spots:
        value = spot.value
        if isinstance(value, tuple):
            yield spot.sort, min(len(value), 3)
        elif isinstance(value, Enum | bool) or (isinstance(value, str) and not spot.sort.mark):
            yield spot.sort, value
        else:
            yield spot.sort, type(value)
