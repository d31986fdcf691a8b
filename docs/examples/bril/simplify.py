"""Small laws, each about one op. The driver applies them until none fires."""

import math

from srdatalog.ir.core import Context, Op, rewrite

from .ops import BRIL, VARS, Apply, Atom, Branch, Const, Jump, Let, Var
from .primitives import PRIMITIVES, TYPES, is_pure
from .schedule import SIMPLIFY

COMMUTATIVE = {"add", "mul", "eq", "and", "or", "fadd", "fmul", "feq", "ceq"}
NEUTRAL = {"add": 0, "sub": 0, "ptradd": 0, "mul": 1, "div": 1, "and": True, "or": False}
ABSORBING = {"mul": 0, "and": False, "or": True}


def definition(atom: Atom, ctx: Context) -> Op | None:
    binding = ctx.lookup(VARS, atom.name) if isinstance(atom, Var) else None
    return binding.value if binding else None


@rewrite(BRIL, Var, phase=SIMPLIFY)
def propagate(op: Var, ctx: Context) -> Atom | None:
    """A name for a constant, or for another name, stands for that everywhere."""
    value = definition(op, ctx)
    return value if isinstance(value, Var | Const) else None


@rewrite(BRIL, Apply, phase=SIMPLIFY)
def fold_constants(op: Apply, ctx: Context) -> Const | None:
    """The result is known now, unless it is a trap or a float that JSON cannot spell."""
    takes, compute = PRIMITIVES[op.opcode]
    values = [arg.value for arg in op.args if isinstance(arg, Const)]
    if not compute or takes != tuple(TYPES[type(value)] for value in values):
        return None
    if op.opcode in ("div", "fdiv") and values[1] == 0:
        return ctx.decline("it divides by zero")
    result = compute(*values)
    return None if isinstance(result, float) and not math.isfinite(result) else Const(result)


@rewrite(BRIL, Apply, phase=SIMPLIFY)
def apply_identity(op: Apply, ctx: Context) -> Atom | Apply | None:
    """These hold when integers wrap. They do not for floats, with their NaN and negative zero."""
    match op:
        case Apply(opcode, (Const() as constant, Var() as x)) if opcode in COMMUTATIVE:
            return Apply(opcode, (x, constant))
        case Apply(opcode, (x, Const(value))) if NEUTRAL.get(opcode) == value:
            return x
        case Apply(opcode, (_, Const(value))) if ABSORBING.get(opcode) == value:
            return Const(value)
        case Apply("eq" | "le" | "ge" | "lt" | "gt" as opcode, (x, y)) if x == y:
            return Const(opcode not in ("lt", "gt"))
        case Apply("eq", (Var(name) as x, Const(0))) if ctx.uses(VARS, name) == 1:
            match definition(x, ctx):
                case Apply("sub", operands):
                    return Apply("eq", operands)
    return None


@rewrite(BRIL, Branch, phase=SIMPLIFY)
def fold_branch(op: Branch, ctx: Context) -> Jump | Branch | None:
    """A known condition picks its side, and a negated one swaps the sides."""
    match op.condition, definition(op.condition, ctx):
        case Const(condition), _:
            return op.then if condition else op.otherwise
        case _, Apply("not", (operand,)):
            return Branch(operand, op.otherwise, op.then)
    return None


@rewrite(BRIL, Let, phase=SIMPLIFY)
def drop_unused(op: Let, ctx: Context) -> list[Let] | None:
    """Nothing reads the value, and computing it does nothing else."""
    return [] if is_pure(op.value) and not ctx.uses(VARS, op.name) else None
