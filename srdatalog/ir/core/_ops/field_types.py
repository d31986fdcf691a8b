"""What a field may hold. `parsing` makes these types from annotations."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, time, timedelta
from enum import Enum
from numbers import Number
from pathlib import PurePath
from types import EllipsisType, NoneType
from uuid import UUID

from .._base.op import Op
from .containers import FrozenMapping, is_record, parts_of, record_values

Namer = Callable[[type], str]
SCALARS = (
    *(int, float, complex, str, bytes, NoneType, Enum, Number),
    *(date, time, timedelta, UUID, PurePath, EllipsisType),
)
_PROMOTIONS: dict[type, tuple[type, ...]] = {float: (float, int), complex: (complex, float, int)}


class FieldType:
    """A set of values. This base class is any immutable data, as `object` means on an op."""

    parts: tuple[FieldType, ...] = ()

    def accepts(self, value: object) -> bool:
        if isinstance(value, SCALARS):
            return True
        if isinstance(value, frozenset):
            return all(map(self.accepts, value))
        parts = parts_of(value)
        return parts is not None and all(map(self.accepts, (*parts[0], *parts[1])))

    def spell(self, name: Namer) -> str:
        """Write the type as an annotation, the same way on every Python version."""
        return "object"

    def as_classes(self) -> tuple[type, ...] | None:
        """Return classes for which `isinstance` alone decides `accepts`, if there are any."""
        return None

    def options(self) -> Iterator[FieldType]:
        """Yield the members of a union, without their marks."""
        yield self

    def item_type(self, container: object, key: object) -> FieldType | None:
        """Return the type of one item, if this type describes such a container."""
        return None

    def nested(self) -> Iterator[FieldType]:
        """Yield this type and all that it is made of."""
        yield self
        for part in self.parts:
            yield from part.nested()

    def mentioned(self) -> Iterator[type]:
        for each in self.nested():
            if isinstance(each, Instance | Record):
                yield each.cls
            elif isinstance(each, Choice):
                yield from map(type, each.values)

    def holds_ops(self) -> bool:
        return any(issubclass(cls, Op) for cls in self.mentioned())


@dataclass(frozen=True)
class Anything(FieldType):
    """An opaque value. `shown` is how its annotation reads."""

    shown: str

    def accepts(self, value: object) -> bool:
        return True

    def spell(self, name: Namer) -> str:
        return f"Opaque[{self.shown}]"

    def as_classes(self) -> tuple[type, ...]:
        return (object,)


@dataclass(frozen=True)
class Instance(FieldType):
    """An op or a scalar of some class."""

    cls: type

    def accepts(self, value: object) -> bool:
        return isinstance(value, self.as_classes())

    def spell(self, name: Namer) -> str:
        return "None" if self.cls is NoneType else name(self.cls)

    def as_classes(self) -> tuple[type, ...]:
        return _PROMOTIONS.get(self.cls, (self.cls,))


@dataclass(frozen=True)
class Record(FieldType):
    """A record, with a part for each of `names`. Further parts are its subclasses that hold ops."""

    cls: type
    names: tuple[str, ...]
    parts: tuple[FieldType, ...]

    def accepts(self, value: object) -> bool:
        return isinstance(value, self.cls) and all(
            (self.item_type(value, key) or DATA).accepts(item)
            for key, item in record_values(value).items()
        )

    def spell(self, name: Namer) -> str:
        return name(self.cls)

    def item_type(self, container: object, key: object) -> FieldType | None:
        if not isinstance(container, self.cls):
            return None
        for subclass in self.parts[len(self.names) :]:
            if found := subclass.item_type(container, key):
                return found
        return self.parts[self.names.index(key)] if key in self.names else None


@dataclass(frozen=True)
class Choice(FieldType):
    """One of the values of a `Literal`."""

    values: tuple[object, ...]

    def accepts(self, value: object) -> bool:
        return any(type(value) is type(choice) and value == choice for choice in self.values)

    def spell(self, name: Namer) -> str:
        spelled = (
            f"{name(type(v))}.{v.name}" if isinstance(v, Enum) else ascii(v) for v in self.values
        )
        return f"Literal[{', '.join(sorted(spelled))}]"


@dataclass(frozen=True)
class Either(FieldType):
    parts: tuple[FieldType, ...]

    def accepts(self, value: object) -> bool:
        return any(part.accepts(value) for part in self.parts)

    def spell(self, name: Namer) -> str:
        spelled = {option.spell(name) for option in self.options()}
        return " | ".join(sorted(spelled, key=lambda text: (text == "None", text)))

    def as_classes(self) -> tuple[type, ...] | None:
        groups = [part.as_classes() for part in self.parts]
        return tuple(cls for group in groups for cls in group or ()) if all(groups) else None

    def options(self) -> Iterator[FieldType]:
        for part in self.parts:
            yield from part.options()


@dataclass(frozen=True)
class Marked(Either):
    """Its one part, with what `Annotated` says of it."""

    marks: tuple[object, ...] = ()


class Recursion(FieldType):
    """Inside a recursive type, that type itself. It has no parts, so that searches end."""

    target: FieldType

    def accepts(self, value: object) -> bool:
        return self.target.accepts(value)

    def item_type(self, container: object, key: object) -> FieldType | None:
        return item_type(self.target, container, key)


@dataclass(frozen=True)
class Many(FieldType):
    """A tuple or frozenset of any length, whose items are of the type `parts[0]`."""

    container: type[tuple[object, ...]] | type[frozenset[object]]
    parts: tuple[FieldType, ...]

    def accepts(self, value: object) -> bool:
        if not isinstance(value, self.container):
            return False
        if classes := self.parts[0].as_classes():
            return all(issubclass(cls, classes) for cls in set(map(type, value)))
        return all(map(self.parts[0].accepts, value))

    def spell(self, name: Namer) -> str:
        item = self.parts[0].spell(name)
        return f"tuple[{item}, ...]" if self.container is tuple else f"frozenset[{item}]"

    def item_type(self, container: object, key: object) -> FieldType | None:
        return self.parts[0] if isinstance(container, self.container) else None


@dataclass(frozen=True)
class Fixed(FieldType):
    """A tuple with one item for each of `parts`."""

    parts: tuple[FieldType, ...]

    def accepts(self, value: object) -> bool:
        if not isinstance(value, tuple) or len(value) != len(self.parts):
            return False
        return all(part.accepts(item) for part, item in zip(self.parts, value, strict=True))

    def spell(self, name: Namer) -> str:
        return f"tuple[{', '.join(part.spell(name) for part in self.parts) or '()'}]"

    def item_type(self, container: object, key: object) -> FieldType | None:
        fits = isinstance(container, tuple) and len(container) == len(self.parts)
        return self.parts[key] if fits and isinstance(key, int) else None


@dataclass(frozen=True)
class Keyed(FieldType):
    """A mapping from `parts[0]` to `parts[1]`."""

    parts: tuple[FieldType, ...]

    def accepts(self, value: object) -> bool:
        keys, items = self.parts
        return isinstance(value, FrozenMapping) and all(
            keys.accepts(key) and items.accepts(item) for key, item in value.items()
        )

    def spell(self, name: Namer) -> str:
        return f"Mapping[{', '.join(part.spell(name) for part in self.parts)}]"

    def item_type(self, container: object, key: object) -> FieldType | None:
        return self.parts[1] if isinstance(container, FrozenMapping) else None


DATA = FieldType()


def unrolled(expected: FieldType) -> Iterator[FieldType]:
    """Yield the options of a type, with each recursion followed one step."""
    for option in expected.options():
        yield from option.target.options() if isinstance(option, Recursion) else (option,)


def item_type(expected: FieldType, container: object, key: object) -> FieldType:
    """Return the type of an item, over all the options that describe its container."""
    found = (option.item_type(container, key) for option in expected.options())
    return Either(tuple(filter(None, found)))


def may_resize(expected: FieldType, container: object) -> bool:
    """Tell whether a container is a tuple that may be of any length."""
    cls = type(container)
    is_plain = isinstance(container, tuple) and not is_record(cls)
    return is_plain and any(isinstance(option, Many) for option in unrolled(expected))
