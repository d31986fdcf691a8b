from srdatalog.ir.core import Dialect, Op, operation, walk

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


def variables(*ops: Op) -> set[str]:
    """Return the names of all variables under `ops`."""
    return {node.name for op in ops for node in walk(op) if isinstance(node, Var)}


def may_fail(*ops: Op) -> bool:
    """Tell whether evaluating something under `ops` can be an error, as dividing by zero is."""
    return any(_is_risky(node) for op in ops for node in walk(op))


def _is_risky(op: Op) -> bool:
    match op:
        case Call(Function.DIVIDE | Function.REMAINDER, (_, Number(divisor))):
            return divisor == 0
    return isinstance(op, Call) and op.function.is_partial
