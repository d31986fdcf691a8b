from srdatalog.ir.core import Dialect, Op, operation

DIALECT = Dialect(name="target.python")


class Expression(Op):
    __slots__ = ()


class Statement(Op):
    __slots__ = ()


@operation(DIALECT)
class Name(Expression):
    identifier: str


@operation(DIALECT)
class Constant(Expression):
    value: int | str | bytes | tuple[tuple[int | bytes, ...], ...]


@operation(DIALECT)
class Tuple(Expression):
    items: tuple[Expression, ...]


@operation(DIALECT)
class Call(Expression):
    function: Name
    arguments: tuple[Expression, ...]


@operation(DIALECT)
class Item(Expression):
    """`box[0]`. What changes lives in a list, so that it can be passed to a function."""

    box: Name


@operation(DIALECT)
class Assign(Statement):
    target: Name | Item
    value: Expression


@operation(DIALECT)
class Evaluate(Statement):
    call: Call


@operation(DIALECT)
class If(Statement):
    condition: Expression
    body: tuple[Statement, ...]


@operation(DIALECT)
class While(Statement):
    """Repeats while any of the conditions holds."""

    conditions: tuple[Expression, ...]
    body: tuple[Statement, ...]


@operation(DIALECT)
class For(Statement):
    names: tuple[str, ...]
    items: Expression
    body: tuple[Statement, ...]


@operation(DIALECT)
class Break(Statement):
    """`if condition: break`"""

    condition: Expression


@operation(DIALECT)
class Function(Op):
    name: str
    body: tuple[Statement, ...]
