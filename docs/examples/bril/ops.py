"""The ops: functions of basic blocks, with mutable variables or in SSA form."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Literal, TypeAlias

from srdatalog.ir.core import Binds, Dialect, Namespace, Op, Refers, operation

BRIL = Dialect(name="bril")
VARS, LABELS, FUNCTIONS = (Namespace(name=name) for name in ("variable", "label", "function"))


@dataclass(frozen=True)
class Pointer:
    ptr: Type


Type: TypeAlias = Literal["int", "bool", "float", "char"] | Pointer
Value: TypeAlias = bool | int | float | str


@operation(BRIL)
class Program(Op):
    functions: tuple[Function, ...]


@operation(BRIL)
class Function(Op):
    """It starts at its first block, to which nothing jumps, and may `Assign` to any variable."""

    name: Annotated[str, Binds(FUNCTIONS, over=Program)]
    params: tuple[Variable, ...]
    type: Type | None
    blocks: tuple[Block, ...]
    locals: tuple[Variable, ...] = ()


@operation(BRIL)
class Ssa(Function):
    """A function without locals: a name gets its one value from a `Let`, or as a parameter."""


@operation(BRIL)
class Block(Op):
    label: Annotated[str, Binds(LABELS, over=Function)]
    params: tuple[Variable, ...]
    body: tuple[Statement, ...]
    exit: Jump | Branch | Return


@operation(BRIL)
class Variable(Op):
    name: Annotated[str, Binds(VARS, over=Function)]
    type: Type


@operation(BRIL)
class Assign(Op):
    name: Annotated[str, Refers(VARS)]
    type: Type
    value: Expr


@operation(BRIL)
class Let(Op):
    name: Annotated[str, Binds(VARS, over=Function, value="value")]
    type: Type
    value: Expr


@operation(BRIL)
class Do(Op):
    value: Apply | Call


@operation(BRIL)
class Jump(Op):
    label: Annotated[str, Refers(LABELS)]
    args: Mapping[str, Atom]  # For the parameters of that block, which are set all at once.


@operation(BRIL)
class Branch(Op):
    condition: Atom
    then: Jump
    otherwise: Jump


@operation(BRIL)
class Return(Op):
    value: Atom | None


@operation(BRIL)
class Var(Op):
    name: Annotated[str, Refers(VARS)]


@operation(BRIL)
class Const(Op):
    value: Value


@operation(BRIL)
class Apply(Op):
    opcode: str  # One of `PRIMITIVES`.
    args: tuple[Atom, ...]


@operation(BRIL)
class Call(Op):
    function: Annotated[str, Refers(FUNCTIONS)]
    args: tuple[Atom, ...]


Atom: TypeAlias = Var | Const
Expr: TypeAlias = Atom | Apply | Call
Statement: TypeAlias = Assign | Let | Do
