"""The small pieces that messages are made of."""

import bisect
import contextlib
import difflib
import os
import re
import reprlib
import traceback
from collections.abc import Iterable, Iterator
from types import FrameType

from .op import Location, Op, display_name

_NEIGHBOURS = 32


class _Brief(reprlib.Repr):
    def repr_int(self, x: int, level: int) -> str:
        bits = x.bit_length()  # Python refuses to print a few thousand digits.
        return f"<int of {bits:,} bits>" if bits > 200 else super().repr_int(x, level)

    def repr_bytes(self, x: bytes, level: int) -> str:
        return f"{x[:16]!r}... ({len(x):,} bytes)" if len(x) > 32 else repr(x)

    def repr_instance(self, x: object, level: int) -> str:
        if isinstance(x, Op):
            return f"{display_name(type(x))}(...)"
        if isinstance(x, Iterator) or type(x).__repr__ is object.__repr__:
            return f"<{type(x).__name__} object>"  # With no address, which differs between runs.
        return re.sub(r"\s*\n\s*", " ", super().repr_instance(x, level))


def brief(value: object) -> str:
    """Show a value in a few words, without ever printing a tree of ops."""
    return clip(_Brief().repr(value), 120)


def clip(text: str, limit: int) -> str:
    """Drop the middle of a text that is longer than `limit`."""
    if len(text) <= limit:
        return text
    return f"{text[: limit // 2]} ... {text[-(limit // 2) :]}"


def printable(text: str, keep: str = "") -> str:
    """Escape line breaks, terminal controls and lone surrogates, except those in `keep`."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in keep else ascii(c)[1:-1] for c in text)


def quoted(names: Iterable[str]) -> str:
    """Spell names as the tuple that a user would type."""
    items = [f'"{name}"' for name in names]
    return f"({items[0]},)" if len(items) == 1 else f"({', '.join(items)})"


def suggest(name: str, known: Iterable[str]) -> str:
    """Offer the known name nearest to an unknown one, or else list a few."""
    names = sorted(set(known))
    if nearest := difflib.get_close_matches(name, _neighbours(name, names), n=1):
        return f'did you mean "{nearest[0]}"?'
    if not names:
        return "none is registered"
    return f"choose from {', '.join(names[:12])}{', ...' if len(names) > 12 else ''}"


def _neighbours(name: str, names: list[str]) -> set[str]:
    """Pick the few names worth comparing. A typo spares the start of a name, or its end."""
    found: set[str] = set()
    for step in (1, -1):
        ordered = sorted([each[::step] for each in names])
        at = bisect.bisect_left(ordered, name[::step])
        found.update(each[::step] for each in ordered[max(at - _NEIGHBOURS, 0) : at + _NEIGHBOURS])
    return found


def with_hint(message: str, hint: str) -> str:
    return f"{message}\n  hint: {hint}"


def source_location(file: str, line: int) -> Location:
    """Locate a line of Python, relative to the working directory if it lies inside it."""
    with contextlib.suppress(OSError):  # The working directory may be gone.
        file = file.removeprefix(os.getcwd() + os.sep)  # noqa: PTH109  (`Path` is far slower.)
    return Location(file, line, 1)


def is_core(frame: FrameType) -> bool:
    """Tell whether a frame runs code of the core, as opposed to its user's."""
    return f"{frame.f_globals.get('__name__')}.".startswith("srdatalog.ir.core.")


def describe_exception(error: BaseException) -> str:
    """Give an exception's type, its text, and the last line outside the core that it passed."""
    text = type(error).__name__
    with contextlib.suppress(Exception):  # The exception's own `__str__` may fail.
        text = clip(f"{text}: {error}".removesuffix(": "), 400)
    frames = [
        (frame.f_code.co_filename, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if not is_core(frame)
    ]
    if not frames:
        return text
    place = source_location(*frames[-1])
    return f"{text} (at {place.file}:{place.line})"
