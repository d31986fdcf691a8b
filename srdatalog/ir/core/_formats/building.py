"""Building what a file describes: only the ops of one compiler, and the data that they mention."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import is_dataclass, replace
from enum import Enum

from .._base.op import Location, Op
from .._base.wording import brief, suggest, with_hint
from .._ops.containers import FrozenMapping, frozen
from .._ops.encoding import decoded
from .._ops.equality import exact, is_same
from .._ops.field_types import FieldType, Instance, Recursion
from .._ops.layout import Field, layout_of
from .._ops.records import (
    bare_record,
    has_post_init,
    is_unique,
    missing_values,
    post_init,
    record_fields,
)
from .._registry.compiler import Compiler
from .._run import faults
from .vocabulary import Vocabulary, mentioned_by

MAX_IR_BYTES = 2**30
MAX_DATA_DEPTH = 100  # Of tuples, records and mappings inside one field. Ops nest without limit.


class Builder:
    """Each method raises `ValueError` with the cause, and its caller adds the place."""

    def __init__(self, compiler: Compiler) -> None:
        if not isinstance(compiler, Compiler):
            problem = f"expected a Compiler, but got {type(compiler).__name__}"
            raise TypeError(with_hint(problem, "pass the one with the ops, as in driver.compiler"))
        self.classes = {f"{d.name}.{op.__name__}": op for d in compiler.dialects for op in d.ops}
        self._data = mentioned_by(f for op in self.classes.values() for f in layout_of(op).fields)
        self._fields: dict[type, dict[str, Vocabulary]] = {}
        self._decoded: dict[object, object] = {}
        self._unique: dict[int, tuple[type, object, object]] = {}  # Class, fields and record.

    def op_class(self, name: str) -> type[Op]:
        if name in self.classes:
            return self.classes[name]
        dialect, hint = name.rpartition(".")[0], suggest(name, self.classes)
        if dialect and not any(known.startswith(f"{dialect}.") for known in self.classes):
            register = f'register the dialect "{dialect}"; on the command line, load it with -m'
            hint = f"{hint} Or {register}" if hint.endswith("?") else register
        raise ValueError(with_hint(f'no op "{name}" is registered', hint))

    def field(self, cls: type[Op], name: str, key: str) -> Vocabulary:
        """Check that an op has a field, and return what a file may name in it."""
        fields = self._fields_of(cls)
        if key not in fields:
            raise ValueError(with_hint(f'{name} has no field "{key}"', suggest(key, fields)))
        return fields[key]

    def _fields_of(self, cls: type[Op]) -> dict[str, Vocabulary]:
        if cls not in self._fields:
            self._fields[cls] = {f.name: Vocabulary(cls, f) for f in layout_of(cls).fields}
        return self._fields[cls]

    def op(
        self, cls: type[Op], name: str, values: Mapping[str, object], location: Location | None
    ) -> Op:
        op = object.__new__(cls)  # As the driver copies an op: its `__init__` may take anything.
        object.__setattr__(op, "__built__", None)
        object.__setattr__(op, "location", location)
        for field in layout_of(cls).fields:
            if (key := field.name) in values:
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
        _finish(op, values)
        return op

    def data_class(self, name: str, local: Vocabulary, *, is_qualified: bool) -> type | None:
        return local.find(name, self._data, is_qualified=is_qualified)

    def decoded(self, field: Field, name: str, data: object) -> object:
        """Decode a value. Equal data gives one object, as weights that were tied are again."""
        key = id(field.coders[name].mark) if name in field.coders else 0, exact(data)
        if key not in self._decoded:
            self._decoded[key] = decoded(field, name, data)
        return self._decoded[key]

    def record(self, cls: type, values: Mapping[str, object], number: int | None) -> object:
        """Build a record. Those with one `number` are one object."""
        if number is None:
            return _record(cls, values)
        if not is_unique(cls):
            raise ValueError(
                with_hint(f"{cls.__name__} is compared by its fields", "drop its number")
            )
        given = FrozenMapping(sorted(values.items()))
        if number not in self._unique:
            self._unique[number] = cls, given, _record(cls, values)
        first_cls, first, record = self._unique[number]
        if first_cls is not cls or not is_same(first, given):
            problem = f"two different records have the number {number}"
            raise ValueError(with_hint(problem, "write it alike each time, or renumber one"))
        return record

    def data_names(self) -> Iterable[str]:
        return self._data


def member(cls: type[Enum], name: str) -> Enum:
    if name not in cls.__members__:
        problem = f'{cls.__name__} has no member "{name}"'
        raise ValueError(with_hint(problem, suggest(name, cls.__members__)))
    return cls[name]


def _record(cls: type, values: Mapping[str, object]) -> object:
    names = record_fields(cls)
    if getattr(cls, "model_config", {}).get("extra") != "allow":
        for key in values.keys() - set(names):
            raise ValueError(with_hint(f'{cls.__name__} has no field "{key}"', suggest(key, names)))
    defaults = {name: frozen(value) for name, value in missing_values(cls, values).items()}
    record = bare_record(cls, {**values, **defaults})
    _finish(record, values)
    return record


def _finish(new: object, given: Mapping[str, object]) -> None:
    """Let `__post_init__` check, derive and normalize the fields of an op or a record.

    A field that it changes each time, as by doubling it, was stored with that change already made.
    """
    if not has_post_init(type(new)):
        return
    post_init(new)
    changed = {k: x for k in given if not is_same(x := getattr(new, k), given[k])}
    if changed:
        post_init(new)
    for name, once in changed.items():
        if not is_same(getattr(new, name), once):
            object.__setattr__(new, name, given[name])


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
    if not expected.parts or not is_dataclass(expected):
        return expected
    return replace(expected, parts=tuple(map(_loose, expected.parts)))


class _Unchecked(FieldType):
    def accepts(self, value: object) -> bool:
        return True
