"""Telling a stage that is slow from one that will never end.

A fixed cap on steps is too low for some valid program and too high for a loop. So by default
a stage may go on for as long as it makes progress: a rule fires on an op of the stage's input
for the first time. That can happen only finitely often. Without progress it may do a bounded
amount of work, which also counts what rules build and how far they search their surroundings.
"""

import sys
from functools import cached_property
from itertools import cycle, islice

from .._base.op import Op
from .._ops.layout import layout_of
from .._ops.traversal import walk
from .binding import BoundRule
from .provenance import Result
from .run import Run

# Units of work, roughly in proportion to time. An operand in a tuple is one unit.
STEP = 64
BUILT_OP = 16
_CLIMB = 20  # From an op to its parent.
_STACK = 3 * STEP  # For each step of a long chain, which holds on to a piece of some stack.
_BYTES_PER_UNIT = 8

# Each of these limits is for an empty input, and rises with the number of its ops.
_PATIENCE = 200_000  # Steps without progress.
LONG_CHAIN = 1_000  # Firings, each inside the result of the last.
_NESTING = 50_000  # Calls of `ctx.lower` inside one another.

# A chain of this many steps may end however its results grow, if they are no dearer than this.
_SURE_CHAIN, _DEAREST_STEP = 10_100, 10_000

_WINDOW = 10_000  # Steps between two looks at the log.
_SMALL = 256  # Bytes. Data below this size is part of a step's price.
_NEAR_THE_TOP = 6  # How many ops of a result are searched for larger data.


class Budget:
    """The engine takes work off `fuel`. Once that is below zero, it calls `refuel`."""

    def __init__(self, run: Run, program: Op) -> None:
        self._max_steps, self._log, self._memory = run.max_steps, run.provenance, run.memory
        self._program = program
        self.first_step = self._steps_seen = self._progress_at = len(self._log.rules)
        self._weighed: set[int] = set()  # The ids of large values,
        self._sizes: dict[tuple[type, str], int] = {}  # and the size of the last in each field.
        self._sample = cycle((True, False, False, False))  # Enough, until one has been seen.
        self._idle_work = 0
        self.fuel = self._granted = self._grant()
        self._nesting = _NESTING if run.max_steps is None else run.max_steps

    @property
    def steps(self) -> int:
        return len(self._log.rules) - self.first_step

    def expect(self, steps: int) -> None:
        """Put off the first look at the log, as this many steps are normal for the input."""
        if self._max_steps is None:
            self.fuel = self._granted = self.fuel + steps * STEP

    def weigh(self, result: Result, chain: int) -> None:
        """Charge for what can make each turn of a loop dearer than the last.

        That is a longer `chain` of firings, a longer way to the root, or larger data: a name that
        doubles fills the memory in forty steps. The engine asks only where there may be a loop.
        """
        self.fuel -= self._memory.climbed * _CLIMB
        self._memory.climbed = 0
        if chain > LONG_CHAIN and chain > LONG_CHAIN + self._input[0]:
            self.fuel -= _STACK
        if next(self._sample) or self._sizes:
            self._weigh_data(result)

    def _weigh_data(self, result: Result) -> None:
        found: list[object] = [*result] if isinstance(result, tuple) else [result]
        for op in islice(found, _NEAR_THE_TOP):
            if not isinstance(op, Op):
                continue
            layout = layout_of(type(op))
            found += layout.operands(op)
            for name in layout.data_fields:
                size = sys.getsizeof(value := getattr(op, name))
                if size > _SMALL and id(value) not in self._weighed:
                    self._weighed.add(id(value))
                    if size >= self._sizes.get((type(op), name), size):  # What shrinks will end.
                        arithmetic = (size // 2048) ** 3 if isinstance(value, int) else 0
                        self.fuel -= size // _BYTES_PER_UNIT + arithmetic
                    self._sizes[type(op), name] = size

    def refuel(self, *, progressing: bool) -> bool:
        """Tell whether the stage may go on. If the engine knows of progress, it says so."""
        if self._max_steps is not None:
            exhausted = self.steps > self._max_steps
        elif progressing or self._made_progress():
            exhausted, self._idle_work = False, 0
        else:
            self._idle_work += self._granted - self.fuel
            chain = len(self._log.rules) - self._progress_at
            grace = chain * _DEAREST_STEP if chain <= _SURE_CHAIN else 0
            exhausted = self._idle_work > (_PATIENCE + 2 * self._input[0]) * STEP + grace
        self.fuel = self._granted = self._grant()
        return not exhausted

    def nests_for_ever(self, depth: int) -> bool:
        """Judge calls of `ctx.lower`, one inside the other. None of their rules has fired yet."""
        if depth > self._nesting and depth > self._nesting + self._input[0]:
            return True
        return self.fuel < 0 and not self.refuel(progressing=False)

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
