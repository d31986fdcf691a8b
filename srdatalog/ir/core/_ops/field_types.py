"""What a field may hold. `parsing` makes these types from annotations."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import date, time, timedelta
from enum import Enum
from functools import cached_property
from numbers import Number
from pathlib import PurePath
from types import EllipsisType, NoneType
from typing import cast
from uuid import UUID

from .._base.op import Location, Op
from .containers import FrozenMapping, is_record, parts_of, with_items
from .marks import Encoded
from .records import hidden_state, record_values
from .scalars import CLASSES, is_scalar

Namer = Callable[[type], str]
SCALARS = (
    *(int, float, complex, str, bytes, NoneType, Enum, Number),
    *(date, time, timedelta, UUID, PurePath, EllipsisType),
)
PROMOTIONS: dict[type, tuple[type, ...]] = {float: (float, int), complex: (complex, float, int)}


class FieldType:
    """A set of values. This base class is any immutable data, as `object` means on an op."""

    parts: tuple[FieldType, ...] = ()

    def accepts(self, value: object) -> bool:
        if is_scalar(value):
            return True
        if type(value) is frozenset:
            return all(map(self.accepts, value))
        parts = parts_of(value) if _is_container(value) else None
        return parts is not None and all(map(self.accepts, (*parts[0], *parts[1])))

    def accepts_every(self, cls: type) -> bool:
        """Tell whether a value's class is enough to accept it, which spares a look at each."""
        return type(self) is FieldType and cls in CLASSES

    def accepts_all(self, values: Collection[object]) -> bool:
        kinds, known = set(map(type, values)), self.known_classes
        if kinds <= known:
            return True
        known.update(filter(self.accepts_every, kinds))
        return kinds <= known or all(map(self.accepts, values))

    @cached_property
    def known_classes(self) -> set[type]:
        """Those that have passed `accepts_every`."""
        return set()

    def spell(self, name: Namer) -> str:
        """Write the type as an annotation, the same way on every Python version."""
        return "object"

    def as_classes(self) -> tuple[type, ...] | None:
        """Return the classes of a type that has no parts, or of a union of such types."""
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
    """An op, a scalar or a location of some class."""

    cls: type

    def accepts(self, value: object) -> bool:
        is_known = isinstance(value, (Op, Location)) or is_scalar(value)
        return is_known and isinstance(value, self.as_classes())

    def accepts_every(self, cls: type) -> bool:
        is_known = cls in CLASSES or issubclass(cls, (Op, Location, Enum))
        return is_known and issubclass(cls, self.as_classes())

    def spell(self, name: Namer) -> str:
        return "None" if self.cls is NoneType else name(self.cls)

    def as_classes(self) -> tuple[type, ...]:
        return PROMOTIONS.get(self.cls, (self.cls,))


@dataclass(frozen=True)
class Coded(FieldType):
    """A value of one of `classes`, which is compared and stored as what `mark` encodes it to."""

    classes: tuple[type, ...]
    mark: Encoded[object, object]

    def accepts(self, value: object) -> bool:
        return isinstance(value, self.classes)

    def spell(self, name: Namer) -> str:
        functions = (self.mark.encode, self.mark.decode)
        names = ", ".join(getattr(each, "__name__", type(each).__name__) for each in functions)
        return f"Encoded[{' | '.join(cls.__name__ for cls in self.classes)}, {names}]"


@dataclass(frozen=True)
class Record(FieldType):
    """A record, with a part for each of `names`. Further parts are its subclasses that hold ops."""

    cls: type
    names: tuple[str, ...]
    parts: tuple[FieldType, ...]

    def accepts(self, value: object) -> bool:
        if not (isinstance(value, self.cls) and _is_container(value)):
            return False
        return all(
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
        if type(value) is str:  # The usual case, and quicker so.
            return value in self._strings
        return any(type(value) is type(choice) and value == choice for choice in self.values)

    @cached_property
    def _strings(self) -> set[str]:
        return {choice for choice in self.values if type(choice) is str}

    def spell(self, name: Namer) -> str:
        spelled = (
            f"{name(type(v))}.{v.name}" if isinstance(v, Enum) else ascii(v) for v in self.values
        )
        return f"Literal[{', '.join(sorted(spelled))}]"


@dataclass(frozen=True)
class Either(FieldType):
    parts: tuple[FieldType, ...]

    def accepts(self, value: object) -> bool:
        for part in self.parts:  # noqa: SIM110  (Quicker than `any`.)
            if part.accepts(value):
                return True
        return False

    def accepts_every(self, cls: type) -> bool:
        return any(part.accepts_every(cls) for part in self.parts)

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
        if type(value) is not self.container and not _is_container(value):
            return False
        return self.parts[0].accepts_all(value)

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
        if not (
            isinstance(value, tuple) and len(value) == len(self.parts) and _is_container(value)
        ):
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
        if not isinstance(value, FrozenMapping):
            return False
        return keys.accepts_all(value.keys()) and items.accepts_all(value.values())

    def spell(self, name: Namer) -> str:
        return f"Mapping[{', '.join(part.spell(name) for part in self.parts)}]"

    def item_type(self, container: object, key: object) -> FieldType | None:
        return self.parts[1] if isinstance(container, FrozenMapping) else None


DATA = FieldType()


def _is_container(value: object) -> bool:
    """Tell whether a value would be put together again as it is. A subclass of tuple would not."""
    cls = type(value)
    return cls is tuple or cls is FrozenMapping or (is_record(cls) and not hidden_state(cls))


def foreign_class(value: object) -> type | None:
    """Find in a value a subclass of a scalar or a tuple, which looks right but is refused."""
    is_plain = type(value) is frozenset or _is_container(value)
    if not is_plain:
        is_foreign = isinstance(value, (*SCALARS, tuple, frozenset)) and not is_scalar(value)
        return type(value) if is_foreign else None
    keys, items = (value, ()) if isinstance(value, frozenset) else parts_of(value) or ((), ())
    return next(filter(None, map(foreign_class, (*keys, *items))), None)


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


def coded_option(expected: FieldType, value: object) -> Coded | None:
    """Return the option of a type that encodes `value`, unless another takes it as it is."""
    options = list(unrolled(expected))
    if any(not isinstance(option, Coded) and option.accepts(value) for option in options):
        return None
    coded = [option for option in options if isinstance(option, Coded) and option.accepts(value)]
    order = type(value).__mro__  # Of several, the one for the nearest class.

    def distance(option: Coded) -> int:
        return min(order.index(cls) if cls in order else len(order) for cls in option.classes)

    return min(coded, key=distance, default=None)


def frozen_as(expected: FieldType, value: object) -> object:
    """Freeze the mappings in a value, except within what is encoded."""
    if coded_option(expected, value):
        return value
    if isinstance(value, Mapping) and not isinstance(value, FrozenMapping | Op):
        value = FrozenMapping(cast("Mapping[object, object]", value).items())  # Of whatever types.
    if (parts := parts_of(value)) is None:
        return value
    pairs = zip(*parts, strict=True)
    return with_items(value, parts, [frozen_as(item_type(expected, value, k), x) for k, x in pairs])
