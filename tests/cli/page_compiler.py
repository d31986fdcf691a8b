"""A small compiler that does to ops all that a trace and a page must follow."""

import ast
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, NamedTuple

from srdatalog.ir.core import (
    Compiler,
    Dialect,
    Location,
    Op,
    Opaque,
    Phase,
    VerificationError,
    lowering,
    operation,
    rewrite,
    verifier,
    walk,
)

SRC, OUT = Dialect(name="src"), Dialect(name="out")
FOLD = Phase(name="fold")
TIDY = Phase(name="tidy", after=(FOLD,))


@operation(SRC)
class Num(Op):
    value: int


@operation(SRC)
class Name(Op):
    text: str


@operation(SRC)
class Add(Op):
    lhs: Op
    rhs: Op


@operation(SRC)
class Sub(Op):
    lhs: Op
    rhs: Op


@operation(SRC)
class Neg(Op):
    operand: Op


@operation(SRC)
class Plus(Op):
    operand: Op


@operation(SRC)
class Block(Op):
    body: tuple[Op, ...]


class Pair(NamedTuple):
    key: str
    value: Op


@dataclass(frozen=True)
class Arm:
    weight: int
    body: tuple[Op, ...]


@dataclass(frozen=True, eq=False)
class Label:
    hint: str


@operation(SRC)
class Jump(Op):
    to: Label


@operation(SRC)
class Case(Op):
    whens: tuple[tuple[Op, Op], ...] = ()
    items: Mapping[str, Op] | None = None
    pair: Pair | None = None
    arms: tuple[Arm, ...] = ()
    sizes: tuple[int, ...] = ()
    note: Annotated[object, Opaque] = None


@operation(OUT)
class Code(Op):
    name: str
    operands: tuple[Op, ...] = ()


ANSWER = Num(42)


@rewrite(SRC, Add, phase=FOLD)
def fold_add(op, ctx):
    match op:
        case Add(Num(a), Num(b)):
            return Num(a + b)
    return ctx.decline("an operand is no number")


@rewrite(SRC, Name, phase=FOLD)
def resolve(op, ctx):
    match op.text:
        case "crash":
            raise ValueError("<b>no such name</b>")
        case "interrupt":
            raise KeyboardInterrupt
        case "die":
            os._exit(9)
        case "positive" if ctx.enclosing(Neg) or ctx.enclosing(Case):
            raise ValueError("not here")
        case "doomed":
            return Name("crash")
        case "answer":
            return ANSWER
        case "broken":
            return Name("unbound")
        case "dated":
            return Name("deprecated")
    return Name(op.text.replace("old", "new"))


@rewrite(SRC, Plus, phase=TIDY)
def drop_plus(op, ctx):
    return op.operand


@verifier(SRC)
def check_names(program):
    severities = {"unbound": "error", "deprecated": "warning"}
    return [
        VerificationError(op=op, message=f"{op.text} is a bad name", severity=severities[word])
        for op in walk(program)
        if isinstance(op, Name) and (word := op.text.partition(" ")[0]) in severities
    ]


@dataclass
class Declarations:
    ops: list[Op] = field(default_factory=list)


@lowering(OUT, Num)
def lower_num(op, ctx):
    return Code(f"push {op.value}")


@lowering(OUT, Name)
def lower_name(op, ctx):
    ctx.state(Declarations).ops.append(Code(f"declare {op.text}"))
    return Code(f"load {op.text}")


@lowering(OUT, Add)
def lower_add(op, ctx):
    return Code("add", (op.lhs, op.rhs))


@lowering(OUT, Neg)
def lower_neg(op, ctx):
    return Code("negate", (ctx.lower(op.operand, Code),))


@lowering(OUT, Sub)
def lower_sub(op, ctx):
    return ctx.lower(Add(op.lhs, Neg(op.rhs)), Code)


@lowering(OUT, Block)
def lower_block(op, ctx):
    body = ctx.lower_all(op.body, Code)
    return Code("block", (*ctx.state(Declarations).ops, *body))


compiler = Compiler()
compiler.register_dialect(SRC)
compiler.register_dialect(OUT)


def read(text, file):
    """Read one Python expression a line."""

    def convert(node):
        place = Location(file, node.lineno, node.col_offset + 1, None, node.end_col_offset + 1)
        match node:
            case ast.Constant(value):
                return Num(value, location=place)
            case ast.Name(name):
                return Name(name, location=place)
            case ast.BinOp(lhs, sign, rhs):
                cls = Add if isinstance(sign, ast.Add) else Sub
                return cls(convert(lhs), convert(rhs), location=place)
            case ast.UnaryOp(sign, operand):
                cls = Plus if isinstance(sign, ast.UAdd) else Neg
                return cls(convert(operand), location=place)
        raise NotImplementedError(type(node).__name__)

    return Block(tuple(convert(line.value) for line in ast.parse(text).body))
