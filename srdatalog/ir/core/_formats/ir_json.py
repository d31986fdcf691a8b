"""`dump_ir` and `load_ir`: IR as a versioned JSON table, in which operands come before their users.

The table is flat, so it keeps sharing and has no depth limit. Loading builds only the ops of a
given compiler, and only the enums and records that their annotations mention.
"""

import json
import math
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import MISSING
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from functools import partial

from .._base.documents import FORMAT_VERSION, decode, parse_versioned
from .._base.errors import FormatError
from .._base.op import Location, Op, display_name
from .._base.wording import brief, clip, suggest, with_hint
from .._ops.annotations import Scope, Unresolved
from .._ops.field_types import Unsupported, is_record, parse, record_values
from .._ops.layout import Field, layout_of
from .._ops.traversal import bottom_up
from .._registry.dialect import Compiler
from .._run import faults

MAX_IR_BYTES = 2**30
MAX_DATA_DEPTH = 100  # Of tuples and records inside one field. Ops nest without limit.
_MAX_NESTING = 3 * MAX_DATA_DEPTH + 10  # A record takes three levels of JSON.


def dump_ir(root: Op) -> str:
    """Return a program as JSON text, with its sharing and its locations."""
    return f'{{\n  "format_version": {FORMAT_VERSION},\n  "ops": {dump_rows(root)}\n}}\n'


def load_ir(data: str | bytes, compiler: Compiler, *, file: str = "<json>") -> Op:
    """Rebuild what `dump_ir` wrote, or raise `FormatError`. Nothing is imported or evaluated."""
    return from_rows(parse_ir(data, file)["ops"], compiler, file)


def parse_ir(data: str | bytes, file: str, also: Collection[str] = ()) -> dict[str, object]:
    """Parse a document that holds a table of ops, and perhaps the fields in `also`."""
    document = parse_versioned(decode(data, file, MAX_IR_BYTES), file, _MAX_NESTING)
    if "ops" not in document:
        raise FormatError(f"{file}: not an IR file: at ops: this field is missing")
    for key in sorted(document.keys() - {"format_version", "ops", *also}):
        raise FormatError(f"{file}: not an IR file: at {clip(key, 200)}: no such field")
    return document


def dump_rows(root: Op) -> str:
    """Return the table as the value of a top-level field, one op a line."""
    rows = ",\n".join(f"    {json.dumps(row)}" for row in to_rows(root))
    return f"[\n{rows}\n  ]"


def to_rows(root: Op) -> list[dict[str, object]]:
    if not isinstance(root, Op):
        raise TypeError(f"expected an op, but got {type(root).__name__}")
    numbers: dict[int, int] = {}
    rows: list[dict[str, object]] = []
    for op in bottom_up(root):
        row: dict[str, object] = {"op": display_name(type(op))}
        try:
            fields = layout_of(type(op)).fields
            row["fields"] = {f.name: _encode(getattr(op, f.name), numbers) for f in fields}
            if op.location is not None and not isinstance(op.location, Location):
                raise ValueError(f"{brief(op.location)} is no Location")
        except ValueError as error:
            raise FormatError(f"cannot store {row['op']}: {error}") from None
        if op.location is not None:
            row["location"] = record_values(op.location)
        numbers[id(op)] = len(rows)
        rows.append(row)
    return rows


def _encode(value: object, numbers: Mapping[int, int], depth: int = 0) -> object:
    if isinstance(value, Op) and id(value) in numbers:
        return {"ref": numbers[id(value)]}
    if value is None or type(value) in (bool, str):
        return value
    if type(value) is int:  # Other readers of JSON would round a large one.
        return value if abs(value) < 2**53 else {"int": hex(value)}
    if type(value) is float and math.isfinite(value):
        return value
    if type(value) is bytes:
        return {"bytes": value.hex()}
    if type(value) in (float, complex, Decimal, Fraction):
        return {type(value).__name__.lower(): str(value)}
    if depth == MAX_DATA_DEPTH:
        raise ValueError(f"the data in one field nests deeper than the limit of {depth} levels")
    encode = partial(_encode, numbers=numbers, depth=depth + 1)
    if isinstance(value, Enum):  # A combination of flags has a value, but no name of its own.
        return {"enum": [type(value).__qualname__, _member(value)]}
    if is_record(type(value)):
        fields = {name: encode(item) for name, item in record_values(value).items()}
        return {"record": [type(value).__qualname__, fields]}
    if isinstance(value, tuple):
        return list(map(encode, value))
    if isinstance(value, frozenset):
        return {"frozenset": sorted(map(encode, value), key=json.dumps)}
    raise ValueError(f"the format has no form for {brief(value)} ({type(value).__name__})")


def _member(value: Enum) -> object:
    return value.name if value.name in type(value).__members__ else value.value


def _fraction(text: str) -> Fraction:
    return Fraction(*map(int, text.split("/")))  # `Fraction("1e999999999")` would never return.


_SCALARS: dict[str, Callable[[str], object]] = {
    "int": lambda text: int(text, 16),
    "bytes": bytes.fromhex,
    "float": float,
    "complex": complex,
    "decimal": Decimal,
    "fraction": _fraction,
}


