from enum import Enum

from srdatalog.ir.core import Dialect, Op, operation

DIALECT = Dialect(name="target.c")


class Type(Enum):
    """A type of the runtime. Its value is what precedes a name in a declaration."""

    VALUE = "Value "
    RANGE = "Range "
    CELL = "Cell "  # These two change, so they are arrays of one: a function can be passed them.
    HINT = "Hint "
    LOOP = "Loop "
    RUNS = "Runs "
    RELATION = "Relation *"
    INDEX = "Index *"


class Expression(Op):
    __slots__ = ()


class Statement(Op):
    __slots__ = ()


@operation(DIALECT)
class Name(Expression):
    identifier: str


@operation(DIALECT)
class Integer(Expression):
    value: int


@operation(DIALECT)
class String(Expression):
    value: bytes


@operation(DIALECT)
class Array(Expression):
    """`(const Value[]){items}`"""

    items: tuple[Expression, ...]


@operation(DIALECT)
class Address(Expression):
    of: Name


@operation(DIALECT)
class Item(Expression):
    """`cell[0]`"""

    cell: Name


@operation(DIALECT)
class Call(Expression):
    function: Name
    arguments: tuple[Expression, ...]


@operation(DIALECT)
class Declare(Statement):
    type: Type
    name: str
    value: Expression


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
    """`for (state; advance;) body`"""

    state: Declare
    advance: Call
    body: tuple[Statement, ...]


@operation(DIALECT)
class Break(Statement):
    """`if (condition) break;`"""

    condition: Expression


@operation(DIALECT)
class Global(Op):
    type: Type
    name: str


@operation(DIALECT)
class Table(Op):
    """A constant array of values."""

    name: str
    values: tuple[int, ...]


@operation(DIALECT)
class Function(Op):
    """Takes and returns nothing. It runs on the main thread, so `thread` is 0 in it."""

    name: str
    body: tuple[Statement, ...]


@operation(DIALECT)
class Task(Op):
    """A function of a range `slice` and of `thread`, for `for_slices` to call."""

    name: str
    slice: str
    body: tuple[Statement, ...]
