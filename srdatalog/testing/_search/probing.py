"""Finding ops that get through a rule's patterns, by calling the rule on its own.

That is many times cheaper than a run. It sees no surroundings, and nothing is verified, so what it
finds is only a lead: no rule is accused here.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from srdatalog.ir.core import Op

from .._isolation.guard import Stuck
from .._programs.generator import Generator
from .._programs.neighbours import neighbours, with_other_numbers
from .._programs.sorts import Sort
from .._programs.spots import Spot, below, size_of
from ..context import Context
from .reach import Reach
from .trials import Bench

_CALLS = 2500  # For one rule, at an effort of 1.
_BATCH = 50
_WORK = 25  # For each op of each call.
_LARGEST = 12


class Prober:
    """Follows up each op that reaches a new point in the rule, the newest first."""

    def __init__(self, bench: Bench, generator: Generator, rule: str) -> None:
        subject = bench.subject
        self._bench, self._generator, self._rule = bench, generator, subject.rules[rule]
        self._focus, self._calls = subject.mentions[rule], _CALLS * max(subject.effort, 0.3)
        self._reach = Reach(rule, self._focus.codes)
        self._context = Context(config=subject.config, lower=lambda op: op)
        self._sort = generator.grammar.sort_of(self._rule.matches)
        self._points: set[int] = set()
        self._leads: list[Op] = []
        self._pending: list[Iterator[Op]] = [generator.some(self._sort, self._focus)]

    def leads(self) -> list[Op]:
        """Return the ops that got further than those before them."""
        swept = 0
        while self._calls > 0 and (self._pending or swept < len(self._leads)):
            if not self._pending:
                swept += 1
                self._pending.append(
                    with_other_numbers(self._generator.builder, self._spots(self._leads[-swept]))
                )
            try:
                if self._bench.guard.call(self._probe):
                    swept = 0
            except Stuck:
                break
        return self._leads

    def _probe(self) -> bool:
        """Try some more candidates, and tell whether one was a lead."""
        batch = 0
        for op in islice(self._pending[-1], _BATCH):
            batch, self._calls = batch + 1, self._calls - 1
            if isinstance(op, self._rule.matches) and (size := size_of(op)) <= _LARGEST:
                self._bench.work += _WORK * size
                if not (points := self._points_of(op)) <= self._points:
                    self._points |= points
                    self._leads.append(op)
                    self._pending.append(
                        neighbours(self._generator.builder, self._focus, self._spots(op))
                    )
                    return True
        if batch < _BATCH:
            self._pending.pop()
        return False

    def _points_of(self, op: Op) -> set[int]:
        with self._reach.gathering() as points, suppress(Exception):
            self._reach.start()
            self._rule.apply(op, self._context)
        return points

    def _spots(self, op: Op) -> list[Spot]:
        return list(below(Spot(op, self._sort), closed=self._generator.grammar.given))
