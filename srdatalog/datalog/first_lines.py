"""Telling the rows of a fact file from the titles and headers above them.

Any text is a symbol, so a title can be a valid row. Nothing here changes how a file is read: a line
that may have been taken for what it is not is a `Doubt`, which refuses the file and names the
option that settles it.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from srdatalog.ir.dialects.expr import Kind

from .layout import Layout, Record
from .tables import Row, Table

LINES = 20  # How far down a title or a header is looked for.

_NOT_OF_A_NAME = re.compile(rb"""[\s"'_?#.-]""")
_NUMBER = re.compile(rb" *[-+]?[0-9]+ *")


class Doubt(NamedTuple):
    line: int
    cause: str
    hint: str


class FirstLines:
    """The first `LINES` records of a file, as a relation with a layout would read them."""

    def __init__(self, table: Table, layout: Layout, records: Sequence[Record]) -> None:
        self._table, self._layout = table, layout
        self._names = [_as_name(name.encode()) for name in table.columns]
        self._filled = [each for each in records if each.line.strip(b" ")]
        self._takes_any_text = bool(table.kinds) and Kind.NUMBER not in table.kinds
        candidates = self._filled if table.kinds else records  # No columns make an empty header.
        self.header = candidates[0] if layout.headers and candidates else None

    def stray_lines(self) -> set[bytes]:
        """The lines that are in doubt wherever they stand: a second header, and an empty row."""
        if not self._takes_any_text or self._layout.headers is False:
            return set()
        empty = self._layout.delimiter * (len(self._names) - 1)
        return {empty, self.header.line if self.header else b""} - {b""}

    def doubts(self, rows: Sequence[Row] = (), stray: Record | None = None) -> Iterator[Doubt]:
        """Yield the doubts, the most telling first. `stray` is one of the `stray_lines`."""
        if self._takes_any_text and self._layout.headers is not False:
            yield from self._doubts_on_symbols()
        if self.header:
            yield from self._doubts_on_header(self.header, rows)
        if stray:
            what = "repeats the header" if any(stray.fields) else "has only delimiters"
            yield Doubt(stray.number, f"this line {what}", f"delete it; {self._if_it_is_a_row()}")

    def advice(self, bad: Record) -> str:
        """Say what to do about a line that is no row, and has none above it."""
        if named := self._naming_line():
            fix = f"if line {named.number} is the header, {self._write_header_at(named)}"
            return "correct the line" if named is self.header else fix
        below = (x for x in self._filled if x.number > bad.number)
        full = next((x for x in below if len(x.fields) == len(self._names)), None)
        title = self._table.option(f"skip={full.number - 1 if full else bad.number}")
        header = self._write_header_at(bad)
        return f"correct the line; if it is a header, {header}; if it is a title, {title}"

    def is_quoted(self) -> bool:
        """Whether the first line looks like CSV, though its quotes are read as they stand."""
        if self._layout.rfc4180 or self.header or not (self._takes_any_text and self._filled):
            return False
        fields = self._filled[0].fields
        return len(fields) == len(self._names) > 1 and _all_quoted(fields)

    def _doubts_on_symbols(self) -> Iterator[Doubt]:
        named = self._naming_line()
        if named and named is not self.header:
            hint = f"if it is the header, {self._write_header_at(named)}; {self._if_it_is_a_row()}"
            yield Doubt(named.number, "this line has the names of the columns", hint)
        elif titles := self._titles():
            skip = f"skip={titles[-1].number}{', headers=true' if self.header else ''}"
            hint = f"to leave it out, write {self._table.option(skip)}"
            if not self.header:
                hint += f"; {self._if_it_is_a_row()}"
            yield Doubt(titles[0].number, "this line looks like a title", hint)

    def _doubts_on_header(self, header: Record, rows: Sequence[Row]) -> Iterator[Doubt]:
        table, words = self._table, [_as_name(field) for field in header.fields]
        skip = f"write {table.option(f'skip={header.number}, headers=false')}"
        for position, (word, name) in enumerate(zip(words, self._names, strict=False)):
            if word != name and word in self._names:
                found = table.columns[self._names.index(word)]
                cause = f"the header has {found} where {table.name} has {table.columns[position]}"
                hint = f"give the .decl the order of the file; or, to read by position, {skip}"
                yield Doubt(header.number, cause, hint)
        if not self._layout.rfc4180 and self._takes_any_text and _all_quoted(header.fields):
            hint = f"if this is CSV, write {table.option('rfc4180=true')}; if not, {skip}"
            yield Doubt(header.number, "the header is quoted, but symbols keep their quotes", hint)
        if set(words).isdisjoint(self._names) and self._is_like_a_row(header, rows):
            hint = f"if it is one, write {table.option('headers=false')}; if not, {skip}"
            yield Doubt(header.number, "this line would be the header, but looks like a row", hint)

    def _is_like_a_row(self, header: Record, rows: Sequence[Row]) -> bool:
        """Whether it has a number where one belongs, or else a symbol that a row has too."""
        if self._takes_any_text:
            fields = set(header.fields) - {b""}
            return not all(map(fields.isdisjoint, rows))
        cells = zip(self._table.kinds, header.fields, strict=False)
        return any(kind is Kind.NUMBER and _NUMBER.fullmatch(field) for kind, field in cells)

    def _naming_line(self) -> Record | None:
        """Find the first line on which most fields are names of columns."""
        lines = [each for each in self._filled if len(each.fields) == len(self._names)]
        for record in lines:
            found = {_as_name(field) for field in record.fields}.intersection(self._names) - {b""}
            # Among rows of single letters, a row of x and y is one more.
            others = (field for each in lines if each is not record for field in each.fields)
            shortest = min((len(field) for field in others if field), default=1)
            if 2 * len(found) > len(self._names) and max(shortest, *map(len, found)) > 1:
                return record
        return None

    def _titles(self) -> list[Record]:
        """Return the top lines that fill one column of several, unless rows further down do too.

        A header is a title, too, if it has another width, or stands alone above a blank line.
        """
        width = len(self._names)
        if header := self.header:
            is_apart = all(each.number != header.number + 1 for each in self._filled)
            is_title = width == 1 and is_apart and header is not self._naming_line()
            if len(header.fields) != width or (is_title and len(self._filled) > 1):
                return [header]
        is_short = [width > 1 and not any(each.fields[1:]) for each in self._filled]
        count = is_short.index(False) if False in is_short else 0
        rest = zip(self._filled[count:], is_short[count:], strict=True)
        is_usual = not self.header and any(short and each.fields[0] for each, short in rest)
        titles = self._filled[:count]
        return titles if not is_usual and any(each.fields[0] for each in titles) else []

    def _write_header_at(self, header: Record) -> str:
        is_first = self._filled[:1] == [header] and not self._layout.skip
        skip = "" if is_first else f"skip={header.number - 1}, "
        return f"write {self._table.option(f'{skip}headers=true')}"

    def _if_it_is_a_row(self) -> str:
        skip = f"skip={self.header.number}, " if self.header else ""
        return f"if it is a row, write {self._table.option(f'{skip}headers=false')}"


def _all_quoted(fields: list[bytes]) -> bool:
    return all(field[:1] == field[-1:] == b'"' for field in fields)


def _as_name(field: bytes) -> bytes:
    """Make one word of `first_name`, `"First Name"` and `?firstName`."""
    return _NOT_OF_A_NAME.sub(b"", field).lower()
