"""Comparing the IR on both sides of a stage, in about linear time.

A stage keeps the identity of the ops that it leaves alone, so their lines anchor the comparison.
Only the gaps between anchors are compared as text.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from srdatalog.ir.core import Op

Lines = Sequence[tuple[str, Op]]
_LARGEST_GAP = 300  # `difflib` is quadratic or worse. A longer gap counts as replaced whole.


def common_runs(old: Lines, new: Lines) -> list[tuple[int, int, int]]:
    """Return `(start in old, start in new, length)` for each run of lines that both have."""
    before, after = [text for text, _ in old], [text for text, _ in new]
    runs: list[tuple[int, int, int]] = []

    def add(i: int, j: int, length: int) -> None:
        if runs and (runs[-1][0] + runs[-1][2], runs[-1][1] + runs[-1][2]) == (i, j):
            runs[-1] = (*runs[-1][:2], runs[-1][2] + length)
        elif length:
            runs.append((i, j, length))

    i = j = 0
    for next_i, next_j in (*_anchors(old, new), (len(old), len(new))):
        if i < next_i and j < next_j:
            for a, b, length in _in_gap(before[i:next_i], after[j:next_j]):
                add(i + a, j + b, length)
        add(next_i, next_j, int(next_i < len(old)))
        i, j = next_i + 1, next_j + 1
    return runs


def _anchors(old: Lines, new: Lines) -> list[tuple[int, int]]:
    """Return the longest chain of lines that show the same op alike, in the same order."""
    places: dict[tuple[str, int], list[int]] = {}
    for i in reversed(range(len(old))):
        places.setdefault((old[i][0], id(old[i][1])), []).append(i)
    pairs = [
        (found.pop(), j)
        for j, (text, op) in enumerate(new)
        if (found := places.get((text, id(op))))
    ]
    ends: list[int] = []  # For each length, the pair that ends the best chain of that length.
    previous = []
    for number, (i, _) in enumerate(pairs):
        length = bisect_left(ends, i, key=lambda end: pairs[end][0])
        previous.append(ends[length - 1] if length else -1)
        ends[length : length + 1] = [number]
    chain, number = [], ends[-1] if ends else -1
    while number >= 0:
        chain.append(pairs[number])
        number = previous[number]
    return chain[::-1]


def _in_gap(old: list[str], new: list[str]) -> Iterator[tuple[int, int, int]]:
    most, head, tail = min(len(old), len(new)), 0, 0
    while head < most and old[head] == new[head]:
        head += 1
    while tail < most - head and old[-1 - tail] == new[-1 - tail]:
        tail += 1
    yield 0, 0, head
    inner = old[head : len(old) - tail], new[head : len(new) - tail]
    if all(0 < len(side) <= _LARGEST_GAP for side in inner):
        for a, b, length in SequenceMatcher(None, *inner).get_matching_blocks():
            yield head + a, head + b, length
    yield len(old) - tail, len(new) - tail, tail
