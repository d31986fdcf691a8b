"""From annotations to field types."""

import typing
from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from pydantic import BaseModel

from .._base.op import Op
from .annotations import Scope, Unresolved, is_alias, own_annotations
from .containers import is_record, record_fields
from .field_types import (
    DATA,
    SCALARS,
    Anything,
    Choice,
    Either,
    FieldType,
    Fixed,
    Instance,
    Keyed,
    Many,
    Marked,
    Record,
    Recursion,
)
from .marks import Opaque

Arguments = Mapping[object, FieldType]  # What each type parameter stands for.
_DEEPEST = 100


class Unsupported(Exception):
    """An annotation that no op may use. Its arguments are what is wrong and the fix."""


def declared(cls: type, name: str) -> tuple[type, object]:
    """Find the class that annotates a field of `cls`, and the annotation."""
    if issubclass(cls, BaseModel):
        return cls, cls.model_fields[name].rebuild_annotation()
    for base in cls.__mro__:
        if name in (found := own_annotations(base)):
            return base, found[name]
    return cls, object


def parse(annotation: object, scope: Scope) -> FieldType:
    """Turn an annotation into a `FieldType`, or raise `Unsupported` or `Unresolved`."""
    return _Parser(scope, {}, ()).parse(annotation)


def parse_field(cls: type, name: str, own: Scope, inherited: Scope) -> FieldType:
    """Parse a field of `cls`, with the type arguments that `cls` gives to its bases."""
    return _Parser(own, {}, ()).field(cls, name, inherited)


@dataclass(frozen=True)
class _Parser:
    scope: Scope
    arguments: Arguments
    inside: tuple[tuple[object, Recursion], ...]  # The aliases and records being parsed.

    def parse(self, annotation: object) -> FieldType:
        if len(self.inside) > _DEEPEST:
            raise Unsupported("its type expands for ever", "recur with the same type arguments")
        if isinstance(annotation, typing.TypeVar) and annotation in self.arguments:
            return self.arguments[annotation]
        origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
        if origin is typing.Annotated:
            return self._annotated(arguments[0], arguments[1:])
        cls = origin or annotation
        if is_alias(cls) or (isinstance(cls, type) and is_record(cls)):
            return self._named(cls, tuple(map(self.parse, arguments)))
        if isinstance(annotation, str | typing.ForwardRef):
            return self._named(annotation, tuple(self.arguments.values()))
        if (members := self.scope.peel(annotation)) is not None:
            return _union(tuple(map(self.parse, members)))
        return self._plain(annotation)

    def field(self, cls: type, name: str, scope: Scope | None = None) -> FieldType:
        base, annotation = declared(cls, name)
        arguments = self._passed_down(cls, base)
        return _Parser(scope or Scope(base), arguments, self.inside).parse(annotation)

    def _passed_down(self, cls: type, base: type) -> Arguments:
        for written in vars(cls).get("__orig_bases__", cls.__bases__) if cls is not base else ():
            parent = typing.get_origin(written) or written
            if isinstance(parent, type) and base in parent.__mro__:
                given = _bind(parent, tuple(map(self.parse, typing.get_args(written))))
                return _Parser(Scope(parent), given, self.inside)._passed_down(parent, base)
        return self.arguments

    def _annotated(self, inner: object, marks: tuple[object, ...]) -> FieldType:
        if any(mark is Opaque or isinstance(mark, Opaque) for mark in marks):
            text = getattr(inner, "__forward_arg__", None) or getattr(inner, "__name__", "object")
            return Anything(text if text.isidentifier() and text != "Union" else "object")
        return Marked((self.parse(inner),), marks)

    def _named(self, name: object, given: tuple[FieldType, ...]) -> FieldType:
        """Parse what can mention itself: a quoted annotation, an alias or a record."""
        for key, recursion in self.inside:
            if key == (name, given):
                return recursion
        recursion = Recursion()
        inner = replace(self, inside=(*self.inside, ((name, given), recursion)))
        if isinstance(name, type):
            recursion.target = replace(inner, arguments=_bind(name, given))._record(name)
            return recursion.target
        members = self.scope.peel(name) or ()
        if is_alias(name):
            inner = _Parser(Scope(name), _bind(name, given), inner.inside)
        recursion.target = inner.parse(members[0])
        if recursion in recursion.target.options():
            raise Unresolved(f"{name!r} (it refers to itself)")
        return recursion.target

    def _record(self, cls: type) -> FieldType:
        names = tuple(record_fields(cls))
        parts = [self.field(cls, name) for name in names]
        subclasses: list[type] = type.__subclasses__(cls)
        for subclass in subclasses:
            with suppress(Unsupported, Unresolved):  # Its values are then checked as data.
                parts += [self.parse(subclass)] if _mentions_ops(subclass) else []
        return Record(cls, names, tuple(parts))

    def _plain(self, option: object) -> FieldType:
        cls, arguments = typing.get_origin(option) or option, typing.get_args(option)
        if cls is typing.Literal:
            return Choice(arguments)
        if cls in (object, Hashable, typing.Final):
            return DATA
        if cls is None:
            return Instance(type(None))
        if cls is tuple and option not in (tuple, typing.Tuple):  # noqa: UP006
            return self._tuple(arguments)
        if cls is tuple:
            return Many(tuple, (DATA,))
        if cls is frozenset:
            return Many(frozenset, (self._data(*arguments, role="the items of a frozenset"),))
        if cls is Mapping:
            keys, items = arguments or (object, object)
            return Keyed((self._data(keys, role="the keys of a mapping"), self.parse(items)))
        if isinstance(cls, type) and issubclass(cls, (Op, *SCALARS)):
            return Instance(cls)
        name = getattr(cls, "__name__", repr(cls))
        hint = _REPLACEMENTS.get(name, _DATA)
        if isinstance(cls, type) and any(map(is_record, type.__subclasses__(cls))):
            hint = "make it a frozen dataclass too"
        raise Unsupported(f"{name} is not known to be immutable", hint)

    def _tuple(self, arguments: tuple[object, ...]) -> FieldType:
        """In `tuple[A, *tuple[B, ...]]`, each item is checked to be an A or a B."""
        items = list(arguments)
        while found := [(n, inner) for n, x in enumerate(items) if (inner := _unpacked(x))]:
            number, inner = found[0]
            items[number : number + 1] = typing.get_args(inner) or (object, ...)
        parts = tuple(self.parse(item) for item in items if item is not ...)
        return Fixed(parts) if len(parts) == len(items) else Many(tuple, (_union(parts),))

    def _data(self, annotation: object = object, *, role: str) -> FieldType:
        if (parsed := self.parse(annotation)).holds_ops():
            raise Unsupported(f"{role} cannot be ops", "use a tuple, or a tuple of pairs")
        return parsed


