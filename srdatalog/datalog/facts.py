"""Reading fact files, and explaining those that cannot be read."""

import io
import json
import os
import re
from array import array
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path

from srdatalog.ir.dialects.expr import Kind
from srdatalog.ir.dialects.expr.semantics import LARGEST, SMALLEST

from .errors import InputError
from .layout import BadQuoting, Layout, Record
from .tables import Row, Table
from .text import read_text_bytes, with_newlines

_NUMBER = re.compile(rb" *([-+]?)0*([0-9]+) *")
_TO_COMMAS = bytes.maketrans(b"\t\n", b",,")


class _BadRow(Exception):
    def __init__(self, record: Record, is_first: bool) -> None:
        self.record, self.is_first = record, is_first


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
        try:
            return self._plain_numbers(data) or self._rows(data)
        except BadQuoting as error:
            number, cause = error.args[0], "a quoted field is never closed, or has text after it"
            hint = 'end it with a quote before the delimiter, and write a quote inside it as ""'
            hint = self._delimiter_hint(data, hint)
        except _BadRow as error:
            number = error.record[0]
            cause, hint = self._diagnose(error, data)
        raise InputError(f"{self.path}:{number}: {cause}\n  hint: {hint}")

    def _rows(self, data: bytes) -> list[Row]:
        kinds, rows = self.table.kinds, list[Row]()
        converters = [_number if kind is Kind.NUMBER else bytes for kind in kinds]
        skip_header, has_blank_rows = self.layout.headers, kinds in ((), (Kind.SYMBOL,))
        for record in self.layout.records(data):
            _, line, fields = record
            if not line.strip(b" ") and not has_blank_rows:
                continue
            if skip_header:
                skip_header = False
                continue
            if not kinds and line.strip() in (b"", b"()"):
                fields = []
            try:
                rows.append(tuple([f(x) for f, x in zip(converters, fields, strict=True)]))
            except ValueError:
                if line.strip():
                    raise _BadRow(record, is_first=not rows) from None
        return rows

    def _plain_numbers(self, data: bytes) -> "array[int] | None":
        """Convert a file in bulk, if it holds nothing but numbers in their usual spelling."""
        layout = self.layout
        if layout.headers or layout.delimiter != b"\t" or set(self.table.kinds) != {Kind.NUMBER}:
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
        option = self._option('filename="..."')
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
        wanted = len(table.kinds)
        fix = "correct the line"
        if bad.is_first and not self.layout.headers:
            fix = f"if this line is a header, write {self._option('headers=true')}"
        if b'"' in line and not self.layout.rfc4180:
            fix += f"; if fields are quoted, write {self._option('rfc4180=true')}"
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
            return f"every line fits with {self._option(f'delimiter={_spelled(fitting[0])}')}"
        option = self._option('delimiter="..."')
        current = _spelled(self.layout.delimiter)
        return f"the delimiter is {current}, and {option} sets another; {otherwise}"

    def _fits(self, data: bytes, delimiter: bytes) -> bool:
        try:
            replace(self, layout=replace(self.layout, delimiter=delimiter))._rows(data)
        except (BadQuoting, _BadRow):
            return False
        return True

    def _option(self, setting: str) -> str:
        return f".input {self.table.name}({setting})"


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
