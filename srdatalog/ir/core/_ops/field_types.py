"""What a field may hold: the types allowed in an op, parsed from annotations."""

from __future__ import annotations

import dataclasses
import typing
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from enum import Enum
from numbers import Number
from types import NoneType

from .._base.op import Op
from .annotations import Scope, own_annotations

Namer = Callable[[type], str]
_SCALARS = (int, float, complex, str, bytes, NoneType, Enum, Number)
_PROMOTIONS: dict[type, tuple[type, ...]] = {float: (float, int), complex: (complex, float, int)}


class Unsupported(Exception):
    """An annotation that no op may use. Its arguments are what is wrong and the fix."""


class FieldType:
    """A set of values. This base class is any immutable data, as `object` means on an op."""

    parts: tuple[FieldType, ...] = ()

    def accepts(self, value: object) -> bool:
        if isinstance(value, tuple | frozenset):
            return all(map(self.accepts, value))
        if is_record(type(value)):
            return all(map(self.accepts, record_values(value).values()))
        return isinstance(value, _SCALARS)

    def spell(self, name: Namer) -> str:
        """Write the type as an annotation, the same way on every Python version."""
        return "object"

    def as_classes(self) -> tuple[type, ...] | None:
        """Return classes for which `isinstance` alone decides `accepts`, if there are any."""
        return None

    def mentioned(self) -> Iterator[type]:
        for part in self.parts:
            yield from part.mentioned()

    def holds_ops(self) -> bool:
        return any(issubclass(cls, Op) for cls in self.mentioned())


@dataclass(frozen=True)
class Instance(FieldType):
    """An instance of a class. For a record, `parts` are the types of its fields."""

    cls: type
    parts: tuple[FieldType, ...] = ()

    def accepts(self, value: object) -> bool:
        if not isinstance(value, _PROMOTIONS.get(self.cls, self.cls)):
            return False
        return not self.parts or all(map(_accepts, self.parts, record_values(value).values()))

    def spell(self, name: Namer) -> str:
        return "None" if self.cls is NoneType else name(self.cls)

    def as_classes(self) -> tuple[type, ...] | None:
        return None if self.parts else _PROMOTIONS.get(self.cls, (self.cls,))

    def mentioned(self) -> Iterator[type]:
        yield self.cls
        yield from super().mentioned()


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

    def mentioned(self) -> Iterator[type]:
        return map(type, self.values)


@dataclass(frozen=True)
class Either(FieldType):
    parts: tuple[FieldType, ...]

    def accepts(self, value: object) -> bool:
        return any(part.accepts(value) for part in self.parts)

    def spell(self, name: Namer) -> str:
        spelled = {part.spell(name) for part in self.parts}
        return " | ".join(sorted(spelled, key=lambda text: (text == "None", text)))

    def as_classes(self) -> tuple[type, ...] | None:
        groups = [part.as_classes() for part in self.parts]
        return tuple(cls for group in groups for cls in group or ()) if all(groups) else None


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


@dataclass(frozen=True)
class Fixed(FieldType):
    """A tuple with one item for each of `parts`."""

    parts: tuple[FieldType, ...]

    def accepts(self, value: object) -> bool:
        fits = isinstance(value, tuple) and len(value) == len(self.parts)
        return fits and all(map(_accepts, self.parts, typing.cast("tuple[object]", value)))

    def spell(self, name: Namer) -> str:
        return f"tuple[{', '.join(part.spell(name) for part in self.parts) or '()'}]"


def _accepts(expected: FieldType, value: object) -> bool:
    return expected.accepts(value)


def is_record(cls: type) -> bool:
    """Tell whether `cls` is a frozen dataclass or a named tuple, other than an op."""
    if issubclass(cls, tuple):
        return hasattr(cls, "_fields")
    options = getattr(cls, "__dataclass_params__", None)
    return options is not None and options.frozen and not issubclass(cls, Op)


def record_fields(cls: type) -> list[str]:
    if dataclasses.is_dataclass(cls):
        return [field.name for field in dataclasses.fields(cls)]
    return list(getattr(cls, "_fields", ()))


def record_values(record: object) -> dict[str, object]:
    return {name: getattr(record, name) for name in record_fields(type(record))}


def declared(cls: type, name: str) -> tuple[type, object]:
    """Find the class that annotates a field of `cls`, and the annotation."""
    for base in cls.__mro__:
        if name in (found := own_annotations(base)):
            return base, found[name]
    return cls, object


def parse(annotation: object, scope: Scope, inside: tuple[object, ...] = ()) -> FieldType:
    """Turn an annotation into a `FieldType`, or raise `Unsupported` or `Unresolved`."""
    if annotation in inside:  # A recursive type: the values are checked as plain data.
        return FieldType()
    inside += (annotation,)
    options = [_parse_option(option, scope, inside) for option in scope.alternatives(annotation)]
    return options[0] if len(options) == 1 else Either(tuple(options))


def _parse_option(option: object, scope: Scope, inside: tuple[object, ...]) -> FieldType:
    cls, arguments = typing.get_origin(option) or option, typing.get_args(option)
    if cls is typing.Literal:
        return Choice(arguments)
    if cls in (object, Hashable):
        return FieldType()
    if cls is tuple and any(getattr(item, "__unpacked__", False) for item in arguments):
        # In `tuple[A, *tuple[B, ...]]`, each item is checked to be an A or a B.
        groups = (
            typing.get_args(x) if getattr(x, "__unpacked__", False) else (x,) for x in arguments
        )
        items = (parse(x, scope, inside) for group in groups for x in group if x is not ...)
        return Many(tuple, (Either(tuple(items)),))
    if cls is tuple and arguments[-1:] != (...,) and option not in (tuple, typing.Tuple):  # noqa: UP006
        return Fixed(tuple(parse(item, scope, inside) for item in arguments))
    if cls is tuple or cls is frozenset:
        item = parse(arguments[0], scope, inside) if arguments else FieldType()
        return Many(tuple if cls is tuple else frozenset, (item,))
    if isinstance(cls, type) and issubclass(cls, (Op, *_SCALARS)):
        return Instance(cls)
    if isinstance(cls, type) and is_record(cls):
        fields = [declared(cls, name) for name in record_fields(cls)]
        return Instance(cls, tuple(parse(text, Scope(base), inside) for base, text in fields))
    name = getattr(cls, "__name__", repr(cls))
    if isinstance(cls, type) and any(map(is_record, type.__subclasses__(cls))) and cls is not tuple:
        raise Unsupported(f"{name} is not known to be immutable", "make it a frozen dataclass too")
    raise Unsupported(f"{name} is not known to be immutable", _REPLACEMENTS.get(name, _DATA))


_DATA = "use an op, a number, str, bytes, an enum, a tuple or a frozen dataclass of data"
_REPLACEMENTS = {
    **dict.fromkeys(("list", "Sequence", "Iterable", "deque"), "use a tuple, as in tuple[Op, ...]"),
    **dict.fromkeys(("dict", "Mapping"), "use a tuple of pairs, or of small ops"),
    "set": "use frozenset or a tuple",
    "bytearray": "use bytes",
}
