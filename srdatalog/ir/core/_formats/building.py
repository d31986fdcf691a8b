"""Building what a file describes: only the ops of one compiler, and the data that they mention."""

import copy
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from enum import Enum

from .._base.op import Location, Op
from .._base.wording import brief, suggest, with_hint
from .._ops.annotations import Scope, Unresolved
from .._ops.containers import (
    FrozenMapping,
    assemble,
    is_record,
    record_fields,
)
from .._ops.field_types import FieldType, Instance, Recursion
from .._ops.layout import Field, layout_of
from .._ops.parsing import Unsupported, parse
from .._registry.compiler import Compiler
from .._run import faults

MAX_IR_BYTES = 2**30
MAX_DATA_DEPTH = 100  # Of tuples, records and mappings inside one field. Ops nest without limit.

DataClasses = Mapping[str, list[type]]  # Enums and records, by name and by qualified name.


def _data_classes(fields: Iterable[Field]) -> DataClasses:
    """Return the enums and records that fields mention, and those that their subclasses add."""
    mentioned = (cls for field in fields for cls in field.type.mentioned())
    found = [cls for cls in dict.fromkeys(mentioned) if issubclass(cls, Enum) or is_record(cls)]
    for cls in found:
        subclasses: list[type] = type.__subclasses__(cls)
        for subclass in subclasses:
            added = [subclass]
            with suppress(Unsupported, Unresolved):
                added += parse(subclass, Scope(subclass)).mentioned()
            found += (c for c in added if c not in found and (issubclass(c, Enum) or is_record(c)))
    by_name: dict[str, list[type]] = {}
    for cls in found:
        for name in {cls.__name__, cls.__qualname__}:
            by_name.setdefault(name, []).append(cls)
    return by_name


class Builder:
    """Each method raises `ValueError` with the cause, and its caller adds the place."""

    def __init__(self, compiler: Compiler) -> None:
        if not isinstance(compiler, Compiler):
            problem = f"expected a Compiler, but got {type(compiler).__name__}"
            raise TypeError(with_hint(problem, "pass the one with the ops, as in driver.compiler"))
        self.classes = {f"{d.name}.{op.__name__}": op for d in compiler.dialects for op in d.ops}
        self._data = _data_classes(f for op in self.classes.values() for f in layout_of(op).fields)
        self._fields: dict[type, dict[str, tuple[Field, DataClasses]]] = {}

    def op_class(self, name: str) -> type[Op]:
        if name in self.classes:
            return self.classes[name]
        dialect, hint = name.rpartition(".")[0], suggest(name, self.classes)
        if dialect and not any(known.startswith(f"{dialect}.") for known in self.classes):
            register = f'register the dialect "{dialect}"; on the command line, load it with -m'
            hint = f"{hint} Or {register}" if hint.endswith("?") else register
        raise ValueError(with_hint(f'no op "{name}" is registered', hint))

    def field(self, cls: type[Op], name: str, key: str) -> DataClasses:
        """Check that an op has a field, and return the classes that go first in it."""
        fields = self._fields_of(cls)
        if key not in fields:
            raise ValueError(with_hint(f'{name} has no field "{key}"', suggest(key, fields)))
        return fields[key][1]

    def _fields_of(self, cls: type[Op]) -> dict[str, tuple[Field, DataClasses]]:
        if cls not in self._fields:
            self._fields[cls] = {f.name: (f, _data_classes([f])) for f in layout_of(cls).fields}
        return self._fields[cls]

    def op(
        self, cls: type[Op], name: str, values: Mapping[str, object], location: Location | None
    ) -> Op:
        op = object.__new__(cls)  # As the driver copies an op: its `__init__` may take anything.
        object.__setattr__(op, "location", location)
        for key, (field, _) in self._fields_of(cls).items():
            if key in values:
                value = values[key]
            elif field.spec.default is not field.spec.default_factory:
                value = field.default()
            elif field.spec.init or not hasattr(cls, "__post_init__"):
                raise ValueError(f'{name} lacks its field "{key}"')
            else:
                continue
            object.__setattr__(op, key, value)
            if not _fits(field, value):
                raise ValueError(faults.field_type(op, field).message)
        if finish := getattr(op, "__post_init__", None):
            finish()
        return op

    def data_class(self, name: str, local: DataClasses) -> type | None:
        """Find an enum or record. Of two with one qualified name, the later is in force."""
        found = local.get(name) or self._data.get(name) or []
        paths = {f"{cls.__module__}:{cls.__qualname__}" for cls in found}
        exact = [cls for cls in found if cls.__qualname__ == name]
        if len(paths) > 1 and not exact:
            raise ValueError(f'"{name}" may be any of {", ".join(sorted(paths))}')
        return next(iter(exact or found), None)

    def data_names(self) -> Iterable[str]:
        return self._data


def member(cls: type[Enum], name: str) -> Enum:
    if name not in cls.__members__:
        problem = f'{cls.__name__} has no member "{name}"'
        raise ValueError(with_hint(problem, suggest(name, cls.__members__)))
    return cls[name]


def record(cls: type, values: Mapping[str, object]) -> object:
    names = record_fields(cls)
    if getattr(cls, "model_config", {}).get("extra") != "allow":
        for key in values.keys() - set(names):
            raise ValueError(with_hint(f'{cls.__name__} has no field "{key}"', suggest(key, names)))
    return assemble(cls, values, values.values())


def mapping(pairs: list[tuple[object, object]]) -> FrozenMapping[object, object]:
    for key, count in Counter(key for key, _ in pairs).most_common(1):
        if count > 1:
            raise ValueError(f"the key {brief(key)} appears twice in one mapping")
    return FrozenMapping(pairs)


def _fits(field: Field, value: object) -> bool:
    """Operands may be of any class, because a program that is half lowered is worth keeping."""
    if field.kind == "op" and isinstance(value, Op):
        return True
    if field.kind == "ops" and isinstance(value, tuple) and all(isinstance(x, Op) for x in value):
        return True
    return field.type.accepts(value) or (field.kind != "data" and _loose(field.type).accepts(value))


def _loose(expected: FieldType) -> FieldType:
    """Return a type with any op allowed wherever some op is."""
    if isinstance(expected, Instance):
        return Instance(Op) if issubclass(expected.cls, Op) else expected
    if isinstance(expected, Recursion):
        return _Unchecked()
    loose = copy.copy(expected)
    object.__setattr__(loose, "parts", tuple(map(_loose, expected.parts)))
    return loose


class _Unchecked(FieldType):
    def accepts(self, value: object) -> bool:
        return True
