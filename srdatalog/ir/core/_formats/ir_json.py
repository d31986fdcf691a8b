"""`dump_ir` and `load_ir`: IR as a versioned JSON table, in which operands come before their users.

The table is flat, so it keeps sharing and has no depth limit. Loading builds only the ops of a
given compiler, and only the enums and records that their annotations mention.
"""

import json
import math
from collections.abc import Callable, Collection
from decimal import Decimal
from enum import Enum
from fractions import Fraction

from .._base.documents import decode, parse_versioned
from .._base.errors import FormatError
from .._base.op import Location, Op, display_name, require_op
from .._base.wording import brief, clip
from .._ops.containers import FrozenMapping, is_record, record_values
from .._ops.layout import layout_of
from .._ops.scalars import READERS, as_call
from .._ops.traversal import bottom_up
from .._registry.compiler import Compiler
from .building import MAX_DATA_DEPTH, MAX_IR_BYTES, Builder, DataClasses, mapping, member, record

_MAX_NESTING = 3 * MAX_DATA_DEPTH + 10  # A record takes three levels of JSON.


def dump_ir(root: Op) -> str:
    """Return a program as JSON text, with its sharing and its locations."""
    table = Table(root)
    return f'{{\n  "format_version": {table.version},\n  "ops": {table.text()}\n}}\n'


def load_ir(data: str | bytes, compiler: Compiler, *, file: str = "<json>") -> Op:
    """Rebuild what `dump_ir` wrote, or raise `FormatError`. Nothing is imported or evaluated."""
    return from_rows(parse_table(data, file)["ops"], compiler, file)


def parse_table(data: str | bytes, file: str, also: Collection[str] = ()) -> dict[str, object]:
    """Parse a document that holds a table of ops, and perhaps the fields in `also`."""
    document = parse_versioned(decode(data, file, MAX_IR_BYTES), file, _MAX_NESTING)
    if "ops" not in document:
        raise FormatError(f"{file}: not an IR file: at ops: this field is missing")
    for key in sorted(document.keys() - {"format_version", "ops", *also}):
        raise FormatError(f"{file}: not an IR file: at {clip(key, 200)}: no such field")
    return document


class Table:
    """A program as rows of JSON, and the oldest `version` of the format that has all they use."""

    def __init__(self, root: Op) -> None:
        require_op(root)
        self.version = 1
        self.rows: list[dict[str, object]] = []
        self._numbers: dict[int, int] = {}
        for op in bottom_up(root):
            try:
                self.rows.append(self._row(op))
            except ValueError as error:
                raise FormatError(f"cannot store {display_name(type(op))}: {error}") from None
            self._numbers[id(op)] = len(self._numbers)

    def text(self) -> str:
        """Return the rows as the value of a top-level field, one op a line."""
        rows = ",\n".join(f"    {json.dumps(row)}" for row in self.rows)
        return f"[\n{rows}\n  ]"

    def _row(self, op: Op) -> dict[str, object]:
        fields = {}
        for field in layout_of(type(op)).fields:
            value = getattr(op, field.name)
            if field.opaque and value is not None:
                raise ValueError(f"its field {field.name} is Opaque")
            self.version = 2 if field.kind == "nested" else self.version
            fields[field.name] = self._encode(value, 0)
        row: dict[str, object] = {"op": display_name(type(op)), "fields": fields}
        if op.location is not None:
            if not isinstance(op.location, Location):
                raise ValueError(f"{brief(op.location)} is no Location")
            place = {key: x for key, x in record_values(op.location).items() if x is not None}
            self.version = 2 if len(place) > 3 else self.version
            row["location"] = place
        return row

    def _encode(self, value: object, depth: int) -> object:
        if isinstance(value, Op) and id(value) in self._numbers:
            return {"ref": self._numbers[id(value)]}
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
        if isinstance(value, Enum):  # A combination of flags has a value, but no name of its own.
            return {"enum": [type(value).__qualname__, _member(value)]}
        if call := as_call(value):
            self.version = 2
            return {call[0]: call[1]}
        if (depth := depth + 1) > MAX_DATA_DEPTH:
            limit = MAX_DATA_DEPTH
            raise ValueError(f"the data in one field nests deeper than the limit of {limit} levels")
        cls = type(value)
        if is_record(cls):
            fields = {key: self._encode(x, depth) for key, x in record_values(value).items()}
            return {"record": [cls.__qualname__, fields]}
        if isinstance(value, tuple):
            return [self._encode(item, depth) for item in value]
        if isinstance(value, frozenset):
            return {"frozenset": sorted([self._encode(x, depth) for x in value], key=json.dumps)}
        if isinstance(value, FrozenMapping):
            self.version = 2
            return {"mapping": [[self._encode(x, depth) for x in pair] for pair in value.items()]}
        raise ValueError(f"the format has no form for {brief(value)} ({cls.__name__})")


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


class _Reader:
    def __init__(self, compiler: Compiler) -> None:
        self.ops: list[Op] = []
        self._builder = Builder(compiler)

    def add(self, row: object) -> None:
        match row:
            case {"op": str(name), "fields": dict(values), **rest} if rest.keys() <= {"location"}:
                location = _location(rest.get("location"))
            case _:
                raise ValueError(f"expected op, fields and perhaps location, not {brief(row)}")
        builder = self._builder
        cls = builder.op_class(name)
        fields = {key: self._decode(x, builder.field(cls, name, key)) for key, x in values.items()}
        self.ops.append(builder.op(cls, name, fields, location))

    def _decode(self, value: object, local: DataClasses) -> object:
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
            case [("mapping", list(pairs))] if all(type(x) is list and len(x) == 2 for x in pairs):
                decoded = [(self._decode(key, local), self._decode(x, local)) for key, x in pairs]
                return mapping(decoded)
            case [("enum", [str(name), str() | int() as key])]:
                cls = self._builder.data_class(name, local)
                if cls is not None and issubclass(cls, Enum):
                    return cls(key) if isinstance(key, int) else member(cls, key)
                raise ValueError(f'no registered op mentions an enum "{name}"')
            case [("record", [str(name), dict(fields)])]:
                if (cls := self._builder.data_class(name, local)) and is_record(cls):
                    return record(cls, {key: self._decode(x, local) for key, x in fields.items()})
                raise ValueError(f'no registered op mentions a record "{name}"')
            case [(tag, str(text))] if tag in _SCALARS:
                return _SCALARS[tag](text)
            case [(tag, list(arguments))] if tag in READERS:
                return READERS[tag](*arguments)
        raise ValueError(f"{brief(value)} is no value of this format")


def _location(value: object) -> Location | None:
    match value:
        case None:
            return None
        case {"file": str(file), "line": int(line), "column": int(column), **rest}:
            ends = {key: end for key, end in rest.items() if isinstance(end, int)}
            if len(ends) == len(rest) and ends.keys() <= {"end_line", "end_column"}:
                return Location(file, line, column, ends.get("end_line"), ends.get("end_column"))
    raise ValueError(f"expected a location with file, line and column, not {brief(value)}")
