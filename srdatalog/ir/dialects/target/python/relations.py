"""Relations and their indexes. A run is a range of all the rows in some sorted columns."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import chain, filterfalse

from .columns import Columns, Row, extend, sort, to_columns, to_rows
from .ranges import Range

Order = tuple[int, ...]

_GROWTH = 8  # Each run is more than this many times as long as the next,
_FEW, _SMALL = 8, 2048  # and rows that come a few at a time are inserted into a small one.


class Index:
    """Disjoint runs, from the largest to the smallest."""

    def __init__(self, order: Order) -> None:
        self.runs: list[Range] = []
        self._order = order
        self._is_declared_order = list(order) == sorted(order)

    def add(self, new: Range) -> None:
        """Add a run that has its columns in the declared order."""
        columns, _, size = new
        runs = self.runs
        if size <= _FEW and runs and runs[-1][2] < _SMALL:
            self._insert(columns)
        elif size:
            # The runs that came before are settled first, so that a few rows start a small one.
            while len(runs) > 1 and runs[-2][2] <= _GROWTH * runs[-1][2]:
                self.merge(2)
            if not self._is_declared_order:
                columns = sort([columns[source] for source in self._order])
            runs.append((columns, 0, size))

    def merge(self, count: int) -> None:
        """Make one run of the last `count`."""
        pieces = zip(*(columns for columns, _, _ in self.runs[-count:]), strict=True)
        merged = sort([list(chain(*column)) for column in pieces])
        self.runs[-count:] = [(merged, 0, len(merged[0]))]

    def _insert(self, new: Columns) -> None:
        columns, _, size = self.runs[-1]
        for row in range(len(new[0])):
            low, high = 0, size
            for depth, source in enumerate(self._order):
                column, value = columns[depth], new[source][row]
                if low < high:
                    low = bisect_left(column, value, low, high)
                    high = bisect_right(column, value, low, high)
            for depth, source in enumerate(self._order):
                columns[depth].insert(low, new[source][row])
            size += 1
        self.runs[-1] = columns, 0, size


class Relation:
    """Most relations get all their rows in one commit, and need no table of the known ones."""

    def __init__(self, name: str, width: int, given: Columns | None) -> None:
        self.name, self.width, self.size = name, width, 0
        self.pending: dict[Row, None] = {}  # Unlike a set, it keeps whatever order they have.
        self.empty: Range = [[]] * width, 0, 0
        self.delta = self.empty
        self.indexes: dict[Order, Index] = {}  # Built when first prepared.
        self._given = given
        self._whole: Range | None = self.empty  # All rows as one run, unless that is out of date.
        self._known: dict[Row, None] = {}

    def whole(self) -> Range:
        if self._whole is None:
            self._whole = sort(to_columns(self._known, self.width)), 0, self.size
        return self._whole

    def commit(self) -> bool:
        """Make the new rows the delta, and tell whether there are any."""
        if not self.pending and not self._given:
            self.delta = self.empty
        elif self.size:
            self.delta = self._later_rows()
        else:
            self.delta = self._whole = self._first_rows()
        if not self.delta[2]:
            return False
        self.size += self.delta[2]
        for index in self.indexes.values():
            index.add(self.delta)
        return True

    def _first_rows(self) -> Range:
        columns, given = to_columns(self.pending, self.width), self._given
        self.pending, self._given = {}, None
        if given:
            extend(given, columns)
        columns = sort(given or columns, may_repeat=given is not None)
        return columns, 0, len(columns[0])

    def _later_rows(self) -> Range:
        known = self._known = self._known or dict.fromkeys(to_rows(self.whole()[0]))
        new = list(filterfalse(known.__contains__, self.pending))
        known.update(self.pending)
        self.pending.clear()
        if not new:
            return self.empty
        self._whole = None
        if len(new) == 1:
            return [[value] for value in new[0]], 0, 1
        return sort(to_columns(new, self.width)), 0, len(new)


def prepare(relation: Relation, order: Order, complete: bool) -> None:
    if order not in relation.indexes:
        relation.indexes[order] = Index(order)
        relation.indexes[order].add(relation.whole())
    elif complete and len((index := relation.indexes[order]).runs) > 1:
        index.merge(len(index.runs))


def runs(relation: Relation, order: Order) -> list[Range]:
    return relation.indexes[order].runs


def root(relation: Relation, order: Order) -> Range:
    stack = relation.indexes[order].runs
    return stack[0] if stack else relation.empty


def insert(relation: Relation, row: Row) -> None:
    relation.pending[row] = None


def insert_rows(relation: Relation, rows: Iterable[Row]) -> None:
    relation.pending.update(dict.fromkeys(rows))
