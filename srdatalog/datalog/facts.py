"""Reading fact files, and explaining those that cannot be read."""

import codecs
import io
import json
import os
import re
from array import array
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import chain, islice
from pathlib import Path

from srdatalog.ir.dialects.expr import Kind
from srdatalog.ir.dialects.expr.semantics import LARGEST, SMALLEST

from .errors import InputError
from .first_lines import LINES, Doubt, FirstLines
from .layout import BadQuoting, Layout, Record
from .tables import Row, Table
from .text import read_text_bytes, with_newlines

_NUMBER = re.compile(rb" *([-+]?)0*([0-9]+) *")
_TO_COMMAS = bytes.maketrans(b"\t\n", b",,")


class _BadRow(Exception):
    def __init__(self, record: Record, fix: str) -> None:
        self.record, self.fix = record, fix


@dataclass(frozen=True)
class FactFile:
    table: Table
    path: Path
    layout: Layout

    @property
    def is_regular(self) -> bool:
        """Whether it can be read twice, as a pipe cannot."""
        return os.path.isfile(self.path)  # noqa: PTH113  (`Path.is_file` may raise.)

    def read(self) -> "list[Row] | array[int]":
        """Return the rows. Those of a plain file of numbers come as one array, row after row."""
        self._require_file()
        data = read_text_bytes(self.path)
        if numbers := self._plain_numbers(data):
            return numbers
        try:
            rows, doubt = self._rows(data)
            if doubt is None:
                return rows
            number, cause, hint = doubt
        except BadQuoting as error:
            number, cause = error.args[0], "a quoted field is never closed, or has text after it"
            hint = 'end it with a quote before the delimiter, and write a quote inside it as ""'
            hint = self._delimiter_hint(data, hint)
        except _BadRow as error:
            number = error.record.number
            cause, hint = self._diagnose(error, data)
        raise InputError(f"{self.path}:{number}: {cause}\n  hint: {hint}")

    def peek(self) -> FirstLines:
        """Look at the top of a file without reading it all. `read` tells if anything is wrong."""
        records: list[Record] = []
        if self.is_regular:
            with suppress(OSError, BadQuoting), self.path.open("rb") as stream:
                top = b"".join(islice(stream, LINES)).removeprefix(codecs.BOM_UTF8)
                records += islice(self.layout.records(top), LINES)
        return FirstLines(self.table, self.layout, records)

    def _rows(self, data: bytes) -> tuple[list[Row], Doubt | None]:
        kinds, rows = self.table.kinds, list[Row]()
        converters = [_number if kind is Kind.NUMBER else bytes for kind in kinds]
        records = self.layout.records(data)
        top = list(islice(records, LINES))
        first = FirstLines(self.table, self.layout, top)
        stray_lines, stray = first.stray_lines(), None
        for record in chain(top[top.index(first.header) + 1 :] if first.header else top, records):
            _, line, fields = record
            if stray_lines and line in stray_lines:
                stray = stray or record
            if not kinds and line.strip() in (b"", b"()"):
                fields = []
            try:
                rows.append(tuple([f(x) for f, x in zip(converters, fields, strict=True)]))
            except ValueError:
                if line.strip():
                    fix = "correct the line" if rows else first.advice(record)
                    raise _BadRow(record, fix) from None
        return rows, next(first.doubts(rows, stray), None)

    def _plain_numbers(self, data: bytes) -> "array[int] | None":
        """Convert a file in bulk, if it holds nothing but numbers in their usual spelling."""
        layout = self.layout
        is_plain = layout.delimiter == b"\t" and not (layout.headers or layout.skip)
        if not is_plain or set(self.table.kinds) != {Kind.NUMBER}:
            return None
        line = b"\t" * (len(self.table.kinds) - 1) + b"\n"
        numbers, stream = array("i"), io.BytesIO(with_newlines(data))
        while chunk := stream.read(1 << 16) + stream.readline():
            chunk = chunk.removesuffix(b"\n")
            separators = chunk.translate(None, delete=b"-0123456789") + b"\n"
            if separators != line * separators.count(b"\n"):
                return None
            try:  # JSON's parser takes half the time of `int`.
                numbers.fromlist(json.loads(b"[%b]" % chunk.translate(_TO_COMMAS)))
            except (ValueError, OverflowError):
                return None
        return numbers

    def _require_file(self) -> None:
        try:
            self.path.stat()
        except FileNotFoundError:
            raise self._missing() from None
        except OSError:
            pass  # Reading it gives the reason.

    def _missing(self) -> InputError:
        others = [each.name for each in self.path.parent.glob("*")]
        option = self.table.option('filename="..."')
        hint = f"name the folder of facts with -F, or the file with {option}"
        same_stem = [name for name in others if Path(name).stem.lower() == self.path.stem.lower()]
        close = sorted(same_stem) or get_close_matches(self.path.name, others, n=1, cutoff=0.9)
        if close := [name for name in close if not name.endswith(".dl")]:
            hint += f"; there is a {close[0]}"
        return InputError(
            f"{self.path}: no such file, for .input {self.table.name}\n  hint: {hint}"
        )

    def _diagnose(self, bad: _BadRow, data: bytes) -> tuple[str, str]:
        table, (_, line, fields) = self.table, bad.record
        wanted, fix = len(table.kinds), bad.fix
        if b'"' in line and not self.layout.rfc4180:
            fix += f"; if fields are quoted, write {self.table.option('rfc4180=true')}"
        if not wanted:
            return f"{table.name} has no columns", "its only possible row is the line ()"
        if len(fields) != wanted:
            columns = f"{wanted} column{'s' * (wanted > 1)}"
            cause = f"{table.name} has {columns}, but this line has {len(fields)}: {_shown(line)}"
            if not any(fields[wanted:]) and len(fields) > wanted:
                return cause, "remove the separator from the end of the line"
            fix += "; or change the .decl"
            return cause, self._delimiter_hint(data, fix) if len(fields) == 1 else fix
        column, field = next(
            (name, field)
            for name, kind, field in zip(table.columns, table.kinds, fields, strict=True)
            if kind is Kind.NUMBER and not _is_number(field)
        )
        what, as_symbol = f"{_shown(field)} in column {column}", f"declare {column} as a symbol"
        if _NUMBER.fullmatch(field):
            return f"{what} is out of range, {SMALLEST} to {LARGEST}", as_symbol
        return f"{what} is not a whole number", f"{fix}; or {as_symbol}"

    def _delimiter_hint(self, data: bytes, otherwise: str) -> str:
        """Name another delimiter only if it is the only usual one with which every line fits."""
        usual = [b"\t", b",", b";", b"|"] + ([] if Kind.SYMBOL in self.table.kinds else [b" "])
        fitting = [each for each in usual if each in data and self._fits(data, each)]
        if len(fitting) == 1:
            return f"every line fits with {self.table.option(f'delimiter={_spelled(fitting[0])}')}"
        option = self.table.option('delimiter="..."')
        current = _spelled(self.layout.delimiter)
        return f"the delimiter is {current}, and {option} sets another; {otherwise}"

    def _fits(self, data: bytes, delimiter: bytes) -> bool:
        try:
            replace(self, layout=replace(self.layout, delimiter=delimiter))._rows(data)
        except (BadQuoting, _BadRow):
            return False
        return True


def _shown(text: bytes) -> str:
    return repr(text[:40].decode(errors="replace")) + "..." * (len(text) > 40)


def _spelled(delimiter: bytes) -> str:
    return json.dumps(delimiter.decode(errors="replace"), ensure_ascii=False)


def _number(field: bytes) -> int:
    if field.isdigit() and len(field) < 10:
        return int(field)
    if (found := _NUMBER.fullmatch(field)) and SMALLEST <= (
        value := int(found[1] + found[2][:11])
    ) <= LARGEST:
        return value
    raise ValueError


def _is_number(field: bytes) -> bool:
    try:
        _number(field)
    except ValueError:
        return False
    return True
