"""Learning what makes a rule fire, by calling it on its own.

That is many times cheaper than a run. But the rule sees no surroundings, and nothing is verified,
so no rule is accused here: what looks promising becomes a program for a real run.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from srdatalog.ir.core import Op

from .._isolation.guard import Stuck
from .._programs.generator import Generator
from .._programs.mutation import Mutation
from .._programs.neighbours import neighbours, with_other_numbers
from .._programs.spots import Spot, Unfit, below, size_of
from ..context import Context
from .oracle import Comparison
from .reach import Reach
from .trials import Bench
from .windows import Windows

_BATCH = 30  # Calls, for each real run.
_FIRST_CALLS = 300  # So many come first, whatever they bring.
_LARGEST = 14  # Ops in a lead.
_LIGHT = 600  # Points on a path. A rule with more is a whole pass, and is slow to probe.
_HANGS = 2  # After so many, the rule is left to the real runs.


@dataclass(eq=False)
class Lead:
    """An op that took a new path through the rule. Any other with that path may take its place."""

    spots: list[Spot]
    path: set[object]
    size: int  # That of the first such op.
    window: Spot | None = None  # One in which the op has a meaning.
    home: Spot | None = None  # Where it, or what it was made from, stood in a program.


class Prober:
    """Follows up each lead in turn, the newest first, and then varies the leads at random."""

    def __init__(self, bench: Bench, generator: Generator, windows: Windows, rule: str) -> None:
        self._judged = 0  # Results that were seen to keep the meaning.
        subject = bench.subject
        self._bench, self._generator, self._windows = bench, generator, windows
        self._rule, self._focus = subject.rules[rule], subject.mentions[rule]
        self._compares = subject.meaning is not None and not subject.is_lowering(rule)
        self._reach = Reach(rule, self._focus.codes, calls=16)
        self._context = Context(config=subject.config, lower=lambda op: op)
        self._sort = generator.grammar.sort_of(self._rule.matches)
        self._random, self._builder = generator.random, generator.builder
        self._points: set[object] = set()
        self._leads: list[Lead] = []
        self._firing: list[Lead] = []
        self._unswept: Lead | None = None
        self._origin: Lead | None = None  # What the latest candidate was made from.
        self._pending: list[tuple[Lead | None, Iterator[Op]]] = [(None, self._at_homes())]
        self._calls = self._hangs = 0

    @property
    def is_of_use(self) -> bool:
        """A function, say, is about as slow to probe as to run, and needs its names mended."""
        if issubclass(self._rule.matches, self._generator.grammar.scopes):
            return False
        return self._hangs < _HANGS and bool(self._builder.forms(self._sort))

    @property
    def is_hunting(self) -> bool:
        """Tell whether a firing that can be judged is yet to be found, and may well be."""
        if not self._firing:
            return True
        is_light = min(len(lead.path) for lead in self._firing) < _LIGHT
        return self._compares and is_light and not self._judged

    @property
    def gain(self) -> float:
        """What probing has brought: steps towards a firing and, once it fires, judged results."""
        start = 30 if self._calls < _FIRST_CALLS else 0.03
        return start + (len(self._leads) ** 2 / 4 if self.is_hunting else self._judged)

    def next_program(self) -> Op | None:
        """Call the rule on some ops, and return the program that is most worth a run."""
        best: object = None
        home: Spot | None = None
        for _ in range(_BATCH):
            self._bench.work += 40
            self._calls += 1
            if not (op := self._bench.guarded(self._candidate)):
                continue
            if (outcome := self._outcome(op)) is None:
                return self._around(op)
            (path, result), origin = outcome, self._origin
            window = self._window(op, result) if self._compares and isinstance(result, Op) else None
            comparison = self._compared(window, op, result) if window else "unknown"
            is_new = self._learn(op, path, origin, window if comparison == "same" else None)
            if window and comparison == "different":
                return self._bench.guarded(window.put, op)
            if result is not None:
                best, home = op, origin.home if origin else None
                if is_new:
                    break
        if best is None and self._leads and self._random.random() < 0.3:
            lead = self._some_lead()  # It may lack only its surroundings.
            best, home = lead.spots[0].value, lead.home
        return self._around(best, home)

    def adopt(self, site: Spot) -> None:
        """Take as a lead an op on which the rule has fired in a real run, with its window."""
        if self.is_of_use and isinstance(op := site.value, Op) and (outcome := self._outcome(op)):
            same = next((lead for lead in self._leads if lead.path == outcome[0]), None)
            self._learn(op, outcome[0], same, site)

    def _around(self, op: object, home: Spot | None = None) -> Op | None:
        return self._bench.guarded(self._windows.around, op, home) if isinstance(op, Op) else None

    def _at_homes(self) -> Iterator[Op]:
        """Yield the ops of the telling programs, each as if made from a lead in its place."""
        generator, seen = self._generator, set[Op]()
        for program in sorted(generator.stock.telling, key=size_of):
            for spot in generator.spots(program):
                if isinstance(op := spot.value, self._rule.matches) and op not in seen:
                    seen.add(op)
                    self._origin = Lead([], set(), 0, home=spot)
                    yield op

    def _candidate(self) -> Op | None:
        while self._pending:
            self._origin, ops = self._pending[-1]
            if op := next(ops, None):
                return op
            self._pending.pop()
        builder, roll = self._builder, self._random.random()
        if lead := self._unswept:
            self._unswept = None
            self._pending.append((lead, with_other_numbers(builder, lead.spots, lead.spots)))
        elif not self._leads or roll < 0.002:
            self._pending.append((None, self._generator.some(self._sort, self._focus)))
        else:
            self._origin = lead = self._some_lead()
            numbers = [x for x in lead.spots if type(x.value) is int]
            if roll < 0.005:
                self._pending.append((lead, neighbours(builder, self._focus, lead.spots)))
            elif roll < (0.008 if self._judged else 0.02) and numbers:
                chosen = [self._random.choice(numbers)]
                self._pending.append((lead, with_other_numbers(builder, lead.spots, chosen)))
            else:
                self._bench.work += 60 + 5 * len(lead.spots)
                builder.start(self._focus, [spot.value for spot in lead.spots[1:]])
                with suppress(Unfit):
                    return Mutation(builder, lead.spots).apply(is_slight=roll < 0.8)
        return None

    def _some_lead(self) -> Lead:
        """Lean to those that fire, and else to those that get far."""
        if self._firing and self._random.random() < (0.75 if self._judged else 0.4):
            return self._random.choice(self._firing)
        return max(self._random.choices(self._leads, k=4), key=lambda lead: len(lead.path))

    def _outcome(self, op: Op) -> tuple[set[object], object] | None:
        """Return the rule's path, and its result or what it raised. `None` is a hang."""
        if not isinstance(op, self._rule.matches):
            return set(), None
        try:
            with self._reach.gathering() as points:
                result = self._bench.guard.call(partial(self._call, op))
        except Stuck:
            self._hangs += 1
            return None
        self._bench.work += 20 + len(points)
        if isinstance(result, Exception):  # Most likely, it relies on what verifiers make sure of.
            return {type(result)}, result
        return ({*points}, None) if result is None else ({*points, "fires", type(result)}, result)

    def _call(self, op: Op) -> object:
        try:
            self._reach.start()
            result = self._rule.apply(op, self._context)
            self._reach.stop()
            return None if result == op else result
        except Exception as error:
            return error

    def _learn(self, op: Op, path: set[object], origin: Lead | None, window: Spot | None) -> bool:
        """Tell whether an op is a new lead. A lead with a window gives way only to another."""
        if path <= self._points:
            is_as_good = origin and origin.path == path and (window or not origin.window)
            if origin and is_as_good and size_of(op) <= origin.size + 2:
                origin.spots, origin.window = self._spots(op), window
            return False
        if size_of(op) > _LARGEST:
            return False
        self._points |= path
        home = window or (origin.home if origin else None)
        self._unswept = lead = Lead(self._spots(op), path, size_of(op), window, home)
        self._leads.append(lead)
        self._firing += [lead] * ("fires" in path)
        self._pending.append((lead, neighbours(self._builder, self._focus, lead.spots)))
        return True

    def _window(self, op: Op, result: Op) -> Spot | None:
        origin, roll = self._origin, self._random.random()
        if origin and origin.window and roll < 0.95:
            return origin.window
        if origin and origin.home and roll < 0.5:
            return origin.home
        windows = [x for x in self._windows.for_op(op) if x.sort.accepts(result)]
        return windows[int(len(windows) * self._random.random() ** 4)] if windows else None

    def _compared(self, window: Spot, op: Op, result: object) -> Comparison:
        """Compare the meanings of a program with an op in its window, and with the result."""
        self._bench.work += 100
        if not (window.sort.accepts(op) and window.sort.accepts(result)):
            return "unknown"
        oracle, guarded = self._bench.oracle, self._bench.guarded
        program, changed = guarded(window.put, op), guarded(window.put, result)
        if not (program and changed) or (before := oracle.read(program, slack=1)).error:
            return "unknown"
        if (after := oracle.read(changed)).error or oracle.differ(before, after):
            return "different"
        self._judged += window.above is None or not self._windows.is_dull(before)
        return "same"

    def _spots(self, op: Op) -> list[Spot]:
        return list(below(Spot(op, self._sort), closed=self._generator.grammar.given))
