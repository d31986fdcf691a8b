"""What may stand at a place in a program: its declared type, laid out for choosing from."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import cast

from srdatalog.ir.core import Binds, Op, Refers
from srdatalog.ir.core._ops import field_types as types
from srdatalog.ir.core._ops import layout_of, parts_of

from .bounds import Bounds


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

    @cached_property
    def options(self) -> list[Option]:
        """The members of the union."""
        return [Option(self, each, bounds) for each, bounds in _members(self.declared, Bounds())]

    @cached_property
    def holds_ops(self) -> bool:
        return any(option.type.holds_ops() for option in self.options)

    @cached_property
    def is_text(self) -> bool:
        return any(option.type == types.Instance(str) for option in self.options)

    @cached_property
    def is_choice(self) -> bool:
        return all(isinstance(option.type, types.Choice) for option in self.options)

    @cached_property
    def is_opaque(self) -> bool:
        """Tell whether its values cannot be made up or looked into, as `Encoded` ones cannot."""
        return any(isinstance(x.type, types.Anything | types.Coded) for x in self.options)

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
        if not self.type.parts:
            return True
        if isinstance(value, frozenset | Mapping) and not all(map(self.parts[0].accepts, value)):
            return False
        keys, items = parts_of(value) or ((), ())
        sorts = (self.sort_at(value, key) for key in keys)
        return all(s is DATA or s.accepts(item) for s, item in zip(sorts, items, strict=True))


DATA = Sort(types.DATA, object, "")


def _members(declared: types.FieldType, bounds: Bounds) -> Iterator[tuple[types.FieldType, Bounds]]:
    match declared:
        case types.Marked((inner,), marks):
            yield from _members(inner, bounds.including(marks))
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


@lru_cache(maxsize=4096)
def _fields_of(cls: type[Op]) -> dict[str, Sort]:
    """Return the sort of each field that an op's constructor takes."""
    fields = (field for field in layout_of(cls).fields if field.spec.init)
    return {field.name: Sort(field.type, cls, field.name, field.mark) for field in fields}


# To mypy, an op class is not `Hashable`.
fields_of = cast("Callable[[type[Op]], dict[str, Sort]]", _fields_of)


def any_of(*classes: type[Op]) -> Sort:
    """Return the sort of a root."""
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
