"""Sorted arrays in Python: what the emitted text calls.

A run is a list of equally long columns. A range is a run with the bounds of some of its rows.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, filterfalse
from operator import attrgetter, itemgetter
from typing import Any

from ...expr.semantics import MEANING

Value = Any  # A column holds numbers or symbols throughout, which no annotation here can say.
Row = tuple[Value, ...]
Run = list[list[Value]]
Range = tuple[Run, int, int]
Order = tuple[int, ...]

_GROWTH = 8  # Each run is more than this many times as long as the next,
_SMALL = 2048  # and rows that come a few at a time are inserted into one of up to this length.


class Faulted(Exception):
    """The program failed. The argument is the number of the fault."""


class Index:
    """Disjoint runs, from the largest to the smallest."""

    def __init__(self, order: Order) -> None:
        self.runs: list[Range] = []
        self._order = order
        self._rows: list[list[Row]] = []  # The same, row by row, in the declared order of columns.
        self._key = None if list(order) == sorted(order) else itemgetter(*order)
        # Sorted rows need sorting again only by the columns before an ascending tail.
        moved = next(n for n in range(len(order)) if list(order[n:]) == sorted(order[n:]))
        self._leading = order[:moved]

    def add(self, rows: list[Row]) -> None:
        """Add rows, which are sorted in the declared order of columns."""
        if len(rows) <= 8 and self.runs and len(last := self._rows[-1]) < _SMALL:
            columns, key = self.runs[-1][0], self._key
            for row in rows:
                at = bisect_left(last, key(row) if key else row, key=key)
                last.insert(at, row)
                for column, source in zip(columns, self._order, strict=False):
                    column.insert(at, row[source])
            self.runs[-1] = columns, 0, len(last)
        elif rows:
            # The runs that came before are settled first, so that a few rows start a small one.
            while len(self._rows) > 1 and len(self._rows[-2]) <= _GROWTH * len(self._rows[-1]):
                self.merge(2)
            self._rows.append(_sorted_by(rows, self._leading))
            self.runs.append(_run(self._rows[-1], self._order))

    def merge(self, count: int) -> None:
        """Make one run of the last `count`."""
        self._rows[-count:] = [sorted(chain(*self._rows[-count:]), key=self._key)]
        self.runs[-count:] = [_run(self._rows[-1], self._order)]


class Relation:
    def __init__(self, name: str, width: int, rows: Iterable[Row]) -> None:
        self.name, self.columns = name, range(width)
        self.rows: list[Row] = []  # Those of each commit are sorted.
        self.known: set[Row] = set()  # The same, once a second commit has needed it.
        self.pending = dict.fromkeys(rows)  # Unlike a set, it keeps whatever order they have.
        self.empty: Range = [[]] * width, 0, 0
        self.delta: Range = self.empty
        self.indexes: dict[Order, Index] = {}  # Built when first prepared.

    def take_new_rows(self) -> list[Row]:
        if self.rows and not self.known:
            self.known.update(self.rows)
        new = list(filterfalse(self.known.__contains__, self.pending))
        self.pending.clear()
        if self.rows:
            self.known.update(new)
        if len(new) > _SMALL and len(self.columns) == 2:
            return _sorted_by(new, self.columns)  # Twice by a value is faster than once by tuples.
        new.sort()
        return new


class Database:
    """The relations of one run of a program."""

    def __init__(
        self,
        inputs: Mapping[str, Iterable[Row]] | None = None,
        progress: Callable[[str, int], None] | None = None,
    ) -> None:
        self.relations: dict[str, Relation] = {}
        self._inputs = inputs or {}
        self._progress = progress
        self._faults: set[int] = set()

    def namespace(self) -> dict[str, object]:
        """Return all that the emitted text can name. Python's built-ins are not among it."""
        own = (self.declare, self.attempt, self.commit)
        shared = (any_row, box, degree, groups, insert, insert_rows, keys, narrow, prepare)
        return {
            "__builtins__": {},
            "delta": attrgetter("delta"),
            **{function.name.lower(): meaning for function, meaning in MEANING.items()},
            **{
                each.__name__: each
                for each in (*own, *shared, remaining, resume, root, runs, start)
            },
        }

    def declare(self, name: str, width: int) -> Relation:
        self.relations[name] = Relation(name, width, self._inputs.get(name, ()))
        return self.relations[name]

    def attempt(self, fault: int, function: Callable[..., int], *arguments: Value) -> int:
        try:
            return function(*arguments)
        except ArithmeticError:
            self._faults.add(fault)
            return 0

    def commit(self, relation: Relation) -> None:
        if self._faults:
            raise Faulted(min(self._faults))
        if not relation.pending or not (new := relation.take_new_rows()):
            relation.delta = relation.empty
            return
        relation.rows += new
        relation.delta = _run(new, relation.columns)
        for index in relation.indexes.values():
            index.add(new)
        if self._progress:
            self._progress(relation.name, len(relation.rows))


def _sorted_by(rows: list[Row], columns: Sequence[int]) -> list[Row]:
    rows = rows[:]
    for column in reversed(columns):
        rows.sort(key=itemgetter(column))
    return rows


def _run(rows: list[Row], order: Sequence[int]) -> Range:
    if len(rows) == 1:
        return [[rows[0][column]] for column in order], 0, 1
    return [list(map(itemgetter(column), rows)) for column in order], 0, len(rows)


def prepare(relation: Relation, order: Order, complete: bool) -> None:
    if order not in relation.indexes:
        if relation.known:
            relation.rows.sort()
        relation.indexes[order] = Index(order)
        relation.indexes[order].add(relation.rows)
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


def box() -> list[int]:
    return [0]


def any_row(rows: Range) -> bool:
    return rows[1] < rows[2]


def degree(rows: Range) -> int:
    return rows[2] - rows[1]


def narrow(rows: Range, depth: int, key: Value) -> Range:
    run, low, high = rows
    column = run[depth]
    if low == high or key < column[low] or key > column[high - 1]:
        return run, low, low
    low = bisect_left(column, key, low, high)
    return run, low, bisect_right(column, key, low, high) if column[low] == key else low


def start(rows: Range) -> list[int]:
    return [rows[1]]


def resume(rows: Range, depth: int, key: Value, hint: list[int]) -> Range:
    run, _, high = rows
    column = run[depth]
    low = hint[0] = bisect_left(column, key, hint[0], high)
    if low == high or column[low] != key:
        return run, low, low
    return run, low, bisect_right(column, key, low, high)


def groups(rows: Range, depth: int) -> Iterator[tuple[Value, Range]]:
    run, low, high = rows
    column = run[depth]
    while low < high:
        end = bisect_right(column, column[low], low, high)
        yield column[low], (run, low, end)
        low = end


def keys(*choices: tuple[Range, int]) -> Iterator[Value]:
    (run, low, high), depth = choices[0]
    for rows, other_depth in choices:
        if rows[2] - rows[1] < high - low:
            (run, low, high), depth = rows, other_depth
    column = run[depth]
    while low < high:
        yield column[low]
        low = bisect_right(column, column[low], low, high)


def remaining(rows: Range, depth: int) -> Iterable[Value]:
    """Yield the columns from `depth` on: as a tuple, unless there is just one."""
    run, low, high = rows
    if high - low > 256:  # A loop that ends early should not pay for a copy of the range.
        return chain.from_iterable(
            remaining((run, at, min(at + 256, high)), depth) for at in range(low, high, 256)
        )
    if depth == len(run) - 1:
        return run[depth][low:high]
    return zip(*[column[low:high] for column in run[depth:]], strict=True)
