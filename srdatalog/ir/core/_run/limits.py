"""Telling a stage that is slow from one that will never end.

A fixed cap on firings is too low for some valid program and too high for a loop. So a stage may go
on for as long as it makes *progress*: a rule fires for the first time on an op of its input. That
can happen only finitely often. Between two such firings, each of a few limits holds.
"""

from numbers import Rational
from typing import Final

from .._base.op import Op
from .._ops.layout import layout_of
from .binding import BoundRule
from .frames import Frame
from .memo import OP_WEIGHT, Memo
from .signals import Exceeded

FIRINGS: Final = 200_000  # These two rise by two for each op of the input.
VISITS: Final = 2_000_000  # To ops that were built or are met again, and to ancestors.
OPERANDS: Final = 60_000_000  # In the ops that were built.
DATA: Final = 500_000_000  # Bytes, in the values that were the largest so far.
NUMBER: Final = 2**22  # Bits in one such value, since arithmetic is slower than copying.
NESTING: Final = 50_000  # Calls of `ctx.lower` in one another, or results, which add one an op.
POSITIONS: Final = 5_000_000  # Of shared ops whose rules look around. Each then counts as an op.
_VISITS_PER_COPY: Final = 50  # It may read its ancestors.

LARGE_RUN: Final = 1000  # Firings, from which on it pays to pause the garbage collector.
_SHORT_CHAIN: Final = 8  # This many firings without progress are ordinary, and are not measured.


class Limits:
    """The counts of one stage. With `max_steps`, only that and the positions are limited."""

    def __init__(self, max_steps: int | None, memo: Memo) -> None:
        self.max_steps = max_steps
        self.steps = 0
        self.next_check = LARGE_RUN if max_steps is None else min(LARGE_RUN, max_steps)
        self.progress_at = 0  # The step that last made progress.
        self.calls = 0  # Of `ctx.lower` on ops that were built, since then.
        self.visits = self.operands = self._data = self._largest = 0
        self._returns = 0  # Visits to an op that has been visited at some position,
        self._repeats = 0  # and those of them that are not part of a sweep.
        self._next_forecast = 2000
        self._copies = 0  # The positions of shared ops that are to be visited, beyond one each.
        self.start: Frame | None = None  # Where the firings since then became a long chain.
        self.idle_steps: dict[BoundRule, int] = {}  # The last step of each rule, since then.
        self._counted_from = -1
        self._memo = memo
        self._unmet: set[int] | None = None

    def check_steps(self) -> None:
        most = self.max_steps
        if most is not None and self.steps > most:
            raise Exceeded("max_steps", most)
        self.next_check = 2**29 if most is None else most
        if self.steps < LARGE_RUN:
            self.next_check = min(self.next_check, LARGE_RUN)

    def discard(self, weight: int) -> None:
        """Count what may have left the program, and have the walker take stock if that is much."""
        memo = self._memo
        memo.garbage += weight
        if memo.garbage > memo.most_garbage:
            self.next_check = 0

    def is_measuring(self) -> bool:
        is_long = self.steps - self.progress_at + self.calls >= _SHORT_CHAIN
        return is_long and self._counted_from == self.progress_at and self.max_steps is None

    def idle_step(self, frame: Frame, rule: BoundRule) -> None:
        """Count a firing on what may not be an op of the input."""
        self._restart()
        self.idle_steps[rule] = self.steps
        self._check(frame)

    def _check(self, frame: Frame) -> None:
        self.discard(OP_WEIGHT)
        if not self.is_measuring():
            return
        if self._unmet is None:
            self._unmet = set(self._memo.inputs())
        if id(frame.first) in self._unmet:
            self._unmet.remove(id(frame.first))
            self.progress_at = self.steps
            return
        self.start = self.start or frame
        more = 2 * (self._memo.input_size() + self._copies)
        if self.steps - self.progress_at > FIRINGS + more:
            raise Exceeded("firings", FIRINGS + more)
        if frame.depth - self.start.depth > NESTING + more // 2:
            raise Exceeded("nesting", NESTING + more // 2)
        if self.visits > VISITS + more + _VISITS_PER_COPY * self._copies:
            raise Exceeded("visits", VISITS + more)
        if self.operands > OPERANDS:
            raise Exceeded("operands", OPERANDS)

    def idle_call(self, frame: Frame, nesting: int) -> None:
        """Count a call of `ctx.lower` that makes no progress. Its rule has not fired yet."""
        self._restart()
        self.calls += 1
        most = NESTING if self.max_steps is None else max(NESTING, self.max_steps)
        if min(self.calls, nesting) > most:
            raise Exceeded("nesting", most)
        self._check(frame)

    def repeat(self, frame: Frame) -> None:
        """Count a visit to an op that depends on its position, and has been visited before."""
        self._restart()
        self._returns += 1
        self._repeats += 0 if frame.in_sweep else 1
        size = self._memo.input_size()
        if self._repeats > self._next_forecast:
            self._next_forecast *= 2
            self._copies = max(self._copies, self._memo.positions(_placed_above(frame)) - size)
            if self._copies > (most := max(POSITIONS, self.max_steps or 0)):
                raise Exceeded("positions", most)
        most = max(VISITS, 4 * (self.max_steps or 0)) + _VISITS_PER_COPY * self._copies
        if self.visits > most and self._returns > 2 * size:
            raise Exceeded("visits", most)

    def is_exploding(self) -> bool:
        """Tell whether the work since the last progress went into the positions of shared ops."""
        idle = self.steps - self.progress_at + self.calls
        return self._returns > 0 and (idle < _SHORT_CHAIN or 2 * self._repeats > idle)

    def weigh(self, op: Op) -> int:
        """Count the data of a new op, and return its size. What shrinks or stays will end."""
        total = 0
        for field in layout_of(type(op)).data_fields:
            value = getattr(op, field.name)
            total += (size := 0 if value is None else _size(value))
            if size > self._largest:
                if self._largest and isinstance(value, Rational) and 8 * size > NUMBER:
                    raise Exceeded("number", NUMBER)
                self._data += size
                self._largest = size
        if self._data > DATA:
            raise Exceeded("data", DATA)
        return total

    def _restart(self) -> None:
        if self._counted_from != self.progress_at:
            self._counted_from = self.progress_at
            self.calls = self.visits = self.operands = self._data = self._largest = 0
            self._returns = self._repeats = 0
            self.start = None
            self.idle_steps.clear()


def _placed_above(frame: Frame) -> list[Op]:
    """Return the ops on the way up whose outcomes are known by now to depend on where they are."""
    found, reach = [], frame.depth
    while (above := frame.above) is not None:
        frame, reach = above, min(reach, above.reach)
        if reach < frame.depth and isinstance(frame.first, Op):
            found.append(frame.first)
    return found


def _size(value: object) -> int:
    if isinstance(value, (str, bytes)):
        return len(value)
    if isinstance(value, int):
        return value.bit_length() // 8
    if isinstance(value, (tuple, frozenset)):
        return 8 * len(value) + (sum(map(_plain_size, value)) if len(value) < 16 else 0)
    if isinstance(value, Rational):
        return _size(value.numerator) + _size(value.denominator)
    return 0


def _plain_size(value: object) -> int:
    return 0 if isinstance(value, (tuple, frozenset)) else _size(value)
