"""Ruling out many patterns at once.

The formulas are laid over one another, so that each position is looked at once for all of them.
A set of patterns is an `int`, with a bit for each. The index never rules out one that matches. It
leaves the rest to the matcher: holes that are used twice, `one_use`, and the items of a hole.
"""

from collections.abc import Hashable, Sequence
from typing import Final

from .._base.op import Op
from .._ops.containers import FrozenMapping
from .._ops.equality import compared_value, exact
from .._ops.field_types import Choice
from .._ops.layout import Field
from .holes import is_protocol
from .matching import keys_of
from .pattern import SomePattern
from .terms import Blank, Compound, Constant, Term

_ANSWERS_KEPT: Final = 4096


class PatternIndex:
    """The patterns of some rules, in their order. `None` stands for a rule that has no pattern."""

    def __init__(self, patterns: Sequence[SomePattern | None]) -> None:
        self._root = _Position()
        self._everything = (1 << len(patterns)) - 1
        self._answers: dict[int, tuple[int, ...]] = {}
        for number, pattern in enumerate(patterns):
            if pattern is not None:
                self._root.add(pattern._formula, 1 << number)

    def candidates(self, op: Op) -> Sequence[int]:
        """Return the numbers of the rules that may match `op`, in ascending order."""
        left = self._root.narrow(op, self._everything)
        answer = self._answers.get(left)
        if answer is None:
            if len(self._answers) >= _ANSWERS_KEPT:
                self._answers.clear()
            answer = self._answers[left] = _members(left)
        return answer


def _members(bits: int) -> tuple[int, ...]:
    found = []
    while bits:
        found.append(bits.bit_length() - 1)
        bits ^= 1 << found[-1]
    return tuple(reversed(found))


class _Position:
    """All that the patterns ask of the value at one position."""

    def __init__(self) -> None:
        self.asking = 0  # The patterns that do not take just anything here.
        self._holes: dict[tuple[type, ...], int] = {}  # By the classes that they take.
        self._cases: dict[type, _Case] = {}
        self._ready: dict[type, _Case] = {}  # For each class that was met, with its holes.

    def add(self, term: Term, bit: int) -> None:
        if isinstance(term, Blank):
            self._add_hole(term, bit)
        elif isinstance(term, Constant):
            self._add_constant(term.compared, bit)
        elif isinstance(term, Compound):
            self.asking |= bit
            self._cases.setdefault(term.cls, _Case()).add(term, bit)

    def _add_constant(self, value: object, bit: int) -> None:
        self.asking |= bit
        constants, key = self._cases.setdefault(type(value), _Case()).constants, exact(value)
        constants[key] = constants.get(key, 0) | bit

    def _add_hole(self, blank: Blank, bit: int) -> None:
        options = list(blank.type.options())
        groups = [option.as_classes() for option in options if not isinstance(option, Choice)]
        classes = tuple([cls for group in groups for cls in group or ()])
        if (
            blank.is_plain
            and all(groups)
            and not any(x is object or is_protocol(x) for x in classes)
        ):
            self.asking |= bit
            self._holes[classes] = self._holes.get(classes, 0) | bit
            for option in options:
                for value in option.values if isinstance(option, Choice) else ():
                    self._add_constant(value, bit)

    def narrow(self, value: object, alive: int) -> int:
        """Return those of the patterns in `alive` that may take `value` here."""
        case = self._ready.get(type(value)) or self._prepare(value)
        left = case.passing
        if case.constants:
            left |= case.constants.get(exact(value), 0)
        if case.shapes:
            shape = case.shapes.get(None if case.has_one_shape else _outline(value))
            if shape is not None:
                left |= shape.narrow(value, alive & shape.patterns)
        return alive & left

    def _prepare(self, value: object) -> "_Case":
        cls = type(value)
        case = self._cases.get(cls) or _Case()
        passing = ~self.asking
        for classes, patterns in self._holes.items():
            if issubclass(cls, classes):
                passing |= patterns
        case.passing = passing if value.__class__ is cls else -1  # A proxy may be anything.
        self._ready[cls] = case
        return case


class _Case:
    """All that the patterns ask of a value of one class, at one position."""

    def __init__(self) -> None:
        self.passing = 0  # Those that take any value of this class.
        self.constants: dict[Hashable, int] = {}
        self.shapes: dict[Hashable, _Shape] = {}
        self.has_one_shape = True

    def add(self, term: Compound, bit: int) -> None:
        self.has_one_shape = term.kind == "op" or term.kind == "record"
        outline = len(term.keys) if term.kind == "tuple" else exact(term.keys)
        key = None if self.has_one_shape else outline
        if key not in self.shapes:
            self.shapes[key] = _Shape(term)
        self.shapes[key].add(term, bit)


def _outline(container: object) -> Hashable:
    return len(container) if isinstance(container, tuple) else exact(keys_of(container))


class _Shape:
    """The patterns that have one kind of op or container at one position, and what is below."""

    def __init__(self, example: Compound) -> None:
        self.patterns = 0
        self._keys, self._is_named = example.keys, example.kind in ("op", "record")
        self._indirect: dict[int, Field] = dict(example.indirect)
        self._below = [_Position() for _ in example.parts]
        # For each position, the items that may be paired with it.
        commuting = example.commuting
        self._sources = [commuting if n in commuting else (n,) for n in range(len(example.parts))]
        self._asked: list[tuple[_Position, tuple[int, ...]]] = []

    def add(self, term: Compound, bit: int) -> None:
        self.patterns |= bit
        for position, part in zip(self._below, term.parts, strict=True):
            position.add(part, bit)
        pairs = zip(self._below, self._sources, strict=True)
        self._asked = [pair for pair in pairs if pair[0].asking]

    def narrow(self, value: object, alive: int) -> int:
        for position, sources in self._asked:
            if alive & position.asking:
                left = 0
                for source in sources:
                    left |= position.narrow(self._item(value, source), alive)
                alive = left
        return alive

    def _item(self, value: object, number: int) -> object:
        if self._indirect and number in self._indirect and isinstance(value, Op):
            return compared_value(value, self._indirect[number])
        key = self._keys[number]
        if isinstance(key, str) and self._is_named:
            return getattr(value, key)
        assert isinstance(value, tuple | FrozenMapping)
        return value[number] if isinstance(value, tuple) else value[key]
