"""Data as text: whole for files, or with long values shortened for people."""

import base64
import re
import zlib
from collections.abc import Iterable, Iterator
from enum import Enum
from typing import NamedTuple

from .containers import FrozenMapping, is_record, parts_of
from .encoding import Cell, EncodeError
from .records import is_unique
from .scalars import LONGEST_DECIMAL, as_call, spell_float

_PLAIN_MEMBER = re.compile(r"[^\W\d]\w*(\|[^\W\d]\w*)*")
_LONG = 1000  # Data of more than about this many characters is shortened for people.
_FEW_ITEMS = 8  # A container of no more is never shortened itself, though its items may be.
_LONGEST_REPR = 100  # Of an encoded value.


class Verbatim(NamedTuple):
    text: str


class Speller:
    """Writes the data of one text, in which each record that equals only itself has a number."""

    def __init__(self, *, short: bool, numbered: bool = False) -> None:
        self.short = short
        self._numbers: dict[int, int] | None = {} if numbered else None

    def spell(self, value: object) -> str:
        if isinstance(value, Verbatim):
            return value.text
        if self.short and (text := shortened(value)):
            return text
        if type(value) is str or (type(value) is int and value.bit_length() < 64):
            return repr(value)
        if isinstance(value, Cell):
            return f"encoded({value.name!r}, {self.spell(value.data)})"
        if isinstance(value, Enum):
            return self._member(value)
        if type(value) is tuple:
            return f"({', '.join(map(self.spell, value))}{',' if len(value) == 1 else ''})"
        if parts := parts_of(value):
            return self.enclose(value, parts[0], list(map(self.spell, parts[1])))
        if isinstance(value, frozenset):
            return f"frozenset({{{', '.join(sorted(map(self.spell, value)))}}})"
        return _spell_scalar(value)

    def _member(self, value: Enum) -> str:
        owner, name = type(value).__name__, value.name or ""
        is_member = name in type(value).__members__
        if (is_member or "|" in name) and _PLAIN_MEMBER.fullmatch(name):
            return f"{owner}.{name}"
        return f"{owner}[{name!r}]" if is_member else f"{owner}({self.spell(value.value)})"

    def enclose(
        self, value: object, keys: Iterable[object], texts: list[str], *, cut: bool = False
    ) -> str:
        """Write a container, given the texts of its items, or of its first few."""
        cls, pairs, more = type(value), zip(keys, texts, strict=False), ["..."] if cut else []
        if is_record(cls):  # Its own `repr` may hide fields, or show a set in any order.
            fields = [f"{key}={text}" for key, text in pairs]
            return f"{self.record_name(value)}({', '.join(fields + more)})"
        if cls is FrozenMapping:
            return f"{{{', '.join([f'{self.spell(key)}: {text}' for key, text in pairs] + more)}}}"
        return f"[{', '.join(texts + more)}]"

    def record_name(self, record: object) -> str:
        name, numbers = type(record).__name__, self._numbers
        name = name if name.isidentifier() else f"`{name}`"  # As pydantic has `Box[int]`.
        if numbers is None or not is_unique(type(record)):
            return name
        return f"{name}#{numbers.setdefault(id(record), len(numbers) + 1)}"


def _spell_scalar(value: object) -> str:
    if type(value) is float and (text := spell_float(value)):
        return text
    if type(value) is bytes and len(value) > _LONG:  # Escapes would take three times the room.
        return f"base64('{base64.b64encode(value).decode()}')"
    if isinstance(value, int) and value.bit_length() > LONGEST_DECIMAL:
        return hex(value)
    if value is not ... and (call := as_call(value)):
        return f"{call[0]}({', '.join(map(repr, call[1]))})"
    return repr(value)


def is_long(value: object, limit: int = _LONG) -> bool:
    """Tell whether data has more than about `limit` characters, in a time bounded by that."""
    found = [value]
    for each in found:
        if isinstance(each, str | bytes):
            limit -= len(each)
        elif isinstance(each, int):
            limit -= each.bit_length() // 3
        elif isinstance(each, tuple | frozenset | FrozenMapping) and len(each) > limit:
            return True
        elif isinstance(each, Cell):
            found.append(each.data)
        else:
            found += _inside(each)
        if (limit := limit - 1) < 0:
            return True
    return False


def shortened(value: object) -> str | None:
    """Describe an encoded value, or long data, by its kind, its size and a digest."""
    try:
        return _shortened(value)
    except EncodeError:  # Whoever shows a value may be reporting that very error.
        kind = value.name if isinstance(value, Cell) else type(value).__name__
        return f"<{kind} that cannot be encoded>"


def _shortened(value: object) -> str | None:
    if isinstance(value, Cell):
        about = own_repr(value) or f"of {_spell_size(sum(map(len, _chunks(value))))}"
        return f"<{value.name} {about}, #{_digest(value)}>"
    if isinstance(value, bytes):
        size = _spell_size(len(value))
    elif isinstance(value, str):
        size = f"{len(value):,} characters"
    elif isinstance(value, int):
        size = f"{value.bit_length():,} bits"
    elif isinstance(value, tuple | frozenset | FrozenMapping) and len(value) > _FEW_ITEMS:
        size = f"{len(value):,} items"
    else:
        return None
    kind = "mapping" if isinstance(value, FrozenMapping) else type(value).__name__
    return f"<{kind} of {size}, #{_digest(value)}>" if is_long(value) else None


def own_repr(cell: Cell) -> str | None:
    """Return the `repr` of an encoded value on one line, if that is short and tells something."""
    if is_long(cell.data) or type(cell.value).__repr__ is object.__repr__:
        return None
    text = " ".join(repr(cell.value).split())
    return text if len(text) <= _LONGEST_REPR else None


def _spell_size(size: int) -> str:
    for unit, name in ((10**9, "GB"), (10**6, "MB"), (10**3, "kB")):
        if size >= unit:
            return f"{size / unit:.1f} {name}"
    return f"{size} bytes"


def _digest(value: object) -> str:
    digest = 0
    for chunk in _chunks(value):
        digest = zlib.crc32(chunk, digest)
    return f"{digest:08x}"


def _chunks(value: object) -> Iterator[bytes]:
    if isinstance(value, Cell):
        yield from _chunks(value.data)
    elif isinstance(value, bytes):
        yield value
    elif parts_of(value):
        for item in _inside(value):
            yield from _chunks(item)
            yield b","
    else:
        yield Speller(short=False).spell(value).encode(errors="backslashreplace")


def _inside(value: object) -> Iterable[object]:
    keys, items = parts_of(value) or ((), value if isinstance(value, frozenset) else ())
    return (*keys, *items) if isinstance(value, FrozenMapping) else items