def from_rows(rows: object, compiler: Compiler, file: str) -> Op:
    if not isinstance(rows, list) or not rows:
        raise FormatError(f"{file}: at ops: expected a list of at least one op")
    reader = _Reader(compiler)
    for number, row in enumerate(rows):
        try:
            reader.add(row)
        except Exception as error:  # An op's or a record's own checks may raise anything.
            raise FormatError(f"{file}: at ops[{number}]: {clip(str(error), 400)}") from None
    return reader.ops[-1]


def _data_classes(fields: Iterable[Field]) -> dict[str, type]:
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
    return {cls.__qualname__: cls for cls in reversed(found)}


def _fits(field: Field, value: object) -> bool:
    """Operands may be of any class, because a program that is half lowered is worth keeping."""
    if field.kind == "op" and isinstance(value, Op):
        return True
    if field.kind == "ops" and isinstance(value, tuple) and all(isinstance(x, Op) for x in value):
        return True
    return field.type.accepts(value)


class _Reader:
    def __init__(self, compiler: Compiler) -> None:
        self.ops: list[Op] = []
        self._classes = {f"{d.name}.{op.__name__}": op for d in compiler.dialects for op in d.ops}
        self._data = _data_classes(f for op in self._classes.values() for f in layout_of(op).fields)
        # For each class met: its fields, each with the classes that go first if names collide.
        self._fields: dict[type, dict[str, tuple[Field, dict[str, type]]]] = {}

    def add(self, row: object) -> None:
        match row:
            case {"op": str(name), "fields": dict(values), **rest} if rest.keys() <= {"location"}:
                location = self._location(rest.get("location"))
            case _:
                raise ValueError(f"expected op, fields and perhaps location, not {brief(row)}")
        if (cls := self._classes.get(name)) is None:
            raise ValueError(self._unknown(name))
        if cls not in self._fields:
            self._fields[cls] = {f.name: (f, _data_classes([f])) for f in layout_of(cls).fields}
        fields = self._fields[cls]
        for key in sorted(values.keys() - fields.keys()):
            raise ValueError(with_hint(f'{name} has no field "{key}"', suggest(key, fields)))
        op = object.__new__(cls)  # As the driver copies an op: its `__init__` may take anything.
        object.__setattr__(op, "location", location)
        for key, (field, local) in fields.items():
            value = self._decode(values[key], local) if key in values else _default(field, name)
            object.__setattr__(op, key, value)
            if not _fits(field, value):
                raise ValueError(faults.field_type(op, field).message)
        if finish := getattr(op, "__post_init__", None):
            finish()
        self.ops.append(op)

    def _unknown(self, name: str) -> str:
        dialect = name.rpartition(".")[0]
        if dialect and not any(known.startswith(f"{dialect}.") for known in self._classes):
            hint = f'register the dialect "{dialect}"; on the command line, load it with -m'
        else:
            hint = suggest(name, self._classes)
        return with_hint(f'no op "{name}" is registered', hint)

    def _location(self, value: object) -> Location | None:
        match value:
            case None:
                return None
            case {"file": str(file), "line": int(line), "column": int(column), **rest} if not rest:
                return Location(file, line, column)
        raise ValueError(f"expected a location with file, line and column, not {brief(value)}")

    def _decode(self, value: object, local: Mapping[str, type]) -> object:
        if isinstance(value, list):
            return tuple([self._decode(item, local) for item in value])
        if not isinstance(value, dict):
            return value
        match list(value.items()):
            case [("ref", int(number))] if type(number) is int and 0 <= number < len(self.ops):
                return self.ops[number]
            case [("ref", number)]:
                raise ValueError(f"ref {brief(number)} is not the number of an earlier op")
            case [("frozenset", list(items))]:
                return frozenset(self._decode(item, local) for item in items)
            case [("enum", [str(name), str() | int() as member])]:
                cls = local.get(name) or self._data.get(name)
                if cls is not None and issubclass(cls, Enum):
                    return cls(member) if isinstance(member, int) else _named(cls, member)
                raise ValueError(f'no registered op mentions an enum "{name}"')
            case [("record", [str(name), dict(fields)])]:
                if (cls := local.get(name) or self._data.get(name)) and is_record(cls):
                    return _record(cls, {key: self._decode(x, local) for key, x in fields.items()})
                raise ValueError(f'no registered op mentions a record "{name}"')
            case [(tag, str(text))] if tag in _SCALARS:
                return _SCALARS[tag](text)
        raise ValueError(f"{brief(value)} is no value of this format")


def _named(cls: type[Enum], name: str) -> Enum:
    if name not in cls.__members__:
        problem = f'{cls.__name__} has no member "{name}"'
        raise ValueError(with_hint(problem, suggest(name, cls.__members__)))
    return cls[name]


def _record(cls: type, values: dict[str, object]) -> object:
    derived = {
        name for name, spec in getattr(cls, "__dataclass_fields__", {}).items() if not spec.init
    }
    return cls(**{name: value for name, value in values.items() if name not in derived})


def _default(field: Field, op: str) -> object:
    if field.spec.default is not MISSING:
        return field.spec.default
    if field.spec.default_factory is not MISSING:
        return field.spec.default_factory()
    raise ValueError(f'{op} lacks its field "{field.name}"')
