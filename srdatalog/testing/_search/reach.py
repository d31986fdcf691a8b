"""How far a program gets into a rule's code."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from types import CodeType, FrameType
from typing import TYPE_CHECKING

from srdatalog.ir.core import Observer, Op, Stage

if TYPE_CHECKING:
    from _typeshed import TraceFunction

_SPAN = 2**20  # The points of one call.


class Reach(Observer):
    """Gathers the *points* that one rule and its helpers pass, while its stage runs.

    A point is an instruction, not a line, since each part of a pattern that matches is progress.
    The first few `calls` of a helper each have their own points, since it may match each part.
    """

    def __init__(self, rule: str, codes: Iterable[CodeType], calls: int) -> None:
        self._rule, self._most_calls = rule, calls
        self._bases = {id(code): number * _SPAN * calls for number, code in enumerate(codes)}
        self._points: set[int] = set()
        self._calls: Counter[int] = Counter()
        self._outer: TraceFunction | None = None

    @contextmanager
    def gathering(self) -> Iterator[set[int]]:
        self._points, self._outer = set(), sys.gettrace()
        try:
            yield self._points
        finally:
            sys.settrace(self._outer)

    def before_stage(self, stage: Stage, program: Op) -> None:
        if self._rule in stage.rules:
            self.start()

    def start(self) -> None:
        sys._getframe().f_trace_opcodes = True  # Python 3.12 wants this before `settrace`.
        sys.settrace(self._enter)

    def after_stage(self, stage: Stage, program: Op) -> None:
        self.stop()

    def stop(self) -> None:
        sys.settrace(self._outer)

    def _enter(self, frame: FrameType, event: str, argument: object) -> "TraceFunction | None":
        if (base := self._bases.get(id(frame.f_code))) is None:
            return None
        if base == 0:
            self._calls.clear()
        first = base + _SPAN * min(self._calls[base], self._most_calls - 1)
        self._calls[base] += 1
        add = self._points.add

        def step(frame: FrameType, event: str, argument: object) -> "TraceFunction":
            add(first + frame.f_lasti)
            return step

        frame.f_trace = step
        frame.f_trace_lines, frame.f_trace_opcodes = False, True
        return step
