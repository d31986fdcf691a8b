"""Ops as rows of JSON, which `assets/printer.js` turns into the text of `format_ir`."""

from collections.abc import Callable, Hashable
from typing import TypeVar

from srdatalog.ir.core import Location, Op
from srdatalog.ir.core._base import display_name
from srdatalog.ir.core._ops import ValueSpeller, holds_ops, is_record, parts_of, shown_fields

_Key = TypeVar("_Key", bound=Hashable)
_LONG_TEXT = 80  # Longer data is stored once, however many copies of an op hold it.
_LONGEST_STRING = 20_000  # Up to here a string is whole, since the page can fold it.
_ROW_BYTES, _NUMBER_BYTES = 20, 7  # About what these take in the page.


class Numbering(dict[_Key, int]):
    """Gives each key a number as it is first looked up. `list` gives the keys in that order."""

    def __missing__(self, key: _Key) -> int:
        self[key] = number = len(self)
        return number


class OpTable:
    """A row is `[shape, place, origin, *values]`, and an op is known by the number of its row.

    A shape has the name of a class and the fields that do not hold their default. A value is an
    op's number, the text of some data, or a container of values.
    """

    def __init__(self) -> None:
        self.cells: list[object] = []  # The rows, end to end, which a browser reads far faster.
        self.count = 0
        self.places = Numbering[Location]()
        self.texts = Numbering[str]()
        self.size = 0  # In bytes, roughly.
        self._shapes = Numbering[tuple[type, tuple[str, ...], tuple[bool, ...]]]()
        self._ops: list[Op] = []  # Kept, so that their ids are not used again.
        self._numbers: dict[int, int] = {}
        self._speller = ValueSpeller(short=True, numbered=True)
        self._long: dict[int, tuple[object, dict[str, int]]] = {}

    def find(self, op: Op) -> int | None:
        return self._numbers.get(id(op))

    def add(self, root: Op, origin_of: Callable[[Op], object]) -> int:
        """Return an op's number. It and the ops under it get a row, unless they have one."""
        number = self._number(root)
        while self.count < len(self._ops):
            op = self._ops[self.count]
            self.cells += self._row(op, origin_of(op))
            self.count += 1
        return number

    def place(self, location: object) -> int | None:
        return self.places[location] if isinstance(location, Location) else None

    def shapes(self) -> list[object]:
        return [
            {
                "name": display_name(cls),
                "isNode": issubclass(cls, Op) and cls.__graph__,
                "fields": fields,
                "isOperandTuple": are_tuples,
            }
            for cls, fields, are_tuples in self._shapes
        ]

    def _number(self, op: Op) -> int:
        self.size += _NUMBER_BYTES
        if (number := self._numbers.get(id(op))) is None:
            number = self._numbers[id(op)] = len(self._ops)
            self._ops.append(op)
        return number

    def _row(self, op: Op, origin: object) -> list[object]:
        self.size += _ROW_BYTES
        names, are_tuples = [], []
        values: list[object] = []
        for field, value in shown_fields(op):
            names.append(field.name)
            are_tuples.append(field.kind == "ops")
            try:
                if field.kind == "ops" and isinstance(value, tuple):
                    values.append([self._value(item) for item in value])
                else:
                    values.append(self._value(value))
            except Exception:  # Data may nest too deeply, or have a `repr` that fails.
                values.append(f"<{type(value).__name__}>")
        shape = self._shapes[type(op), tuple(names), tuple(are_tuples)]
        return [shape, self.place(op.location), origin, *values]

    def _value(self, value: object) -> object:
        if isinstance(value, Op):
            return self._number(value)
        if id(value) in self._long:
            return self._long[id(value)][1]
        if type(value) in (str, int) or not (parts := parts_of(value)) or not holds_ops(value):
            return self._data(value)
        keys, items = parts[0], [self._value(item) for item in parts[1]]
        if is_record(type(value)):
            return {"record": self._speller.record_name(value), "keys": keys, "items": items}
        if isinstance(value, tuple):
            return items
        return {"keys": [self._data(key) for key in keys], "items": items}

    def _data(self, value: object) -> object:
        is_whole = type(value) is str and len(value) <= _LONGEST_STRING
        text = repr(value) if is_whole else self._speller.spell(value)
        self.size += len(text)
        if len(text) <= _LONG_TEXT and "<" not in text:  # A digest is not to be computed again.
            return text
        self._long[id(value)] = value, (reference := {"text": self.texts[text]})
        return reference
