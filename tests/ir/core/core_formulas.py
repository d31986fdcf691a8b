"""A tree dialect and a graph dialect for the tests of patterns."""

import enum
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, NamedTuple

from srdatalog.ir.core import Compiler, Dialect, Op, Opaque, PassDriver, operation

TREE, GRAPH = Dialect(name="tree"), Dialect(name="graph", graph=True)


class Expr(Op): ...


@operation(TREE)
class Num(Expr):
    value: int | float


@operation(TREE)
class Neg(Expr):
    x: Expr


@operation(TREE, commutative=("a", "b"))
class Add(Expr):
    a: Expr
    b: Expr


@operation(TREE)
class Sub(Expr):
    a: Expr
    b: Expr


@operation(TREE, commutative=("a", "c", "d"))
class Mix(Expr):
    a: Expr
    b: Expr
    c: Expr
    d: Expr


@operation(TREE, commutative=("terms",))
class Sum(Expr):
    terms: tuple[Expr, ...]


class Mode(enum.Enum):
    FAST = 1
    EXACT = 2


class Arm(NamedTuple):
    label: int
    body: Expr


@dataclass(frozen=True)
class Guard:
    test: Expr | None
    note: str = field(default="", compare=False)


@operation(TREE)
class Shapes(Expr):
    maybe: Expr | None = None
    many: tuple[Expr, ...] = ()
    rows: tuple[tuple[str, Expr], ...] = ()
    named: Mapping[str, Expr] | None = None
    arms: tuple[Arm, ...] = ()
    guard: Guard | None = None
    sizes: tuple[int, ...] = ()
    mode: Mode = Mode.FAST
    handle: Annotated[object, Opaque] = None
    comment: str = field(default="", compare=False)


class Node(Op): ...


@operation(GRAPH)
class In(Node):
    name: str


@operation(GRAPH)
class Relu(Node):
    x: Node


@operation(GRAPH, commutative=("a", "b"))
class Mul(Node):
    a: Node
    b: Node


def rules_on_trees():
    """Return a dialect to register rules on, and a function that runs them on a program."""
    compiler, rules = Compiler(), Dialect(name="rules")
    for dialect in (TREE, GRAPH, rules):
        compiler.register_dialect(dialect)
    driver = PassDriver(compiler)

    def run(program, **options):
        return driver.run(program, driver.plan(["tree", "graph"], **options))

    return rules, run
