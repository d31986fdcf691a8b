"""Telling a stage that is slow from one that will never end.

A fixed cap on steps is too low for some valid program and too high for a loop. So by default
a stage may go on for as long as it makes progress: a rule fires on an op of the stage's input
for the first time. That can happen only finitely often. Without progress it may do a bounded
amount of work, which also counts the ops and operands that rules build.
"""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from .op import Op

_RuleT = TypeVar("_RuleT")

# Units of work, roughly in proportion to time. An operand in a tuple is one unit.
STEP = 64
BUILT_OP = 16
PATIENCE = 200_000  # Steps without progress, plus two for each op of the input.
_WINDOW = 50_000


class Budget(Generic[_RuleT]):
    """The engine logs each firing and takes work off `fuel`; below zero, it calls `refuel`."""

    def __init__(
        self, max_steps: int | None, made: Sequence[list[Op]], size: Callable[[], int]
    ) -> None:
        self.rules: list[_RuleT] = []
        self.sites: list[int] = []  # The id of the op that each firing replaced.
        self._max_steps = max_steps
        self._size = size
        self._made = made  # Growing lists of the ops that are no part of the input.
        self._made_seen = list(map(len, made))
        self._stale: set[int] = set()
        self._steps_seen = 0
        self._progress_at = 0
        self._idle_work = 0
        self.fuel = self._granted = self._grant()
        self.nesting = _WINDOW if max_steps is None else max_steps

    def nests_for_ever(self, depth: int) -> bool:
        """Judge calls of `ctx.lower` that nest deeper than `nesting`. None of them has fired."""
        return depth > self.nesting + self._size()

    def refuel(self) -> bool:
        """Tell whether the stage may go on."""
        if self._max_steps is not None:
            exhausted = len(self.rules) > self._max_steps
        elif self._made_progress():
            exhausted, self._idle_work = False, 0
        else:
            self._idle_work += self._granted - self.fuel
            exhausted = self._idle_work > (PATIENCE + 2 * self._size()) * STEP
        self.fuel = self._granted = self._grant()
        return not exhausted

    def looping(self) -> list[_RuleT]:
        """Return the rules in the loop: those in the later half of the steps since any progress."""
        self._made_progress()
        tail = self.rules[self._progress_at :]
        return list(dict.fromkeys(tail[len(tail) // 2 if len(tail) > 8 else 0 :]))

    def _grant(self) -> int:
        if self._max_steps is None:
            return _WINDOW * STEP
        return (self._max_steps - len(self.rules)) * STEP

    def _made_progress(self) -> bool:
        for ops, seen in zip(self._made, self._made_seen, strict=True):
            self._stale.update(map(id, ops[seen:]))
        window = self.sites[self._steps_seen :]
        fresh = set(window) - self._stale
        if fresh:
            last = next(site for site in reversed(dict.fromkeys(window)) if site in fresh)
            self._progress_at = self._steps_seen + window.index(last)
        self._stale |= fresh
        self._made_seen, self._steps_seen = list(map(len, self._made)), len(self.sites)
        return bool(fresh)
