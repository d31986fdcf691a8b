"""Searching and reading a range: sorted columns, with the bounds of some of their rows."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from itertools import chain

from .columns import Columns, Value

Range = tuple[Columns, int, int]

_NEAR = 16  # A search that resumes looks at this many rows first.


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


def within(rows: Range, depth: int, least: int, most: int) -> Range:
    run, low, high = rows
    column = run[depth]
    if low == high or (least <= column[low] and column[high - 1] <= most):
        return rows
    begin, end = bisect_left(column, least, low, high), bisect_right(column, most, low, high)
    if least <= most:
        return run, begin, end
    if end == low:
        return run, begin, high
    return (run, low, end) if begin == high else rows


def start(rows: Range) -> list[int]:
    return [rows[1]]


def resume(rows: Range, depth: int, key: Value, hint: list[int]) -> Range:
    run, _, high = rows
    column, low = run[depth], hint[0]
    if (near := low + _NEAR) < high and column[near] > key:
        high = near
    low = hint[0] = bisect_left(column, key, low, high)
    if low == high or column[low] != key:
        return run, low, low
    return run, low, bisect_right(column, key, low, high)


def groups(rows: Range, depth: int) -> Iterator[tuple[Value, Range]]:
    run, low, high = rows
    column = run[depth]
    while low < high:
        key, near = column[low], low + _NEAR
        end = bisect_right(column, key, low, near if near < high and column[near] > key else high)
        yield key, (run, low, end)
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


def keys_down(*choices: tuple[Range, int]) -> Iterator[Value]:
    (run, low, high), depth = min(choices, key=lambda choice: degree(choice[0]))
    column = run[depth]
    while low < high:
        yield column[high - 1]
        high = bisect_left(column, column[high - 1], low, high)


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
