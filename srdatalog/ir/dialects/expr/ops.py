from srdatalog.ir.core import Dialect, Op, operation

from .functions import Function

DIALECT = Dialect(name="expr")


class Expr(Op):
    """Something with a value. Other dialects add their own."""

    __slots__ = ()


@operation(DIALECT)
class Number(Expr):
    value: int


@operation(DIALECT)
class Symbol(Expr):
    value: bytes


@operation(DIALECT)
class Var(Expr):
    name: str


@operation(DIALECT)
class Call(Expr):
    function: Function
    arguments: tuple[Expr, ...]
