"""Watching a user's code run: how far a program gets in a rule, and what an evaluator costs."""

import math
import statistics
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable
from types import CodeType, FrameType
from typing import TypeVar

from srdatalog.ir.core import Observer, Op, Stage

from .. import _tuning as tuning
from .._isolation.debuggers import Tracer, traced
from .._isolation.guard import Interrupt, Stuck

_T = TypeVar("_T")
_SPAN = 2**20  # The points of one call.


class Coverage(Observer):
    """Gathers the `points` that one rule and its helpers pass.

    A point is an instruction, not a line, since each part of a pattern that matches is progress.
    The first few `calls` of a helper each have their own points, since it may match each part.
    """

    def __init__(self, rule: str, codes: Iterable[CodeType], calls: int) -> None:
        self.points: set[int] = set()
        self.rule, self._most_calls, self._calls = rule, calls, Counter[int]()
        self._bases = {id(code): number * _SPAN * calls for number, code in enumerate(codes)}

    def of(self, function: Callable[[], _T], *, is_run: bool = False) -> _T:
        """Call a function. Of a run that has this observer, only the rule's stages are traced."""

        def call() -> _T:
            self._switch(on=not is_run)
            return function()

        self.points = set()
        return traced(self._enter, call)

    def before_stage(self, stage: Stage, program: Op) -> None:
        self._switch(on=self.rule in stage.rules)

    def after_stage(self, stage: Stage, program: Op) -> None:
        self._switch(on=False)

    def _switch(self, *, on: bool) -> None:
        if sys.gettrace() in (self._enter, None):  # Any other is a debugger's.
            sys.settrace(self._enter if on else None)

    def _enter(self, frame: FrameType, event: str, argument: object) -> Tracer | None:
        if (base := self._bases.get(id(frame.f_code))) is None:
            return None
        if base == 0:
            self._calls.clear()
        first, add = base + _SPAN * min(self._calls[base], self._most_calls - 1), self.points.add
        self._calls[base] += 1

        def step(frame: FrameType, event: str, argument: object) -> Tracer:
            add(first + frame.f_lasti)
            return step

        frame.f_trace, frame.f_trace_lines, frame.f_trace_opcodes = step, False, True
        return step


class _Runaway(Interrupt):
    """A call has gone on for far longer than any that gave a value."""


class Meter:
    """Measures an evaluator in lines of Python which, unlike seconds, are the same on every run.

    Only a sample of the calls is measured, unless programs often loop. Then each is, and cut off.
    """

    def __init__(self) -> None:
        self.work = self.calls = self._measured = self._runaways = self._longest = 0
        self._outside: list[float] = []  # The microseconds of some calls, beyond their lines.
        self._surcharge = 0

    def call(self, function: Callable[[], object], slack: float) -> object:
        """Return what a function does, or raise `Stuck`. `slack` scales how long that takes."""
        self.calls, self.work = self.calls + 1, self.work + self._surcharge
        is_wary = self.calls <= tuning.MANY or 2 * tuning.MANY * self._runaways > self._measured
        if not is_wary and self.calls % tuning.SEVERAL and slack < math.inf:
            return function()
        longest = 1.5 * self._longest if self._outside else tuning.LEAST_LINES * self._runaways**2
        limit = slack * (tuning.LEAST_LINES + longest)
        lines, started, self._measured = 0, time.perf_counter(), self._measured + 1

        def step(frame: FrameType, event: str, argument: object) -> Tracer:
            nonlocal lines
            if (lines := lines + 1) > limit and event == "line":  # Not as a generator is closed.
                raise _Runaway
            return step

        try:
            value = traced(step, function)
        except _Runaway:
            self._runaways += 1
            raise Stuck from None
        finally:
            rounded = 2 ** lines.bit_length() * 3 // 4  # A cache may change the count a little.
            times = 3 if is_wary or slack == math.inf else tuning.SEVERAL
            self.work += rounded * times // tuning.LINES_PER_WORK
        self._longest = max(self._longest, rounded)
        if len(self._outside) < tuning.MANY:  # Where a library does the work, the clock must count.
            self._outside.append((time.perf_counter() - started) * 1e6 - 2 * lines)
            usual = statistics.median(self._outside) * (len(self._outside) > tuning.SEVERAL)
            self._surcharge = round(usual) if usual > tuning.SLOW_EVALUATOR else 0
        return value
