"""Asking the author's `meaning`, and telling a change of meaning from IR that it cannot read."""

import copy
import dataclasses
import math
import reprlib
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Set
from dataclasses import dataclass, field
from enum import Enum
from functools import partial
from typing import Any, NamedTuple

from srdatalog.ir.core import Op, walk
from srdatalog.ir.core._base import describe_exception
from srdatalog.ir.core._ops import layout_of

from .. import _tuning as tuning
from .._blame.locating import Verdict
from .._blame.replay import Replay
from .._isolation.guard import Guard, Stuck
from .._programs.grammar import Grammar
from ..findings import Unknown
from .tracing import Meter

_PLAIN: Set[object] = {int.__eq__, str.__eq__, type(None).__eq__}


class Subject(NamedTuple):
    """The arguments of `check_rules`."""

    replay: Replay
    grammar: Grammar
    meaning: Callable[..., object] | None
    inputs: list[tuple[object, ...]]  # What `meaning` takes after the program: an input, or none.
    agree: Callable[[Any, Any], object] | None  # Any: whatever `meaning` gives.
    valid: Callable[[Op], object] | None
    seeds: tuple[Op, ...]
    unchecked: Set[str]
    solver: bool | None  # `None` if it is wanted but not installed.
    effort: float
    seed: int


@dataclass
class Reading:
    """What `meaning` gave for one program, by the number of each input."""

    values: dict[int, object] = field(default_factory=dict)
    errors: dict[int, Exception] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.values)

    def spell(self, number: int) -> str:
        if error := self.errors.get(number):
            return str(error) if isinstance(error, Stuck) else f"raises {describe_exception(error)}"
        return shortened(self.values[number])


class Comparison(NamedTuple):
    """`input` is the one that decided the verdict. `error` is what comparing raised."""

    verdict: Verdict
    after: Reading
    input: int = 0
    error: Exception | None = None


