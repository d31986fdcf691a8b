"""Rows stored column by column, and sorting them."""

import sys
from array import array
from collections.abc import Collection, Iterable, MutableSequence, Sequence
from itertools import groupby, islice
from operator import eq, itemgetter
from typing import Any

Value = Any  # A column holds numbers or symbols throughout, which no annotation here can say.
Row = tuple[Value, ...]
Columns = list[MutableSequence[Value]]  # One or more lists or arrays, all equally long.

_MANY = 256  # Fewer rows are not worth packing.
_CACHED = 1 << 16  # Lists are quicker to read than arrays, while their numbers stay in the cache.
_TOP_BYTES = bytes(range(0x20))  # Of the numbers that can be packed: 0 to 2^29 - 1.
_FLIP_BIT = bytes(byte ^ 0x20 for byte in range(256))


def to_columns(rows: Collection[Row], width: int) -> Columns:
    return [list(map(itemgetter(column), rows)) for column in range(width)]


def to_rows(columns: Sequence[Sequence[Value]]) -> Iterable[Row]:
    return zip(*columns, strict=True)


def extend(columns: Columns, more: Columns) -> None:
    for column, values in zip(columns, more, strict=True):
        column.extend(values)


def sort(columns: Sequence[Sequence[Value]], *, may_repeat: bool = False) -> Columns:
    """Return new columns that hold each row once, in ascending order."""
    if len(columns) == 1:
        return [sorted(dict.fromkeys(columns[0]) if may_repeat else columns[0])]
    if len(columns) == 2 and len(columns[0]) >= _MANY and (pairs := _packed(*columns)):
        pairs = array("d", sorted(pairs))
        return _unpacked(array("d", _distinct(pairs)) if may_repeat else pairs)
    rows = sorted(to_rows(columns))
    return to_columns(_distinct(rows) if may_repeat else rows, len(columns))


def _distinct(items: Sequence[Value]) -> Sequence[Value]:
    has_repeats = any(map(eq, items, islice(items, 1, None)))
    return list(map(itemgetter(0), groupby(items))) if has_repeats else items


def _packed(first: Sequence[Value], second: Sequence[Value]) -> "array[float] | None":
    """Make each pair the halves of a float, which sorts several times as fast as a tuple.

    Positive floats are ordered as their bits are. One bit of the exponent is set, since a process
    may have been set up to take the tiniest floats for 0.
    """
    if sys.byteorder != "little" or not isinstance(first[0], int) or not isinstance(second[0], int):
        return None
    data = bytearray(8 * len(first))
    halves = memoryview(data).cast("i")
    halves[1::2], halves[::2] = array("i", first), array("i", second)
    if data[3::4].translate(None, delete=_TOP_BYTES):
        return None
    data[7::8] = data[7::8].translate(_FLIP_BIT)
    return array("d", data)


def _unpacked(pairs: "array[float]") -> Columns:
    data = bytearray(pairs)
    data[7::8] = data[7::8].translate(_FLIP_BIT)
    halves = array("i", data)
    columns: Columns = [halves[1::2], halves[::2]]
    return columns if len(pairs) > _CACHED else [list(column) for column in columns]
