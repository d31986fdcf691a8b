"""From annotations to field types."""

import typing
from collections.abc import Hashable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from pydantic import BaseModel

from .._base.op import Op
from .annotations import Scope, Unresolved, is_alias, own_annotations
from .field_types import (
    DATA,
    PROMOTIONS,
    SCALARS,
    Anything,
    Choice,
    Coded,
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
from .generics import Applied
from .marks import Encoded, Opaque
from .records import hidden_state, is_record, record_fields
from .scalars import is_scalar_class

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
        is_opaque = any(mark is Opaque or isinstance(mark, Opaque) for mark in marks)
        if any(mark is Encoded for mark in marks):
            raise Unsupported("its Encoded has no functions", _WRITE_ENCODED)
        if coders := list(dict.fromkeys(mark for mark in marks if isinstance(mark, Encoded))):
            if is_opaque or len(coders) > 1:
                other = "Opaque" if is_opaque else "another Encoded"
                raise Unsupported(f"it has both Encoded and {other}", "keep one of them")
            return Marked((Coded(self._classes(inner), coders[0]),), marks)
        if is_opaque:
            text = getattr(inner, "__forward_arg__", None) or getattr(inner, "__name__", "object")
            return Anything(text if text.isidentifier() and text != "Union" else "object")
        return Marked((self.parse(inner),), marks)

    def _classes(self, annotation: object) -> tuple[type, ...]:
        """Return as much of an encoded type as `isinstance` can check."""
        classes: list[type] = []
        for option in self.scope.alternatives(annotation):
            cls = typing.get_origin(option) or option
            if _names_op(option, self.scope):
                hint = "keep ops outside it, as in tuple[Op, Annotated[T, Encoded(...)]]"
                raise Unsupported("an op cannot be encoded", hint)
            if (
                not isinstance(cls, type)
                or typing.is_typeddict(cls)
                or typing.Protocol in cls.__bases__
            ):
                return (object,)
            classes += PROMOTIONS.get(cls, (cls,))
        return tuple(dict.fromkeys(classes))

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
        if state := hidden_state(cls):
            problem = f"{cls.__name__} has {state}, which a copy or a file would lose"
            raise Unsupported(problem, "make it a field, or a functools.cached_property")
        names = record_fields(cls)
        parts = [self.field(cls, name) for name in names]
        subclasses: list[type] = type.__subclasses__(cls)
        for subclass in subclasses:
            with suppress(Unsupported, Unresolved):  # Its values are then checked as data.
                parts += [self.parse(subclass)] if _is_more_than_data(subclass) else []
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
        if isinstance(cls, type) and issubclass(cls, Op):
            return self._op(cls, arguments)
        if isinstance(cls, type) and is_scalar_class(cls):
            return Instance(cls)
        name = getattr(cls, "__name__", repr(cls))
        if isinstance(cls, type) and issubclass(cls, (*SCALARS, tuple, frozenset)):
            hint = f"use a built-in type, perhaps through NewType, or {_WRITE_ENCODED}"
            raise Unsupported(f"no file can hold a {name}", hint)
        hint = _REPLACEMENTS.get(name, _DATA)
        if isinstance(cls, type) and any(map(is_record, type.__subclasses__(cls))):
            hint = "make it a frozen dataclass too"
        raise Unsupported(f"{name} is not known to be immutable", hint)

    def _op(self, cls: type[Op], arguments: tuple[object, ...]) -> FieldType:
        given = tuple(map(self._argument, arguments))
        return Applied(cls, given, _fields_given) if any(given) else Instance(cls)

    def _argument(self, annotation: object) -> FieldType | None:
        """Parse a type argument of an op. `None` stands for one that says nothing of a field."""
        is_open = isinstance(annotation, typing.TypeVar) and annotation not in self.arguments
        if is_open or annotation in (typing.Any, object):
            return None
        try:
            parsed = self.parse(annotation)
        except Unsupported:  # No field can hold that, so it is only for the type checker.
            return None
        # Inside its own definition, an alias is still unknown.
        return None if any(isinstance(each, Recursion) for each in parsed.nested()) else parsed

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


def _fields_given(cls: type[Op], applied: Applied) -> dict[str, FieldType]:
    """Return the fields of `cls` that the type arguments of `applied`, a base of it, decide."""
    given = {x: t for x, t in zip(_parameters(applied.cls), applied.arguments, strict=False) if t}
    own = _passed_up(cls, applied.cls, given)
    fields = {}
    for name in record_fields(cls):
        base = declared(cls, name)[0]
        start, arguments = (applied.cls, given) if base in applied.cls.__mro__ else (cls, own)
        if _parameters(base) and arguments:
            scope = vars(base).get("__source__", [Scope(base)])[0]
            with suppress(Unsupported, Unresolved):  # It is then checked as it is declared.
                fields[name] = _Parser(Scope(start), arguments, ()).field(start, name, scope)
    return fields


def _passed_up(cls: type, base: type, given: Arguments) -> Arguments:
    """Return the type arguments that `cls` must have for its `base` to have `given`."""
    for written in vars(cls).get("__orig_bases__", cls.__bases__) if cls is not base else ():
        parent = typing.get_origin(written) or written
        if isinstance(parent, type) and base in parent.__mro__:
            above = _passed_up(parent, base, given)
            pairs = zip(_parameters(parent), typing.get_args(written), strict=False)
            return {x: above[p] for p, x in pairs if p in above and isinstance(x, typing.TypeVar)}
    return given


def _is_more_than_data(record: type) -> bool:
    """Tell whether a record or a subclass of it has a field that names an op or is encoded."""
    fields = (declared(record, name) for name in record_fields(record))
    subclasses: list[type] = type.__subclasses__(record)
    found = (part for base, annotation in fields for part in _parts(annotation, Scope(base)))
    return any(_is_op_class(part) or isinstance(part, Encoded) for part in found) or any(
        map(_is_more_than_data, subclasses)
    )


def _names_op(annotation: object, scope: Scope) -> bool:
    return any(map(_is_op_class, _parts(annotation, scope)))


def _is_op_class(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, Op)


def _parts(annotation: object, scope: Scope, depth: int = 0) -> Iterator[object]:
    """Yield the classes and marks that an annotation names outright."""
    cls = typing.get_origin(annotation) or annotation
    yield cls
    yield from typing.get_args(annotation)[1:] if cls is typing.Annotated else ()
    inner = () if cls is typing.Literal or depth == 8 else scope.peel(annotation)
    for member in typing.get_args(annotation) if inner is None else inner:
        yield from _parts(member, scope, depth + 1)


def _unpacked(item: object) -> object:
    if getattr(typing.get_origin(item), "_name", None) == "Unpack":
        return typing.get_args(item)[0]
    return item if getattr(item, "__unpacked__", False) else None


def _union(parts: tuple[FieldType, ...]) -> FieldType:
    return parts[0] if len(parts) == 1 else Either(parts)


def _bind(generic: object, given: tuple[FieldType, ...]) -> Arguments:
    return dict(zip(_parameters(generic), given, strict=False))


def _parameters(generic: object) -> tuple[object, ...]:
    return getattr(generic, "__type_params__", ()) or getattr(generic, "__parameters__", ())


_WRITE_ENCODED = "write Annotated[T, Encoded(encode=..., decode=...)]"
_DATA = (
    "use an op, a number, str, bytes, an enum, a tuple, a Mapping or a frozen dataclass; "
    "Annotated[T, Encoded(...)] or Annotated[T, Opaque] holds anything"
)
_REPLACEMENTS = {
    **dict.fromkeys(("list", "Sequence", "Iterable", "deque"), "use a tuple, as in tuple[Op, ...]"),
    **dict.fromkeys(("dict", "MutableMapping"), "use Mapping, as in Mapping[str, Op]"),
    "set": "use frozenset or a tuple",
    "bytearray": "use bytes",
}
