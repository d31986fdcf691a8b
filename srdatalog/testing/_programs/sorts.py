"""What may stand at a place in a program: its declared type, laid out for choosing from."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, cast

import annotated_types as at
from pydantic.fields import FieldInfo

from srdatalog.ir.core import Binds, Op, Refers
from srdatalog.ir.core._ops import field_types as types
from srdatalog.ir.core._ops import layout_of, parts_of


@dataclass(frozen=True)
class Bounds:
    """The constraints of `annotated_types`, which pydantic's `Field` also gives."""

    constraints: tuple[object, ...] = ()

    def admit(self, value: object) -> bool:
        """As in pydantic, the bounds of an optional value say nothing about `None`."""
        if value is None or not self.constraints:
            return True
        try:
            return all(_holds(constraint, value) for constraint in self.constraints)
        except Exception:  # A predicate is the user's, and a bound may be of another type.
            return False

    def lower(self) -> list[object]:
        return [c.ge if isinstance(c, at.Ge) else c.gt for c in self._of((at.Ge, at.Gt))]

    def upper(self) -> list[object]:
        return [c.le if isinstance(c, at.Le) else c.lt for c in self._of((at.Le, at.Lt))]

    def steps(self) -> list[object]:
        return [c.multiple_of for c in self._of((at.MultipleOf,))]

    def lengths(self) -> tuple[int, int]:
        shortest = max((int(c.min_length) for c in self._of((at.MinLen,))), default=0)
        return shortest, min((int(c.max_length) for c in self._of((at.MaxLen,))), default=2**32)

    def _of(self, kinds: tuple[type, ...]) -> list[Any]:  # Each kind has a field of its own.
        return [constraint for constraint in self.constraints if isinstance(constraint, kinds)]


def _constraints(marks: Iterable[object]) -> Iterator[object]:
    for mark in marks:
        if isinstance(mark, FieldInfo):
            yield from _constraints(mark.metadata)
        elif isinstance(mark, at.BaseMetadata | at.Predicate):
            yield mark
        elif isinstance(mark, at.GroupedMetadata):
            yield from _constraints(mark)


def _holds(constraint: object, value: Any) -> object:  # Whatever can be compared with the bound.
    match constraint:
        case at.Gt(bound) | at.Ge(bound):
            return value > bound if isinstance(constraint, at.Gt) else value >= bound
        case at.Lt(bound) | at.Le(bound):
            return value < bound if isinstance(constraint, at.Lt) else value <= bound
        case at.MultipleOf(step):
            return value % step == 0
        case at.MinLen(length) | at.MaxLen(length):
            return len(value) >= length if type(constraint) is at.MinLen else len(value) <= length
    return constraint.func(value) if isinstance(constraint, at.Predicate) else True


class Sort:
    """The values of a field, or of a place inside one. `owner` is the field's op or record class.

    There is one sort for each such place, so what is learned about a place is kept by its sort.
    """

    def __init__(
        self,
        declared: types.FieldType,
        owner: type,
        field: str,
        mark: Binds | Refers | None = None,
        family: dict[object, Sort] | None = None,
    ) -> None:
        self.declared, self.owner, self.field, self.mark = declared, owner, field, mark
        self._family = {} if family is None else family  # It keeps a recursive type finite.
        self._classes: set[type] = set()  # Those of which it takes every value.
        self.options = [Option(self, *member) for member in _members(declared, Bounds())]
        members = [option.type for option in self.options]
        self.holds_ops = any(member.holds_ops() for member in members)
        self.is_text = types.Instance(str) in members
        self.is_choice = all(isinstance(member, types.Choice) for member in members)
        # Such values can be neither made up nor looked into.
        self.is_opaque = any(isinstance(member, types.Anything | types.Coded) for member in members)

    def accepts(self, value: object) -> bool:
        if type(value) in self._classes:
            return True
        unbounded = (option.type for option in self.options if not option.bounds.constraints)
        if any(declared.accepts_every(type(value)) for declared in unbounded):
            self._classes.add(type(value))
            return True
        return any(option.accepts(value) for option in self.options)

    def option_for(self, value: object) -> Option | None:
        if len(self.options) == 1:
            return self.options[0]
        return next((option for option in self.options if option.type.accepts(value)), None)

    def inner(self, declared: types.FieldType, owner: type, field: str) -> Sort:
        key = id(declared), owner, field
        if key not in self._family:
            self._family[key] = Sort(declared, owner, field, self.mark, self._family)
        return self._family[key]


