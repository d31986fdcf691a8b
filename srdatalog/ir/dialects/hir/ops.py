from enum import Enum

from srdatalog.ir.core import Dialect, Op, operation

from ..expr import Expr

DIALECT = Dialect(name="hir")


class Aggregator(Enum):
    COUNT = "count"
    SUM = "sum"
    MIN = "min"
    MAX = "max"


class Literal(Op):
    """A part of a rule's body."""

    __slots__ = ()


class Item(Op):
    """A part of a program."""

    __slots__ = ()


@operation(DIALECT)
class Wildcard(Expr):
    """`_`"""


@operation(DIALECT)
class Cast(Expr):
    """`as(value, type)`"""

    value: Expr
    type: str


@operation(DIALECT)
class Aggregate(Expr):
    """`sum target : { body }`. The target of `count` is 1."""

    aggregator: Aggregator
    target: Expr
    body: tuple[Literal, ...]


@operation(DIALECT)
class Atom(Literal):
    relation: str
    arguments: tuple[Expr, ...]


@operation(DIALECT)
class Constraint(Literal):
    """Holds if `condition` is not 0. An equation can also bind a variable."""

    condition: Expr


@operation(DIALECT)
class Not(Literal):
    literal: Literal


@operation(DIALECT)
class And(Literal):
    parts: tuple[Literal, ...]


@operation(DIALECT)
class Or(Literal):
    parts: tuple[Literal, ...]


@operation(DIALECT)
class Reduce(Literal):
    """An aggregate, taken out of its expression. It binds `variable` once `group` is bound.

    Its other variables are its own, and are named like no other in the rule.
    """

    variable: str
    group: frozenset[str]
    aggregator: Aggregator
    target: Expr
    body: tuple[Literal, ...]


@operation(DIALECT)
class Rule(Item):
    """A fact is a rule with an empty body."""

    heads: tuple[Atom, ...]
    body: tuple[Literal, ...]


@operation(DIALECT)
class Stratum(Op):
    """Relations that depend on each other, and the rules that derive them."""

    relations: tuple[str, ...]
    rules: tuple[Rule, ...]


@operation(DIALECT)
class TypeDeclaration(Item):
    """A subtype or alias of one type, or a union of several."""

    name: str
    members: tuple[str, ...]


@operation(DIALECT)
class Column(Op):
    name: str
    type: str


@operation(DIALECT)
class Declaration(Item):
    name: str
    columns: tuple[Column, ...]


@operation(DIALECT)
class Directive(Item):
    """Says how a relation enters or leaves the program."""

    relation: str


@operation(DIALECT)
class Input(Directive):
    filename: str
    delimiter: bytes = b"\t"
    headers: bool = False
    rfc4180: bool = False


@operation(DIALECT)
class Output(Directive):
    """With no `filename`, the rows are printed."""

    filename: str | None
    delimiter: bytes = b"\t"
    headers: bool = False
    rfc4180: bool = False


@operation(DIALECT)
class PrintSize(Directive):
    pass


@operation(DIALECT)
class Program(Op):
    items: tuple[Item, ...]
