"""`target.c`: the little of C that a compiled program needs.

`Module.source()` is the text. It is compiled against `runtime/srdatalog.h`, and linked with the
other files in that folder.
"""

from . import lowerings, verify  # noqa: F401
from .module import Module
from .ops import (
    DIALECT,
    Address,
    Array,
    Assign,
    Break,
    Call,
    Declare,
    Evaluate,
    Expression,
    For,
    Function,
    Global,
    If,
    Integer,
    Item,
    Name,
    Statement,
    String,
    Table,
    Task,
    Type,
    While,
)

__all__ = [
    "DIALECT",
    "Address",
    "Array",
    "Assign",
    "Break",
    "Call",
    "Declare",
    "Evaluate",
    "Expression",
    "For",
    "Function",
    "Global",
    "If",
    "Integer",
    "Item",
    "Module",
    "Name",
    "Statement",
    "String",
    "Table",
    "Task",
    "Type",
    "While",
]
