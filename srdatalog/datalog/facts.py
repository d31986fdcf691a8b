"""Reading fact files, and checking the rows that Python callers pass."""

import io
import json
import os
import re
from array import array
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from srdatalog.ir.dialects.expr import Kind
from srdatalog.ir.dialects.expr.semantics import LARGEST, SMALLEST
from srdatalog.ir.dialects.target.python.columns import Columns, to_columns

from .errors import InputError
from .text import read_text_bytes

Row = tuple[int | bytes, ...]

_NUMBER = re.compile(rb" *([-+]?)0*([0-9]+) *")
_TO_COMMAS = bytes.maketrans(b"\t\n", b",,")
_DELIMITERS = {b"\t": "\\t", b",": ",", b";": ";", b"|": "|", b" ": " "}


@dataclass(frozen=True)
class Table:
    """A relation as the outside sees it."""

    name: str
    columns: tuple[str, ...]
    kinds: tuple[Kind, ...]

    def by_column(self, rows: Sequence[Row]) -> Columns:
        """Transpose rows. One of no columns is stored as a 0."""
        return to_columns(rows, len(self.kinds)) if self.kinds else [[0] * len(rows)]


@dataclass(frozen=True)
class FactFile:
    table: Table
    path: Path
    delimiter: bytes
    headers: bool

    @property
    def is_regular(self) -> bool:
        """Whether it can be read twice, as a pipe cannot."""
        return os.path.isfile(self.path)  # noqa: PTH113  (`Path.is_file` may raise.)

    def read(self) -> Columns:
        """Return the file's rows, column by column."""
        data, width = self._data(), len(self.table.kinds)
        if numbers := self._plain_numbers(data):
            return [numbers[column::width] for column in range(width)]
        return self.table.by_column(self._rows(data))

    def _rows(self, data: bytes) -> list[Row]:
        lines = data.removesuffix(b"\n").split(b"\n") if data else []
        kinds, rows = self.table.kinds, []
        converters = [_number if kind is Kind.NUMBER else bytes for kind in kinds]
        skip_header = self.headers
        for number, line in enumerate(lines, 1):
            if not line.strip(b" ") and kinds != (Kind.SYMBOL,):
                continue
            if skip_header:
                skip_header = False
                continue
            try:
                rows.append(self._row(line, converters))
            except ValueError:
                if line.strip():
                    raise self._refusal(number, line, is_first=not rows) from None
        return rows

    def starts_with_column_names(self) -> bool:
        """Tell whether the first row, though valid, looks like a header."""
        if self.headers or Kind.NUMBER in self.table.kinds or not self.is_regular:
            return False
        try:
            with self.path.open("rb") as stream:
                line = stream.readline(4096).decode("utf-8-sig", errors="replace").rstrip("\r\n")
        except OSError:
            return False
        names = self.delimiter.decode(errors="replace").join(self.table.columns)
        return line.lower() == names.lower() and any(len(name) > 1 for name in self.table.columns)

    def _plain_numbers(self, data: bytes) -> "array[int] | None":
        """Convert a file in bulk, if it holds nothing but numbers in their usual spelling."""
        if self.headers or self.delimiter != b"\t" or set(self.table.kinds) != {Kind.NUMBER}:
            return None
        line = b"\t" * (len(self.table.kinds) - 1) + b"\n"
        numbers, stream = array("i"), io.BytesIO(data)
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

    def _data(self) -> bytes:
        try:
            return read_text_bytes(self.path)
        except FileNotFoundError:
            raise self._missing() from None
        except OSError as error:
            raise InputError(f"{self.path}: cannot be read: {error.strerror}") from None

    def _row(self, line: bytes, converters: Sequence[Callable[[bytes], int | bytes]]) -> Row:
        if not converters and line.strip() == b"()":
            return ()
        fields = line.split(self.delimiter)
        return tuple([convert(field) for convert, field in zip(converters, fields, strict=True)])

    def _missing(self) -> InputError:
        folder = self.path.parent
        others = [each.name for each in folder.iterdir()] if folder.is_dir() else []
        hint = (
            f"name the folder of facts with -F, or the file with {self._option('filename', '...')}"
        )
        same_stem = [name for name in others if Path(name).stem.lower() == self.path.stem.lower()]
        close = sorted(same_stem) or get_close_matches(self.path.name, others, n=1, cutoff=0.9)
        if close := [name for name in close if not name.endswith(".dl")]:
            hint += f"; there is a {close[0]}"
        return InputError(
            f"{self.path}: no such file, for .input {self.table.name}\n  hint: {hint}"
        )

    def _refusal(self, number: int, line: bytes, *, is_first: bool) -> InputError:
        cause, hint = self._diagnose(line, is_first)
        return InputError(f"{self.path}:{number}: {cause}\n  hint: {hint}")

    def _diagnose(self, line: bytes, is_first: bool) -> tuple[str, str]:
        table, fields = self.table, line.split(self.delimiter)
        wanted = len(table.kinds)
        header = f"if this line is a header, write {self._option('headers', None)}"
        if b"\0" in line[:4]:
            return "the line holds NUL bytes, as UTF-16 does", "save the file as UTF-8"
        if not wanted:
            return f"{table.name} has no columns", "its only possible row is the line ()"
        if len(fields) != wanted:
            columns = f"{wanted} column{'s' * (wanted > 1)}"
            cause = f"{table.name} has {columns}, but this line has {len(fields)}"
            if not any(fields[wanted:]) and len(fields) > wanted:
                return cause, "remove the separator from the end of the line"
            for delimiter, spelled in _DELIMITERS.items():
                if len(line.split(delimiter)) == wanted > 1:
                    option = self._option("delimiter", spelled)
                    return cause, f'it is separated by "{spelled}": write {option}'
            return (
                cause,
                header if is_first and not self.headers else "correct the line, or the .decl",
            )
        column, field = next(
            (name, field)
            for name, kind, field in zip(table.columns, table.kinds, fields, strict=True)
            if kind is Kind.NUMBER and not _is_number(field)
        )
        shown, as_symbol = (
            repr(field[:40].decode(errors="replace")),
            f"declare {column} as a symbol",
        )
        if _NUMBER.fullmatch(field):
            cause = f"{shown} in column {column} is out of range, {SMALLEST} to {LARGEST}"
            return cause, as_symbol
        hint = (
            f"{header}; or {as_symbol}"
            if is_first and not self.headers
            else f"correct it, or {as_symbol}"
        )
        return f"{shown} in column {column} is not a whole number", hint

    def _option(self, key: str, value: str | None) -> str:
        spelled = "true" if value is None else f'"{value}"'
        return f".input {self.table.name}({key}={spelled})"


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


