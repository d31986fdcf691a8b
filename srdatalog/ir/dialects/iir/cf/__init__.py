"""`iir.cf`: structured control flow. It knows nothing of relations, and no target language.

A name is visible from its binding to the end of the enclosing body, and is bound once there.
"""

from . import verify  # noqa: F401
from .ops import (
    DIALECT,
    Assign,
    Block,
    Cell,
    For,
    If,
    Let,
    Module,
    Read,
    Sequence,
    Statement,
    While,
)

__all__ = [
    "DIALECT",
    "Assign",
    "Block",
    "Cell",
    "For",
    "If",
    "Let",
    "Module",
    "Read",
    "Sequence",
    "Statement",
    "While",
]