class Oracle:
    def __init__(self, subject: Subject, guard: Guard) -> None:
        self.meter, self.reads = Meter(), 0
        self.obstacle: Callable[[], str] = str  # It says why the latest program had no meaning.
        self._subject, self._guard = subject, guard
        self._owners = subject.replay.driver.compiler._op_owners()
        # What it has read: mixes of dialects, and op classes and their opcodes.
        self._mixes, self.words = set[frozenset[str | None]](), set[object]()

    def admits(self, program: Op) -> bool:
        """Tell whether a source program meets the precondition."""
        valid = self._subject.valid
        try:
            if valid is None or self._guard.call(lambda: bool(valid(program))):
                return True
            self.obstacle = lambda: "valid= rejects it"
        except Exception as error:
            self.obstacle = partial("valid= raises {}".format, describe_exception(error))
        return False

    def original(self, program: Op, seconds: float = 0) -> Reading | None:
        """Return the meaning of a source program, unless no input gives one to compare."""
        if not self.admits(program):
            return None
        reading = self._read(program, range(len(self._subject.inputs)), seconds, 1)
        functions = (x for x in reading.values.values() if callable(x) and not isinstance(x, type))
        if self._subject.agree is None and any(functions):
            self.obstacle = lambda: "meanings that cannot be compared: they are functions"
        elif reading:
            self._note_readable(program)
            return reading
        else:
            self.obstacle = lambda: f"meaning {reading.spell(0)}"
        return None

    def compare(self, program: Op, before: Reading, result: Op, seconds: float = 0) -> Comparison:
        """Compare a program with what it has become, on each input for which it is defined."""
        after, has_held = self._read(result, before.values, seconds, tuning.SLACK), False
        for number, value in after.values.items():
            agrees = self._agrees(old := before.values[number], value)
            if agrees is True:
                has_held = True
            elif not self._reads(result) and type(old) is not type(value):
                continue  # Such as `None`, from an evaluator that does not know an op.
            elif error := agrees or self._unrepeatable(program, old, number):
                return Comparison("unread", after, number, error)
            else:
                return Comparison("fails", after, number)
        for number, error in after.errors.items():
            if not isinstance(error, Unknown):
                return Comparison("raises" if self._reads(result) else "unread", after, number)
        if has_held:
            self._note_readable(result)
        return Comparison("holds" if has_held else "unread", after)

    def differ(self, one: Reading, other: Reading) -> bool:
        """Tell whether two programs give different values for some input."""
        both = (n for n in one.values if n in other.values)
        return any(self._agrees(one.values[n], other.values[n]) is not True for n in both)

    def _read(self, program: Op, numbers: Collection[int], seconds: float, slack: float) -> Reading:
        """With `seconds`, nothing but the clock stops the evaluator."""
        meaning, inputs, reading = self._subject.meaning, self._subject.inputs, Reading()
        if meaning is None:
            return Reading({0: None})

        def read_all() -> Reading:
            for number in numbers:
                try:
                    call = partial(meaning, program, *inputs[number])
                    reading.values[number] = self.meter.call(call, math.inf if seconds else slack)
                except Exception as error:
                    reading.errors[number] = error
            return reading

        self.reads, self.meter.work = self.reads + 1, self.meter.work + tuning.WORK_TO_EDIT
        try:
            return self._guard.call(read_all, seconds or None)
        except Stuck as stuck:
            return Reading(errors=dict.fromkeys(numbers, stuck))

    def _agrees(self, one: object, other: object) -> bool | Exception:
        agree = self._subject.agree
        if agree is None and type(one) is type(other) in (int, str, type(None)):
            return one == other
        try:
            return self._guard.call(lambda: bool((agree or same)(one, other)))
        except Exception as error:
            return error

    def _unrepeatable(self, program: Op, value: object, number: int) -> Exception | None:
        """A copy makes an evaluator that caches by identity start again."""
        has_opaque = any(x.opaque for op in walk(program) for x in layout_of(type(op)).fields)
        again = self._read(program if has_opaque else copy.deepcopy(program), [number], 0, math.inf)
        is_repeated = not again or self._agrees(value, again.values[number]) is True
        return None if is_repeated else ValueError("one program gives two that do not agree")

    def _note_readable(self, program: Op) -> None:
        mix, words = self._vocabulary(program)
        self._mixes.add(mix)
        self.words |= words

    def _reads(self, program: Op) -> bool:
        """Tell whether `meaning` has read such ops before, and so should read these."""
        mix, words = self._vocabulary(program)
        return words <= self.words and any(mix <= known for known in self._mixes)

    def _vocabulary(self, program: Op) -> tuple[frozenset[str | None], set[object]]:
        """Return the dialects of a program, and its classes with what may be their opcodes."""
        ops = list(walk(program))
        data = ((op, x.name) for op in ops for x in layout_of(type(op)).data_fields if not x.mark)
        values = ((type(op), name, getattr(op, name)) for op, name in data)
        classes, opcodes = set(map(type, ops)), (x for x in values if isinstance(x[2], str | Enum))
        return frozenset(map(self._owners.get, classes)), {*classes, *opcodes}


def same(one: object, other: object) -> object:
    """`==`, except that a float equals only a float of its sign, and any NaN equals any other."""
    return one is other or _exactly(one) == _exactly(other)


def _exactly(value: object) -> object:
    """Put a key in the place of each float, in the containers that have no `==` of their own."""
    if (equal := type(value).__eq__) in _PLAIN:
        return value
    if isinstance(value, float | complex):
        return float, float(value.real).hex(), float(value.imag).hex()
    if isinstance(value, tuple | list | set | frozenset):
        plain = next(x for x in (tuple, list, set, frozenset) if isinstance(value, x))
        return plain(map(_exactly, value)) if equal is plain.__eq__ else value
    if isinstance(value, Mapping) and equal in (dict.__eq__, Counter.__eq__):
        items = (x for x in value.items() if x[1] or equal is dict.__eq__)
        return {_exactly(key): _exactly(item) for key, item in items}
    is_generated = getattr(getattr(equal, "__code__", None), "co_filename", "") == "<string>"
    if dataclasses.is_dataclass(value) and is_generated:
        names = (each.name for each in dataclasses.fields(value) if each.compare)
        return type(value), *(_exactly(getattr(value, name)) for name in names)
    return value


def shortened(value: object) -> str:
    short = reprlib.Repr()
    short.maxtuple = short.maxlist = short.maxdict = 300
    short.maxstring = short.maxother = 2000
    try:
        return short.repr(value)
    except ValueError:  # Python refuses to spell a very long number.
        return f"<{type(value).__name__} too large to show>"
