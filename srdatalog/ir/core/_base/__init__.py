"""What every layer needs: the op, exceptions, wording, versioned files and reports."""

from .documents import (
    FORMAT_VERSION,
    Document,
    Model,
    decode,
    read_bytes,
    replacing,
    write_atomically,
)
from .op import display_name, facts_of
from .wording import brief, clip, describe_exception, is_core, printable, suggest, with_hint

__all__ = [
    "FORMAT_VERSION",
    "Document",
    "Model",
    "brief",
    "clip",
    "decode",
    "describe_exception",
    "display_name",
    "facts_of",
    "is_core",
    "printable",
    "read_bytes",
    "replacing",
    "suggest",
    "with_hint",
    "write_atomically",
]
