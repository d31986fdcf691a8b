"""Reading text files as editors and shells save them."""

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
    """Return a file's bytes, without a byte-order mark and with `\\n` for its line ends.

    UTF-16 and UTF-32 become UTF-8. Any other encoding passes through, since symbols are bytes.
    """
    data = path.read_bytes()
    encoding = next((name for mark, name in _WIDE.items() if data.startswith(mark)), None)
    try:
        data = data.decode(encoding).encode() if encoding else data.removeprefix(codecs.BOM_UTF8)
    except UnicodeError:
        raise InputError(
            f"{path}: starts as {encoding}, but is not\n  hint: save it as UTF-8"
        ) from None
    return data.replace(b"\r\n", b"\n") if b"\n" in data else data.replace(b"\r", b"\n")


def read_program(path: Path) -> str:
    try:
        return read_text_bytes(path).decode(errors="surrogateescape")
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None


def printable(text: str) -> str:
    """Escape what would garble a terminal or JSON."""
    return "".join(c if c.isprintable() or c == "\t" else ascii(c)[1:-1] for c in text)
