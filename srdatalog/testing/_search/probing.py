"""Learning what makes a rule fire, by calling it on its own.

That is many times cheaper than a run. But the rule sees no surroundings, and nothing is verified,
so no rule is accused here: what looks promising becomes a program for a real run.
"""

from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from srdatalog.ir.core import Op

from .._isolation.guard import Stuck
from .._programs.generator import Generator
from .._programs.mutation import Mutation
from .._programs.neighbours import neighbours, with_other_numbers
from .._programs.spots import Spot, Unfit, below, size_of
from ..context import Context
from .reach import Reach
from .trials import Bench
from .windows import Windows

_BATCH = 30  # Calls, for each real run.
_LARGEST = 14  # Ops in a lead.
_HANGS = 2  # After so many, the rule is left to the real runs.


@dataclass(eq=False)
class Lead:
    """An op that took a new path through the rule. Any other with that path may take its place."""

    spots: list[Spot]
    path: set[Hashable]
    fires: bool
    size: int


class Prober:
    """Follows up each lead in turn, the newest first, and then varies the leads at random."""

    def __init__(self, bench: Bench, generator: Generator, windows: Windows, rule: str) -> None:
        self.judged = 0  # New leads, and results that were seen to keep the meaning.
        subject = bench.subject
        self._bench, self._generator, self._windows = bench, generator, windows
        self._rule, self._focus = subject.rules[rule], subject.mentions[rule]
        self._is_lowering = subject.is_lowering(rule)
        self._reach = Reach(rule, self._focus.codes, calls=16)
        self._context = Context(config=subject.config, lower=lambda op: op)
        self._sort = generator.grammar.sort_of(self._rule.matches)
        self._random, self._builder = generator.random, generator.builder
        self._points: set[Hashable] = set()
        self._leads: list[Lead] = []
        self._unswept: Lead | None = None
        self._varied: Lead | None = None
        self._pending: list[Iterator[Op]] = []
        self._hangs = 0

    @property
    def is_of_use(self) -> bool:
        return self._hangs < _HANGS and bool(self._builder.forms(self._sort))

    def next_program(self) -> Op | None:
        """Call the rule on some ops, and return the program that is most worth a run."""
        best, window = None, None
        for _ in range(_BATCH):
            self._bench.work += 40
            op = self._bench.guarded(self._candidate)
            if op is None or not isinstance(op, self._rule.matches):
                continue
            try:
                path, result = self._bench.guard.call(lambda op=op: self._call(op))
            except Stuck:
                self._hangs += 1
                best = op
                break
            self._bench.work += 10 + len(path)
            is_new = self._learn(op, path, fires=result is not None)
            if result is not None:
                best, window = op, window or self._window(op)
                if window and (program := self._suspect(window, op, result)):
                    return program
                if is_new or not window:
                    break
        if best is None and self._leads and self._random.random() < 0.3:
            best = self._some_lead().spots[0].value  # It may lack only its surroundings.
        return self._bench.guarded(self._windows.around, best) if best else None

    def _candidate(self) -> Op | None:
        builder, self._varied = self._builder, None
        while self._pending:
            if op := next(self._pending[-1], None):
                return op
            self._pending.pop()
        roll = self._random.random()
        if lead := self._unswept:
            self._unswept = None
            self._pending.append(with_other_numbers(builder, lead.spots, lead.spots))
        elif not self._leads or roll < 0.002:
            self._pending.append(self._generator.some(self._sort, self._focus))
        elif roll < 0.004:
            self._pending.append(neighbours(builder, self._focus, self._some_lead().spots))
        elif roll < 0.008:
            spots = self._some_lead().spots
            numbers = [x for x in spots if type(x.value) is int] or spots
            self._pending.append(with_other_numbers(builder, spots, [self._random.choice(numbers)]))
        else:
            self._varied = lead = self._some_lead()
            self._bench.work += 60 + 5 * len(lead.spots)
            builder.start(self._focus, [spot.value for spot in lead.spots[1:]])
            with suppress(Unfit):
                return Mutation(builder, lead.spots).apply(is_slight=roll < 0.8)
        return None

    def _some_lead(self) -> Lead:
        """Lean to those that fire, and else to those that get far."""
        firing = [lead for lead in self._leads if lead.fires]
        if firing and self._random.random() < 0.75:
            return self._random.choice(firing)
        return max(self._random.choices(self._leads, k=4), key=lambda lead: len(lead.path))

    def _call(self, op: Op) -> tuple[set[Hashable], object]:
        """Return the points that the rule passed, and its result or what it raised."""
        with self._reach.gathering() as points:
            try:
                self._reach.start()
                result = self._rule.apply(op, self._context)
            except Exception as error:
                return {*points, type(error)}, error
        return {*points}, None if result == op else result

    def _learn(self, op: Op, path: set[Hashable], *, fires: bool) -> bool:
        """Tell whether an op is a new lead."""
        path |= {"fires"} if fires else set()
        if path <= self._points:
            lead = self._varied
            if lead and lead.path == path and size_of(op) <= lead.size + 2:
                lead.spots = self._spots(op)
            return False
        if size_of(op) > _LARGEST:
            return False
        self._points |= path
        self._unswept = lead = Lead(self._spots(op), path, fires, size_of(op))
        self._leads.append(lead)
        self._pending.append(neighbours(self._builder, self._focus, lead.spots))
        self.judged += not any(lead.fires for lead in self._leads)
        return True

    def _window(self, op: Op) -> Spot | None:
        if self._is_lowering or self._bench.subject.meaning is None:
            return None
        windows = self._windows.for_op(op)
        return windows[int(len(windows) * self._random.random() ** 4)] if windows else None

    def _suspect(self, window: Spot, op: Op, result: object) -> Op | None:
        """Return a program with the op, if it seems not to mean the same with the result."""
        self._bench.work += 100
        oracle, put = self._bench.oracle, self._bench.guarded
        if not (isinstance(result, Op) and window.sort.accepts(op) and window.sort.accepts(result)):
            return None
        program, changed = put(window.put, op), put(window.put, result)
        if not (program and changed) or (before := oracle.read(program, slack=1)).error:
            return None
        if (after := oracle.read(changed)).error or oracle.differ(before, after):
            return program
        self.judged += not self._windows.is_dull(before)
        return None

    def _spots(self, op: Op) -> list[Spot]:
        return list(below(Spot(op, self._sort), closed=self._generator.grammar.given))
