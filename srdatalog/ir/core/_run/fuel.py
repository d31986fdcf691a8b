"""Telling a stage that is slow from one that will never end.

A fixed cap on firings is too low for some valid program and too high for a loop. So a stage may go
on for as long as it makes *progress*: a rule fires for the first time on an op of its input. That
can happen only finitely often. Between two such firings, three limits hold.
"""

from collections.abc import Iterable
from numbers import Rational
from typing import Final, NoReturn

from .._base.op import Op
from .._ops.walks import fold_into, top_down
from . import faults
from .binding import BoundRule, Plan
from .memo import ContextDependent, Memo
from .nodes import Copier
from .signals import Fault

# Each of the three rises with the size of the stage's input.
FIRINGS: Final = 200_000
WORK: Final = 2_000_000  # In visits to ops. Operands and data count as so many visits:
OPERANDS_PER_VISIT: Final = 20
BYTES_PER_VISIT: Final = 250
NESTING: Final = 50_000  # Results, or calls of `ctx.lower`, in one another.

POSITIONS: Final = 5_000_000  # Of shared ops whose rules look around. Each then counts as an op.
_WORK_PER_POSITION: Final = 50  # It may read its ancestors.
_SHORT_CHAIN: Final = 8  # This many steps are ordinary. They are not even checked for progress.


