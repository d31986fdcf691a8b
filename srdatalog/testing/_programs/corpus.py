"""The programs that were accepted, as a source of parts for others."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from enum import Enum
from random import Random
from typing import TypeVar

from srdatalog.ir.core import Op, walk
from srdatalog.ir.core._ops import exact, layout_of

from .. import _tuning as tuning
from .cursors import Cursor, size_of
from .sorts import Sort

_T = TypeVar("_T")


class Corpus:
    """Valid programs, each with some trait that those before it lacked.

    A program is *interesting* if its meaning is not the one that most have, such as no output.
    """

    def __init__(self, random: Random) -> None:
        self.programs: list[Op] = []
        self.interesting: list[Op] = []
        self.values: defaultdict[Sort, list[object]] = defaultdict(list)
        self.parts: defaultdict[type | None, list[Op]] = defaultdict(list)  # Of interesting ones.
        self.traits: dict[bool, set[object]] = {False: set(), True: set()}  # Of all, and of those.
        self._random, self._known = random, set[object]()

    def add(self, cursors: list[Cursor], *, is_interesting: bool = True) -> None:
        """Keep the program that has these cursors."""
        for kind in {False, is_interesting}:
            self.traits[kind].update(traits_of(cursors))
        self.programs.append(cursors[0].op)
        self.interesting += [cursors[0].op] * is_interesting
        for value, sort in ((x.value, x.sort) for x in cursors if not x.sort.is_opaque):
            if not isinstance(value, Op) or size_of(value) <= tuning.LARGEST_PART:
                self._keep(self.values[sort], value)
                if is_interesting and isinstance(value, Op):
                    self._keep(self.parts[type(value)], value)

    def model(self) -> Op | None:
        """Choose a program to vary, with a leaning to small and to interesting ones."""
        is_choosy = self.interesting and self._random.random() < tuning.INTERESTING_MODEL
        programs = self.interesting if is_choosy else self.programs
        return min(self._random.choices(programs, k=2), key=cost_of) if programs else None

    def _keep(self, kept: list[_T], value: _T) -> None:
        if (key := (id(kept), exact(value))) not in self._known:
            self._known.add(key)
            kept.append(value)
            if len(kept) > tuning.MANY:
                del kept[self._random.randrange(len(kept))]


def traits_of(cursors: Iterable[Cursor]) -> Iterator[object]:
    """A trait is the kind of value at a place: an op's class, a length, or a word."""
    for value, sort in ((x.value, x.sort) for x in cursors):
        is_word = isinstance(value, Enum | bool) or (isinstance(value, str) and not sort.mark)
        yield (
            sort,
            value if is_word else min(len(value), 3) if type(value) is tuple else type(value),
        )


def cost_of(program: Op) -> int:
    """Rank programs to vary: by size, but empty data, such as a table of no columns, is a flaw."""
    data = (getattr(op, x.name) for op in walk(program) for x in layout_of(type(op)).data_fields)
    return size_of(program) + 3 * sum(isinstance(x, tuple | Mapping) and not x for x in data)
