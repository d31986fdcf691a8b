"""Measuring an evaluator in lines of Python which, unlike seconds, are the same on every run."""

import math
import sys
from collections.abc import Callable
from types import FrameType
from typing import TYPE_CHECKING

from srdatalog.ir.core import Op

if TYPE_CHECKING:
    from _typeshed import TraceFunction

_FIRST = 100  # So many calls are measured,
_SAMPLED = 32  # and then one in so many.


class Runaway(BaseException):
    """A call has gone on for far longer than any that gave a value."""


class Meter:
    """Random programs with jumps or calls often loop. If so, every call is measured and cut off."""

    def __init__(self, meaning: Callable[[Op], object]) -> None:
        self.lines = 0  # About how many have run in all.
        self._meaning = meaning
        self._calls = self._measured = self._values = self._runaways = self._longest = 0

    def call(self, program: Op, slack: float) -> object:
        """Return the meaning, or raise `Runaway`. `slack` scales how long that takes."""
        self._calls += 1
        is_wary = self._calls <= _FIRST or 200 * self._runaways > self._measured
        if not is_wary and self._calls % _SAMPLED and slack < math.inf:
            return self._meaning(program)
        self._measured += 1
        limit = slack * (5000 + 4 * self._longest) if self._values >= 20 else math.inf
        count, outer = 0, sys.gettrace()

        def step(frame: FrameType, event: str, argument: object) -> "TraceFunction":
            nonlocal count
            if (count := count + 1) > limit and event == "line":  # Not as a generator is closed.
                self._runaways += 1
                raise Runaway
            return step

        try:
            sys.settrace(step)
            value = self._meaning(program)
        finally:
            sys.settrace(outer)
            rounded = 2 ** count.bit_length() * 3 // 4  # A cache may change the count a little.
            self.lines += rounded * (2 if is_wary or slack == math.inf else _SAMPLED)
        self._values, self._longest = self._values + 1, max(self._longest, rounded)
        return value
