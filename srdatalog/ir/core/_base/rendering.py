"""A report for a language's users: source lines with carets, and nothing about the IR."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from typing import TypeAlias

from .op import Location
from .wording import printable, with_hint

# The text of each file, by name: a table, a function that gives `None` if it has none, or one text.
Sources: TypeAlias = Mapping[str, str] | Callable[[str], str | None] | str

_WIDTH = 120  # A longer line is cut to the part around the caret.


class Excerpts:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._lines: dict[str, list[str]] = {}

    def at(self, place: Location | None) -> Iterator[str]:
        """Show the first and the last line of a place, if its file has them."""
        if place is None:
            return
        last = place.line if place.end_line is None else place.end_line
        if last == place.line:
            yield from self._line(place.file, last, place.column, place.end_column or place.column)
            return
        yield from self._line(place.file, place.line, place.column, None)
        if last > place.line + 1 and self._text(place.file, last):
            yield "  ... |"
        indent = len(text := self._text(place.file, last)) - len(text.lstrip())
        yield from self._line(place.file, last, indent + 1, place.end_column)

    def _line(self, file: str, number: int, start: int, end: int | None) -> Iterator[str]:
        if not (text := self._text(file, number)):
            return
        first, last = max(start, 1) - 1, len(text) if end is None else end - 1
        cut = max(0, first - _WIDTH * 2 // 3) if len(text) > _WIDTH else 0
        shown = text[cut : cut + _WIDTH]
        lead, marked = _shown(shown[: first - cut]), _shown(shown[first - cut : max(last - cut, 0)])
        yield f"{number:>5} | {_shown(shown)}"
        padding = "".join(c if c == "\t" else " " * _columns(c) for c in lead)
        yield f"{'':>5} | {padding}{'^' * max(1, sum(map(_columns, marked)))}"

    def _text(self, file: str, number: int) -> str:
        if file not in self._lines:
            given = self._sources
            text = given.get(file) if isinstance(given, Mapping) else given
            text = text(file) if callable(text) else text
            if not isinstance(text, str | None):
                problem = f"the source of {file} is {type(text).__name__}, not text"
                raise TypeError(with_hint(problem, "read the file, as with Path.read_text()"))
            line_end = r"\r?\n" if "\n" in (text or "") else r"\r"
            self._lines[file] = re.split(line_end, (text or "").removeprefix("\ufeff"))
        lines = self._lines[file]
        return lines[number - 1] if 0 < number <= len(lines) else ""


def _shown(text: str) -> str:
    return printable(text, keep="\t")


def _columns(character: str) -> int:
    if unicodedata.combining(character):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1
