"""Relations as the outside sees them, and checking the rows that Python callers pass."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from srdatalog.ir.dialects.expr import Kind
from srdatalog.ir.dialects.expr.semantics import LARGEST, SMALLEST

from .errors import InputError

Row = tuple[int | bytes, ...]


@dataclass(frozen=True)
class Table:
    name: str
    columns: tuple[str, ...]
    kinds: tuple[Kind, ...]

    def option(self, setting: str) -> str:
        """Spell the directive that reads the relation with a setting, for a hint."""
        return f".input {self.name}({setting})"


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
