"""Telling a stage that is slow from one that will never end.

A fixed cap on steps is too low for some valid program and too high for a loop. So by default
a stage may go on for as long as it makes progress: a rule fires on an op of the stage's input
for the first time. That can happen only finitely often. Without progress it may do a bounded
amount of work, which also counts the ops and operands that rules build.
"""

from functools import cached_property

from .binding import BoundRule
from .op import Op
from .provenance import Provenance
from .traversal import walk

# Units of work, roughly in proportion to time. An operand in a tuple is one unit.
STEP = 64
BUILT_OP = 16
PATIENCE = 200_000  # Steps without progress, plus two for each op of the input.
_WINDOW = 50_000  # Steps between two looks at the log.


class Budget:
    """The engine takes work off `fuel`. Once that is below zero, it calls `refuel`."""

    def __init__(self, max_steps: int | None, program: Op, log: Provenance) -> None:
        self._max_steps, self._program, self._log = max_steps, program, log
        self.first_step = self._steps_seen = self._progress_at = len(log.rules)
        self._idle_work = 0
        self.fuel = self._granted = self._grant()
        self.nesting = _WINDOW if max_steps is None else max_steps

    @property
    def steps(self) -> int:
        return len(self._log.rules) - self.first_step

    def expect(self, steps: int) -> None:
        """Put off the first look at the log, as this many steps are normal for the input."""
        if self._max_steps is None:
            self.fuel = self._granted = self.fuel + steps * STEP

    def refuel(self, *, progressing: bool) -> bool:
        """Tell whether the stage may go on. If the engine knows of progress, it says so."""
        if self._max_steps is not None:
            exhausted = self.steps > self._max_steps
        elif progressing or self._made_progress():
            exhausted, self._idle_work = False, 0
        else:
            self._idle_work += self._granted - self.fuel
            exhausted = self._idle_work > (PATIENCE + 2 * self._input[0]) * STEP
        self.fuel = self._granted = self._grant()
        return not exhausted

    def nests_for_ever(self, depth: int) -> bool:
        """Judge calls of `ctx.lower` that nest deeper than `nesting`. None of them has fired."""
        return depth > self.nesting + self._input[0]

    def looping(self) -> list[BoundRule]:
        """Return the rules in the loop: those in the later half of the steps since any progress."""
        self._made_progress()
        tail = self._log.rules[self._progress_at :]
        return list(dict.fromkeys(tail[len(tail) // 2 if len(tail) > 8 else 0 :]))

    @cached_property
    def _input(self) -> tuple[int, set[int]]:
        """The size of the stage's input, and the ids of the ops in it that await a firing."""
        waiting = set(map(id, walk(self._program)))
        return len(waiting), waiting

    def _grant(self) -> int:
        return (_WINDOW if self._max_steps is None else self._max_steps - self.steps) * STEP

    def _made_progress(self) -> bool:
        waiting, before = self._input[1], len(self._input[1])
        for step, site in enumerate(self._log.sites[self._steps_seen :], self._steps_seen):
            if site in waiting:
                waiting.remove(site)
                self._progress_at = step
        self._steps_seen = len(self._log.sites)
        return len(waiting) < before
