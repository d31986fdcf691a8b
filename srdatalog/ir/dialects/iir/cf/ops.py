from srdatalog.ir.core import Dialect, Op, operation

from ...expr import Expr

DIALECT = Dialect(name="iir.cf")


class Statement(Op):
    __slots__ = ()


class Sequence(Op):
    """What a `For` runs over. Other dialects supply these."""

    __slots__ = ()


@operation(DIALECT)
class Let(Statement):
    name: str
    value: Expr


@operation(DIALECT)
class Cell(Statement):
    """Binds a name to a changeable value, which starts as 0."""

    name: str


@operation(DIALECT)
class Read(Expr):
    cell: str


@operation(DIALECT)
class Assign(Statement):
    cell: str
    value: Expr


@operation(DIALECT)
class If(Statement):
    condition: Expr
    body: tuple[Statement, ...]


@operation(DIALECT)
class While(Statement):
    """Repeats its body for as long as any of the conditions holds."""

    conditions: tuple[Expr, ...]
    body: tuple[Statement, ...]


@operation(DIALECT)
class For(Statement):
    """Binds `names` to each item in turn. It ends early once the cell `until` is not 0."""

    names: tuple[str, ...]
    items: Sequence
    body: tuple[Statement, ...]
    until: str | None = None


@operation(DIALECT)
class Block(Statement):
    """Statements that use no name from outside, so a target may make them a function."""

    label: str
    body: tuple[Statement, ...]


@operation(DIALECT)
class Module(Op):
    body: tuple[Statement, ...]
