"""Asking the author's `meaning`, and telling a change of meaning from IR that it cannot read."""

import copy
import dataclasses
import math
import reprlib
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from typing import Literal

from srdatalog.ir.core import Op, transform, walk
from srdatalog.ir.core._base import describe_exception
from srdatalog.ir.core._ops import layout_of

from .._isolation.guard import Guard, Stuck
from .metering import Meter, Runaway
from .subject import Subject

Comparison = Literal["same", "different", "unknown"]
_TWINS = 200  # Attempts to show that the evaluator knows a class.
_REMEMBERED = 500
_INCOMPARABLE = "meanings that cannot be compared"


@dataclass(frozen=True)
class Reading:
    """What `meaning` gave: a value, or else an `error`."""

    value: object = None
    error: Exception | None = None

    def __str__(self) -> str:
        if isinstance(self.error, Stuck):
            return str(self.error)
        if self.error:
            return f"raises {describe_exception(self.error)}"
        shortened = reprlib.Repr()
        shortened.maxtuple = shortened.maxlist = shortened.maxdict = 300
        shortened.maxstring = shortened.maxother = 2000
        try:
            return shortened.repr(self.value)
        except ValueError:  # Python refuses to spell a very long number.
            return f"<{type(self.value).__name__} too large to show>"


class Oracle:
    def __init__(self, subject: Subject, guard: Guard) -> None:
        self._meaning, self._agree, self._guard = subject.meaning, subject.agree, guard
        self._owners = subject.driver.compiler._op_owners()
        self._mixes: set[frozenset[str | None]] = set()  # Of dialects, which it has read.
        self._words: set[object] = set()  # Op classes and their opcodes, likewise.
        self._twins: Counter[type] = Counter()
        self._remembered: dict[int, tuple[Op, Reading]] = {}
        self._meter = Meter(subject.meaning) if subject.meaning else None
        self.obstacles: Counter[str] = Counter()  # Why programs had no meaning.

    def original(self, program: Op, seconds: float | None = None) -> Reading | None:
        """Return the meaning of an input, unless it has none that could be compared."""
        reading = self.read(program, seconds, slack=1)
        if reading.error is not None:
            self.obstacles[f"meaning {reading}"] += 1
        elif self._agree is None and _is_function(reading.value):
            self.obstacles[f"{_INCOMPARABLE}: they are functions"] += 1
        else:
            self._note_readable(program)
            return reading
        return None

    def remembered(self, program: Op) -> Reading:
        """Read a program that is varied again and again."""
        if id(program) not in self._remembered:
            if len(self._remembered) > _REMEMBERED:
                self._remembered.clear()
            self._remembered[id(program)] = program, self.read(program, slack=1)
        return self._remembered[id(program)][1]

    def read(self, program: Op, seconds: float | None = None, slack: float = 10) -> Reading:
        """With `seconds`, nothing but the clock stops the evaluator."""
        if (meter := self._meter) is None:
            return Reading()
        slack = math.inf if seconds else slack
        try:
            return Reading(self._guard.call(lambda: meter.call(program, slack), seconds))
        except Runaway:
            return Reading(error=Stuck())
        except Exception as error:
            return Reading(error=error)

    @property
    def lines(self) -> int:
        """About how many lines of the evaluator have run."""
        return self._meter.lines if self._meter else 0

    def compare(self, program: Op, before: Reading, result: Op, after: Reading) -> Comparison:
        """Compare the meanings of a program and of what it has become."""
        if after.error is not None:
            return "different" if self._reads(result) or self._reads_a_twin(result) else "unknown"
        if (agrees := self._agrees(before, after)) is not False:
            if agrees:
                self._note_readable(result)
            return "same" if agrees else "unknown"
        if not self._reads(result) and type(before.value) is not type(after.value):
            return "unknown"  # Such as `None`, from an evaluator that does not know an op.
        if self._agrees(before, self.read(_copied(program))) is not True:
            self.obstacles[f"{_INCOMPARABLE}: one program gives two that differ"] += 1
            return "unknown"
        return "different"

    def differ(self, one: Reading, other: Reading) -> bool:
        return self._agrees(one, other) is False

    def _agrees(self, one: Reading, other: Reading) -> bool | None:
        if self._meaning is None:
            return True
        if one.error or other.error:
            return None
        agree = self._agree or _equal
        try:
            return self._guard.call(lambda: bool(agree(one.value, other.value)))
        except Exception as error:
            self.obstacles[f"{_INCOMPARABLE}: {describe_exception(error)}"] += 1
            return None

    def _note_readable(self, program: Op) -> None:
        if self._meaning is not None:
            ops = list(walk(program))
            self._mixes.add(self._mix(ops))
            self._words.update(_words(ops))

    def _reads(self, program: Op) -> bool:
        """Tell whether `meaning` has read such ops before, and so should read these."""
        ops = list(walk(program))
        is_known_mix = any(map(self._mix(ops).issubset, self._mixes))
        return is_known_mix and self._words.issuperset(_words(ops))

    def _reads_a_twin(self, program: Op) -> bool:
        """Look for proof that `meaning` knows an op, although it has raised on each one so far.

        That is so if a lowering swaps the operands of every call, say.
        """
        ops = list(walk(program))
        if not any(map(self._mix(ops).issubset, self._mixes)):
            return False
        for cls in {type(op): None for op in ops if type(op) not in self._words}:
            self._twins[cls] += 1
            if self._twins[cls] <= _TWINS:
                with suppress(Exception):  # The op may refuse its operands in that order.
                    if self.read(twin := transform(program, cls, _mirrored)).error is None:
                        self._note_readable(twin)
        return self._reads(program)

    def _mix(self, ops: list[Op]) -> frozenset[str | None]:
        return frozenset(map(self._owners.get, map(type, ops)))


def _words(ops: list[Op]) -> Iterable[object]:
    """Yield the classes of some ops, and whatever in their data may be an opcode."""
    for op in ops:
        yield (cls := type(op))
        for field in layout_of(cls).data_fields:
            if isinstance(value := getattr(op, field.name), str | Enum) and not field.mark:
                yield cls, field.name, value


def _mirrored(op: Op) -> Op:
    layout = layout_of(type(op))
    return layout.rebuild(op, layout.operands(op)[::-1], None)


def _copied(program: Op) -> Op:
    """Copy a program, so that an evaluator which caches by identity has to start again."""
    has_opaque = any(field.opaque for op in walk(program) for field in layout_of(type(op)).fields)
    return program if has_opaque else copy.deepcopy(program)


def _equal(one: object, other: object) -> bool:
    """`==`, except that NaN equals itself."""
    if one == other:
        return True
    if isinstance(one, float) and isinstance(other, float):
        return math.isnan(one) and math.isnan(other)
    if type(one) is not type(other):
        return False
    if isinstance(one, Mapping) and isinstance(other, Mapping):
        return one.keys() == other.keys() and all(_equal(one[key], other[key]) for key in one)
    ours, theirs = _parts(one), _parts(other)
    return bool(ours) and len(ours) == len(theirs) and all(map(_equal, ours, theirs))


def _parts(value: object) -> list[object]:
    if isinstance(value, tuple | list):
        return list(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return [getattr(value, each.name) for each in dataclasses.fields(value) if each.compare]
    return []


def _is_function(value: object) -> bool:
    return callable(value) and not isinstance(value, type)
