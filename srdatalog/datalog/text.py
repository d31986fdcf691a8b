"""Reading text files as editors and shells save them. Programs and facts all come through here."""

import codecs
from pathlib import Path

from .errors import InputError

_WIDE = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def read_text_bytes(path: Path) -> bytes:
    """Return a file's text, without a byte-order mark.

    What is marked as UTF-16 or UTF-32 becomes UTF-8. Any other encoding passes through, since
    symbols are bytes. A NUL byte is refused, since no text holds one.
    """
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    encoding = next((name for mark, name in _WIDE.items() if data.startswith(mark)), None)
    try:
        data = data.decode(encoding).encode() if encoding else data.removeprefix(codecs.BOM_UTF8)
    except UnicodeError:
        raise InputError(
            f"{path}: starts as {encoding}, but is not\n  hint: save it as UTF-8"
        ) from None
    if (nul := data.find(b"\0")) >= 0:
        line = data.count(b"\n", 0, nul) + 1
        raise InputError(
            f"{path}:{line}: the line holds NUL bytes, so the file is not plain text\n"
            "  hint: it may be compressed, as by gzip, or UTF-16 without a byte-order mark; "
            "unpack it, or save it as UTF-8"
        )
    return data


def starts_with_mark(path: Path) -> bool:
    """Tell whether `read_text_bytes` would take a file's first bytes for a byte-order mark."""
    with path.open("rb") as stream:
        return stream.read(4).startswith((codecs.BOM_UTF8, *_WIDE))


def with_newlines(data: bytes) -> bytes:
    """Make `\\n` of the line ends. Python's `csv` writes `\\r\\r\\n` to a text file on Windows."""
    if b"\n" not in data:
        return data.replace(b"\r", b"\n")
    return data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n")


def read_program(path: Path) -> str:
    return with_newlines(read_text_bytes(path)).decode(errors="surrogateescape")
