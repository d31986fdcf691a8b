"""What every layer needs: the op, exceptions, wording, versioned files and reports."""

from .documents import FORMAT_VERSION, Document, read_bytes, write_atomically
from .op import display_name
from .wording import brief, clip, describe_exception, suggest, with_hint

__all__ = [
    "FORMAT_VERSION",
    "Document",
    "brief",
    "clip",
    "describe_exception",
    "display_name",
    "read_bytes",
    "suggest",
    "with_hint",
    "write_atomically",
]
