"""Notes on fact files that are valid, but whose first rows suggest that an option is wrong.

A note never changes how a file is read.
"""

from collections.abc import Iterator

from srdatalog.ir.dialects.expr import Kind

from .errors import InputError
from .facts import FactFile
from .layout import BadQuoting, Record
from .text import read_text_bytes

_BYTES, _LINES = 4096, 10


def notes_on(file: FactFile) -> Iterator[str]:
    table, layout = file.table, file.layout
    names = [name.lower().encode() for name in table.columns]
    are_telling = any(len(name) > 1 for name in names)  # A row of x and y may well be data.
    takes_any_text = Kind.NUMBER not in table.kinds  # Otherwise such rows are refused.
    for position, (number, _, fields) in enumerate(_first_records(file)):
        at, is_header = f"{file.path}:{number}", layout.headers and position == 0
        words = [field.strip().lower() for field in fields]
        if is_header and words != names and sorted(words) == sorted(names):
            order = ", ".join(table.columns)
            yield f"{at}: the header has another order, but the columns are read as {order}"
        if takes_any_text and not is_header and are_telling and sorted(words) == sorted(names):
            fix = f"write .input {table.name}(headers=true)"
            fix = "remove the lines above it" if position else fix
            yield f"{at}: this row repeats the names of the columns; if it is a header, {fix}"
        is_quoted = len(fields) == len(names) > 1 and all(x[:1] == x[-1:] == b'"' for x in fields)
        if takes_any_text and position == 0 and is_quoted and not layout.rfc4180:
            fix = f"to remove them, write .input {table.name}(rfc4180=true)"
            yield f"{at}: the quotes are read as parts of the symbols; {fix}"


def _first_records(file: FactFile) -> list[Record]:
    if not file.is_regular:
        return []
    try:
        lines = read_text_bytes(file.path, limit=_BYTES).splitlines(keepends=True)
        return [each for each in file.layout.records(b"".join(lines[:_LINES])) if each[1].strip()]
    except (InputError, BadQuoting):  # If anything is wrong, reading the whole file will tell.
        return []
