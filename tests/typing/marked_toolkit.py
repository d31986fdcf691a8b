"""The toolkit, phases, configuration, names and analyses. Only the marked lines are errors."""

from collections.abc import Iterator, Mapping
from typing import Annotated, assert_type

from pydantic import BaseModel

from srdatalog.ir.core import (
    Binding,
    Binds,
    Compiler,
    Context,
    Dialect,
    Lower,
    Namespace,
    Op,
    PassDriver,
    Phase,
    Refers,
    Repeat,
    VerificationError,
    analysis,
    fold,
    inherited,
    lowering,
    map_children,
    operation,
    rewrite,
    select,
    substitute,
    transform,
    verifier,
)
from srdatalog.ir.flow import Cfg

D, VARS = Dialect(name="d"), Namespace(name="variable")


class Expr(Op): ...


@operation(D)
class Col(Expr):
    name: Annotated[str, Refers(VARS)]


@operation(D)
class Lit(Expr):
    value: int


@operation(D)
class Filter(Op):
    name: Annotated[str, Binds(VARS, over=("cond",))]
    cond: Expr
    items: Mapping[str, Expr]


def rename(col: Col) -> Col:
    return Col(col.name.upper())


def negate(lit: Lit) -> Lit:
    return Lit(-lit.value)


def size(op: Op, below: tuple[int, ...]) -> int:
    return 1 + sum(below)


op = Filter("x", Col("x"), {"a": Lit(1)})
assert_type(transform(op.cond, Col, rename), Expr)
assert_type(transform(op, Col, lambda col: Lit(len(col.name)), top_down=True), Filter)
assert_type(map_children(op, lambda child: None), Filter)
assert_type(select(op, Col, stop=(Filter, Lit)), Iterator[Col])
assert_type(fold(op, size), int)
assert_type(substitute(op.cond, VARS, {"x": Lit(1)}), Expr)
transform(op.cond, Col, negate)  # wrong
transform(op.cond, Col, lambda col: Lit(col.value))  # wrong
transform(op.cond, Col, lambda col: col.name)  # wrong
select(op, int)  # wrong


class Options(BaseModel, frozen=True):
    bits: int = 8


@analysis
def width(op: Expr) -> int:
    return 1


@inherited(root=None)
def needed(parent: Op, field: str, above: frozenset[str] | None) -> frozenset[str] | None:
    return above


FIRST = Phase(name="first", once=True)
LAST = Phase(name="last", after=(FIRST, Lower("d")), required=True)
Phase(name="p", after=("first",))  # wrong
Phase(name="p", topdown=True)  # wrong
width(op)  # wrong


@rewrite(D, Col, phase=FIRST, priority=10)
def look(op: Col, ctx: Context) -> None:
    assert_type(ctx.config(Options), Options)
    assert_type(ctx.lookup(VARS, op.name), Binding | None)
    assert_type(ctx.uses(VARS, op.name), int)
    assert_type(ctx.inherited(needed), frozenset[str] | None)
    assert_type(width(op), int)
    assert_type(ctx.given(Options, None), Options | None)
    assert_type(ctx.lower(op, Lit, given=Options()), Lit)
    ctx.config(Col)  # wrong
    ctx.lookup("variable", op.name)  # wrong
    ctx.inherited(width)  # wrong


rewrite(D, Col, phase="first")  # wrong
lowering(D, Col, phase=FIRST)  # wrong


@verifier(D, config=Options)
def check(program: Op, options: Options) -> list[VerificationError]:
    return []


def takes_no_options(program: Op) -> list[VerificationError]:
    return []


verifier(D, config=Options)(takes_no_options)  # wrong

driver = PassDriver(Compiler.discover("group"))
pipeline = driver.plan(["d"], schedule=(FIRST, Repeat(look, LAST, at_most=2), Lower("d")))
driver.run(op, pipeline, config=[Options(bits=4)])
Repeat(Lower("d"), at_most=2)  # wrong
driver.run(op, pipeline, config=[4])  # wrong
assert_type(Cfg("a", {"a": ["b"]}).idom, Mapping[str, str])
