"""Plain tables. Nothing is wrapped or cut, so that they can be searched and piped."""

from collections.abc import Iterable, Sequence

from srdatalog.ir.core._base import printable

__all__ = ["counted", "printable", "table"]


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    cells = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [min(max(map(len, column)), 60) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