def checked_rows(table: Table, rows: Iterable[Sequence[int | str]]) -> list[Row]:
    """Check a caller's rows against a relation, and encode their symbols."""

    def convert(value: object, kind: Kind, where: str) -> int | bytes:
        if kind is Kind.SYMBOL and isinstance(value, str):
            try:
                return value.encode(errors="surrogateescape")
            except UnicodeEncodeError:
                raise InputError(f"{where} is not valid Unicode") from None
        if kind is Kind.NUMBER and isinstance(value, int) and SMALLEST <= value <= LARGEST:
            return int(value)
        wanted = "a str" if kind is Kind.SYMBOL else "an int of 32 bits"
        raise InputError(f"{where} must be {wanted}, not {value!r:.60}")

    checked = []
    for number, row in enumerate(rows, 1):
        where = f"row {number} of {table.name}"
        if not isinstance(row, tuple | list) or len(row) != len(table.kinds):
            raise InputError(
                f"{where} must be a tuple ({', '.join(table.columns)}), not {row!r:.60}"
            )
        cells = zip(row, table.kinds, table.columns, strict=True)
        checked.append(tuple([convert(x, kind, f"{name} in {where}") for x, kind, name in cells]))
    return checked


def format_rows(rows: Iterable[Row], delimiter: bytes) -> Iterable[bytes]:
    for row in rows:
        cells = [b"%d" % value if isinstance(value, int) else value for value in row]
        yield (delimiter.join(cells) if row else b"()") + b"\n"