def _mentions_ops(record: type) -> bool:
    """Tell whether a record or a subclass of it has a field that names an op class outright."""

    def mentions(annotation: object, scope: Scope, depth: int) -> bool:
        cls = typing.get_origin(annotation) or annotation
        if isinstance(cls, type) and issubclass(cls, Op):
            return True
        inner = () if cls is typing.Literal else scope.peel(annotation)
        members = typing.get_args(annotation) if inner is None else inner
        return depth < 8 and any(mentions(member, scope, depth + 1) for member in members)

    fields = (declared(record, name) for name in record_fields(record))
    subclasses: list[type] = type.__subclasses__(record)
    return any(mentions(text, Scope(base), 0) for base, text in fields) or any(
        map(_mentions_ops, subclasses)
    )


def _unpacked(item: object) -> object:
    if getattr(typing.get_origin(item), "_name", None) == "Unpack":
        return typing.get_args(item)[0]
    return item if getattr(item, "__unpacked__", False) else None


def _union(parts: tuple[FieldType, ...]) -> FieldType:
    return parts[0] if len(parts) == 1 else Either(parts)


def _bind(generic: object, given: tuple[FieldType, ...]) -> Arguments:
    parameters = getattr(generic, "__type_params__", ()) or getattr(generic, "__parameters__", ())
    return dict(zip(parameters, given, strict=False))


_DATA = (
    "use an op, a number, str, bytes, an enum, a tuple, a Mapping or a frozen dataclass; "
    "Annotated[T, Opaque] holds anything"
)
_REPLACEMENTS = {
    **dict.fromkeys(("list", "Sequence", "Iterable", "deque"), "use a tuple, as in tuple[Op, ...]"),
    **dict.fromkeys(("dict", "MutableMapping"), "use Mapping, as in Mapping[str, Op]"),
    "set": "use frozenset or a tuple",
    "bytearray": "use bytes",
}
