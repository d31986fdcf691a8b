"""How rows stand in a text file: between bare delimiters, or quoted as in RFC 4180."""

import csv
import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from .tables import Row, Table
from .text import with_newlines

_CSV_LOCK = threading.Lock()  # The module has one limit on a field's size for the whole process.


class Record(NamedTuple):
    """A row as it stands in a file. One with quotes may go on past the `line` that it starts on."""

    number: int
    line: bytes
    fields: list[bytes]


class BadQuoting(Exception):
    """The argument is the number of the line on which the row starts."""


class Flaw(Enum):
    """Why a written file cannot be read back. The values are the C runtime's words."""

    SPLITS = "splits"  # A bare field holds the delimiter or a line break.
    NUL = "nul"


@dataclass(frozen=True)
class Layout:
    delimiter: bytes
    headers: bool | None  # `None` if the program does not say.
    rfc4180: bool
    skip: int = 0  # The lines to leave out at the top.

    def records(self, data: bytes) -> Iterator[Record]:
        if self.rfc4180:
            yield from self._quoted_records(data)
        elif data:
            lines = with_newlines(data).removesuffix(b"\n").split(b"\n")[self.skip :]
            for number, line in enumerate(lines, self.skip + 1):
                yield Record(number, line, line.split(self.delimiter))

    def _quoted_records(self, data: bytes) -> list[Record]:
        lines, records, start = data.splitlines(keepends=True), [], self.skip
        text = map(_as_str, lines[start:])
        reader = csv.reader(text, delimiter=_as_str(self.delimiter), strict=True)
        with _CSV_LOCK:
            limit = csv.field_size_limit(2**31 - 1)
            try:
                for row in reader:
                    fields = [field.encode(errors="surrogateescape") for field in row or [""]]
                    records.append(Record(start + 1, lines[start].rstrip(b"\r\n"), fields))
                    start = self.skip + reader.line_num
            except csv.Error:
                raise BadQuoting(start + 1) from None
            finally:
                csv.field_size_limit(limit)
        return records

    def header(self, table: Table) -> bytes:
        return self.delimiter.join(name.encode() for name in table.columns) + b"\n"

    def lines(self, rows: Iterable[Row]) -> Iterator[bytes]:
        """Spell rows as Soufflé does, which quotes either every symbol or none."""
        delimiter = self.delimiter
        if self.rfc4180:
            rows = (tuple([x if isinstance(x, int) else _quoted(x) for x in row]) for row in rows)
        for row in rows:
            cells = [b"%d" % value if isinstance(value, int) else value for value in row]
            yield (delimiter.join(cells) if row else b"()") + b"\n"

    def flaws(self, column: Sequence[int | bytes]) -> Iterator[Flaw]:
        """Yield whatever keeps a column's values from being read back."""
        delimiter = self.delimiter
        if column and isinstance(column[0], int) and not may_be_in_numbers(delimiter):
            return
        fields = [b"%d" % value if isinstance(value, int) else value for value in column]
        text = b"".join(fields)
        if b"\0" in text:
            yield Flaw.NUL
        # The delimiter "::" also starts inside the field "a:".
        splits = delimiter[0] in text and any(
            (x + delimiter).find(delimiter) < len(x) for x in fields
        )
        if not self.rfc4180 and (splits or b"\n" in text or b"\r" in text):
            yield Flaw.SPLITS


def may_be_in_numbers(delimiter: bytes) -> bool:
    return delimiter[0] in b"-0123456789"


def suits_rfc4180(delimiter: bytes) -> bool:
    return len(_as_str(delimiter)) == 1 and delimiter != b'"' and not may_be_in_numbers(delimiter)


def _as_str(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def _quoted(symbol: bytes) -> bytes:
    return b'"%b"' % symbol.replace(b'"', b'""')