@dataclass(eq=False)
class Option:
    sort: Sort
    type: types.FieldType
    bounds: Bounds

    @cached_property
    def parts(self) -> list[Sort]:
        """The sorts of a record's fields, a tuple's items, or a mapping's keys and values."""
        sort, declared = self.sort, self.type
        if isinstance(declared, types.Record):
            fields = zip(declared.parts, declared.names, strict=False)
            return [sort.inner(part, declared.cls, name) for part, name in fields]
        return [sort.inner(part, sort.owner, sort.field) for part in declared.parts]

    def sort_at(self, container: object, key: object) -> Sort:
        """Return the sort of one item. It is `DATA` if the container is not as declared."""
        match self.type:
            case types.Record(cls, names) if isinstance(container, cls) and key in names:
                return self.parts[names.index(key)]
            case types.Fixed(parts) if isinstance(key, int) and key < len(parts):
                return self.parts[key]
            case types.Many() | types.Keyed():
                return self.parts[-1]
        return DATA

    def accepts(self, value: object) -> bool:
        if not (self.type.accepts(value) and self.bounds.admit(value)):
            return False
        keys, items = (parts_of(value) if self.parts else None) or ((), ())
        pairs = [(self.sort_at(value, key), item) for key, item in zip(keys, items, strict=True)]
        if self.parts and isinstance(value, frozenset | Mapping):
            pairs += ((self.parts[0], key) for key in value)
        return all(sort is DATA or sort.accepts(item) for sort, item in pairs)


def _members(declared: types.FieldType, bounds: Bounds) -> Iterator[tuple[types.FieldType, Bounds]]:
    match declared:
        case types.Marked((inner,), marks):
            yield from _members(inner, Bounds((*bounds.constraints, *_constraints(marks))))
        case types.Either(parts):
            for part in parts:
                yield from _members(part, bounds)
        case types.Recursion():
            yield from _members(declared.target, bounds)
        case types.Record(_, names, parts):
            for subclass in parts[len(names) :]:
                yield from _members(subclass, bounds)
            yield declared, bounds
        case _:
            yield declared, bounds


DATA = Sort(types.DATA, object, "")


@lru_cache(maxsize=4096)
def _fields_of(cls: type[Op]) -> dict[str, Sort]:
    """Return the sort of each field that an op's constructor takes."""
    fields = (field for field in layout_of(cls).fields if field.spec.init)
    return {field.name: Sort(field.type, cls, field.name, field.mark) for field in fields}


# To mypy, an op class is not `Hashable`.
fields_of = cast("Callable[[type[Op]], dict[str, Sort]]", _fields_of)


def any_of(*classes: type[Op]) -> Sort:
    return Sort(types.Either(tuple(map(types.Instance, classes))), Op, "")


def value_field(cls: type[Op]) -> str | None:
    """A literal has no operands, and needs only one value, which is no name."""
    needed = [x for x in layout_of(cls).fields if x.required]
    is_literal = len(needed) == 1 and not (layout_of(cls).operand_fields or needed[0].mark)
    return needed[0].name if is_literal else None


def literals(cls: type[Op], values: Iterable[object]) -> Iterator[Op]:
    """Yield an op for each of the values that a class of literals takes."""
    build: Callable[..., Op] = cls
    name = value_field(cls) or ""
    for value in filter(fields_of(cls)[name].accepts, values) if name in fields_of(cls) else ():
        with suppress(Exception):  # The op's own checks may refuse the value.
            yield build(**{name: value})
