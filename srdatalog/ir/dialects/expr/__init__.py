"""`expr`: scalar expressions over 32-bit numbers and symbols, shared by every level.

It is lowered last, so its rewrites simplify whatever the other stages build.
"""

from . import rewrites, verify  # noqa: F401
from .analyses import may_fail, variables
from .functions import Function, Kind
from .ops import DIALECT, Call, Expr, Number, Symbol, Var

__all__ = [
    "DIALECT",
    "Call",
    "Expr",
    "Function",
    "Kind",
    "Number",
    "Symbol",
    "Var",
    "may_fail",
    "variables",
]