class Fuel:
    """The counts of one stage. With `max_steps`, only that and the positions are limited."""

    def __init__(self, program: Op, max_steps: int | None, memo: Memo, copier: Copier) -> None:
        self._program, self._max_steps, self._memo, self._copier = program, max_steps, memo, copier
        self.firings = 0
        self.visits = 0  # To ops, and to ancestors.
        self.operands = 0  # In the wide ops that rules have built.
        self.repeats = 0  # Visits to an op with operands that has been visited elsewhere.
        self.is_measuring = False  # Whether the steps since any progress are a long chain.
        self.start_depth = 0  # Where they became one.
        self._idle = 0
        self._fired: set[int] = set()  # The ops of the input that have given their progress,
        self._lowered: set[int] = set()  # by a firing or by a call of `ctx.lower`.
        self._last_steps: dict[BoundRule, int] = {}
        self._work_before = self._data = self._largest = 0
        self._size = 0
        self._positions = 0  # Those of shared ops that are to be visited, beyond one each.
        self._next_forecast = 500

    def size(self) -> int:
        """Count the ops of the stage's input. Most stages never need to."""
        if not self._size:
            self._size = size_of(self._program)
        return self._size

    def count_firing(self, first: object, rule: BoundRule, depth: int) -> None:
        """Count a firing at the place where `first` stood."""
        self.firings += 1
        if self._max_steps is None:
            self._count(first, self._fired, rule, depth)
        elif self.firings > self._max_steps:
            self._stop("max_steps", self._max_steps, rule)
        elif 2 * self.firings > self._max_steps:
            self._last_steps[rule] = self.firings

    def count_call(self, op: Op, rule: BoundRule, depth: int) -> None:
        """Count a call of `ctx.lower`. Its rule has not fired yet, and may never."""
        if self._max_steps is None:
            self._count(op, self._lowered, rule, depth)
        elif depth > NESTING and depth > (most := max(NESTING, self._max_steps) + self.size()):
            self._stop("nesting", most, rule)

    def _count(self, op: object, known: set[int], rule: BoundRule, depth: int) -> None:
        self._idle += 1
        if self._idle < _SHORT_CHAIN:
            return
        if id(op) not in known and isinstance(op, Op) and not self._memo.is_own(op):
            known.add(id(op))
            self._idle, self.is_measuring = 0, False
        elif self._idle == _SHORT_CHAIN:
            self.is_measuring, self.start_depth, self._last_steps = True, depth, {}
            self._data = self._largest = 0
            self._work_before = self._work()
        if self.is_measuring:
            self._last_steps[rule] = self._idle
            self._check(rule, depth)

    def _check(self, rule: BoundRule, depth: int) -> None:
        work, nesting = self._work() - self._work_before, depth - self.start_depth
        if self._idle <= FIRINGS and nesting <= NESTING and work <= WORK:
            return
        positions = max(self._positions, min(self.repeats, self.size()))
        ops = self.size() + positions
        if self._idle > FIRINGS + 2 * ops:
            self._stop("firings", FIRINGS + 2 * ops, rule)
        if nesting > NESTING + ops:
            self._stop("nesting", NESTING + ops, rule)
        if work > (most := WORK + 2 * ops + _WORK_PER_POSITION * positions):
            self._stop("work", most, rule)

    def _work(self) -> int:
        operands = self.operands + self._copier.work
        return self.visits + operands // OPERANDS_PER_VISIT + self._data // BYTES_PER_VISIT

    def weigh(self, op: Op, plan: Plan) -> None:
        """Count the data of a new op if it is larger than any before. What shrinks will end."""
        for name in plan.data:
            value = getattr(op, name)
            if (size := _size(value)) > self._largest:
                if self._largest:
                    self._data += size
                if self._largest and isinstance(value, Rational):  # Multiplying is not linear.
                    self._data += (size - self._largest) ** 2 // 128
                self._largest = size

    def check_nesting(self, depth: int) -> None:
        """The system has no more stacks. Stop as for a loop, if that is what has used them up."""
        if self.is_measuring and 2 * self.start_depth < depth:
            self._stop("nesting", depth, max(self._last_steps, key=self._last_steps.__getitem__))

    def _stop(self, limit: str, value: int, rule: BoundRule) -> NoReturn:
        """Name the rules that were at work in the later half of the steps."""
        steps = self._idle if self._max_steps is None else 0
        rules = [x for x, last in self._last_steps.items() if 2 * last >= steps]
        error = faults.no_fixpoint([*rules, rule], steps or self.firings, limit, value)
        raise Fault(error, rule)

    def count_repeat(self, plan: Plan) -> bool:
        """Count a visit to an op at one more position. Tell whether a `forecast` is due."""
        self.repeats += plan.has_operands
        return self.repeats > self._next_forecast and self.is_repetitive()

    def is_repetitive(self) -> bool:
        """Tell whether shared ops have had more visits than all others."""
        return self.repeats > self._memo.count()

    def forecast(self, under_way: Iterable[Op], looker: BoundRule | None) -> None:
        """Refuse at once a program whose shared ops would take too long, one position at a time."""
        self._next_forecast *= 2
        sizes: dict[int, tuple[Op, int]] = {}
        most = max([fold_into(sizes, op, self._visits_for) for op in under_way], default=0)
        self._positions = max(self._positions, most - len([n for _, n in sizes.values() if n]))
        if max(self._positions, self.repeats) > (limit := max(POSITIONS, self._max_steps or 0)):
            raise Fault(faults.too_many_positions(looker, limit), looker)

    def _visits_for(self, op: Op, below: tuple[int, ...]) -> int:
        note, total = self._memo.recall(op), sum(below)
        if isinstance(note, ContextDependent) and note.is_visited_each_time():
            return min(1 + total, 2**60)
        return min(1 + total, 2**60) if total and not _is_reused(note) else 0


def _is_reused(note: object) -> bool:
    return note.is_reused if isinstance(note, ContextDependent) else note is not None


def size_of(program: Op) -> int:
    return len(list(top_down(program, None, None)))


def _size(value: object) -> int:
    """Estimate the bytes of a field's value."""
    if isinstance(value, (tuple, frozenset)):
        return 8 * len(value) + (sum(map(_plain_size, value)) if len(value) < 16 else 0)
    return _plain_size(value)


def _plain_size(value: object) -> int:
    if isinstance(value, (str, bytes)):
        return len(value)
    if isinstance(value, int):
        return value.bit_length() // 8
    if isinstance(value, Rational):
        return _plain_size(value.numerator) + _plain_size(value.denominator)
    return 0
