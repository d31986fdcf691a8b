"""The holes of a pattern, and the values that each one's annotation allows."""

import dataclasses
import inspect
import typing
from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from .._base.op import Op
from .._ops.annotations import Scope
from .._ops.containers import FrozenMapping, is_record
from .._ops.field_types import (
    DATA,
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
    Record,
)
from .._ops.parsing import Unsupported, parse

ANYTHING = Anything("object")


class Place(NamedTuple):
    """Where a hole stands: in a field of an op, perhaps inside a container. `type` fits there."""

    cls: type[Op]
    field: str
    type: FieldType


@dataclass(frozen=True)
class Hole:
    """A parameter of a pattern's function. `type` is what its annotation allows."""

    name: str
    type: FieldType
    places: tuple[Place, ...]


class _AnyInstance(Instance):
    """Any object of a class, even one that no field could hold as it is."""

    def accepts(self, value: object) -> bool:
        return isinstance(value, self.cls)


def hole_type(annotation: object, scope: Scope) -> FieldType:
    """Read the annotation of a hole, or raise `Unsupported` or `Unresolved`."""
    if annotation is inspect.Parameter.empty:
        return ANYTHING
    options = tuple(_option(option, scope) for option in scope.alternatives(annotation))
    if ANYTHING in options:
        return ANYTHING
    return options[0] if len(options) == 1 else Either(options)


def _option(annotation: object, scope: Scope) -> FieldType:
    try:
        return _with_ops(parse(annotation, scope))
    except Unsupported:
        # No field has this type outright, but it may be a mixin of ops, or be opaque or encoded.
        cls = typing.get_origin(annotation) or annotation
        if not isinstance(cls, type) or (cls is not annotation and _is_container(cls)):
            raise
    if is_protocol(cls) and not getattr(cls, "_is_runtime_protocol", False):
        problem = f"{cls.__name__} is a protocol, which no value can be tested against"
        raise Unsupported(problem, "decorate it with @runtime_checkable, or name a class")
    return _AnyInstance(cls)


def _is_container(cls: type) -> bool:
    """Tell whether the arguments of a class describe items, which `isinstance` would ignore."""
    is_standard = cls.__module__ in ("builtins", "collections.abc")
    return is_standard and (issubclass(cls, Collection) or issubclass(tuple, cls))


def _with_ops(parsed: FieldType) -> FieldType:
    """On an op, `object` means any data. On a hole it means anything, ops included."""
    if parsed is DATA:
        return ANYTHING
    if isinstance(parsed, Either | Fixed | Keyed | Many):
        return dataclasses.replace(parsed, parts=tuple(map(_with_ops, parsed.parts)))
    return parsed


def is_protocol(cls: type) -> bool:
    return getattr(cls, "_is_protocol", False)


def are_disjoint(one: FieldType, other: FieldType) -> bool:
    """Tell whether it is certain that no value is of both types."""
    ours, theirs = outer_classes(one), outer_classes(other)
    return bool(ours and theirs) and not any(_overlap(a, b) for a in ours for b in theirs)


def outer_classes(parsed: FieldType) -> list[type]:
    """List the classes of a type's values, or none if they are not known."""
    groups = list(map(_classes, parsed.options()))
    return [cls for group in groups for cls in group] if all(groups) else []


def _classes(option: FieldType) -> tuple[type, ...]:
    match option:
        case Fixed():
            return (tuple,)
        case Many():
            return (option.container,)
        case Keyed():
            return (FrozenMapping,)
        case Record():
            return (option.cls,)
        case Coded():
            return option.classes
        case Choice():
            return tuple(map(type, option.values))
    return option.as_classes() or ()


def _overlap(one: type, other: type) -> bool:
    known = (Op, tuple, frozenset, FrozenMapping, *SCALARS)
    if not all(not is_protocol(x) and (issubclass(x, known) or is_record(x)) for x in (one, other)):
        return True
    if issubclass(one, Op) and issubclass(other, Op):
        return True  # An op that derives from both may yet be defined.
    return issubclass(one, other) or issubclass(other, one) or Enum in (one, other)
