"""What every layer needs: the op, exceptions, wording, versioned files and reports."""

from .documents import (
    FORMAT_VERSION,
    Document,
    Model,
    decode,
    read_bytes,
    replacing,
    since_version_2,
    write_atomically,
)
from .op import display_name, encodable, facts_of
from .overwriting import STDOUT, Role, identity, refuse_overwriting
from .sites import IS_COMPILED
from .wording import brief, clip, describe_exception, is_core, printable, suggest, with_hint

__all__ = [
    "FORMAT_VERSION",
    "IS_COMPILED",
    "STDOUT",
    "Document",
    "Model",
    "Role",
    "brief",
    "clip",
    "decode",
    "describe_exception",
    "display_name",
    "encodable",
    "facts_of",
    "identity",
    "is_core",
    "printable",
    "read_bytes",
    "refuse_overwriting",
    "replacing",
    "since_version_2",
    "suggest",
    "with_hint",
    "write_atomically",
]
