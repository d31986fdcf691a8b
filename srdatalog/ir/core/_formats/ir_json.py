"""`dump_ir` and `load_ir`: IR as a versioned JSON table, in which operands come before their users.

The table is flat, so it keeps sharing and has no depth limit. Loading builds only the ops of a
given compiler, and only the enums and records of their `Vocabulary`.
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
from .._base.wording import brief, clip, with_hint
from .._ops.containers import FrozenMapping, is_record
from .._ops.encoding import Cell, EncodeError, view
from .._ops.layout import Field, layout_of
from .._ops.records import hidden_state, is_unique, record_values
from .._ops.scalars import READERS, READERS_SINCE_3, as_call, spell_float
from .._ops.traversal import bottom_up
from .._registry.compiler import Compiler
from .building import MAX_DATA_DEPTH, MAX_IR_BYTES, Builder, mapping, member
from .vocabulary import Vocabulary, path_of

_MAX_NESTING = 3 * MAX_DATA_DEPTH + 10  # A record takes three levels of JSON.
_NEWEST = 3  # Of the versions of this format.
_ROOM_FOR_THE_REST = 100  # In a file, beside its rows.


def dump_ir(root: Op) -> str:
    """Return a program as JSON text, with its sharing and its locations."""
    table = Table(root)
    return f'{{\n  "format_version": {table.version},\n  "ops": {table.text()}\n}}\n'


def load_ir(data: str | bytes, compiler: Compiler, *, file: str = "<json>") -> Op:
    """Rebuild what `dump_ir` wrote, or raise `FormatError`. Nothing is imported or evaluated."""
    return from_rows(parse_table(data, file)["ops"], compiler, file)


def parse_table(data: str | bytes, file: str, also: Collection[str] = ()) -> dict[str, object]:
    """Parse a document that holds a table of ops, and perhaps the fields in `also`."""
    document = parse_versioned(decode(data, file, MAX_IR_BYTES), file, _MAX_NESTING, _NEWEST)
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
        self._unique: dict[int, int] = {}  # The numbers of the records that equal only themselves.
        self._findable: set[tuple[type, str, type]] = set()
        self._place: tuple[type[Op], Field]  # The field that is being written.
        for op in bottom_up(root):
            try:
                self.rows.append(self._row(op))
            except (ValueError, EncodeError) as error:
                raise FormatError(f"cannot store {display_name(type(op))}: {error}") from None
            self._numbers[id(op)] = len(self._numbers)

    def text(self) -> str:
        """Return the rows as the value of a top-level field, one op a line."""
        rows = ",\n".join(f"    {json.dumps(row)}" for row in self.rows)
        if len(rows) > MAX_IR_BYTES - _ROOM_FOR_THE_REST:
            raise FormatError(
                f"cannot store the program: it takes over {MAX_IR_BYTES // 2**20} MiB"
            )
        return f"[\n{rows}\n  ]"

    def _row(self, op: Op) -> dict[str, object]:
        fields = {}
        for field in layout_of(type(op)).fields:
            value = view(op, field)
            if field.opaque and value is not None:
                hint = "declare it with Encoded instead"
                raise ValueError(with_hint(f"its field {field.name} is Opaque", hint))
            self._needs(2 if field.kind == "nested" else 1)
            self._place = type(op), field
            fields[field.name] = self._encode(value, 0)
        row: dict[str, object] = {"op": display_name(type(op)), "fields": fields}
        if op.location is not None:
            if not isinstance(op.location, Location):
                raise ValueError(f"{brief(op.location)} is no Location")
            place = {key: x for key, x in record_values(op.location).items() if x is not None}
            self._needs(2 if len(place) > 3 else 1)
            row["location"] = place
        return row

    def _needs(self, version: int) -> None:
        self.version = max(self.version, version)

    def _encode(self, value: object, depth: int) -> object:
        if isinstance(value, Op) and id(value) in self._numbers:
            return {"ref": self._numbers[id(value)]}
        if value is None or type(value) is bool:
            return value
        if type(value) is int:  # Other readers of JSON would round a large one.
            return value if abs(value) < 2**53 else {"int": hex(value)}
        if call := as_call(value):
            self._needs(3 if call[0] in READERS_SINCE_3 else 2)
            return {call[0]: call[1]}
        if type(value) is str or (type(value) is float and math.isfinite(value)):
            return value
        if type(value) is float:
            return {"float": spell_float(value)}
        if type(value) is bytes:
            return {"bytes": value.hex()}
        if type(value) in (complex, Decimal, Fraction):
            return {type(value).__name__.lower(): str(value)}
        if isinstance(value, Enum):
            return {"enum": [self._name(type(value)), self._member(value, depth)]}
        if (depth := depth + 1) > MAX_DATA_DEPTH:
            limit = MAX_DATA_DEPTH
            raise ValueError(f"the data in one field nests deeper than the limit of {limit} levels")
        return self._container(value, depth)

    def _container(self, value: object, depth: int) -> object:
        cls = type(value)
        if type(value) is tuple:
            return [self._encode(item, depth) for item in value]
        if type(value) is frozenset:
            return {"frozenset": sorted([self._encode(x, depth) for x in value], key=json.dumps)}
        if isinstance(value, FrozenMapping):
            self._needs(2)
            return {"mapping": [[self._encode(x, depth) for x in pair] for pair in value.items()]}
        if isinstance(value, Cell):
            self._needs(3)
            return {"encoded": [value.name, self._encode(value.data, depth)]}
        if not is_record(cls) or hidden_state(cls):
            problem = f"its field {self._place[1].name} holds {brief(value)}"
            hint = "convert it to a built-in type, or declare the field with Encoded"
            raise ValueError(
                with_hint(f"{problem}, and a file has no form for {cls.__name__}", hint)
            )
        fields = {key: self._encode(x, depth) for key, x in record_values(value).items()}
        if not is_unique(cls):
            return {"record": [self._name(cls), fields]}
        self._needs(3)
        number = self._unique.setdefault(id(value), len(self._unique) + 1)
        return {"record": [self._name(cls), fields, number]}

    def _name(self, cls: type) -> str:
        """Name an enum or a record, or refuse one that a reader would not find by that name."""
        owner, field = self._place
        if (owner, field.name, cls) not in self._findable:
            if not Vocabulary(owner, field).would_find(cls):
                problem = (
                    f"its field {field.name} holds a {path_of(cls)}, which could not be read back"
                )
                raise ValueError(
                    with_hint(problem, f"name {cls.__name__} in the field's annotation")
                )
            self._findable.add((owner, field.name, cls))
        return cls.__qualname__

    def _member(self, value: Enum, depth: int) -> object:
        """A combination of flags has a value, but no name of its own."""
        if value.name in type(value).__members__:
            return value.name
        if type(value.value) is int:
            return value.value
        self._needs(3)
        return [self._encode(value.value, depth)]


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

    def _decode(self, value: object, local: Vocabulary) -> object:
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
                return mapping([(self._decode(k, local), self._decode(x, local)) for k, x in pairs])
            case [("encoded", [str(name), data])]:
                return self._builder.decoded(local.field, name, self._decode(data, local))
            case [("enum", [str(name), str() | int() | [_] as key])]:
                cls = self._builder.data_class(name, local, is_qualified=True)
                if cls is None or not issubclass(cls, Enum):
                    raise ValueError(f'no registered op mentions an enum "{name}"')
                if isinstance(key, str):
                    return member(cls, key)
                return cls(key if isinstance(key, int) else self._decode(key[0], local))
            case [("record", [str(name), dict(fields)])]:
                return self._record(name, fields, None, local)
            case [("record", [str(name), dict(fields), int(number)])]:
                return self._record(name, fields, number, local)
            case [(tag, str(text))] if tag in _SCALARS:
                return _SCALARS[tag](text)
            case [(tag, list(arguments))] if tag in READERS:
                return READERS[tag](*arguments)
        raise ValueError(f"{brief(value)} is no value of this format")

    def _record(
        self, name: str, fields: dict[str, object], number: int | None, local: Vocabulary
    ) -> object:
        cls = self._builder.data_class(name, local, is_qualified=True)
        if cls is None or not is_record(cls):
            raise ValueError(f'no registered op mentions a record "{name}"')
        return self._builder.record(
            cls, {key: self._decode(x, local) for key, x in fields.items()}, number
        )


def _location(value: object) -> Location | None:
    match value:
        case None:
            return None
        case {"file": str(file), "line": int(line), "column": int(column), **rest}:
            ends = {key: end for key, end in rest.items() if isinstance(end, int)}
            if len(ends) == len(rest) and ends.keys() <= {"end_line", "end_column"}:
                return Location(file, line, column, ends.get("end_line"), ends.get("end_column"))
    raise ValueError(f"expected a location with file, line and column, not {brief(value)}")
