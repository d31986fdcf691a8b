"""What Bril's operations take, and what those that only compute give."""

import operator
from collections.abc import Callable, Mapping
from typing import NamedTuple

from .ops import Apply, Atom, Call, Const, Expr, Type, Value

TYPES: dict[type, Type] = {int: "int", bool: "bool", float: "float", str: "char"}


class Primitive(NamedTuple):
    takes: tuple[str, ...] | None  # `None` is any number of anything.
    compute: Callable[..., Value] | None = None


def wrap(number: int) -> int:
    return (number + 2**63) % 2**64 - 2**63


PRIMITIVES = {
    "add": Primitive(("int", "int"), lambda a, b: wrap(a + b)),
    "sub": Primitive(("int", "int"), lambda a, b: wrap(a - b)),
    "mul": Primitive(("int", "int"), lambda a, b: wrap(a * b)),
    "div": Primitive(("int", "int"), lambda a, b: wrap(a // b if a * b >= 0 else -(-a // b))),
    "not": Primitive(("bool",), operator.not_),
    "and": Primitive(("bool", "bool"), operator.and_),
    "or": Primitive(("bool", "bool"), operator.or_),
    "fadd": Primitive(("float", "float"), operator.add),
    "fsub": Primitive(("float", "float"), operator.sub),
    "fmul": Primitive(("float", "float"), operator.mul),
    "fdiv": Primitive(("float", "float"), operator.truediv),
    "char2int": Primitive(("char",), ord),
    "int2char": Primitive(("int",)),
    "alloc": Primitive(("int",)),
    "free": Primitive(("ptr",)),
    "load": Primitive(("ptr",)),
    "store": Primitive(("ptr", "any")),
    "ptradd": Primitive(("ptr", "int")),
    "print": Primitive(None),
} | {
    prefix + name: Primitive((kind, kind), getattr(operator, name))
    for prefix, kind in (("", "int"), ("f", "float"), ("c", "char"))
    for name in ("eq", "lt", "gt", "le", "ge")
}
GIVE_NOTHING = {"free", "store", "print"}
EFFECTS = GIVE_NOTHING | {"alloc", "load"}


def type_of(atom: Atom, types: Mapping[str, Type]) -> Type:
    return TYPES[type(atom.value)] if isinstance(atom, Const) else types[atom.name]


def is_pure(value: Expr) -> bool:
    """Tell whether a value may be computed anywhere or not at all: it has no effect and no trap."""
    match value:
        case Apply("div", (_, Const(divisor))):
            return divisor != 0
        case Apply(opcode):
            return opcode not in EFFECTS and opcode not in ("div", "int2char")
    return not isinstance(value, Call)
