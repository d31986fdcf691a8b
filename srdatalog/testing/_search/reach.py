"""How far a program gets into a rule's code, and how much work an evaluator does."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from types import CodeType, FrameType
from typing import TYPE_CHECKING

from srdatalog.ir.core import Observer, Op, Stage

if TYPE_CHECKING:
    from _typeshed import TraceFunction

_SPAN = 2**20  # The points of one function.
_MOST_CALLS = 12


class Reach(Observer):
    """Gathers the *points* that one rule and its helpers pass, while its stage runs.

    A point is an instruction, not a line, since each part of a pattern that matches is progress.
    So is each further call of a helper, for rules that match their patterns by recursion.
    """

    def __init__(self, rule: str, codes: Iterable[CodeType]) -> None:
        self._rule = rule
        self._bases = {id(code): number * _SPAN for number, code in enumerate(codes)}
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
        sys.settrace(self._outer)

    def _enter(self, frame: FrameType, event: str, argument: object) -> "TraceFunction | None":
        if (base := self._bases.get(id(frame.f_code))) is None:
            return None
        if base == 0:
            self._calls.clear()
        elif self._calls[base] < _MOST_CALLS:
            self._calls[base] += 1
            self._points.add(-base - self._calls[base])
        add = self._points.add

        def step(frame: FrameType, event: str, argument: object) -> "TraceFunction":
            add(base + frame.f_lasti)
            return step

        frame.f_trace = step
        frame.f_trace_lines, frame.f_trace_opcodes = False, True
        return step


@contextmanager
def counting_lines() -> Iterator[list[int]]:
    """Count the lines of Python that run in this block, in the one item of a list."""
    count, outer = [0], sys.gettrace()

    def step(frame: FrameType, event: str, argument: object) -> "TraceFunction":
        count[0] += 1
        return step

    sys.settrace(step)
    try:
        yield count
    finally:
        sys.settrace(outer)
