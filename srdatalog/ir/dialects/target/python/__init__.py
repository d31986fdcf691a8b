"""`target.python`: the little of Python that a compiled program needs.

`Module.source()` is the text. It runs on the names that `runtime.namespace` provides.
"""

from . import lowerings, verify  # noqa: F401
from .module import Module
from .ops import (
    DIALECT,
    Assign,
    Break,
    Call,
    Constant,
    Evaluate,
    Expression,
    For,
    Function,
    If,
    Item,
    Name,
    Statement,
    Tuple,
    While,
)

__all__ = [
    "DIALECT",
    "Assign",
    "Break",
    "Call",
    "Constant",
    "Evaluate",
    "Expression",
    "For",
    "Function",
    "If",
    "Item",
    "Module",
    "Name",
    "Statement",
    "Tuple",
    "While",
]
