"""Plain tables. Nothing is wrapped or cut, so that they can be searched and piped."""

from collections.abc import Iterable, Sequence


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    cells = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [min(max(map(len, column)), 60) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def printable(text: str) -> str:
    """Escape line breaks and terminal controls, which a name in a file may hold."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
