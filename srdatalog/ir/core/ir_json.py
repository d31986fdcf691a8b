"""`dump_ir` and `load_ir`: IR as a versioned JSON table, in which operands come before their users.

The table is flat, so it keeps sharing and has no depth limit. Loading builds only the ops of a
given compiler, and only the enums and records that their annotations mention.
"""

import json
import math
from collections.abc import Callable, Mapping
from decimal import Decimal
from enum import Enum
from fractions import Fraction

from . import faults
from .dialect import Compiler
from .documents import FORMAT_VERSION, decode, parse_versioned
from .errors import FormatError
from .field_types import is_record, record_values
from .layout import layout_of
from .op import Location, Op, display_name
from .traversal import bottom_up
from .wording import brief, clip, suggest, with_hint

MAX_IR_BYTES = 2**30


def dump_ir(root: Op) -> str:
    """Return a program as JSON text, with its sharing and its locations."""
    rows = ",\n".join(f"    {json.dumps(row)}" for row in to_rows(root))
    return f'{{\n  "format_version": {FORMAT_VERSION},\n  "ops": [\n{rows}\n  ]\n}}\n'


def load_ir(data: str | bytes, compiler: Compiler, *, file: str = "<json>") -> Op:
    """Rebuild what `dump_ir` wrote, or raise `FormatError`. Nothing is imported or evaluated."""
    document = parse_versioned(decode(data, file, MAX_IR_BYTES), file)
    if document.keys() != {"format_version", "ops"}:
        raise FormatError(f"{file}: not an IR file: expected only format_version and ops")
    return from_rows(document["ops"], compiler, file)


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
        except ValueError as error:
            raise FormatError(f"cannot store {row['op']}: {error}") from None
        if op.location is not None:
            row["location"] = record_values(op.location)
        numbers[id(op)] = len(rows)
        rows.append(row)
    return rows


def _encode(value: object, numbers: Mapping[int, int]) -> object:
    if isinstance(value, Op) and id(value) in numbers:
        return {"ref": numbers[id(value)]}
    if isinstance(value, Enum):
        return {"enum": [type(value).__qualname__, _encode(value.value, numbers)]}
    if is_record(type(value)):
        fields = {name: _encode(item, numbers) for name, item in record_values(value).items()}
        return {"record": [type(value).__qualname__, fields]}
    if isinstance(value, tuple):
        return [_encode(item, numbers) for item in value]
    if isinstance(value, frozenset):
        return {"frozenset": sorted((_encode(item, numbers) for item in value), key=json.dumps)}
    if type(value) is int and abs(value) >= 2**53:
        return {"int": hex(value)}  # Other readers of JSON would round it.
    if type(value) is bytes:
        return {"bytes": value.hex()}
    if type(value) in (complex, Decimal, Fraction) or (
        type(value) is float and not math.isfinite(value)
    ):
        return {type(value).__name__.lower(): str(value)}
    if value is None or type(value) in (bool, int, float, str):
        return value
    raise ValueError(f"the format has no form for {brief(value)} ({type(value).__name__})")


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


class _Reader:
    def __init__(self, compiler: Compiler) -> None:
        self.ops: list[Op] = []
        self._classes = {f"{d.name}.{op.__name__}": op for d in compiler.dialects for op in d.ops}
        self._data = {
            cls.__qualname__: cls
            for op in self._classes.values()
            for field in layout_of(op).fields
            for cls in field.type.mentioned()
        }

    def add(self, row: object) -> None:
        match row:
            case {"op": str(name), "fields": dict(values), **rest} if rest.keys() <= {"location"}:
                location = self._location(rest.get("location"))
            case _:
                raise ValueError(f"expected op, fields and perhaps location, not {brief(row)}")
        if (cls := self._classes.get(name)) is None:
            raise ValueError(
                with_hint(f'no op "{name}" is registered', suggest(name, self._classes))
            )
        fields = {field.name: field for field in layout_of(cls).fields}
        for key in values.keys() - fields.keys():
            raise ValueError(with_hint(f'{name} has no field "{key}"', suggest(key, fields)))
        arguments = {}
        for key, field in fields.items():
            if key in values and field.spec.init:
                local = {each.__qualname__: each for each in field.type.mentioned()}
                arguments[key] = self._decode(values[key], local)
            elif field.required:
                raise ValueError(f'{name} lacks its field "{key}"')
        op = cls(**arguments, location=location)
        for field in fields.values():
            # Operands may be of any class: a program that is half lowered is worth keeping too.
            if field.kind == "data" and not field.type.accepts(getattr(op, field.name)):
                raise ValueError(faults.field_type(op, field).message)
        self.ops.append(op)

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
            case [("enum", [str(name), member])]:
                cls = local.get(name) or self._data.get(name)
                if cls is not None and issubclass(cls, Enum):
                    return cls(self._decode(member, local))
                raise ValueError(f'no registered op mentions an enum "{name}"')
            case [("record", [str(name), dict(fields)])]:
                if (cls := local.get(name) or self._data.get(name)) and is_record(cls):
                    return _record(cls, {key: self._decode(x, local) for key, x in fields.items()})
                raise ValueError(f'no registered op mentions a record "{name}"')
            case [(tag, str(text))] if tag in _SCALARS:
                return _SCALARS[tag](text)
        raise ValueError(f"{brief(value)} is no value of this format")


def _record(cls: type, values: dict[str, object]) -> object:
    derived = {
        name for name, spec in getattr(cls, "__dataclass_fields__", {}).items() if not spec.init
    }
    return cls(**{name: value for name, value in values.items() if name not in derived})
