"""Sorted arrays in Python: what the emitted text calls.

A run is a tuple of equally long columns. A range is a run with the bounds of some of its rows.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from operator import attrgetter, itemgetter
from typing import Any

from ...expr.semantics import MEANING

Value = Any  # A column holds numbers or symbols throughout, which no annotation here can say.
Row = tuple[Value, ...]
Run = tuple[Sequence[Value], ...]
Range = tuple[Run, int, int]
Order = tuple[int, ...]

_GROWTH = 8  # Each run is more than this many times as long as the next.


class Faulted(Exception):
    """The program failed. The argument is the number of the fault."""


class Relation:
    def __init__(self, name: str, width: int, rows: Iterable[Row]) -> None:
        self.name = name
        self.rows: set[Row] = set()
        self.pending = set(rows)
        self.empty: Range = ((),) * width, 0, 0
        self.delta: Range = self.empty
        self.indexes: dict[Order, list[Range]] = {}  # Built when first prepared.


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
        new = sorted(relation.pending - relation.rows)
        relation.pending.clear()
        if not new:
            relation.delta = relation.empty
            return
        relation.rows.update(new)
        relation.delta = _run(new)
        for order, stack in relation.indexes.items():
            stack.append(_run(sorted(_permuted(new, order))))
            while len(stack) > 1 and stack[-2][2] <= _GROWTH * stack[-1][2]:
                stack[-2:] = [_merged(stack[-2:])]
        if self._progress:
            self._progress(relation.name, len(relation.rows))


def _run(rows: list[Row]) -> Range:
    return tuple(zip(*rows, strict=True)), 0, len(rows)


def _permuted(rows: Iterable[Row], order: Order) -> Iterable[Row]:
    return map(itemgetter(*order), rows) if len(order) > 1 else rows


def _merged(stack: list[Range]) -> Range:
    return _run(sorted(chain(*(zip(*run, strict=True) for run, _, _ in stack))))


def prepare(relation: Relation, order: Order, complete: bool) -> None:
    stack = relation.indexes.get(order)
    if stack is None:
        rows = sorted(_permuted(relation.rows, order))
        relation.indexes[order] = [_run(rows)] if rows else []
    elif complete and len(stack) > 1:
        stack[:] = [_merged(stack)]


def runs(relation: Relation, order: Order) -> list[Range]:
    return relation.indexes[order]


def root(relation: Relation, order: Order) -> Range:
    stack = relation.indexes[order]
    return stack[0] if stack else relation.empty


def insert(relation: Relation, row: Row) -> None:
    relation.pending.add(row)


def insert_rows(relation: Relation, rows: Iterable[Row]) -> None:
    relation.pending.update(rows)


def box() -> list[int]:
    return [0]


def any_row(rows: Range) -> bool:
    return rows[1] < rows[2]


def degree(rows: Range) -> int:
    return rows[2] - rows[1]


def narrow(rows: Range, depth: int, key: Value) -> Range:
    run, low, high = rows
    low = bisect_left(run[depth], key, low, high)
    return run, low, bisect_right(run[depth], key, low, high)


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
